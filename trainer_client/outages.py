"""Counts the calls in a row that got no answer from something, and raises once a run is learning nothing."""

import contextlib
import logging
import math
import threading
from collections import Counter
from collections.abc import Mapping

from .contract.errors import UnavailableError
from .process import clock

log = logging.getLogger("rewardd")

SERVICE, TOOL = "$service", "$tool"  # The other sources of outages are remote services, such as a judge, by name.
REMEDY = "Check that `rewardd serve` runs there, or give no address to use the embedded sidecar."


class Outage(Exception):
    """The service could not be reached for `patience` seconds."""


class CallExpired(Exception):
    """The call's time ran out. Its argument says whether the service was out of reach at that moment."""


class Outages:
    """Keeps a count for each source. The call that makes `most` raises."""

    def __init__(self, most: int) -> None:
        self.most, self.lock = most, threading.Lock()
        self._counts: Counter[str] = Counter()
        self._latest: dict[str, float] = {}
        self._tool_failure = ""

    def clear(self, source: str) -> None:
        self._counts.pop(source, None)

    def count(self, source: str, call_began: float, what: str, remedy: str) -> None:
        if self._add(source, call_began):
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

    def note_tool_failure(self, call_began: float, why: str) -> None:
        self._tool_failure = why
        self._add(TOOL, call_began)
        with contextlib.suppress(UnavailableError):  # The error at hand says more.
            self.count(SERVICE, call_began, f"The Python tool failed: {why}", "")

    def require_working_tool(self) -> None:
        """Trainers turn a tool's exception into text for the policy, so it is the rewards that must stop the run."""
        if (count := self._counts[TOOL]) >= max(self.most, 1):
            self.clear(TOOL)
            raise UnavailableError(f"The Python tool has failed {count} calls in a row. {self._tool_failure}")

    def _add(self, source: str, call_began: float) -> bool:
        """Whether the outage is a new one. Calls that overlap saw the same."""
        with self.lock:
            if is_new := call_began > self._latest.get(source, -math.inf):
                self._counts[source] += 1
                self._latest[source] = clock.now()
        return is_new
