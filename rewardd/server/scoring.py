"""Scores one request, whether it came over gRPC or HTTP: admits it, runs its rewards, and reports the results."""

import asyncio
import contextlib
import logging
from collections import Counter
from collections.abc import Iterator, Sequence

from trainer_client.contract import limits
from trainer_client.contract.descriptions import Description
from trainer_client.contract.errors import RewarddError, SpecError
from trainer_client.contract.framing import Framing
from trainer_client.contract.requests import Request
from trainer_client.contract.results import Result
from trainer_client.contract.wire import Response
from trainer_client.process import clock

from ..observing.observer import Observer
from ..runners import seam
from ..runners.call import Call, all_of
from ..runners.failures import Ranges
from ..runners.workers import Workers
from ..throttle import Throttle
from .catalog import Catalog

log = logging.getLogger(__name__)

QUEUE_BYTES = 512 * 2**20
_UNFRAMED = Framing()


class Stopping(RewarddError):
    """The service takes no new calls."""


class Overloaded(RewarddError):
    """The queue is full."""


class Scorer:
    """The one way in to the runners."""

    def __init__(self, catalog: Catalog, workers: Workers, observer: Observer, max_queue: int) -> None:
        self.catalog, self.workers = catalog, workers
        self.serving = False
        self._observer, self._max_queue = observer, max_queue
        self._ranges = Ranges()
        self._complaints = Throttle(lambda line: log.error("%s", line, exc_info=True))
        self._calls: set[Call] = set()
        self._callers: Counter[str] = Counter()  # Those with admitted calls, and how many each has.
        self._admitted_items = self._admitted_bytes = 0
        observer.metrics.workers.set(workers.count)
        observer.metrics.busy_workers.set_function(lambda: workers.busy)
        observer.metrics.queue_depth.set_function(lambda: self.queued)

    @property
    def queued(self) -> int:
        """The items times rewards that have no result yet, less one for each busy worker."""
        unfinished = sum(result is None for call in self._calls for results in call.in_progress for result in results)
        return max(unfinished - self.workers.busy, 0)

    def require_serving(self) -> None:
        if not self.serving:
            raise Stopping("The service is starting or stopping. Try again.")

    async def describe(self, specs: Sequence[str], framing: Framing = _UNFRAMED) -> list[seam.Reward]:
        self.require_serving()
        if not 0 < len(specs) <= limits.REQUEST_REWARDS:
            raise SpecError(f"A call takes 1 to {limits.REQUEST_REWARDS} rewards, not {len(specs)}.")
        return [await self.catalog.resolve(spec, framing) for spec in specs]

    async def describe_to_caller(self, specs: Sequence[str]) -> list[Description]:
        """A caller sends only the columns that these name, so they name those for the log too."""
        return [self._observer.with_logged_fields(reward.description) for reward in await self.describe(specs)]

    async def score(self, request: Request, caller: str, seconds: float) -> Response:
        """Answers within `seconds`. If it is cancelled, its work is dropped."""
        began = clock.now()
        call = Call(
            caller=caller,
            deadline=began + seconds,
            workers=self.workers,
            began=began,
            ranges=self._ranges,
            shared_json=request.shared_json,
            on_first_turn=lambda: self._observer.metrics.queue_wait.observe(clock.now() - began),
        )
        self._calls.add(call)
        try:
            rewards = await self.describe(request.specs, request.framing)
            with self._admitted(caller, len(request.batch) * len(rewards), request.batch.size):
                results = await all_of(seam.score(reward, request.batch, call) for reward in rewards)
        finally:
            self._calls.remove(call)
        if not request.trial:
            self.report(request, rewards, results, clock.now() - began)
        return Response(results, call.remotes)

    def report(
        self, request: Request, rewards: Sequence[seam.Reward], results: list[list[Result]], seconds: float
    ) -> None:
        """Passes a scored request to the metrics, the warnings and the log."""
        try:
            self._observer.call([reward.description for reward in rewards], request, results, seconds)
        except Exception:  # The scores are right, and must reach the trainer.
            self._complaints.line("A call was scored, but is missing from the metrics, the warnings or the log.")

    async def drain(self) -> None:
        """Takes no new calls, and waits for those in flight, each of which has its own deadline."""
        self.serving = False
        while self._calls:
            await asyncio.sleep(0.02)

    @contextlib.contextmanager
    def _admitted(self, caller: str, items: int, size: int) -> Iterator[None]:
        # A caller with no call in the queue may fill it to twice its bound, so that one rank cannot shut out the rest.
        room = 1 if self._callers[caller] else 2
        if self._admitted_items >= room * self._max_queue or self._admitted_bytes >= room * QUEUE_BYTES:
            raise Overloaded(f"The queue is full, with {self._admitted_items:,} items. Try again, or add workers.")
        self._callers[caller] += 1
        self._admitted_items += items
        self._admitted_bytes += size
        try:
            yield
        finally:
            self._callers -= Counter([caller])
            self._admitted_items -= items
            self._admitted_bytes -= size
