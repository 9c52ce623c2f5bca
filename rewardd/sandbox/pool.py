"""Shares the workers between callers. A worker is a turn at the CPU: it runs one child at a time."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trainer_client.results import Status

from .handles import Child, Keeper
from .job import Job
from .messages import LoadError, Program, Rules
from .processes import adopt_orphans, remove_stale_scratch
from .slices import SliceRun

log = logging.getLogger(__name__)

QUEUE_BYTES = 512 * 2**20
_TURN_SECONDS = 0.1
_HALF_LIFE_SECONDS = 20.0


class Overloaded(Exception):
    """The queue is full."""


@dataclass
class _Caller:
    jobs: deque[Job[Any]] = field(default_factory=deque)  # those that may have tasks waiting
    calls: int = 0
    running: list[float] = field(default_factory=list)  # when each of its slices began
    _used: float = 0.0
    _served: float = field(default_factory=time.monotonic)

    def debt(self, now: float) -> float:
        """Worker time it has had lately. Turns would not be fair: a turn of hangs lasts a hundred times as long."""
        waited = now - self._served
        return self._decayed(now) + sum(now - began for began in self.running) - waited / 10

    def charge(self, began: float) -> None:
        now = time.monotonic()
        self.running.remove(began)
        self._used, self._served = self._decayed(now) + now - began, now

    def _decayed(self, now: float) -> float:
        return float(self._used * 0.5 ** ((now - self._served) / _HALF_LIFE_SECONDS))


class Pool:
    def __init__(
        self,
        *,
        workers: int,
        child_per_task: bool,
        queue_tasks: int,
        folder: Path,
        on_restart: Callable[[str], None],
        on_wait: Callable[[float], None],
    ) -> None:
        self.workers = workers
        self.busy = 0
        self._child_per_task, self._queue_tasks, self._folder = child_per_task, queue_tasks, folder
        self._on_restart, self._on_wait = on_restart, on_wait
        self._callers: dict[str, _Caller] = {}
        self._jobs: set[Job[Any]] = set()
        self._admitted_tasks = self._admitted_bytes = 0
        self._work_waits = asyncio.Event()
        adopt_orphans()
        remove_stale_scratch(folder)
        self._tasks = [asyncio.create_task(self._work()) for _ in range(workers)]

    @property
    def queued(self) -> int:
        return sum(len(job.pending) for job in self._jobs)

    def keep(self, load: Callable[[], Program], rules: Rules, spares: int) -> Keeper:
        """Starts a keeper, for the caller to close. `load` is pickled, and runs there."""
        return Keeper(load, rules, min(spares, self.workers), self._folder, self._on_restart)

    def uses(self, keeper: Keeper) -> bool:
        return any(job.keeper is keeper for job in self._jobs)

    async def run(self, name: str, jobs: Sequence[Job[Any]], deadline: float) -> None:
        """Runs one call's jobs until they end or the deadline comes. If cancelled, their work is dropped."""
        tasks, size = sum(len(job.tasks) for job in jobs), sum(job.size for job in jobs)
        # A caller with nothing here gets in past the bound, up to twice it, so that one rank cannot shut out the rest.
        room = 1 if name in self._callers else 2
        if self._admitted_tasks >= room * self._queue_tasks or self._admitted_bytes >= room * QUEUE_BYTES:
            raise Overloaded(f"The queue is full, with {self._admitted_tasks:,} items. Try again, or add workers.")
        caller = self._callers.setdefault(name, _Caller())
        caller.calls += 1
        self._admitted_tasks += tasks
        self._admitted_bytes += size
        self._jobs.update(jobs)
        timers = [asyncio.get_running_loop().call_later(deadline - time.monotonic(), job.drop) for job in jobs]
        try:
            for job in jobs:
                job.on_hand_back = functools.partial(self._offer, caller, job)
                caller.jobs.append(job)
            self._work_waits.set()
            for job in jobs:
                await job.ended.wait()
        finally:
            for job, timer in zip(jobs, timers, strict=True):
                timer.cancel()
                job.drop()
                job.on_hand_back = lambda: None  # a cycle would keep the completions until the collector ran
            self._jobs.difference_update(jobs)
            self._admitted_tasks -= tasks
            self._admitted_bytes -= size
            caller.calls -= 1
            if not caller.calls:
                del self._callers[name]

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)

    def _offer(self, caller: _Caller, job: Job[Any]) -> None:
        """Puts a job behind its caller's others."""
        with contextlib.suppress(ValueError):
            caller.jobs.remove(job)
        caller.jobs.append(job)
        self._work_waits.set()

    def _next(self) -> tuple[_Caller, Job[Any]] | None:
        for caller in self._callers.values():
            while caller.jobs and not caller.jobs[0].pending:
                caller.jobs.popleft()
        now = time.monotonic()
        waiting = [caller for caller in self._callers.values() if caller.jobs]
        chosen = min(waiting, key=lambda caller: caller.debt(now), default=None)
        return (chosen, chosen.jobs[0]) if chosen else None

    async def _work(self) -> None:
        while True:
            if turn := self._next():
                self.busy += 1
                await self._take_turn(*turn)
                self.busy -= 1
            else:
                self._work_waits.clear()
                await self._work_waits.wait()

    async def _take_turn(self, caller: _Caller, job: Job[Any]) -> None:
        """Stays with a job, and so with its child, until another has a better claim."""
        if job.queued_at is not None:
            self._on_wait(time.monotonic() - job.queued_at)
            job.queued_at = None
        child: Child | None = None
        turn_ends = time.monotonic() + _TURN_SECONDS
        try:
            while job.pending:
                indexes = job.take(self.workers, 1) if self._child_per_task else job.take(self.workers)
                caller.running.append(began := time.monotonic())
                child = await self._run_slice(child, job, indexes)
                caller.charge(began)
                if job.pending and time.monotonic() > turn_ends:
                    self._offer(caller, job)
                    if (turn := self._next()) and turn[1] is not job:
                        return
        finally:
            if child:
                child.discard()

    async def _run_slice(self, child: Child | None, job: Job[Any], indexes: list[int]) -> Child | None:
        """Returns the child, unless it has been discarded."""
        try:
            child = child or await job.keeper.take()
        except LoadError as error:
            for index in (*indexes, *job.pending):
                job.fail(index, Status.ERROR, f"the reward no longer loads: {error}")
            job.pending.clear()
            return None
        except OSError as error:
            log.error("Cannot start a worker: %s", error)
            await asyncio.sleep(1)
            job.hand_back(indexes)
            return None
        cause: str | None = ""
        try:
            cause = await SliceRun(child, job, indexes).run()
        except Exception:  # a worker must outlive a bug, or the service would stop scoring and still look healthy
            log.exception("A slice failed")
            job.drop()
        finally:
            if cause is not None or self._child_per_task:
                child.discard()
                child = None
        if cause:
            self._on_restart(cause)
        return child
