"""The combinations that give every item to their parts: all at once, or one after another."""

import asyncio
import functools
import math
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, replace
from typing import Any

from trainer_client.contract.batches import Batch
from trainer_client.contract.results import Result, Status
from trainer_client.contract.totals import Pair, combined, is_correct
from trainer_client.process import clock

from ..call import Call, all_of, cancelled
from ..seam import Reward, stream

Send = Callable[[int], None]  # It takes an item's place.
Work = Coroutine[Any, Any, None]

_PAUSE_SECONDS = 0.1  # Each batch needs a new process, so a step that is over by then sends one batch.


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
            pause = math.inf if part.description.needs_whole_batch else _PAUSE_SECONDS
            await relay(functools.partial(up_to, depth - 1), score_some, call, pause)
        else:
            await stream(part, batch, call, arrive)

    await up_to(len(parts) - 1, None)


async def relay(
    first: Callable[[Send], Work], then: Callable[[list[int]], Work], call: Call, least_pause: float
) -> None:
    """Runs `first`, which sends places on, and meanwhile `then` for those. An infinite pause makes one batch."""
    waiting: list[int] = []
    began = sent = clock.now()
    tasks = {source := asyncio.create_task(first(waiting.append))}
    try:
        while tasks:
            # Items wait for a tenth of the time that the step has taken, or that the call has left.
            pause = max(min(sent - began, call.deadline - sent) / 10, least_pause)
            done, tasks = await asyncio.wait(tasks, timeout=_PAUSE_SECONDS / 2, return_when=asyncio.FIRST_COMPLETED)
            for error in filter(None, [task.exception() for task in done]):
                raise error
            if waiting and (source.done() or clock.now() - sent >= pause):
                tasks.add(asyncio.create_task(then(sorted(waiting))))
                waiting.clear()
                sent = clock.now()
    finally:
        await cancelled(tasks)
