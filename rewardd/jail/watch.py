"""Holds children to their limits of CPU time, sleep, threads and files, while their owner waits for them.

Time counts as sleep only when every thread is seen asleep, so time that is spent waiting for a core, or stopped with
the rest of a job, counts as nothing.
"""

import select
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .child import Child
from .rulings import THREADS

# Ticks come ever more slowly, so that a sleeper is seen at once, and many sleepers cost little.
_FIRST_TICK_SECONDS, _BUSY_TICK_SECONDS, _ASLEEP_TICK_SECONDS = 0.02, 0.05, 0.25

# It is told the children, and whether all sleep. It may raise, or block while it has them paused.
OnTick = Callable[[Sequence[Child], bool], None]


class OverLimit(Exception):
    """A child has gone over a limit, which the message names."""


class OutOfTime(OverLimit):
    """A budget is spent."""


class FolderFull(OverLimit):
    """A child's scratch folder holds more than it may."""


@dataclass
class Budget:
    """Seconds that may be spent on each step of some work, and on all its steps together."""

    what: str
    per_step: float
    total: float
    spent: float = 0.0
    _in_step: float = 0.0

    def spend(self, seconds: float) -> None:
        self._in_step += seconds
        self.spent += seconds
        if self._in_step > self.per_step:
            raise OutOfTime(f"over {self.per_step:g} s of {self.what}")
        if self.exhausted:
            raise OutOfTime(f"over {self.total:g} s of {self.what} in all")

    @property
    def exhausted(self) -> bool:
        return self.spent > self.total

    def begin_step(self) -> None:
        self._in_step = 0.0


class Watch:
    """Watches children that work together. Each has a budget of CPU time, and they share one of sleep."""

    def __init__(self, cpu: dict[Child, Budget], sleep: Budget, on_tick: OnTick | None = None) -> None:
        self._cpu, self._sleep, self._on_tick = cpu, sleep, on_tick
        self._controls = {child.control.fileno(): child for child in cpu}
        self._poll = select.poll()
        for descriptor in self._controls:
            self._poll.register(descriptor, select.POLLIN)
        self._interval = _FIRST_TICK_SECONDS
        self._last_tick = time.monotonic()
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

    def finish(self, child: Child) -> None:
        self.wait_for_end(child)
        self.end_step()

    def end_step(self) -> None:
        """Raises OverLimit if the step went over a limit, however soon after the last tick it did."""
        self._charge()
        self._count_files(in_depth=False)
        self._begin_step()

    def _begin_step(self) -> None:
        for budget in (*self._cpu.values(), self._sleep):
            budget.begin_step()

    def _look(self, descriptor: int | None) -> bool:
        """Waits for the next event or tick, and says whether the descriptor is ready."""
        due = self._last_tick + self._interval
        ready = dict(self._poll.poll(max(due - time.monotonic(), 0) * 1000))
        for ended in ready.keys() & self._controls:
            self._controls[ended].collect()
        if time.monotonic() >= due and any(child.exit_code is None for child in self._cpu):
            self._tick(waiting_on_owner=descriptor in ready)
        return descriptor in ready

    def _tick(self, waiting_on_owner: bool) -> None:
        now = time.monotonic()
        worked = self._charge()
        self._count_files(in_depth=True)
        # This happens only where the kernel cannot ask before it makes one. Those that ask at once may all be let in.
        if any(len(child.threads()) > 2 * THREADS for child in self._cpu):
            raise OverLimit(f"over {THREADS} threads")
        asleep = not waiting_on_owner and worked < self._interval / 2 and all(child.asleep() for child in self._cpu)
        if asleep:  # A tick that is very late means that the owner was stopped, and the children with it.
            self._sleep.spend(max(min(now - self._last_tick, 1.5 * self._interval) - worked, 0))
        # A child that is only ever seen asleep may still work between ticks, and its files must then be counted often.
        idle = asleep and worked < self._interval / 100
        self._interval = min(2 * self._interval, _ASLEEP_TICK_SECONDS if idle else _BUSY_TICK_SECONDS)
        if self._on_tick:
            self._on_tick(list(self._cpu), asleep)
        self._last_tick = time.monotonic()

    def _charge(self) -> float:
        total = 0.0
        for child, budget in self._cpu.items():
            total += (seconds := child.new_cpu_seconds())
            budget.spend(seconds)
        return total

    def _count_files(self, in_depth: bool) -> None:
        for child in self._cpu:
            if excess := child.folder_excess(in_depth):
                raise FolderFull(excess)
