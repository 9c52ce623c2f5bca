"""Tells people what the service has scored: metrics, the status page's data, warnings and failure records."""

from __future__ import annotations

import logging
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass

from trainer_client.contract.batches import Batch
from trainer_client.contract.descriptions import Description
from trainer_client.contract.monitor import Monitor
from trainer_client.contract.requests import Request
from trainer_client.contract.results import FAULTS, Result, Status

from ..files.failures import FailureLog
from ..throttle import Throttle
from .history import History
from .metrics import Metrics

log = logging.getLogger(__name__)

_RECENT = 20
_TAIL_CHARS = 300


@dataclass(frozen=True)
class Sample:
    time: float
    reward: str
    result: Result
    tail: str  # of the completion


class Observer:
    def __init__(self, metrics: Metrics, failures: FailureLog) -> None:
        self.metrics = metrics
        self.started = time.time()
        self.histories: defaultdict[str, History] = defaultdict(History)
        self.warnings: deque[tuple[float, str]] = deque(maxlen=_RECENT)
        self.faults: deque[Sample] = deque(maxlen=_RECENT)
        self.unpaid: deque[Sample] = deque(maxlen=_RECENT)
        self._failures = failures
        self._monitor = Monitor(self._warn)
        self._log = Throttle(lambda line: log.warning("%s", line))

    def call(
        self, descriptions: Sequence[Description], request: Request, columns: list[list[Result]], seconds: float
    ) -> None:
        self.metrics.calls.observe(seconds)
        for description, results in zip(descriptions, columns, strict=True):
            label = self.metrics.label(description.name)
            self.metrics.observe(label, results)
            self.histories[label].add(results)
            self.metrics.roles.labels(label, description.role.value).set(1)
            # Over HTTP a call is a few items, and with many ranks a step is many calls.
            self._monitor.observe(description, results, part_of_step=True)
            unpaid = None
            for place, result in enumerate(results):
                if result.status is Status.OK:
                    unpaid = (request.batch, place, result) if result.reward == description.floor else unpaid
                elif result.status not in (Status.UNAVAILABLE, Status.SKIPPED):
                    self.faults.append(_sample(description, request.batch, place, result))
                    if result.status in FAULTS:
                        self._log.line(f"{label}: {result.status}: {result.detail}")
                        self._failures.write(description, request.batch, place, result)
            if unpaid:
                self.unpaid.append(_sample(description, *unpaid))

    def _warn(self, message: str) -> None:
        self.warnings.append((time.time(), message))
        self._log.line(message)


def _sample(description: Description, batch: Batch, place: int, result: Result) -> Sample:
    return Sample(time.time(), description.spec.label[:64], result, batch.completions[place][-_TAIL_CHARS:])
