"""Counts the calls in a row that got no scores from something, and raises once a run is learning nothing."""

from __future__ import annotations

import logging
import math
from collections import Counter

from .contract.errors import UnavailableError
from .process import clock

log = logging.getLogger("rewardd")


class Outages:
    """Keeps a count for the service and for each remote one, such as a judge. The caller holds a lock."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._latest: dict[str, float] = {}

    def clear(self, source: str) -> None:
        self._counts.pop(source, None)

    def count(self, source: str, call_began: float, what: str, remedy: str, most: int) -> None:
        if call_began > self._latest.get(source, -math.inf):  # Calls that overlap saw one outage.
            self._counts[source] += 1
            self._latest[source] = clock.now()
            log.warning("rewardd: %s (outage %d of %d).", what, self._counts[source], most)
        if self._counts[source] >= most:
            raise UnavailableError(
                f"{what}, {self._counts[source]} calls in a row, so the run is learning nothing. {remedy}"
            ) from None
