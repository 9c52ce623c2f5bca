"""The Prometheus metrics. Their names are public."""

import bisect
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.utils import floatToGoString

from trainer_client.analytics.tallies import Share, Tally
from trainer_client.contract import limits
from trainer_client.contract.results import Result, Status

from ..sandbox.messages import Restart

_VALUE_BUCKETS = (-1, -0.5, 0, 0.1, 0.25, 0.5, 0.75, 0.99, 1, 2, 5, 10)
_SHIPPED_NAMES = 32
_BREAKDOWN_LABELS = 256
_LABEL_CHARS = 64

M = TypeVar("M", Counter, Gauge)


def latency_buckets(longest: float) -> list[float]:
    """From 100 µs to the deadline, and one past it, where a timeout falls."""
    steps = (float(f"{step}e{power}") for power in range(-4, 4) for step in (1, 2.5, 5))
    return [*(step for step in steps if step < longest), longest, round(longest * 1.1, 6)]


class _BatchHistogram:
    """A histogram by reward that takes a batch at once. The library's costs about as much per item as scoring does."""

    def __init__(self, name: str, documentation: str, buckets: Sequence[float], registry: CollectorRegistry) -> None:
        self._name, self._documentation, self._bounds = name, documentation, [*buckets, math.inf]
        self._counts: dict[str, list[int]] = {}
        self.sums: defaultdict[str, float] = defaultdict(float)
        registry.register(self)

    def observe(self, label: str, values: list[float]) -> None:
        values.sort()
        counts = self._counts.setdefault(label, [0] * len(self._bounds))
        for index, bound in enumerate(self._bounds):
            counts[index] += bisect.bisect_right(values, bound)
        self.sums[label] += sum(values)

    def collect(self) -> Iterator[HistogramMetricFamily]:
        family = HistogramMetricFamily(self._name, self._documentation, labels=["reward"])
        for label, counts in self._counts.items():
            family.add_metric(
                [label], list(zip(map(floatToGoString, self._bounds), counts, strict=True)), self.sums[label]
            )
            if self._bounds[0] < 0:  # The library then leaves the sum and the count out, since the sum can fall.
                family.add_sample(f"{self._name}_count", {"reward": label}, counts[-1])
        yield family


class _Breakdown:
    """The counts and sums of a combination's results, by its cases or by its parts."""

    def __init__(self, by: str, registry: CollectorRegistry) -> None:
        def metric(kind: type[M], name: str, documentation: str, *labels: str) -> M:
            return kind(
                f"rewardd_{by}_{name}", f"{documentation}, by {by}.", ["reward", by, *labels], registry=registry
            )

        self._scores = metric(Counter, "scores_total", "Items scored", "status")
        self._rewarded = metric(Counter, "rewarded_total", "Items whose reward is a number")
        self._summed = metric(Gauge, "reward_summed", "The sum of the rewards given")
        self._labels: set[tuple[str, str]] = set()

    def observe(self, reward: str, label: str, tally: Tally) -> None:
        labels = reward, label[:_LABEL_CHARS]
        if len(self._labels) < _BREAKDOWN_LABELS:
            self._labels.add(labels)
        labels = labels if labels in self._labels else (reward, "other")
        for status, count in tally.statuses.items():
            self._scores.labels(*labels, status.value).inc(count)
        self._rewarded.labels(*labels).inc(tally.rewarded)
        self._summed.labels(*labels).inc(tally.total)


class Metrics:
    """All that /metrics shows. No caller can make the labels grow without bound."""

    def __init__(self, timeout: float, names: Sequence[str]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._durations = _BatchHistogram(
            "rewardd_reward_duration_seconds", "Time to score one item.", latency_buckets(timeout), registry
        )
        self._scores = Counter("rewardd_scores_total", "Items scored.", ["reward", "status"], registry=registry)
        self._values = _BatchHistogram("rewardd_reward_value", "Rewards given.", _VALUE_BUCKETS, registry)
        self._summed = Gauge("rewardd_reward_summed", "The sum of the rewards given.", ["reward"], registry=registry)
        per_call = latency_buckets(limits.CALL_SECONDS)
        self.calls = Histogram(
            "rewardd_call_duration_seconds", "Time to answer a call.", buckets=per_call, registry=registry
        )
        self.queue_wait = Histogram(
            "rewardd_queue_wait_seconds", "Time until a worker starts on a call.", buckets=per_call, registry=registry
        )
        self.queue_depth = Gauge("rewardd_queue_depth", "Items times rewards that wait.", registry=registry)
        self.workers = Gauge("rewardd_workers", "Workers.", registry=registry)
        self.busy_workers = Gauge("rewardd_busy_workers", "Workers that are scoring.", registry=registry)
        self.roles = Gauge("rewardd_reward_role", "What each reward is for.", ["reward", "role"], registry=registry)
        self.restarts = Counter("rewardd_worker_restarts_total", "Processes replaced.", ["cause"], registry=registry)
        self.cases, self.parts = _Breakdown("case", registry), _Breakdown("part", registry)
        self.log_dropped = Counter("rewardd_log_dropped_total", "Items that the log lost.", registry=registry)
        self.failures_dropped = Counter(
            "rewardd_failures_dropped_total", "Failure records that were deleted, or never kept.", registry=registry
        )
        # These are all 0 from the start, or rate() would miss the first of each.
        for cause in Restart:
            self.count_restart(cause, 0)
        for name in names:
            self._observe_whole(name, [])
            for status in Status:
                self._scores.labels(name, status.value)
        self._names = set(names)
        self._most_names = len(names) + _SHIPPED_NAMES

    def count_restart(self, cause: Restart, count: int = 1) -> None:
        if cause is not Restart.UNSETTLED:
            self.restarts.labels(cause.value).inc(count)

    def label(self, name: str) -> str:
        """Callers choose the names of shipped functions, so only a bounded number of names get a label."""
        if len(self._names) < self._most_names:
            self._names.add(name[:_LABEL_CHARS])
        return name[:_LABEL_CHARS] if name[:_LABEL_CHARS] in self._names else "other"

    def observe(self, label: str, share: Share) -> None:
        path, case = share.subject
        if len(path) == 1 and case:
            self.cases.observe(label, case, share.tally)
        elif len(path) == 1:
            self._observe_whole(label, share.results)
            for status, count in share.tally.statuses.items():
                self._scores.labels(label, status.value).inc(count)
        elif not case:
            self.parts.observe(label, share.description.spec.label, share.tally)

    def _observe_whole(self, label: str, results: Sequence[Result]) -> None:
        self._durations.observe(label, [result.seconds for result in results])
        self._values.observe(label, [result.reward for result in results if result.reward is not None])
        self._summed.labels(label).set(self._values.sums[label])
