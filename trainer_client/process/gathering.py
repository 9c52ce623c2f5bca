"""Makes one call of the items that arrive one by one, as they do from verl, OpenRLHF and slime."""

import asyncio
import functools
import os
from collections.abc import Awaitable, Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ..contract.columns import Row

Key = TypeVar("Key", bound=Hashable)
Answer = TypeVar("Answer")

_LINGER_SECONDS = 0.04
_MOST_ROWS, _THREADS = 4096, 256


async def in_thread(work: Callable[[], Answer], pool: str) -> Answer:
    """The loop's own executor is where verl decodes tokens, and a slow call would hold that up."""
    return await asyncio.wrap_future(_threads(os.getpid(), pool).submit(work))


@functools.cache
def _threads(pid: int, name: str) -> ThreadPoolExecutor:
    """A fork has none of its parent's threads, so each process has its own pools."""
    return ThreadPoolExecutor(_THREADS, thread_name_prefix=f"rewardd-{name}")


@dataclass
class _Gathering(Generic[Answer]):
    rows: list[Row] = field(default_factory=list)
    waiting: int = 0
    sending: asyncio.Task[Sequence[Answer]] = field(init=False)


class Gatherer(Generic[Key, Answer]):
    """Rows with the same key go to `send` together, which gives one answer for each. It serves one event loop.

    Rows wait for company only while another call with their key is in flight, so a lone request is not slowed.
    """

    def __init__(self, send: Callable[[Key, list[Row]], Awaitable[Sequence[Answer]]], least_seconds: float = 0) -> None:
        self._send, self._least_seconds = send, least_seconds
        self._open: dict[Key, _Gathering[Answer]] = {}
        self._unanswered: dict[asyncio.Task[Sequence[Answer]], Key] = {}

    async def submit(self, key: Key, rows: Sequence[Row]) -> Sequence[Answer]:
        gathering = self._open.get(key)
        if not gathering or len(gathering.rows) >= _MOST_ROWS:
            gathering = self._open[key] = _Gathering()
            pause = _LINGER_SECONDS if key in self._unanswered.values() else self._least_seconds
            gathering.sending = asyncio.create_task(self._send_after(pause, key, gathering))
            self._unanswered[gathering.sending] = key
            gathering.sending.add_done_callback(self._unanswered.pop)
        start = len(gathering.rows)
        gathering.rows += rows
        gathering.waiting += 1
        try:
            return (await asyncio.shield(gathering.sending))[start : start + len(rows)]
        finally:
            gathering.waiting -= 1
            if not gathering.waiting:  # If they have all given up, the work is dropped.
                self._close(key, gathering)
                gathering.sending.cancel()

    async def others(self, key: Key, seconds: float | None = None) -> None:
        """Waits until the rows that have been submitted with this key so far are answered."""
        if calls := [call for call, its_key in self._unanswered.items() if its_key == key]:
            await asyncio.wait(calls, timeout=seconds)

    async def _send_after(self, pause: float, key: Key, gathering: _Gathering[Answer]) -> Sequence[Answer]:
        await asyncio.sleep(pause)
        self._close(key, gathering)
        return await self._send(key, gathering.rows)

    def _close(self, key: Key, gathering: _Gathering[Answer]) -> None:
        if self._open.get(key) is gathering:
            del self._open[key]
