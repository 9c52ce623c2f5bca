"""Passes items from one step of a combination to the next in small batches, as they finish."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from trainer_client.process import clock

from ..call import Call, cancelled

Work = Coroutine[Any, Any, None]

_LEAST_PAUSE_SECONDS = 0.1  # Each batch needs a new process, so a step that is over by then sends one batch.


async def relay(
    first: Callable[[Callable[[int], None]], Work], then: Callable[[list[int]], Work], call: Call, *, together: bool
) -> None:
    """Runs `first`, which sends places on, and meanwhile `then` for those. With `together` they go in one batch."""
    waiting: list[int] = []
    began = sent = clock.now()
    tasks = {source := asyncio.create_task(first(waiting.append))}
    try:
        while tasks:
            # Items wait for a tenth of the time that the step has taken, or that the call has left.
            pause = max(min(sent - began, call.deadline - sent) / 10, _LEAST_PAUSE_SECONDS)
            done, tasks = await asyncio.wait(tasks, timeout=pause / 2, return_when=asyncio.FIRST_COMPLETED)
            for error in filter(None, [task.exception() for task in done]):
                raise error
            if waiting and (source.done() or (not together and clock.now() - sent >= pause)):
                tasks.add(asyncio.create_task(then(sorted(waiting))))
                waiting.clear()
                sent = clock.now()
    finally:
        await cancelled(tasks)
