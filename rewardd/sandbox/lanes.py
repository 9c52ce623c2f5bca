"""Works a job off in lanes. A lane waits for a turn, runs slices in one child while the turn lasts, and waits again.

Quick tasks do not wait for slow ones, where that can change no score:

- A task that sleeps gives its worker back and goes on, and another lane takes its place.
- A built-in reward's task that computes for long is started again after the others. A user's function may have side
  effects, and time limits of its own, so it keeps its worker for as long as it computes.
"""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

from .handles import ChildHandle
from .job import Job
from .slices import SLEEPERS_PER_WORKER, SliceRun


class Claim(Protocol):
    """A turn at a worker, as far as a lane knows it."""

    @property
    def wanted(self) -> bool:
        """Whether other work has a better claim, so that this turn should end."""

    def release(self) -> None:
        """Gives the worker back early."""


Claims = Callable[..., AbstractAsyncContextManager[Claim]]  # It waits for a turn, which may be marked as `long`.


class Lanes:
    """The lanes of one job. They end with `run`, even if it is cancelled, and so does every child still at work."""

    def __init__(self, job: Job[Any], turn: Claims, *, child_per_task: bool) -> None:
        self._job, self._turn, self._child_per_task = job, turn, child_per_task
        self._running_slices = 0
        self._asleep: set[Claim] = set()  # The turns that were given back for a task that sleeps.

    async def run(self) -> None:
        """Returns when every task has ended. Raises LoadError if the program no longer loads."""
        job = self._job
        lanes: set[asyncio.Task[None]] = set()
        try:
            while job.unfinished:
                for ended in [lane for lane in lanes if lane.done()]:
                    lanes.remove(ended)
                    ended.result()
                waiting = -(-len(job.pending) // (1 if self._child_per_task else job.slice_tasks)) + len(job.put_off)
                while len(lanes) < min(job.most_children + len(self._asleep), self._running_slices + waiting):
                    lanes.add(lane := asyncio.create_task(self._lane()))
                    lane.add_done_callback(lambda _: job.changed.set())
                await job.changed.wait()
                job.changed.clear()
        finally:
            if unfinished := [lane for lane in lanes if lane.cancel()]:
                await asyncio.wait(unfinished)
            job.time_out_slow_tasks()

    async def _lane(self) -> None:
        job = self._job
        while job.pending or job.put_off:
            await job.fork_server.ready()  # A program that is loading must not keep a turn from others.
            long = not job.pending
            async with self._turn(long=long or None) as turn:
                await self._use(turn, long)
            if turn in self._asleep:  # Another lane has taken this one's place.
                return self._asleep.remove(turn)

    async def _use(self, turn: Claim, long: bool) -> None:
        job, fork_server = self._job, self._job.fork_server
        queue = job.put_off if long else job.pending
        child: ChildHandle | None = None
        try:
            while queue:
                if not child:
                    if not (await fork_server.has_room() and queue):
                        return
                    child = fork_server.take(fresh=not job.shares_children)
                indexes = [queue.popleft()] if long or self._child_per_task else job.take()
                self._running_slices += 1
                try:
                    cause = await SliceRun(child, job, indexes, lambda: self._set_aside(turn)).run()
                finally:
                    self._running_slices -= 1
                if cause or self._child_per_task:
                    fork_server.give_back(child)
                    child = None
                if cause:
                    fork_server.on_restart(cause)
                    job.shares_children = False  # A task may be about to run again, to rule out its child's past.
                if turn in self._asleep or turn.wanted:
                    break
            if child and job.shares_children and turn not in self._asleep:
                fork_server.keep(child)
                child = None
        finally:
            if child:
                fork_server.give_back(child)

    def _set_aside(self, turn: Claim) -> bool:
        """Gives back the worker of a task that sleeps. False means that too many are asleep for that."""
        if len(self._asleep) >= SLEEPERS_PER_WORKER * self._job.most_children:
            return False
        self._asleep.add(turn)
        turn.release()
        self._job.changed.set()
        return True
