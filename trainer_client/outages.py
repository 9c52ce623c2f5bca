"""Counts the calls in a row that got no scores from something, and raises once a run is learning nothing."""

import logging
import math
import threading
from collections import Counter
from collections.abc import Mapping

from .contract.errors import UnavailableError
from .process import clock

log = logging.getLogger("rewardd")


class Outages:
    """Keeps a count for the service and for each remote one, such as a judge. The call that makes `most` raises."""

    def __init__(self, most: int) -> None:
        self.most, self.lock = most, threading.Lock()
        self._counts: Counter[str] = Counter()
        self._latest: dict[str, float] = {}

    def clear(self, source: str) -> None:
        self._counts.pop(source, None)

    def count(self, source: str, call_began: float, what: str, remedy: str) -> None:
        with self.lock:
            if call_began > self._latest.get(source, -math.inf):  # Calls that overlap saw one outage.
                self._counts[source] += 1
                self._latest[source] = clock.now()
                log.warning("rewardd: %s (outage %d of %d).", what, self._counts[source], self.most)
        if (count := self._counts[source]) >= self.most:
            raise UnavailableError(
                f"{what}, {count} calls in a row, so the run is learning nothing. {remedy}"
            ) from None

    def note_remotes(self, call_began: float, remotes: Mapping[str, str]) -> None:
        """`remotes` has why each remote service gave no answer, or nothing if it did."""
        for name, why in remotes.items():
            if why:
                remedy = "Check that it is up, and its entry in the configuration."
                self.count(name, call_began, f"{name} gave no answer: {why}", remedy)
            else:
                self.clear(name)
