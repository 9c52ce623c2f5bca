"""The client: batches in, results out, and an exception only for a mistake in set-up or a lasting outage."""

from __future__ import annotations

import functools
import logging
import math
import os
import threading
import time
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import limits
from .batch_check import compare_with_batch
from .errors import ColumnError, SpecError, UnavailableError
from .items import Row, plan, require_columns
from .monitor import Monitor
from .results import Description, Result, Status
from .shipping import Shipment
from .spec import parse_spec

if TYPE_CHECKING:
    from .connection import Connection

log = logging.getLogger("rewardd")

Scored = tuple[Description, list[Result]]


class Client:
    """Scores batches through a rewardd service.

    `address` defaults to $REWARDD_ADDRESS, and failing that to a sidecar that the client starts itself. `token`
    defaults to $REWARDD_TOKEN. A call waits `patience` seconds for a service that it cannot reach, and the call that
    makes `max_outages` in a row raises. The client connects on first use, pickles, and survives forks.
    """

    def __init__(
        self, address: str | None = None, *, token: str | None = None, patience: float = 60, max_outages: int = 3
    ) -> None:
        self._address, self._token, self._patience, self._max_outages = address, token, patience, max_outages
        self._lock = threading.Lock()
        self._connections: dict[str | None, Connection] = {}
        self._reached: set[str | None] = set()
        self._outages = 0
        self._last_outage = -math.inf
        self._described: dict[str, Description] = {}
        self._compared: set[str] = set()
        self._monitor = Monitor(lambda message: log.warning("rewardd: %s", message))
        _clients.add(self)

    def score(self, items: Iterable[Mapping[str, Any]], rewards: Sequence[str] | str) -> list[dict[str, Result]]:
        """Returns one mapping per item, in order, from each spec as given to its result."""
        rows = list(items)
        specs = list(dict.fromkeys([rewards] if isinstance(rewards, str) else rewards))
        if not specs:
            raise SpecError("No reward was given. Pass a list of specs, such as ['accuracy', 'format'].")
        columns = [results for _, results in self._score(rows, specs)]
        return [dict(zip(specs, results, strict=True)) for results in zip(*columns, strict=True)]

    def close(self) -> None:
        """Lets go of the service. A later call connects again."""
        with self._lock:
            connections, self._connections = self._connections, {}
        for connection in connections.values():
            connection.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Client, (), (self._address, self._token, self._patience, self._max_outages)

    def __setstate__(self, state: tuple[str | None, str | None, float, int]) -> None:
        self._address, self._token, self._patience, self._max_outages = state

    def _describe(self, specs: Sequence[str]) -> list[Description]:
        return [description for description, _ in self._score([], specs, trial=True)]

    def _score(
        self,
        rows: Sequence[Row],
        specs: Sequence[str],
        *,
        shared: Row | None = None,
        shipment: Shipment | None = None,
        trial: bool = False,
        check_columns: bool = True,
    ) -> list[Scored]:
        """The results by spec. A trial raises no warnings and leaves no trace in the service's metrics."""
        from .connection import Outage, OutOfTime  # gRPC loads on first use, which is after most forks

        if len(specs) > limits.REQUEST_REWARDS:
            raise SpecError(f"A call takes at most {limits.REQUEST_REWARDS} rewards. Make several calls.")
        parsed = {spec: parse_spec(spec) for spec in specs}
        if not all(isinstance(row, Mapping) for row in rows[:1]):
            raise ColumnError("Each item must be a mapping, such as {'completion': text, 'solution': gold}.")
        started = time.monotonic()
        deadline = started + limits.CALL_SECONDS
        address, connection = self._connect(shipment)
        columns: dict[str, list[Result]] = {spec: [] for spec in specs}
        detail = "the call's time ran out while the service's queue was full"
        try:
            descriptions = connection.describe(specs, deadline)
            self._described.update(zip(specs, descriptions, strict=True))
            self._reached.add(address)
            if check_columns:
                require_columns(rows, descriptions)
            for request in plan(rows, descriptions, shared, trial):
                for spec, results in zip(request.specs, connection.score(request, deadline), strict=True):
                    columns[spec] += results
                self._outages = 0
            for spec, description in zip(specs, descriptions, strict=True):
                if description.takes_lists and not trial and spec not in self._compared:
                    send = functools.partial(connection.score, deadline=deadline)
                    if compare_with_batch(description, rows, shared, columns[spec], send):
                        self._compared.add(spec)
        except OutOfTime:
            pass
        except Outage as outage:
            detail = f"rewardd at {connection.address} could not be reached for {self._patience:g} s"
            self._count_outage(started, detail, str(outage), reached=address in self._reached)

        scored = []
        for spec, results in columns.items():
            description = self._described.get(spec) or Description.assumed(parsed[spec])
            missed = Result(parsed[spec].ungraded, Status.UNAVAILABLE, detail=detail[: limits.TEXT_CHARS])
            results += [missed] * (len(rows) - len(results))
            scored.append((description, results))
            if rows and not trial:
                self._monitor.observe(description, results, [row.get("prompt") for row in rows])
        return scored

    def _connect(self, shipment: Shipment | None) -> tuple[str | None, Connection]:
        from .connection import Connection

        address = self._address or os.environ.get("REWARDD_ADDRESS") or None
        if shipment and address and not address.startswith("unix:"):
            address = None  # code is shipped only over a private socket
        with self._lock:
            if address not in self._connections:
                self._connections[address] = Connection(address, self._token, self._patience)
            connection = self._connections[address]
        if shipment:
            connection.shipments[shipment.handle] = shipment
        return address, connection

    def _count_outage(self, started: float, detail: str, reason: str, *, reached: bool) -> None:
        remedy = "Check that `rewardd serve` runs there, or give no address to use the embedded sidecar."
        if not reached:
            raise UnavailableError(f"{detail}. {remedy} ({reason})") from None
        with self._lock:
            if started > self._last_outage:  # calls that overlap saw one outage
                self._outages += 1
                self._last_outage = time.monotonic()
                log.warning("rewardd: %s (outage %d of %d).", detail, self._outages, self._max_outages)
            if self._outages >= self._max_outages:
                raise UnavailableError(
                    f"{detail}, {self._outages} calls in a row, so the run is learning nothing. {remedy} ({reason})"
                ) from None


def _after_fork() -> None:
    for client in _clients:
        # A fork must neither use nor close its parent's channels, and collecting one would close it.
        _inherited.append(client._connections)
        client._connections, client._lock = {}, threading.Lock()
        client._monitor.lock = threading.Lock()


_clients: weakref.WeakSet[Client] = weakref.WeakSet()
_inherited: list[object] = []
os.register_at_fork(after_in_child=_after_fork)

default_client = Client()  # shared by the ready-made rewards, so that its warnings can compare them
