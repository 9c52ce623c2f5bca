"""Takes every scored call, and passes it to the metrics, the warnings, the status page, the log and failure records."""

import contextlib
import json
import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from trainer_client.analytics.monitor import Monitor
from trainer_client.analytics.tallies import Subject, shares_of
from trainer_client.contract.descriptions import Description
from trainer_client.contract.limits import MIB
from trainer_client.contract.requests import Request
from trainer_client.contract.results import FAULTS, Result

from ..files.failures import FailureLog
from ..files.log import VerdictLog
from ..files.recording import ScoredCall, as_line
from ..files.replay import ReplaySettings
from ..throttle import Throttle
from .examples import Example
from .history import History
from .ledger import Ledger
from .metrics import Metrics

log = logging.getLogger(__name__)

_EXAMPLE_CHARS = 2 * MIB  # The status page leaves a longer value out of an example.


class Observer:
    """It runs on the event loop, after a call has been scored and before it is answered. It never raises."""

    def __init__(
        self, metrics: Metrics, failures: FailureLog, verdicts: VerdictLog | None, settings: ReplaySettings
    ) -> None:
        self.metrics, self.verdicts, self.settings = metrics, verdicts, settings
        self.started = time.time()
        self.address = ""  # Where gRPC listens, for the status page. It is known only once that has started.
        self.ledger = Ledger()
        self.histories: defaultdict[Subject, History] = defaultdict(History)
        self._failures = failures
        self._failed_duties: set[str] = set()
        self._lines = Throttle(lambda line: log.warning("%s", line))
        # Each warning comes once, so it needs no throttle, and must not be lost in a flood of faults.
        self.monitor = Monitor(lambda message: log.warning("%s", message))

    def with_logged_fields(self, description: Description) -> Description:
        return replace(description, logged=True) if self.verdicts else description

    def call(
        self, descriptions: Sequence[Description], request: Request, columns: list[list[Result]], seconds: float
    ) -> None:
        call = ScoredCall(request, descriptions, columns, self.verdicts.folder.name if self.verdicts else None)
        with self._guarded("metrics"):
            self.metrics.calls.observe(seconds)
        if not request.batch:
            return
        if self.verdicts:
            with self._guarded("log"):
                self.verdicts.add(call)
        for reward in range(len(descriptions)):
            with self._guarded("metrics"):
                self._count(call, reward)
            with self._guarded("failure records"):
                self._keep_faults(call, reward)

    @contextlib.contextmanager
    def _guarded(self, duty: str) -> Iterator[None]:
        """A fault in one duty costs neither the call's scores nor the other duties."""
        try:
            yield
        except Exception:
            if duty not in self._failed_duties:
                self._failed_duties.add(duty)
                log.exception("A call is missing from the %s. Scoring goes on. Please report this fault.", duty)

    def _count(self, call: ScoredCall, reward: int) -> None:
        request, description, results = call.request, call.descriptions[reward], call.results[reward]
        now, label = time.time(), self.metrics.label(description.name)

        def example(place: int, own: Description, result: Result) -> Example:
            record = call.whole_record(reward, place, _EXAMPLE_CHARS) | {"settings": self.settings}
            return Example(json.loads(as_line(record)), own, result, request.step, now)

        self.metrics.roles.labels(label, description.role.value).set(1)
        is_evaluation = request.split == "eval"
        shares = shares_of(description, results, f"{description.spec.portable}, evaluation" if is_evaluation else "")
        if not is_evaluation:
            with self._guarded("warnings"):
                # Over HTTP a call is a few items, and with many ranks a step is many calls.
                self.monitor.observe_shares(shares, request.batch.groups, part_of_step=True, step=request.step)
        for share in shares:
            self.ledger.add(share, example)
            self.metrics.observe(label, share)
            if len(share.subject.path) == 1 and share.subject in self.ledger.tallies:
                self.histories[share.subject].add(now, share.tally, sum([result.seconds for result in share.results]))

    def _keep_faults(self, call: ScoredCall, reward: int) -> None:
        for place, result in enumerate(call.results[reward]):
            if result.status in FAULTS:
                label = self.metrics.label(call.descriptions[reward].name)
                self._lines.line(f"{label}: {result.status}: {result.detail}")
                self.metrics.failures_dropped.inc(self._failures.write(call, reward, place, self.settings))
