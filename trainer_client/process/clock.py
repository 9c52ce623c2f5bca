"""Time that stands still while this process is suspended, as it is by Slurm or in a paused virtual machine.

Every deadline is kept on this clock, so that a suspension costs no item its score. The system's monotonic clock runs
on through one. A thread therefore looks at it several times a second, and takes a long gap for a suspension.
"""

import os
import threading
import time
from collections import deque

_TICK_SECONDS = 0.1
_GAP_SECONDS = 0.6


class _Clock:
    def __init__(self) -> None:
        self._lost = 0.0
        self._gaps: deque[tuple[float, float]] = deque(maxlen=64)
        self.forget_thread()

    def forget_thread(self) -> None:
        self._lock = threading.Lock()
        self._last: float | None = None

    def now(self) -> float:
        """Seconds since some moment, less the time spent suspended."""
        with self._lock:
            moment = time.monotonic()
            if self._last is None:
                threading.Thread(target=self._tick, name="rewardd-clock", daemon=True).start()
            elif moment - self._last > _GAP_SECONDS:
                self._gaps.append((self._last, moment))
                self._lost += moment - self._last
            self._last = moment
            return moment - self._lost

    def between(self, start: float, end: float) -> float:
        """The seconds between two readings of `time.monotonic`, less the time spent suspended."""
        self.now()
        with self._lock:
            return end - start - sum(max(min(end, woke) - max(start, slept), 0) for slept, woke in self._gaps)

    def _tick(self) -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            self.now()


_clock = _Clock()
now, between = _clock.now, _clock.between
os.register_at_fork(after_in_child=_clock.forget_thread)
