"""The failure contract: what an item is worth when its reward gave no value.

A fault gets the value that is worst for the policy, so that it gains nothing by stalling its grader. Which value that
is depends on the weights above the reward and on all that it has given, so it is settled when the call ends.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

import cachetools

from trainer_client.contract.descriptions import Description, Form
from trainer_client.contract.results import FAULTS, MISSING, Result, Status
from trainer_client.contract.totals import parts_of, weighted_sum

Range = tuple[float, float]


def valued(description: Description, result: Result, worst: float) -> Result:
    """Applies the spec's options. A combination's fault already has the value that its parts give it."""
    spec = description.spec
    if result.status in FAULTS and not spec.null_on_failure:
        reward = spec.on_failure if spec.on_failure is not None else result.reward if result.parts else worst
        return replace(result, reward=spec.ungraded if reward is None else reward)
    if result.reward is not None and result.status not in FAULTS:
        return result
    if description.optional and result.reason == MISSING:
        result = replace(result, status=Status.SKIPPED)
    return replace(result, reward=spec.ungraded)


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
        self._widened: cachetools.LRUCache[Hashable, Range] = cachetools.LRUCache(4096)

    def note(self, description: Description, results: Iterable[Result | None]) -> None:
        values = [r.reward for r in results if r and r.reward is not None and r.status is Status.OK]
        values += self.of(description)
        self._widened[_identity(description)] = min(values), max(values)

    def of(self, description: Description) -> Range:
        if description.form:
            return combined_range(description.form, description.parts, self.of)
        return self._widened.get(_identity(description)) or stated_range(description)

    def settled(self, description: Description, results: list[Result]) -> list[Result]:
        """The results, with the final values of their faults and their closed gates."""
        gates = [each for each in (description, *description.descendants()) if each.form is Form.GATE]
        moved = any(self.of(gate) != stated_range(gate) for gate in gates)
        return [r if r.status is Status.OK and not moved else self._settled(description, r, 1) for r in results]

    def _worst(self, description: Description, weight: float) -> float:
        return (max if weight < 0 else min)(self.of(description))

    def _settled(self, description: Description, result: Result, outer_weight: float) -> Result:
        weight, failed = outer_weight * description.spec.weight, result.status in FAULTS
        if not result.parts:
            return valued(description, result, self._worst(description, weight)) if failed else result
        pairs = [(part, self._settled(part, inner, weight)) for part, inner in parts_of(description, result)]
        last, inner = pairs[-1]
        reward = weighted_sum(pairs if description.form in (Form.SUM, Form.ROUTE) else pairs[-1:])
        if description.form is Form.GATE and last is not description.parts[-1]:
            if result.reward is None or inner.reward is None or not (failed or result.status is Status.OK):
                reward = None
            else:
                worst = self._worst(description, weight if failed else 1)
                reward = worst if failed and weight < 0 else min(result.reward, worst)
        elif description.form is Form.FALLBACK and failed:
            specs = [each.spec for each, fault in description.walk(result) if fault.status in FAULTS]
            if not any(spec.on_failure is not None or spec.null_on_failure for spec in specs):
                reward = self._worst(description, weight)  # A wrong answer may get its value from any part.
        parts = dict(zip(result.parts, (inner for _, inner in pairs), strict=True))
        return valued(description, replace(result, reward=reward, parts=parts), description.floor)


def _identity(description: Description) -> Hashable:
    """The options of every reward, such as `name` and `weight`, do not change what a function gives."""
    return description.spec.reward, frozenset(description.spec.options.items())
