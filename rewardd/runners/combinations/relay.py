"""Passes items from one step of a combination to the next in small batches, as they finish."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from trainer_client.process import clock

from ..call import Call, cancelled

Send = Callable[[int], None]  # It takes an item's place.
Work = Coroutine[Any, Any, None]

LEAST_PAUSE = 0.1  # In seconds. Each batch needs a new process, so a step that is over by then sends one batch.


async def relay(
    first: Callable[[Send], Work], then: Callable[[list[int]], Work], call: Call, least_pause: float = LEAST_PAUSE
) -> None:
    """Runs `first`, which sends places on, and meanwhile `then` for those. An infinite pause makes one batch."""
    waiting: list[int] = []
    began = sent = clock.now()
    tasks = {source := asyncio.create_task(first(waiting.append))}
    try:
        while tasks:
            # Items wait for a tenth of the time that the step has taken, or that the call has left.
            pause = max(min(sent - began, call.deadline - sent) / 10, least_pause)
            done, tasks = await asyncio.wait(tasks, timeout=LEAST_PAUSE / 2, return_when=asyncio.FIRST_COMPLETED)
            for error in filter(None, [task.exception() for task in done]):
                raise error
            if waiting and (source.done() or clock.now() - sent >= pause):
                tasks.add(asyncio.create_task(then(sorted(waiting))))
                waiting.clear()
                sent = clock.now()
    finally:
        await cancelled(tasks)
