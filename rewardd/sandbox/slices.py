"""Watches one child through one slice of tasks: holds each task's deadline, and decides what a death means."""

from __future__ import annotations

import time
from typing import Any

import msgspec

from trainer_client.results import Status

from .handles import Child
from .job import Job
from .messages import Outcome, Slice
from .processes import KILLED_FROM_OUTSIDE, describe_exit

SLICE_SECONDS = 0.05
RERUNS = 2
_START_SECONDS = 15.0
_FALSE_STARTS = 100

_encode = msgspec.msgpack.Encoder().encode


class SliceRun:
    def __init__(self, child: Child, job: Job[Any], indexes: list[int]) -> None:
        self._child, self._job, self._indexes = child, job, indexes
        self._done = 0
        self._began: float | None = None  # by the child's own stamps, so that time in the queue never counts
        self._task_began = 0.0

    async def run(self) -> str | None:
        """Finishes or hands back every task. Returns None if the child can go on, and else why not."""
        job, child = self._job, self._child
        sent = time.monotonic()
        payloads = [job.tasks[index].payload for index in self._indexes]
        await child.send(_encode(Slice(job.setup, SLICE_SECONDS, payloads)), _START_SECONDS)
        pause = SLICE_SECONDS + 0.005
        while True:
            await child.wait(pause)
            now = time.monotonic()  # before the journal is read: a late look must not turn into a timeout
            if cause := self._read_journal():
                return cause
            if child.rang and self._done:
                job.hand_back(self._indexes[self._done :], self._done)
                return None
            if job.ended.is_set() or self._done == len(self._indexes):
                return ""
            if self._began is None:
                if child.exit_code is not None or now - sent > _START_SECONDS:
                    return self._false_start()
                continue
            if child.exit_code is not None:
                return self._died(child.exit_code, now)
            if (left := self._task_began + self._timeout - now) <= 0:
                return self._fail(Status.TIMEOUT, self._late, now)
            # The rlimit does not count shared mappings, and macOS does not enforce it.
            if child.resident_bytes() - job.keeper.loaded_bytes > job.keeper.rules.memory_mb * 2**20 * 1.1:
                return self._out_of_memory("it went on growing", now)
            if now - self._began > SLICE_SECONDS and len(self._indexes) > self._done + 1:
                # The child will start no more, so other workers need not wait for its slow task to end.
                job.hand_back(self._indexes[self._done + 1 :], self._done)
                del self._indexes[self._done + 1 :]
            pause = min(left, SLICE_SECONDS)

    @property
    def _timeout(self) -> float:
        return self._job.tasks[self._indexes[self._done]].timeout

    @property
    def _late(self) -> str:
        return f"no result within {self._timeout:g} s"

    def _read_journal(self) -> str | None:
        for line in self._child.read().splitlines():
            try:
                outcome: Outcome[Any] = self._job.decoder.decode(line)
            except (msgspec.DecodeError, UnicodeError):
                return self._fail(Status.CRASH, "the reward wrote over its process's results", time.monotonic())
            if outcome.status is None:
                self._began = outcome.at
            elif self._done == len(self._indexes):
                break  # it had just started a task that was handed back
            elif outcome.status is Status.MEMORY:
                return self._out_of_memory(outcome.detail, outcome.at)
            else:
                if outcome.seconds > self._timeout:
                    outcome = Outcome(outcome.at, Status.TIMEOUT, outcome.seconds, None, self._late)
                self._job.finish(self._indexes[self._done], outcome)
                self._done += 1
                self._child.tasks_done += 1
            self._task_began = outcome.at
        return None

    def _out_of_memory(self, detail: str, now: float) -> str:
        if self._child.tasks_done:  # earlier tasks may hold the memory, so it gets a fresh child
            self._job.hand_back(self._indexes[self._done :])
            return "memory"
        return self._fail(Status.MEMORY, f"over the memory cap of {self._job.keeper.rules.memory_mb} MB: {detail}", now)

    def _died(self, code: int, now: float) -> str:
        if code not in KILLED_FROM_OUTSIDE:
            return self._fail(Status.CRASH, f"its process {describe_exit(code)}", now)
        index = self._indexes[self._done]
        self._job.kills[index] += 1
        if self._job.kills[index] > RERUNS:
            return self._fail(Status.CRASH, f"its process {describe_exit(code)}, {RERUNS + 1} times", now)
        self._job.hand_back(self._indexes[self._done :])
        return "killed"

    def _false_start(self) -> str:
        """The child never began, which is no task's fault."""
        if self._child.pid is None and self._child.exit_code is None:
            self._job.keeper.abandon()
        self._job.false_starts += 1
        if self._job.false_starts > _FALSE_STARTS:
            return self._fail(Status.CRASH, "no worker would start: see the service's log", self._task_began)
        self._job.hand_back(self._indexes)
        return "killed"

    def _fail(self, status: Status, detail: str, now: float) -> str:
        if self._done < len(self._indexes):
            seconds = now - self._task_began if self._began else 0.0
            self._job.fail(self._indexes[self._done], status, detail, seconds)
            self._job.hand_back(self._indexes[self._done + 1 :])
        return status.value
