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

_MOST_REASONS = 64
_NUMBER = re.compile(r"\d+(\.\d+)?")
_REPEAT = re.compile(r"#\d+$")  # A row of several tasks can have one part twice.


class Subject(NamedTuple):
    """What a tally is of: a reward or a part of one, over all its items or over those of one case."""

    path: tuple[str, ...]  # The spec that was asked for, and then the specs that lead to the part.
    case: str = ""

    def __str__(self) -> str:
        return " in ".join(reversed(self.path)) + (f", case {self.case}" if self.case else "")


class Share(NamedTuple):
    """The results of a batch that belong to one subject."""

    subject: Subject
    description: Description
    places: Sequence[int]  # Where their items are in the batch.
    results: Sequence[Result]


class Reason(NamedTuple):
    """Why results earned nothing."""

    status: Status
    phrase: str


def shares_of(description: Description, results: Sequence[Result]) -> Iterator[Share]:
    """A batch's results as a whole, then by case, and then the same for each part of a combination."""
    return _shares(Share(Subject((description.spec.portable,)), description, range(len(results)), results), {})


def _shares(whole: Share, routed: Mapping[int, str]) -> Iterator[Share]:
    """`routed` has the case that each item took in a route above, by place.

    One term of a sum can always be 0 while the sum looks normal, and one reward can serve several cases. So whatever
    lies below a route is counted by case too.
    """
    yield whole
    path, description = whole.subject.path, whole.description
    if not (description.parts or routed):
        return
    cases: defaultdict[str, tuple[list[int], list[Result]]] = defaultdict(lambda: ([], []))
    parts: defaultdict[str, tuple[list[int], list[Result]]] = defaultdict(lambda: ([], []))
    for place, result in zip(whole.places, whole.results, strict=True):
        if case := result.case or routed.get(place):
            cases[case][0].append(place)
            cases[case][1].append(result)
        for key, inner in result.parts.items():
            places, results = parts[part_spec(key)]
            places.append(place)
            results.append(inner)
    for case in sorted(cases):
        yield Share(Subject(path, case), description, *cases[case])
    if description.route:
        routed = {place: case for case, (places, _) in cases.items() for place in places}
    for part in description.parts:
        if found := parts.pop(part.spec.text, None):
            yield from _shares(Share(Subject((*path, part.spec.text)), part, *found), routed)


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

    def add(self, description: Description, results: Sequence[Result]) -> dict[Reason, list[int]]:
        """Counts the results. Returns the positions of those that earned nothing, by reason."""
        ok = Status.OK
        passed = [result.reward for result in results if result.status is ok and result.reward is not None]
        if len(passed) == len(results):
            rewards = passed
            self.statuses[ok] += len(results)
        else:
            rewards = [result.reward for result in results if result.reward is not None]
            self.statuses.update([result.status for result in results])
        self.rewarded += len(rewards)
        self.total += sum(rewards)
        self.passed += len(passed)
        self.correct += [result.correct for result in results].count(True)
        if passed:
            self._meet(lowest := min(passed), passed.count(lowest))
        unpaid = _unpaid(description, results)
        for reason, positions in unpaid.items():
            self.unpaid += len(positions)
            self.reasons[reason] += len(positions)
            self.examples[reason] = results[positions[-1]]
        self._forget_rare_reasons()
        return unpaid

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
        self._meet(later.lowest, later.at_lowest)
        self._forget_rare_reasons()

    def commonest(self, statuses: frozenset[Status] = frozenset(Status)) -> tuple[int, Result] | None:
        """The count of the commonest reason among those with these statuses, and a result that has it."""
        ranked = (entry for entry in self.reasons.most_common() if entry[0].status in statuses)
        return next(((count, self.examples[reason]) for reason, count in ranked), None)

    def _meet(self, lowest: float, count: int) -> None:
        if lowest < self.lowest:
            self.lowest, self.at_lowest = lowest, count
        elif lowest == self.lowest:
            self.at_lowest += count

    def _forget_rare_reasons(self) -> None:
        if len(self.reasons) > _MOST_REASONS:
            for reason, _ in self.reasons.most_common()[_MOST_REASONS // 2 :]:
                del self.reasons[reason], self.examples[reason]


def _unpaid(description: Description, results: Sequence[Result]) -> dict[Reason, list[int]]:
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
