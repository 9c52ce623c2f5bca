"""The failure contract: what an item is worth when its reward gave no value.

A fault gets the value that is worst for the policy, so that it gains nothing by stalling its grader. Which value that
is depends on the weights above the reward and on all that it has given, so it is settled when the call ends.
"""

from __future__ import annotations

from dataclasses import replace

from trainer_client.contract.descriptions import Description, Form
from trainer_client.contract.results import FAULTS, MISSING, Result, Status
from trainer_client.contract.totals import Pair, parts_of, weighted_sum

from .ranges import Range, Ranges, stated_range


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


class Settlement:
    """Gives one reward's faults and closed gates their final values."""

    def __init__(self, description: Description, ranges: Ranges) -> None:
        self._description, self._ranges = description, ranges
        self._known: dict[int, Range] = {}

    def of(self, results: list[Result]) -> list[Result]:
        ok, description = Status.OK, self._description
        gates = [each for each in (description, *description.descendants()) if each.form is Form.GATE]
        moved = any(self._range_of(gate) != stated_range(gate) for gate in gates)
        return [r if r.status is ok and not moved else self._settled(description, r, 1) for r in results]

    def _range_of(self, description: Description) -> Range:
        if id(description) not in self._known:
            self._known[id(description)] = self._ranges.of(description)
        return self._known[id(description)]

    def _settled(self, description: Description, result: Result, outer_weight: float) -> Result:
        weight = outer_weight * description.spec.weight
        low, high = self._range_of(description)
        worst = high if weight < 0 else low
        if not result.parts:
            return valued(description, result, worst) if result.status in FAULTS else result
        pairs = [(part, self._settled(part, inner, weight)) for part, inner in parts_of(description, result)]
        last, inner = pairs[-1]
        reward = weighted_sum(pairs if description.form in (Form.SUM, Form.ROUTE) else pairs[-1:])
        if description.form is Form.GATE and last is not description.parts[-1]:
            if result.status is Status.OK and result.reward is not None:
                reward = min(result.reward, low)
            elif result.status in FAULTS and inner.reward is not None:
                reward = worst if weight < 0 or result.reward is None else min(result.reward, worst)
            else:
                reward = None
        elif description.form is Form.FALLBACK and result.status in FAULTS and not _is_stated(pairs[-1]):
            reward = worst  # A wrong answer may get its value from any of the parts.
        parts = dict(zip(result.parts, (inner for _, inner in pairs), strict=True))
        return valued(description, replace(result, reward=reward, parts=parts), worst)


def _is_stated(pair: Pair) -> bool:
    """Whether the user has said what this fault is worth."""
    failed = [each.spec for each, result in (pair, *pair[0].walk(pair[1])) if result.status in FAULTS]
    return any(spec.on_failure is not None or spec.null_on_failure for spec in failed)
