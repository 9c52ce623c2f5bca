"""Runs blocking work on a turn at the CPU, which it gives up while its program sleeps or shorter work waits."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from trainer_client.process import clock

from ..jail.child import Child
from ..jail.watch import OnTick
from ..runners.workers import Workers, WorkerTurn

T = TypeVar("T")

_SHORT_SECONDS = 0.5  # Work is long once it has had a worker for this long.
_PARKED_BYTES = 512 * 2**20  # A larger program keeps its worker, so that few such are in memory at once.


class _Abandoned(Exception):
    """Nobody waits for this work any longer."""


class Pacer:
    """Bounds the programs that have started and not ended. Those without a worker are asleep or paused."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._room = asyncio.Semaphore(most := 128 + 4 * workers.count)
        self._threads = ThreadPoolExecutor(most, thread_name_prefix="execution")

    async def run(self, caller: str, work: Callable[[OnTick], T]) -> T:
        """If this is cancelled, the work has ended by the time it returns."""
        async with self._workers.turn(caller, self, long=False) as turn:
            # The queue is the workers', which is fair to callers. Only when many programs are parked is there another.
            if full := self._room.locked():
                turn.release()
            async with self._room:
                if full:
                    await turn.resume(long=False)
                pace = _Pace(turn)
                done = asyncio.wrap_future(self._threads.submit(work, pace.on_tick))
                try:
                    return await asyncio.shield(done)
                except asyncio.CancelledError:
                    pace.abandon()
                    with contextlib.suppress(Exception):
                        await done
                    raise

    def close(self) -> None:
        self._threads.shutdown()


class _Pace:
    """One piece of work's hold on its turn."""

    def __init__(self, turn: WorkerTurn) -> None:
        self._turn, self._loop = turn, asyncio.get_running_loop()
        self._holding, self._abandoned = True, False
        self._worked, self._last = 0.0, clock.now()
        self._waiting: asyncio.Task[object] | None = None

    def on_tick(self, children: Sequence[Child], asleep: bool) -> None:
        """Runs in the work's thread."""
        small = all(child.resident_bytes() < _PARKED_BYTES for child in children)
        if not asyncio.run_coroutine_threadsafe(self._adjust(children, asleep, small), self._loop).result():
            raise _Abandoned

    def abandon(self) -> None:
        self._abandoned = True
        if self._waiting:
            self._waiting.cancel()

    async def _adjust(self, children: Sequence[Child], asleep: bool, small: bool) -> bool:
        turn = self._turn
        self._worked += (clock.now() - self._last) * (not asleep)
        long = self._worked > _SHORT_SECONDS
        if self._abandoned:
            return False
        if asleep and small:
            turn.release()
            self._holding = False
        elif not self._holding or (small and (long != turn.long or turn.wanted)):
            for child in children:
                child.pause()
            self._waiting = asyncio.current_task()
            with contextlib.suppress(asyncio.CancelledError):
                await turn.resume(long=long)
            self._waiting, self._holding = None, True
            for child in children:
                child.resume()
        self._last = clock.now()
        return not self._abandoned
