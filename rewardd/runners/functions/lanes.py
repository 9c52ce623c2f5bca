"""Works a job off in lanes. A lane waits for a turn, runs slices in one child while the turn lasts, and waits again.

Quick tasks do not wait for slow ones, where that can change no score:

- A task that sleeps gives its worker back and goes on, and another lane takes its place.
- A built-in reward's task that computes for long is started again after the others. A user's function may have side
  effects, and time limits of its own, so it keeps its worker for as long as it computes.
"""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Any

from ...sandbox.handles.child import ChildHandle
from ...sandbox.handles.children import Children
from ...sandbox.job import Job
from ...sandbox.slices import SLEEPERS_PER_WORKER, SliceRun
from ..call import cancelled
from ..workers import WorkerTurn


class Lanes:
    """The lanes of one job. They end with `run`, even if it is cancelled, and so does every child still at work."""

    def __init__(self, job: Job[Any], turn: Callable[..., AbstractAsyncContextManager[WorkerTurn]]) -> None:
        self._job, self._turn = job, turn
        self._running_slices = 0
        self._asleep: set[WorkerTurn] = set()  # The turns that were given back for a task that sleeps.

    async def run(self) -> None:
        """Returns when every task has ended. Raises LoadError if the program no longer loads."""
        job = self._job
        lanes: set[asyncio.Task[None]] = set()
        try:
            while job.unfinished:
                for ended in [lane for lane in lanes if lane.done()]:
                    lanes.remove(ended)
                    ended.result()
                waiting = -(-len(job.pending) // job.slice_tasks) + len(job.put_off)
                while len(lanes) < min(job.most_children + len(self._asleep), self._running_slices + waiting):
                    lanes.add(lane := asyncio.create_task(self._lane()))
                    lane.add_done_callback(lambda _: job.changed.set())
                await job.changed.wait()
                job.changed.clear()
        finally:
            await cancelled(lanes)
            job.time_out_slow_tasks()

    async def _lane(self) -> None:
        job = self._job
        while job.pending or job.put_off:
            children = await job.fork_server.ready()  # A program that is loading must not keep a turn from others.
            long = not job.pending
            async with self._turn(job, long=long or None) as turn:
                await self._use(turn, children, long)
            if turn in self._asleep:  # Another lane has taken this one's place.
                return self._asleep.remove(turn)

    async def _use(self, turn: WorkerTurn, children: Children, long: bool) -> None:
        job = self._job
        queue = job.put_off if long else job.pending
        child: ChildHandle | None = None
        try:
            while queue:
                if not child:
                    if not (await children.has_room() and queue):
                        return
                    child = children.take(fresh=not job.shares_children)
                indexes = [queue.popleft()] if long else job.take()
                self._running_slices += 1
                try:
                    cause = await SliceRun(child, job, indexes, lambda: self._set_aside(turn)).run()
                finally:
                    self._running_slices -= 1
                if cause or job.child_per_task:
                    children.give_back(child)
                    child = None
                if cause:
                    job.fork_server.on_restart(cause)
                    job.shares_children = False  # A task may be about to run again, to rule out its child's past.
                if turn in self._asleep or turn.wanted:
                    break
            if child and job.shares_children and turn not in self._asleep:
                children.keep(child)
                child = None
        finally:
            if child:
                children.give_back(child)

    def _set_aside(self, turn: WorkerTurn) -> bool:
        """Gives back the worker of a task that sleeps. False means that too many are asleep for that."""
        if len(self._asleep) >= SLEEPERS_PER_WORKER * self._job.most_children:
            return False
        self._asleep.add(turn)
        turn.release()
        self._job.changed.set()
        return True
