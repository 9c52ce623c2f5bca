"""Counts results. Warnings, metrics, the status page, `score`'s summary and reports all count in this way."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..contract.descriptions import Description, Role
from ..contract.results import FAULTS, Result, Status

MOST_SUBJECTS = 512
_MOST_REASONS = 64
_NUMBER = re.compile(r"\d+(\.\d+)?")
_REPEAT = re.compile(r"#\d+$")  # A row of several tasks can have one part twice.


class Subject(NamedTuple):
    """What a tally is of: a reward or a part of one, over all its items or over those of one case."""

    path: tuple[str, ...]  # The spec that was asked for, and then the specs that lead to the part.
    case: str = ""

    def __str__(self) -> str:
        return " in ".join(reversed(self.path)) + (f", case {self.case}" if self.case else "")


class Reason(NamedTuple):
    """Why results earned nothing."""

    status: Status
    phrase: str


class Share:
    """The results of a batch that belong to one subject, and their tally. `places` says where their items are."""

    def __init__(self, subject: Subject, reward: Description, places: Sequence[int], results: Sequence[Result]) -> None:
        self.subject, self.description, self.places, self.results = subject, reward, places, results
        self.unpaid = unpaid_of(reward, results)
        self.tally = _tally(results, self.unpaid)


def shares_of(description: Description, results: Sequence[Result], name: str = "") -> list[Share]:
    """A batch's results as a whole, then by case, and then the same for each part of a combination."""
    whole = Share(Subject((name or description.spec.portable,)), description, range(len(results)), results)
    return list(_shares(whole, {}))


def _shares(whole: Share, routed: Mapping[int, str]) -> Iterator[Share]:
    """`routed` has the case that each item took in a route above, by place.

    One term of a sum can always be 0 while the sum looks normal, and one reward can serve several cases. So whatever
    lies below a route is counted by case too.
    """
    yield whole
    path, description = whole.subject.path, whole.description
    if not (description.parts or routed):
        return
    cases: defaultdict[str, list[tuple[int, Result]]] = defaultdict(list)
    parts: defaultdict[str, list[tuple[int, Result]]] = defaultdict(list)
    for place, result in zip(whole.places, whole.results, strict=True):
        if case := result.case or routed.get(place):
            cases[case].append((place, result))
        for key, inner in result.parts.items():
            parts[part_spec(key)].append((place, inner))
    for case in sorted(cases):
        yield Share(Subject(path, case), description, *zip(*cases[case], strict=True))
    if description.route:
        routed = {place: case for case, placed in cases.items() for place, _ in placed}
    for part in description.parts:
        if placed := parts.pop(part.spec.text, None):
            yield from _shares(Share(Subject((*path, part.spec.text)), part, *zip(*placed, strict=True)), routed)


def part_spec(key: str) -> str:
    """The spec that a key of `Result.parts` stands for."""
    return _REPEAT.sub("", key) if "#" in key else key


@dataclass(slots=True)
class Tally:
    """The counts of some of one subject's results."""

    statuses: Counter[Status] = field(default_factory=Counter)
    reasons: Counter[Reason] = field(default_factory=Counter)
    examples: dict[Reason, Result] = field(default_factory=dict)  # The latest result for each reason.
    unpaid: int = 0  # The results that have a reason, also those whose rare reason has been forgotten.
    groups: int = 0  # Results of one group are alike, so evidence is weighed in groups. The owner counts them.
    rewarded: int = 0  # The results whose reward is a number.
    total: float = 0.0
    passed: int = 0  # The results that are ok and have a number.
    correct: int = 0
    lowest: float = math.inf  # Of the results that are ok.
    at_lowest: int = 0

    @property
    def items(self) -> int:
        return self.statuses.total()

    @property
    def faults(self) -> int:
        return sum(self.statuses[status] for status in FAULTS)

    @property
    def mean(self) -> float | None:
        return self.total / self.rewarded if self.rewarded else None

    def earned(self, level: float) -> int:
        """How many results were correct, or were ok and got more than `level`, which must not be above the lowest."""
        return max(self.correct, self.passed - (self.at_lowest if self.lowest <= level else 0))

    def merge(self, later: Tally) -> None:
        self.statuses.update(later.statuses)
        self.reasons.update(later.reasons)
        self.examples.update(later.examples)
        self.unpaid += later.unpaid
        self.groups += later.groups
        self.rewarded += later.rewarded
        self.total += later.total
        self.passed += later.passed
        self.correct += later.correct
        if later.lowest < self.lowest:
            self.lowest, self.at_lowest = later.lowest, 0
        self.at_lowest += later.at_lowest if later.lowest == self.lowest else 0
        if len(self.reasons) > _MOST_REASONS:
            for reason, _ in self.reasons.most_common()[_MOST_REASONS // 2 :]:
                del self.reasons[reason], self.examples[reason]

    def commonest(self, statuses: frozenset[Status] = frozenset(Status)) -> tuple[int, Result] | None:
        """The count of the commonest reason among those with these statuses, and a result that has it."""
        ranked = (entry for entry in self.reasons.most_common() if entry[0].status in statuses)
        return next(((count, self.examples[reason]) for reason, count in ranked), None)


def _tally(results: Sequence[Result], unpaid: Mapping[Reason, list[int]]) -> Tally:
    ok = Status.OK
    rewards = [result.reward for result in results if result.reward is not None]
    passed = [result.reward for result in results if result.status is ok and result.reward is not None]
    return Tally(
        statuses=Counter({ok: len(passed)} if len(passed) == len(results) else (result.status for result in results)),
        reasons=Counter({reason: len(positions) for reason, positions in unpaid.items()}),
        examples={reason: results[positions[-1]] for reason, positions in unpaid.items()},
        unpaid=sum(map(len, unpaid.values())),
        rewarded=len(rewards),
        total=sum(rewards),
        passed=len(passed),
        correct=[result.correct for result in results].count(True),
        lowest=(lowest := min(passed, default=math.inf)),
        at_lowest=passed.count(lowest),
    )


def unpaid_of(description: Description, results: Sequence[Result]) -> dict[Reason, list[int]]:
    """The positions of the results that earned nothing, by reason."""
    # A penalty that gives 0 has found nothing wrong.
    most = -math.ulp(0) if description.role is Role.SHAPING else max(description.floor, 0)
    found: defaultdict[tuple[Status, str], list[int]] = defaultdict(list)
    ok, skipped = Status.OK, Status.SKIPPED
    for position, result in enumerate(results):
        if result.status is ok:
            if result.reward is None or result.reward > most or result.correct:
                continue
        elif result.status is skipped:
            continue
        found[result.status, result.reason or _phrase(result.detail)].append(position)
    return {Reason(*key): positions for key, positions in found.items()}


def _phrase(detail: str) -> str:
    """Stands in for the reason, which users' functions do not give: the detail without its values."""
    return _NUMBER.sub("N", detail.partition(" (")[0]) or "it gives no reason"
