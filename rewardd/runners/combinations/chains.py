"""The combinations that give every item to their parts: all at once, or one after another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from trainer_client.contract.batches import Batch
from trainer_client.contract.results import FAULTS, Result, Status
from trainer_client.contract.totals import is_correct

from ..call import Call, all_of
from ..seam import Reward, clip, score
from .results import Pair, combined


@dataclass(frozen=True)
class Sum:
    """Adds its parts, each times its weight."""

    parts: Sequence[Reward]

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        columns = await all_of(score(part, batch, call) for part in self.parts)
        descriptions = [part.description for part in self.parts]
        for place, row in enumerate(zip(*columns, strict=True)):
            pairs = list(zip(descriptions, row, strict=True))
            results[place] = combined(pairs, pairs)


@dataclass(frozen=True)
class Fallback:
    """Asks the next part only about the answers that the one before found not correct. The last one asked decides."""

    parts: Sequence[Reward]

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        def goes_on(part: Reward, result: Result) -> bool:
            return result.status is Status.OK and result.reward is not None and not is_correct(result)

        for place, asked in enumerate(await _in_turn(self.parts, batch, call, goes_on)):
            results[place] = combined(asked[-1:], asked)


@dataclass(frozen=True)
class Gate:
    """Gives its last part's result where all the others pass, and that part's floor elsewhere."""

    parts: Sequence[Reward]

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        gated = self.parts[-1].description
        for place, asked in enumerate(await _in_turn(self.parts, batch, call, _passes)):
            result = combined(asked[-1:], asked)
            condition, stopped = asked[-1]
            if condition is not gated:
                floor = gated.floor * gated.spec.weight
                known = stopped.status is Status.OK or (stopped.status in FAULTS and stopped.reward is not None)
                reason = clip(f"{condition.spec.label} does not pass")
                detail = clip(f"{reason}: {stopped.detail}") if stopped.detail else reason
                result = replace(result, reward=floor if known else None, detail=detail, correct=None, extras={})
                result = replace(result, reason=reason) if stopped.status is Status.OK else result
            results[place] = result


def _passes(condition: Reward, result: Result) -> bool:
    """A condition that is not for this row does not stand in its way."""
    if result.status is not Status.OK or result.reward is None:
        return result.status in (Status.SKIPPED, Status.OK)
    return result.reward >= condition.full_marks if result.correct is None else result.correct


async def _in_turn(
    parts: Sequence[Reward], batch: Batch, call: Call, goes_on: Callable[[Reward, Result], bool]
) -> list[list[Pair]]:
    """For each item, the results of the parts that it reached."""
    asked: list[list[Pair]] = [[] for _ in range(len(batch))]
    places = list(range(len(batch)))
    for part in parts:
        scored = list(zip(places, await score(part, batch.take(places), call), strict=True))
        for place, result in scored:
            asked[place].append((part.description, result))
        places = [place for place, result in scored if goes_on(part, result)]
    return asked
