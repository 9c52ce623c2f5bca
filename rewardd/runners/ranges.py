"""The lowest and the highest value of each reward, from which a fault takes the worse."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence

import cachetools

from trainer_client.contract.descriptions import Description, Form
from trainer_client.contract.results import Result, Status

Range = tuple[float, float]

_MOST_REWARDS = 4096


def stated_range(description: Description) -> Range:
    """A user's function states none, and is taken to give from 0 to 1 until it gives something else."""
    return min(description.floor, description.top), max(description.floor, description.top)


def combined_range(form: Form, parts: Sequence[Description], of: Callable[[Description], Range]) -> Range:
    """A combination's range, before its own weight. With a negative weight, a part's best value is its worst."""
    counted = parts[-1:] if form is Form.GATE else parts
    lows, highs = zip(*(sorted(part.spec.weight * end for end in of(part)) for part in counted), strict=True)
    return (sum(lows), sum(highs)) if form is Form.SUM else (min(lows), max(highs))


class Ranges:
    """Each reward's stated range, widened by the values that it has given to any caller of this service."""

    def __init__(self) -> None:
        self._widened: cachetools.LRUCache[Hashable, Range] = cachetools.LRUCache(_MOST_REWARDS)

    def note(self, description: Description, results: Iterable[Result | None]) -> None:
        values = [r.reward for r in results if r and r.reward is not None and r.status is Status.OK]
        values += self.of(description)
        if (widened := (min(values), max(values))) != self.of(description):
            self._widened[_identity(description)] = widened

    def of(self, description: Description) -> Range:
        if description.form:
            return combined_range(description.form, description.parts, self.of)
        return self._widened.get(_identity(description)) or stated_range(description)


def _identity(description: Description) -> Hashable:
    """The options of every reward, such as `name` and `weight`, do not change what a function gives."""
    return description.spec.reward, frozenset(description.spec.options.items())
