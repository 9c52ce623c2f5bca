"""Takes every scored call, and passes it to the metrics, the warnings, the status page, the log and failure records."""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from trainer_client.analytics.monitor import Monitor
from trainer_client.analytics.tallies import Subject, shares_of
from trainer_client.contract.descriptions import LOGGED_FIELDS, Description
from trainer_client.contract.requests import Request
from trainer_client.contract.results import FAULTS, Result

from ..files.failures import FailureLog
from ..files.log import VALUE_CHARS, VerdictLog
from ..files.scored import row_at
from ..throttle import Throttle
from .examples import Example
from .history import History
from .ledger import Ledger
from .metrics import Metrics

log = logging.getLogger(__name__)


class Observer:
    """It runs on the event loop, after a call has been scored and before it is answered."""

    def __init__(self, metrics: Metrics, failures: FailureLog, verdicts: VerdictLog | None) -> None:
        self.metrics, self.verdicts = metrics, verdicts
        self.started = time.time()
        self.ledger = Ledger()
        self.histories: defaultdict[Subject, History] = defaultdict(History)
        self._failures = failures
        self._lines = Throttle(lambda line: log.warning("%s", line))
        # Each warning comes once, so it needs no throttle, and must not be lost in a flood of faults.
        self.monitor = Monitor(lambda message: log.warning("%s", message))

    def with_logged_fields(self, description: Description) -> Description:
        return replace(description, fields=description.fields + LOGGED_FIELDS) if self.verdicts else description

    def call(
        self, descriptions: Sequence[Description], request: Request, columns: list[list[Result]], seconds: float
    ) -> None:
        self.metrics.calls.observe(seconds)
        if not request.batch:
            return
        if self.verdicts:
            self.verdicts.add(descriptions, request, columns)
        for description, results in zip(descriptions, columns, strict=True):
            self._count(description, request, results)

    def _count(self, description: Description, request: Request, results: list[Result]) -> None:
        now, batch, label = time.time(), request.batch, self.metrics.label(description.name)

        def example(place: int, own: Description, result: Result) -> Example:
            return Example(
                row_at(batch, place, description.completion_column, VALUE_CHARS), own, result, request.step, now
            )

        self.metrics.roles.labels(label, description.role.value).set(1)
        tallied = [(share, self.ledger.add(share, example)) for share in shares_of(description, results)]
        # Over HTTP a call is a few items, and with many ranks a step is many calls.
        self.monitor.observe_tallied(tallied, batch.groups, part_of_step=True, step=request.step)
        for share, tally in tallied:
            path, case = share.subject
            if len(path) > 1:
                if not case:
                    self.metrics.parts.observe(label, share.description.spec.label, tally)
            elif case:
                self.metrics.cases.observe(label, case, tally)
            else:
                self.metrics.observe(label, results, tally)
            if len(path) == 1 and share.subject in self.ledger.tallies:
                self.histories[share.subject].add(now, tally, sum([result.seconds for result in share.results]))
        for place, result in enumerate(results if tallied[0][1].faults else ()):
            if result.status in FAULTS:
                self._lines.line(f"{label}: {result.status}: {result.detail}")
                self._failures.write(description, batch, place, result)
