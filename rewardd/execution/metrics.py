"""The Prometheus metrics of the Python tool. Their names are public."""

from enum import Enum

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from trainer_client.contract.execution import ExecutionStatus

from ..jail.languages import LANGUAGES, ProgramLanguage

_BUCKETS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 60, 240)
_UNAVAILABLE = "unavailable"  # The status of a call that the service itself failed.


class Eviction(Enum):
    """Why a session ended without being asked to."""

    IDLE = "idle"
    MEMORY = "memory"
    DIED = "died"


class ToolMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        self._calls = Counter("rewardd_tool_calls_total", "Programs run.", ["language", "status"], registry=registry)
        self._latency = Histogram(
            "rewardd_tool_duration_seconds", "Time to answer, queue included.", buckets=_BUCKETS, registry=registry
        )
        self._evictions = Counter("rewardd_tool_evictions_total", "Sessions lost.", ["cause"], registry=registry)
        self.sessions = Gauge("rewardd_tool_sessions", "Live sessions.", registry=registry)
        self.session_bytes = Gauge("rewardd_tool_session_bytes", "What the sessions hold.", registry=registry)
        # These are all 0 from the start, or rate() would miss the first of each.
        for language in LANGUAGES:
            for status in (*ExecutionStatus, _UNAVAILABLE):
                self._calls.labels(language.name, str(status))
        for cause in Eviction:
            self._evictions.labels(cause.value)

    def count_call(self, language: ProgramLanguage, status: ExecutionStatus | None, seconds: float) -> None:
        self._calls.labels(language.name, str(status or _UNAVAILABLE)).inc()
        self._latency.observe(seconds)

    def count_eviction(self, cause: Eviction) -> None:
        self._evictions.labels(cause.value).inc()
