"""Watches one child through one slice of tasks: holds each task's deadline, and decides what a death means."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

import msgspec

from trainer_client.contract.results import REFUSED, Status
from trainer_client.process import clock

from ..kernel.processes import KILLED_FROM_OUTSIDE, describe_exit, is_asleep
from .handles.child import ChildHandle
from .job import Job
from .messages import SCRATCH_LOST, Edited, Entry, Restart, Slice

SLICE_SECONDS = 0.05
RERUNS = 2
SLEEPERS_PER_WORKER = 16  # So many tasks may sleep without a worker. Together they have one worker's memory.
_SLOW_SECONDS = 0.5
_LOOKS_ASLEEP = 3  # A task counts as asleep once so many looks in a row have found it so.
_WAITING_LOOK_SECONDS = 0.25  # There may be hundreds of waiting children, so each is looked at less often.
_COMPUTING_SECONDS = 0.05
_START_SECONDS = 15.0
_FALSE_STARTS = 30
_SUSPENDED_SECONDS = 2.0  # A shorter gap in the clock may be only a busy machine.
_SLOW_IMPORT = 0.2  # An import is worth naming if it takes this share of a task's deadline.

_NO_SCRATCH = f"{REFUSED} a scratch folder, as {RERUNS + 1} in a row were removed or filled up: set TMPDIR elsewhere"

_encode = msgspec.msgpack.Encoder().encode


class SliceRun:
    """One slice's way through a child. Times are the child's own stamps, so time in the queue never counts."""

    def __init__(self, child: ChildHandle, job: Job[Any], indexes: list[int], set_aside: Callable[[], bool]) -> None:
        self._child, self._job, self._indexes, self._set_aside = child, job, indexes, set_aside
        self._waits = job.waits  # Whether the task in hand runs without a worker.
        self._looks_asleep = 0
        self._cpu_before: float | None = None  # The child's seconds when this task outlasted its slice.
        self._done = 0
        self._began: float | None = None
        self._task_began = 0.0
        self._imports: dict[str, Entry[Any]] = {}  # The latest note on each module that this task has imported.
        self._refusal = ""  # The first thing that this task was refused.
        self._starved_before = self._look_at_cpu() if job.waits else 0.0

    async def run(self) -> Restart | None:
        """Finishes or hands back every task. Returns None if the child can go on, and otherwise why it cannot."""
        job, child = self._job, self._child
        sent = time.monotonic()
        payloads: list[object] = [job.payloads[index] for index in self._indexes]
        child.send(_encode(Slice(job.setup, SLICE_SECONDS, payloads)))
        look_seconds = _WAITING_LOOK_SECONDS if job.waits else SLICE_SECONDS
        pause = look_seconds + 0.005
        while True:
            await child.wait(pause)
            now = time.monotonic()  # It is read before the journal, so that a late look cannot become a timeout.
            if cause := self._read_journal():
                return cause
            if child.rang and self._done:
                job.hand_back(self._indexes[self._done :], self._done)
                return None
            if self._done == len(self._indexes):
                # It is probably about to ring, but it may be dead, or be running a task that was handed back.
                if child.exit_code is None and self._done == len(payloads):
                    await child.wait(look_seconds)
                return None if child.rang and self._done == len(payloads) else Restart.UNSETTLED
            if self._began is None:
                if child.exit_code is not None or clock.between(sent, now) > _START_SECONDS:
                    return await self._false_start()
                continue
            if child.exit_code is not None:
                return self._died(child.exit_code, now)
            if (left := job.timeout - self._charged(self._task_began, now)) <= 0:
                return self._fail(Status.TIMEOUT, self._late(now), now)
            # The rlimit does not count shared mappings, and macOS does not enforce it.
            if child.grown_bytes() > job.fork_server.rules.memory_mb * 2**20 * 1.1:
                return self._out_of_memory("it went on growing", now)
            if now - self._began > SLICE_SECONDS and len(self._indexes) > self._done + 1:
                # The child will start no more, so other workers need not wait for its slow task to end.
                job.hand_back(self._indexes[self._done + 1 :], self._done)
                del self._indexes[self._done + 1 :]
            if self._waits:
                self._look_at_cpu()
            if now - self._task_began > SLICE_SECONDS and self._make_way(clock.between(self._task_began, now)):
                return Restart.UNSETTLED
            pause = min(left, look_seconds)

    def _make_way(self, seconds: float) -> bool:
        """Lets other work pass the task in hand, which has run for so long. True means that it will start again."""
        job, child, index = self._job, self._child, self._indexes[self._done]
        if seconds > _SLOW_SECONDS:
            job.slow[index] = seconds
        if self._waits or not child.pid:
            return False
        times = child.cpu_times()
        self._cpu_before = times.running if self._cpu_before is None else self._cpu_before
        if times.running - self._cpu_before > _SLOW_SECONDS and job.may_put_off and seconds < job.timeout / 2:
            job.put_off.append(index)
            return True
        self._looks_asleep = self._looks_asleep + 1 if is_asleep(child.pid) else 0
        if seconds > _SLOW_SECONDS and self._looks_asleep >= _LOOKS_ASLEEP:
            share = job.fork_server.rules.memory_mb * 2**20 / SLEEPERS_PER_WORKER
            if child.grown_bytes() < share and self._set_aside():
                self._waits, self._starved_before = True, times.starved
        return False

    def _look_at_cpu(self) -> float:
        """Returns a waiting child's starved seconds. It holds no worker, so if it computes it must yield to those."""
        times = self._child.cpu_times()
        if times.running > _COMPUTING_SECONDS:
            self._child.lower_priority()
        return times.starved

    def _charged(self, start: float, end: float) -> float:
        """The part of that time which counts against a task.

        Waiting tasks outnumber the CPUs. If they do compute, the time that they keep each other waiting is not theirs.
        """
        seconds = clock.between(start, end)
        if self._waits and seconds >= self._job.timeout:
            return seconds - max(self._child.cpu_times().starved - self._starved_before, 0)
        return seconds

    def _late(self, now: float) -> str:
        detail = f"no result within {self._job.timeout:g} s"
        seconds = {name: note.seconds or now - note.at for name, note in self._imports.items()}
        if sum(seconds.values()) < _SLOW_IMPORT * self._job.timeout:
            return detail
        slowest = max(seconds, key=seconds.__getitem__)
        return f"{detail}, of which importing {slowest} took {seconds[slowest]:.1f} s. Add it to preload."

    def _read_journal(self) -> Restart | None:
        job = self._job
        for line in self._child.read().splitlines():
            try:
                entry: Entry[Any] = job.decoder.decode(line)
            except (msgspec.DecodeError, UnicodeError):
                return self._fail(Status.CRASH, "the reward wrote over its process's results", time.monotonic())
            if entry.status is None:
                self._take_note(entry)
                continue
            if self._done == len(self._indexes):
                break  # The child had just started a task that was handed back.
            if entry.lost_scratch:
                if self._rerun():
                    return Restart.KILLED
                self._refusal = self._refusal or _NO_SCRATCH
            if entry.last and entry.status is Status.MEMORY:
                return self._out_of_memory(entry.detail, entry.at)
            if entry.seconds > _SUSPENDED_SECONDS and self._was_suspended(entry) and self._rerun():
                return Restart.UNSETTLED
            self._finish(entry)
            if entry.last:
                job.hand_back(self._indexes[self._done :])
                return Restart.UNSETTLED
        return None

    def _take_note(self, note: Entry[Any]) -> None:
        if note.edited:
            raise Edited(note.edited)
        if note.importing:
            self._imports[note.importing] = note
        elif note.refusal:
            self._refusal = self._refusal or note.refusal
        else:
            self._began = self._task_began = note.at

    def _finish(self, entry: Entry[Any]) -> None:
        if entry.seconds > self._job.timeout:
            entry.seconds = self._charged(entry.at - entry.seconds, entry.at)
            if entry.seconds > self._job.timeout:
                entry = Entry(entry.at, Status.TIMEOUT, entry.seconds, None, self._late(entry.at))
        entry.refusal, self._refusal, self._task_began = self._refusal, "", entry.at
        self._job.finish(self._indexes[self._done], entry)
        self._done += 1
        self._child.tasks_done += 1
        self._imports.clear()

    def _was_suspended(self, entry: Entry[Any]) -> bool:
        """A function's own time limits run on through a suspension, so what it returns after one cannot be trusted."""
        return entry.seconds - clock.between(entry.at - entry.seconds, entry.at) > _SUSPENDED_SECONDS

    def _rerun(self) -> bool:
        """Hands back the task in hand and those after it. False means that it has run too often for that."""
        index = self._indexes[self._done]
        self._job.reruns[index] += 1
        if self._job.reruns[index] > RERUNS:
            return False
        self._job.hand_back(self._indexes[self._done :])
        return True

    def _out_of_memory(self, detail: str, now: float) -> Restart:
        if self._child.tasks_done:  # Earlier tasks may hold the memory, so this one gets a fresh child.
            self._job.hand_back(self._indexes[self._done :])
            return Restart.MEMORY
        cap = self._job.fork_server.rules.memory_mb
        return self._fail(Status.MEMORY, f"over the memory cap of {cap} MB: {detail}", now)

    def _died(self, code: int, now: float) -> Restart:
        if code not in KILLED_FROM_OUTSIDE:
            return self._fail(Status.CRASH, _cause_of_death(code), now)
        if self._rerun():
            return Restart.KILLED
        return self._fail(Status.CRASH, f"{_cause_of_death(code)}, {RERUNS + 1} times", now)

    async def _false_start(self) -> Restart:
        """The child never began, which is no task's fault."""
        job, child = self._job, self._child
        if child.pid is None and child.exit_code is None:
            job.fork_server.abandon()
        job.false_starts += 1
        if job.false_starts > _FALSE_STARTS + 2 * job.most_children:
            how = "it did not answer" if child.exit_code is None else _cause_of_death(child.exit_code)
            raise OSError(f"no child process would start: {child.why_not_forked or how}. See the service's log.")
        if child.why_not_forked:  # The node is short of processes or of memory, which may pass.
            await asyncio.sleep(0.1)
        job.hand_back(self._indexes)
        return Restart.KILLED

    def _fail(self, status: Status, detail: str, now: float) -> Restart:
        if self._done < len(self._indexes):
            seconds = clock.between(self._task_began, now) if self._began else 0.0
            self._job.finish(self._indexes[self._done], Entry(now, status, seconds, None, detail, self._refusal))
            self._job.hand_back(self._indexes[self._done + 1 :])
        return Restart(status.value)


def _cause_of_death(code: int) -> str:
    return "its scratch folder was lost or filled up" if code == SCRATCH_LOST else f"its process {describe_exit(code)}"
