"""The means that stand in where a trainer needs a number and an item has none.

An `unavailable` item gets the mean of its group, so that its advantage is 0, or else its reward's recent mean.
"""

import re
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

from .descriptions import Description, Form
from .results import FAULTS, Result, Status
from .totals import Total, parts_of, total, weighted_sum

_Path = tuple[str, ...]  # The specs that lead to a reward.

_RECENT_ITEMS = 1024
_RECENT_CASE_ITEMS = 128
_GROUPS = 16_384
_GROUP_SECONDS = 300.0  # A prompt that comes again after this long starts a new group.
_ADDED = (Form.SUM, Form.ROUTE)


def lacks_verdict(result: Result) -> bool:
    """Whether the item is `unavailable`, and has no `ungraded` value."""
    return result.reward is None and result.status is Status.UNAVAILABLE


def case_keys(label: str, cases: Sequence[str]) -> dict[str, str]:
    """The cases, by the names that a trainer logs them under. MLflow refuses a name with a glob in it."""
    keys: dict[str, str] = {}
    for case in cases:
        key = f"{label}/case/" + re.sub(r"[^\w./-]", "_", case)
        while key in keys:
            key += "_"
        keys[key] = case
    return keys


class Means:
    """One run's recent scores. Threads share it without a lock, since a race loses one value at most."""

    def __init__(self, recent: defaultdict[_Path, deque[float]] | None = None) -> None:
        self._recent = defaultdict(partial(deque, maxlen=_RECENT_ITEMS)) if recent is None else recent
        self._cases: defaultdict[_Path, deque[float]] = defaultdict(partial(deque, maxlen=_RECENT_CASE_ITEMS))
        self._groups: dict[tuple[_Path, str], tuple[float, int, float]] = {}  # The sum, the count, and the time.
        self._older = self._groups

    def filled_batch(self, description: Description, results: Sequence[Result], groups: Sequence[str]) -> list[Result]:
        """For a trainer that passes whole groups and takes None. A batch with no score at all is left as it is."""
        batch = Means(self._recent)  # It has only this batch's groups.
        batch.note(description, results, groups)
        if all(result.reward is None for result in results):
            return list(results)
        return [batch.filled(description, *pair) for pair in zip(results, groups, strict=True)]

    def note(self, description: Description, results: Sequence[Result], groups: Sequence[str]) -> None:
        """`groups` are those of `requests.groups_of`."""
        if len(self._groups) > _GROUPS:
            self._groups, self._older = {}, self._groups
        for result, group in zip(results, groups, strict=True):
            self._note((), description, result, group)
            if result.case and result.reward is not None:
                self.note_case(description.spec.label, result.case, result.reward)

    def total(self, descriptions: Sequence[Description], results: Sequence[Result], group: str) -> Total:
        """For a trainer that passes one item at a time. Its group is what has been noted of it lately."""
        filled = [self.filled(*pair, group) for pair in zip(descriptions, results, strict=True)]
        summed = total(descriptions, filled)
        for description, result in zip(descriptions, filled, strict=True):
            summed.terms.update(self.by_case(description.spec.label, description.cases, result.case, result.reward))
        return summed

    def note_case(self, label: str, case: str, value: float) -> None:
        self._cases[label, case].append(value)

    def by_case(self, label: str, cases: Sequence[str], own: str = "", value: float | None = None) -> dict[str, float]:
        """A row's value under its own case's key, and the other cases' recent means under theirs.

        So a trainer that averages each key over all rows logs each case's own mean.
        """
        return {
            key: value if case == own and value is not None else fmean(list(self._cases[label, case]) or [0])
            for key, case in case_keys(label, cases).items()
        }

    def _note(self, within: _Path, description: Description, result: Result, group: str) -> None:
        path = (*within, description.spec.text)
        if result.reward is not None and (result.status is Status.OK or result.status in FAULTS):
            self._recent[path].append(result.reward)
            summed, count = self._of_group(path, group)
            self._groups[path, group] = summed + result.reward, count + 1, time.monotonic()
        for part, inner in parts_of(description, result) if description.form in _ADDED else ():
            self._note(path, part, inner, group)

    def _of_group(self, path: _Path, group: str) -> tuple[float, int]:
        known = self._groups.get((path, group)) or self._older.get((path, group))
        return known[:2] if known and group and time.monotonic() - known[2] < _GROUP_SECONDS else (0.0, 0)

    def filled(
        self, description: Description, result: Result, group: str, within: _Path = (), outer_weight: float = 1
    ) -> Result:
        """The result, with a mean as its reward if it lacks a verdict, or the worst value if a part also failed."""
        if not lacks_verdict(result):
            return result
        path, weight = (*within, description.spec.text), outer_weight * description.spec.weight
        if description.form in _ADDED and result.parts:  # The terms that are known still count.
            terms = [(pair[0], self.filled(*pair, group, path, weight)) for pair in parts_of(description, result)]
            parts = dict(zip(result.parts, (inner for _, inner in terms), strict=True))
            return replace(result, reward=weighted_sum(terms), parts=parts)
        if not self._recent[path] or any(inner.status in FAULTS for _, inner in description.walk(result)):
            values = [description.floor, description.top, *self._recent[path]]
            return replace(result, reward=max(values) if weight < 0 else min(values))
        summed, count = self._of_group(path, group)
        return replace(result, reward=summed / count if count else fmean(list(self._recent[path])))
