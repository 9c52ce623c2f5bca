"""The Prometheus metrics. Their names are public."""

import bisect
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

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
            buckets = list(zip(map(floatToGoString, self._bounds), counts, strict=True))
            family.add_metric([label], buckets, self.sums[label])
            if self._bounds[0] < 0:  # The library then leaves the sum and the count out, since the sum can fall.
                family.add_sample(f"{self._name}_count", {"reward": label}, counts[-1])
        yield family


class _Breakdown:
    """The counts and sums of a combination's results, by its cases or by its parts."""

    def __init__(self, by: str, registry: CollectorRegistry) -> None:
        name, labels = f"rewardd_{by}", ["reward", by]
        counter, gauge = partial(Counter, registry=registry), partial(Gauge, registry=registry)
        self._scores = counter(f"{name}_scores_total", f"Items scored, by {by}.", [*labels, "status"])
        self._rewarded = counter(f"{name}_rewarded_total", f"Items whose reward is a number, by {by}.", labels)
        self._summed = gauge(f"{name}_reward_summed", f"The sum of the rewards given, by {by}.", labels)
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
        counter, gauge = partial(Counter, registry=registry), partial(Gauge, registry=registry)
        per_call = partial(Histogram, buckets=latency_buckets(limits.CALL_SECONDS), registry=registry)
        per_item = partial(_BatchHistogram, buckets=latency_buckets(timeout), registry=registry)
        self._durations = per_item("rewardd_reward_duration_seconds", "Time to score one item.")
        self._scores = counter("rewardd_scores_total", "Items scored.", ["reward", "status"])
        self._values = per_item("rewardd_reward_value", "Rewards given.", buckets=_VALUE_BUCKETS)
        self._summed = gauge("rewardd_reward_summed", "The sum of the rewards given.", ["reward"])
        self.calls = per_call("rewardd_call_duration_seconds", "Time to answer a call.")
        self.queue_wait = per_call("rewardd_queue_wait_seconds", "Time until a worker starts on a call.")
        self.queue_depth = gauge("rewardd_queue_depth", "Items times rewards that wait.")
        self.workers = gauge("rewardd_workers", "Workers.")
        self.busy_workers = gauge("rewardd_busy_workers", "Workers that are scoring.")
        self.roles = gauge("rewardd_reward_role", "What each reward is for.", ["reward", "role"])
        self.restarts = counter("rewardd_worker_restarts_total", "Processes replaced.", ["cause"])
        self.cases, self.parts = _Breakdown("case", registry), _Breakdown("part", registry)
        self.log_dropped = counter("rewardd_log_dropped_total", "Items that the log lost.")
        self.failures_dropped = counter("rewardd_failures_dropped_total", "Failure records deleted, or never kept.")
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
