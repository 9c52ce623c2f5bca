"""Holds children to their limits of CPU time, sleep and threads, while their owner waits for them.

No limit reads the wall clock. Time counts as sleep only when every thread is seen asleep, so time that is spent
waiting for a core, or stopped with the rest of a job, counts as nothing.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import select
import struct
import time
from dataclasses import dataclass

from .child import Child

THREADS = 64
_TICK_SECONDS = 0.05

# The kernel's seccomp_notif and seccomp_notif_resp, and the ioctls that carry them.
_QUESTION_BYTES, _ANSWER = 80, struct.Struct("QqiI")
_RECEIVE, _SEND, _GO_AHEAD = 0xC0502100, 0xC0182101, 1


class OutOfTime(Exception):
    """A budget is spent."""


class TooManyThreads(Exception):
    """A child has more threads than it may. This happens only where the kernel cannot ask before it makes one."""


@dataclass
class Budget:
    """Seconds that may be spent on each step of some work, and on all its steps together."""

    what: str
    per_step: float
    total: float
    _in_step: float = 0.0
    _in_total: float = 0.0

    def spend(self, seconds: float) -> None:
        self._in_step += seconds
        self._in_total += seconds
        if self._in_step > self.per_step:
            raise OutOfTime(f"over {self.per_step:g} s of {self.what}")
        if self.exhausted:
            raise OutOfTime(f"over {self.total:g} s of {self.what} in all")

    @property
    def exhausted(self) -> bool:
        return self._in_total > self.total

    def begin_step(self) -> None:
        self._in_step = 0.0


class Watch:
    """Watches children that work together. Each has a budget of CPU time, and they share one of sleep."""

    def __init__(self, cpu: dict[Child, Budget], sleep: Budget) -> None:
        self._cpu, self._sleep = cpu, sleep
        self._charged = dict.fromkeys(cpu, 0.0)
        self._controls = {child.control.fileno(): child for child in cpu}
        self._listeners = {child.listener: child for child in cpu if child.listener is not None}
        self._poll = select.poll()
        for descriptor in (*self._controls, *self._listeners):
            self._poll.register(descriptor, select.POLLIN)
        self._next_tick = time.monotonic() + _TICK_SECONDS
        self._begin_step()

    def wait_until_ready(self, descriptor: int, event: int) -> None:
        """A stream is ready when its other end is closed too, as it is when the child that holds it ends."""
        self._poll.register(descriptor, event)
        try:
            while not self._look(descriptor):
                pass
        finally:
            self._poll.unregister(descriptor)

    def wait_for_end(self, child: Child) -> None:
        while child.exit_code is None:
            self._look(None)

    def end_step(self) -> None:
        """Raises OutOfTime if the step went over a budget, however soon after the last tick it did."""
        self._charge()
        self._begin_step()

    def _begin_step(self) -> None:
        for budget in (*self._cpu.values(), self._sleep):
            budget.begin_step()

    def _look(self, descriptor: int | None) -> bool:
        """Waits for the next event or tick, and says whether the descriptor is ready."""
        ready = dict(self._poll.poll(max(self._next_tick - time.monotonic(), 0) * 1000))
        for found, events in ready.items():
            if found in self._controls:
                self._controls[found].collect()
            elif found in self._listeners and events & select.POLLIN:
                _answer_about_thread(found, self._listeners[found])
        if time.monotonic() >= self._next_tick:
            self._tick(waiting_on_owner=descriptor in ready)
        return descriptor in ready

    def _tick(self, waiting_on_owner: bool) -> None:
        self._next_tick = time.monotonic() + _TICK_SECONDS
        self._charge()
        states = [child.thread_states() for child in self._cpu]
        if any(len(threads) > 2 * THREADS for threads in states):  # those that ask at once may all be let in
            raise TooManyThreads(f"over {THREADS} threads")
        if not waiting_on_owner and all(state in "SZ" for threads in states for state in threads):
            self._sleep.spend(_TICK_SECONDS)

    def _charge(self) -> None:
        for child, budget in self._cpu.items():
            before, self._charged[child] = self._charged[child], child.cpu_seconds()
            budget.spend(self._charged[child] - before)


def _answer_about_thread(listener: int, child: Child) -> None:
    """RLIMIT_NPROC cannot cap threads: root is exempt, and for others it counts all of the user's processes."""
    with contextlib.suppress(OSError):  # the thread that asked may have died
        question = bytearray(_QUESTION_BYTES)
        fcntl.ioctl(listener, _RECEIVE, question)
        (identity,) = struct.unpack_from("Q", question)
        error, flags = (0, _GO_AHEAD) if len(child.threads()) < THREADS else (-errno.EAGAIN, 0)
        fcntl.ioctl(listener, _SEND, _ANSWER.pack(identity, 0, error, flags))
