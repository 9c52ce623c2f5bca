"""The combinations that give every item to their parts: all at once, or one after another."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from trainer_client.contract.batches import Batch
from trainer_client.contract.results import Result, Status
from trainer_client.contract.totals import Pair, combined, is_correct

from ..call import Call, all_of
from ..seam import Reward, stream
from .relay import LEAST_PAUSE, Send, relay


@dataclass(frozen=True)
class Sum:
    """Adds its parts, each times its weight."""

    parts: Sequence[Reward]

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        rows: list[dict[int, Pair]] = [{} for _ in range(len(batch))]
        count = len(self.parts)

        def add(slot: int, place: int, result: Result) -> None:
            (row := rows[place])[slot] = self.parts[slot].description, result
            if len(row) == count:
                pairs = [row[slot] for slot in range(count)]
                results[place] = combined(pairs, pairs)

        await all_of(stream(part, batch, call, functools.partial(add, slot)) for slot, part in enumerate(self.parts))


@dataclass(frozen=True)
class Fallback:
    """Asks the next part only about the answers that the one before found not correct. The last one asked decides."""

    parts: Sequence[Reward]

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        def goes_on(part: Reward, result: Result) -> bool:
            return result.status is Status.OK and result.reward is not None and not is_correct(result)

        def stop(place: int, asked: list[Pair]) -> None:
            results[place] = combined(asked[-1:], asked)

        await in_turn(self.parts, batch, call, goes_on, stop)


async def in_turn(
    parts: Sequence[Reward],
    batch: Batch,
    call: Call,
    goes_on: Callable[[Reward, Result], bool],
    stop: Callable[[int, list[Pair]], None],
) -> None:
    """Takes each item through the parts by itself, and gives `stop` the results of those that it reached."""
    asked: list[list[Pair]] = [[] for _ in range(len(batch))]

    async def up_to(depth: int, send: Send | None) -> None:
        part = parts[depth]

        def arrive(place: int, result: Result) -> None:
            asked[place][depth:] = [(part.description, result)]
            if send and goes_on(part, result):
                send(place)
            else:
                stop(place, asked[place])

        async def score_some(places: list[int]) -> None:
            piece = replace(call, in_pieces=True)
            await stream(part, batch.take(places), piece, lambda index, result: arrive(places[index], result))

        if depth:
            together = any(each.takes_whole_batch for each in (part.description, *part.description.descendants()))
            await relay(functools.partial(up_to, depth - 1), score_some, call, math.inf if together else LEAST_PAUSE)
        else:
            await stream(part, batch, call, arrive)

    await up_to(len(parts) - 1, None)
