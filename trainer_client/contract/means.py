"""The means that stand in where a trainer needs a number and an item has none.

An `unavailable` item gets the mean of its group, so that its advantage is 0, or else its reward's recent mean.
"""

from __future__ import annotations

import re
import statistics
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from .descriptions import Description, Form
from .results import FAULTS, Result, Status
from .totals import parts_of, weighted_sum

_RECENT_ITEMS = 1024
_RECENT_CASE_ITEMS = 128
_GROUPS = 8192
_GROUP_SECONDS = 300.0  # A prompt that comes again after this long starts a new group.
_MOST_REWARDS = 1024
_ADDED = (Form.SUM, Form.ROUTE)


@dataclass
class _RecentScores:
    """What one reward has given lately. Threads share it without a lock, since a race loses one value at most."""

    recent: deque[float] = field(default_factory=lambda: deque(maxlen=_RECENT_ITEMS))
    groups: dict[str, tuple[float, int, float]] = field(default_factory=dict)  # The sum, the count, and the time.
    older: dict[str, tuple[float, int, float]] = field(default_factory=dict)

    def add(self, group: str, value: float, now: float) -> None:
        self.recent.append(value)
        if group:
            total, count = self.of_group(group, now)
            self.groups[group] = total + value, count + 1, now
            if len(self.groups) > _GROUPS:
                self.groups, self.older = {}, self.groups

    def of_group(self, group: str, now: float) -> tuple[float, int]:
        total, count, when = self.groups.get(group) or self.older.get(group) or (0.0, 0, now)
        return (total, count) if now - when < _GROUP_SECONDS else (0.0, 0)


class Means:
    """Remembers recent scores. `groups` are those of `requests.groups_of`."""

    def __init__(self) -> None:
        self._scores: dict[tuple[str, ...], _RecentScores] = {}  # By the specs that lead to a reward.

    def filled_batch(self, description: Description, results: Sequence[Result], groups: Sequence[str]) -> list[Result]:
        """For a trainer that passes whole groups and takes None. A batch with no score at all is left as it is."""
        self.note(description, results, groups)
        if all(result.reward is None for result in results) or not any(map(lacks_verdict, results)):
            return list(results)
        (batch := Means()).note(description, results, groups)
        return [self._filled((), description, *pair, batch) for pair in zip(results, groups, strict=True)]

    def note(self, description: Description, results: Sequence[Result], groups: Sequence[str]) -> None:
        if len(self._scores) > _MOST_REWARDS:
            self._scores = {}
        now = time.monotonic()
        for result, group in zip(results, groups, strict=True):
            self._note((), description, result, group, now)

    def filled(self, description: Description, result: Result, group: str) -> Result:
        """For a trainer that passes one item at a time. Its group is what has been noted of it lately."""
        return self._filled((), description, result, group, self)

    def _note(self, within: tuple[str, ...], description: Description, result: Result, group: str, now: float) -> None:
        path = (*within, description.spec.text)
        if result.reward is not None and (result.status is Status.OK or result.status in FAULTS):
            (self._scores.get(path) or self._scores.setdefault(path, _RecentScores())).add(group, result.reward, now)
        for part, inner in parts_of(description, result) if description.form in _ADDED else ():
            self._note(path, part, inner, group, now)

    def _filled(
        self, within: tuple[str, ...], description: Description, result: Result, group: str, groups: Means
    ) -> Result:
        if not lacks_verdict(result):
            return result
        path = (*within, description.spec.text)
        if description.form in _ADDED and result.parts:  # The terms that are known still count.
            pairs = parts_of(description, result)
            terms = [(part, self._filled(path, part, inner, group, groups)) for part, inner in pairs]
            parts = dict(zip(result.parts, (inner for _, inner in terms), strict=True))
            return replace(result, reward=weighted_sum(terms), parts=parts)
        total, count = groups._scores.get(path, _RecentScores()).of_group(group, time.monotonic())
        recent = list(self._scores.get(path, _RecentScores()).recent)
        if not recent or any(inner.status in FAULTS for _, inner in description.walk(result)):
            return replace(result, reward=description.top if description.spec.weight < 0 else description.floor)
        return replace(result, reward=total / count if count else statistics.fmean(recent))


def lacks_verdict(result: Result) -> bool:
    """Whether the item is `unavailable`, and has no `ungraded` value."""
    return result.reward is None and result.status is Status.UNAVAILABLE


class CaseMeans:
    """Lets a trainer that averages each key over all rows log each case's own mean.

    A row gives its own value under its case's key, and under each other key that case's recent mean.
    """

    def __init__(self) -> None:
        self._recent: dict[tuple[str, str], deque[float]] = {}
        self._means: dict[tuple[str, str], float] = {}

    def note(self, label: str, case: str, value: float | None) -> None:
        if value is not None:
            (recent := self._recent.setdefault((label, case), deque(maxlen=_RECENT_CASE_ITEMS))).append(value)
            self._means[label, case] = sum(recent.copy()) / len(recent)

    def note_route(self, description: Description, results: Sequence[Result]) -> None:
        label = description.spec.label
        for result in results if description.cases else ():
            if result.case in description.cases and result.status is not Status.UNAVAILABLE:
                self.note(label, result.case, result.reward)

    def of_route(self, description: Description, result: Result | None) -> dict[str, float]:
        """`result` is None for a row that this reward did not score."""
        own, value = (result.case, result.reward) if result else (None, None)
        return self.logs(description.spec.label, description.cases, own, value) if description.cases else {}

    def logs(self, label: str, cases: Sequence[str], own: str | None, value: float | None) -> dict[str, float]:
        """One row's entry for each case, under a key that every experiment tracker takes."""
        return {
            f"{label}/case/" + re.sub(r"[^\w./-]", "_", case): (
                value if case == own and value is not None else self._means.get((label, case), 0.0)
            )
            for case in cases
        }
