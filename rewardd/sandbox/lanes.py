"""Works a job off in lanes. A lane waits for a turn, runs slices in one child while the turn lasts, and waits again."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

from .handles import Child
from .job import Job
from .slices import SliceRun


class Turn(Protocol):
    @property
    def wanted(self) -> bool:
        """Whether other work has a better claim, so that this turn should end."""


class Lanes:
    """The lanes of one job. They and their children end with `run`, even if it is cancelled."""

    def __init__(
        self, job: Job[Any], turn: Callable[[], AbstractAsyncContextManager[Turn]], *, child_per_task: bool
    ) -> None:
        self._job, self._turn, self._child_per_task = job, turn, child_per_task
        self._running_slices = 0

    async def run(self) -> None:
        """Returns when every task has ended. Raises LoadError if the program no longer loads."""
        job = self._job
        lanes: set[asyncio.Task[None]] = set()
        try:
            while job.unfinished:
                for ended in [lane for lane in lanes if lane.done()]:
                    lanes.remove(ended)
                    ended.result()
                waiting_slices = -(-len(job.pending) // (1 if self._child_per_task else job.slice_tasks))
                while len(lanes) < min(job.most_children, self._running_slices + waiting_slices):
                    lanes.add(lane := asyncio.create_task(self._lane()))
                    lane.add_done_callback(lambda _: job.changed.set())
                await job.changed.wait()
                job.changed.clear()
        finally:
            if unfinished := [lane for lane in lanes if lane.cancel()]:
                await asyncio.wait(unfinished)

    async def _lane(self) -> None:
        while self._job.pending:
            await self._job.fork_server.ready()  # A program that is loading must not keep a turn from others.
            async with self._turn() as turn:
                await self._use(turn)

    async def _use(self, turn: Turn) -> None:
        job, fork_server = self._job, self._job.fork_server
        child: Child | None = None
        try:
            while job.pending:
                if not child:
                    if not (await fork_server.has_room() and job.pending):
                        return
                    child = fork_server.take()
                self._running_slices += 1
                try:
                    cause = await SliceRun(child, job, job.take(1) if self._child_per_task else job.take()).run()
                finally:
                    self._running_slices -= 1
                if cause or self._child_per_task:
                    fork_server.give_back(child)
                    child = None
                if cause:
                    fork_server.on_restart(cause)
                if turn.wanted:
                    return
        finally:
            if child:
                fork_server.give_back(child)
