"""The Prometheus metrics. Their names are public."""

from __future__ import annotations

from collections import Counter as Tally
from collections.abc import Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from trainer_client import limits
from trainer_client.results import Result, Status

RESTART_CAUSES = ("timeout", "memory", "crash", "killed", "keeper")
_VALUE_BUCKETS = (-1, -0.5, 0, 0.1, 0.25, 0.5, 0.75, 0.99, 1, 2, 5, 10)
_SHIPPED_NAMES = 32


def latency_buckets(longest: float) -> list[float]:
    """From 100 µs to the deadline, and one past it, where a timeout falls."""
    steps = (float(f"{step}e{power}") for power in range(-4, 4) for step in (1, 2.5, 5))
    return [*(step for step in steps if step < longest), longest, round(longest * 1.1, 6)]


class Metrics:
    def __init__(self, timeout: float, names: Sequence[str]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        per_item, per_call = latency_buckets(timeout), latency_buckets(limits.CALL_SECONDS)
        self._durations = Histogram(
            "rewardd_reward_duration_seconds",
            "Time to score one item.",
            ["reward"],
            buckets=per_item,
            registry=registry,
        )
        self._scores = Counter("rewardd_scores_total", "Items scored.", ["reward", "status"], registry=registry)
        self._values = Histogram(
            "rewardd_reward_value", "Rewards given.", ["reward"], buckets=_VALUE_BUCKETS, registry=registry
        )
        # A histogram with negative buckets exports no sum, and a counter cannot go down.
        self._value_sums = Gauge("rewardd_reward_summed", "The sum of rewards given.", ["reward"], registry=registry)
        self.calls = Histogram(
            "rewardd_call_duration_seconds", "Time to answer a call.", buckets=per_call, registry=registry
        )
        self.queue_wait = Histogram(
            "rewardd_queue_wait_seconds", "Time until a worker starts on a call.", buckets=per_call, registry=registry
        )
        self.queue_depth = Gauge("rewardd_queue_depth", "Items times rewards that wait.", registry=registry)
        self.workers = Gauge("rewardd_workers", "Workers.", registry=registry)
        self.busy_workers = Gauge("rewardd_busy_workers", "Workers that are scoring.", registry=registry)
        self.restarts = Counter("rewardd_worker_restarts_total", "Processes replaced.", ["cause"], registry=registry)
        for cause in RESTART_CAUSES:
            self.restarts.labels(cause)
        self._names = set(names)
        self._most_names = len(names) + _SHIPPED_NAMES
        for name in names:  # at 0 from the start, or rate() would miss the first of each
            for status in Status:
                self._scores.labels(name, status.value)

    def label(self, name: str) -> str:
        """Callers choose the names of shipped functions, so only so many get their own."""
        if len(self._names) < self._most_names:
            self._names.add(name[:64])
        return name[:64] if name[:64] in self._names else "other"

    def observe(self, label: str, results: Sequence[Result]) -> None:
        duration, value = self._durations.labels(label).observe, self._values.labels(label).observe
        for result in results:
            duration(result.seconds)
        rewards = [result.reward for result in results if result.reward is not None]
        for reward in rewards:
            value(reward)
        self._value_sums.labels(label).inc(sum(rewards))
        for status, count in Tally([result.status for result in results]).items():
            self._scores.labels(label, status.value).inc(count)
