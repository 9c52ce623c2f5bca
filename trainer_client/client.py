"""The client. Batches go in and results come out. It raises only for a mistake in set-up or a lasting outage."""

from __future__ import annotations

import contextlib
import functools
import logging
import os
import threading
import weakref
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from .analytics.monitor import Monitor
from .analytics.tool_health import ToolHealth
from .batch_check import BatchChecks
from .contract import limits
from .contract.columns import Row
from .contract.descriptions import Description
from .contract.errors import ColumnError, RewarddError, SpecError, UnavailableError
from .contract.execution import TIMEOUT_SECONDS, Execution, checked_seconds, sendable
from .contract.framing import AskTrainer, Framing, FramingFinder
from .contract.requests import Request, groups_of, plan, require_columns
from .contract.results import FAULTS, OUT_OF_TIME, Result, Status
from .contract.shipment import Shipment
from .contract.spec import parse_spec
from .outages import REMEDY, SERVICE, TOOL, CallExpired, Outage, Outages
from .process import clock

if TYPE_CHECKING:
    from .connection import Connection

log = logging.getLogger("rewardd")

_MOST_SESSIONS = 200_000  # Nothing says when most sessions end, so the oldest are forgotten.
_MOST_SECONDS = 86_400
_LEAST_SECONDS = 10.0  # What a quick reward still gets, after a slow one has used up the time that they share.


class Scored(NamedTuple):
    """One reward's results for a batch."""

    description: Description
    results: list[Result]


class Client:
    """Scores batches through a rewardd service.

    `address` defaults to $REWARDD_ADDRESS, and failing that to a sidecar that the client starts itself. `token`
    defaults to $REWARDD_TOKEN. A call waits `patience` seconds for a service that it cannot reach, and the call that
    makes `max_outages` in a row raises. A call may take `call_seconds`, by default $REWARDD_CALL_SECONDS or 540.
    The client connects on first use, pickles, and survives forks.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        patience: float = 60,
        max_outages: int = 3,
        call_seconds: float | None = None,
    ) -> None:
        self._address, self._token, self._patience, self._call_seconds = address, token, patience, call_seconds
        self._lock = threading.Lock()
        self._connections: dict[str | None, Connection] = {}
        self._reached: set[str] = set()
        self._outages = Outages(max_outages)
        self._described: dict[str, Description] = {}
        self._worst: dict[str, float] = {}  # By the spec of a user's function.
        self._batch_checks = BatchChecks(_warn)
        self._noticed: set[str] = set()
        self._monitor = Monitor(_warn)
        self._finder = FramingFinder(_warn)
        self._tool_health = ToolHealth(_warn)
        self._lives: OrderedDict[str, str] = OrderedDict()  # The process that last answered for each session.
        _clients.add(self)

    def score(
        self, items: Iterable[Mapping[str, Any]], rewards: Sequence[str] | str, *, step: int | None = None
    ) -> list[dict[str, Result]]:
        """Returns one mapping per item, in order, from each spec as given to its result."""
        specs = list(dict.fromkeys([rewards] if isinstance(rewards, str) else rewards))
        if not specs:
            raise SpecError("No reward was given. Pass a list of specs, such as ['accuracy', 'format'].")
        columns = [scored.results for scored in self.score_by_reward(list(items), specs, step=step)]
        return [dict(zip(specs, results, strict=True)) for results in zip(*columns, strict=True)]

    def describe(self, specs: Sequence[str]) -> list[Description]:
        """What the service says of each spec: its columns, its floor, its role and its parts."""
        return [scored.description for scored in self.score_by_reward([], specs, trial=True)]

    def score_by_reward(
        self,
        rows: Sequence[Row],
        specs: Sequence[str],
        *,
        step: int | None = None,
        shared: Row | None = None,
        shipment: Shipment | None = None,
        trial: bool = False,
        check_columns: bool = True,
        part_of_step: bool = False,
        split: str = "",
        framing: Framing | None = None,
        ask: AskTrainer | None = None,
        since: float | None = None,
    ) -> list[Scored]:
        """What adapters call. It returns each of the distinct specs' results, with its description.

        `shared` holds what is the same for every row, and `shipment` the function that a spec names. A `trial` leaves
        no trace in warnings or metrics. Without `check_columns`, a column that no row has is bad input and does not
        raise. `part_of_step` says that the call is much less than a training step, so warnings wait for more items.
        `split` is "eval" while the trainer evaluates. Without a `framing`, the client finds one out, through `ask` or
        from the rows. Calls that pass one moment on `process.clock` as `since` share their `call_seconds`.
        """
        if len(specs) > limits.REQUEST_REWARDS:
            raise SpecError(f"A call takes at most {limits.REQUEST_REWARDS} rewards. Make several calls.")
        parsed = {spec: parse_spec(spec) for spec in specs}
        if rows and not isinstance(rows[0], Mapping):
            raise ColumnError("Each item must be a mapping, such as {'completion': text, 'solution': gold}.")
        if rows:
            self._outages.require_working_tool()
        began, seconds = clock.now(), self._seconds_per_call()
        deadline = max((since or began) + seconds, began + min(seconds, _LEAST_SECONDS))
        connection = self._connect(shipment)
        columns: dict[str, list[Result]] = {spec: [] for spec in specs}
        remotes: dict[str, str] = {}

        def send(
            descriptions: Sequence[Description], rows: Sequence[Row], trial: bool, into: dict[str, list[Result]]
        ) -> list[Request]:
            requests = plan(rows, descriptions, shared=shared, trial=trial, step=step, split=split, framing=framing)
            for request in requests:
                response = connection.score(request, deadline)
                self._outages.clear(SERVICE)
                response.add_to(into, request.specs, remotes)
            return requests

        def send_one(description: Description, rows: Sequence[Row], trial: bool) -> list[Result]:
            results: list[Result] = []
            send([description], rows, trial, {description.spec.text: results})
            return results

        reason = detail = OUT_OF_TIME
        try:
            descriptions = self._describe(connection, specs, deadline)
            if check_columns:
                require_columns(rows, descriptions)
            if framing is None:
                with self._lock:
                    framing = self._finder.observe(() if trial else rows, descriptions, ask)
            checks = self._batch_checks
            # A function's values count only once its check lets them stand, which the same server must be told.
            held = not trial and len(specs) == 1 and checks.is_due(descriptions[0], rows) and not connection.is_pool
            by_item = [each for each in descriptions if trial or not checks.is_whole(each)]
            requests = send(by_item, rows, trial or held, columns)
            for each in () if trial else descriptions:
                checks.settle(each, rows, columns[each.spec.text], send_one, shipment, part_of_step)
            for request in requests if held and not checks.is_whole(descriptions[0]) else ():
                connection.score(replace(request, trial=False), deadline)
        except (Outage, CallExpired) as error:
            if isinstance(error, Outage) or (error.args[0] and not any(columns.values())):
                reason = "the service could not be reached"
                detail = f"rewardd at {connection.address} could not be reached for {clock.now() - began:.0f} s"
                remedy = f"{REMEDY} ({error if isinstance(error, Outage) else reason})"
                if connection.address not in self._reached:
                    raise UnavailableError(f"{detail}. {remedy}") from None
                self._outages.count(SERVICE, began, detail, remedy)
        self._outages.note_remotes(began, remotes)

        at_the_deadline = clock.now() - began >= limits.working_seconds(deadline - began)
        scored, groups = [], [] if trial else groups_of(rows)
        for spec, results in columns.items():
            description = self._described.get(spec) or Description.assumed(parsed[spec])
            missed = Result(
                parsed[spec].ungraded, Status.UNAVAILABLE, detail=detail[: limits.TEXT_CHARS], reason=reason
            )
            results += [missed] * (len(rows) - len(results))
            self._settle_faults(description, results)
            scored.append(Scored(description, results))
            _warn_if_out_of_time(scored[-1], seconds, at_the_deadline)
            if rows and not trial:
                self._monitor.observe(description, results, groups, part_of_step=part_of_step, step=step)
        return scored

    def run(
        self,
        code: str,
        *,
        language: str = "python",
        stdin: str = "",
        session: str | None = None,
        timeout: float = TIMEOUT_SECONDS,
        lone_cell: bool = False,
    ) -> Execution:
        """Runs code in the jail: as the next cell of a `session`, or else as a script, or as a `lone_cell`.

        `timeout` is CPU time. A failure that is not the program's own raises, and counts towards `max_outages`.
        """
        code, stdin, timeout = sendable("code", code), sendable("stdin", stdin), checked_seconds("timeout", timeout)
        began, session = clock.now(), None if session is None else sendable("session", session)
        cell = {"lone_cell": bool(lone_cell) or None} if session is None else {"life": self._lives.get(session)}
        try:
            connection, deadline = self._connect(None), began + self._seconds_per_call() + 3 * timeout
            execution, life = connection.run(
                session, deadline, code=code, language=str(language), stdin=stdin, timeout_seconds=timeout, **cell
            )
        except SpecError:
            raise
        except RewarddError as error:
            self._outages.note_tool_failure(began, str(error))
            raise
        self._reached.add(connection.address)
        self._outages.clear(SERVICE)
        self._outages.clear(TOOL)
        self._tool_health.observe(execution)
        if session is not None:
            with self._lock:
                self._lives[session] = life
                self._lives.move_to_end(session)
                if len(self._lives) > _MOST_SESSIONS:
                    self._lives.popitem(last=False)
        return execution

    def end_session(self, session: str) -> None:
        """Frees a session at once. A later cell of that name begins a new one."""
        with self._lock:
            self._lives.pop(session := sendable("session", session), None)
        self._connect(None).end_session(session, clock.now() + self._seconds_per_call())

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
        options: dict[str, Any] = {"token": self._token, "patience": self._patience, "max_outages": self._outages.most}
        return functools.partial(Client, self._address, call_seconds=self._call_seconds, **options), ()

    def _settle_faults(self, description: Description, results: list[Result]) -> None:
        """A service knows only the values that it has given so far itself: not a pool's, nor a later request's."""
        spec = description.spec
        if description.builtin or description.parts or spec.on_failure is not None or spec.null_on_failure:
            return
        worse = max if spec.weight < 0 else min
        values = [r.reward or 0.0 for r in results if r.status is Status.OK and r.reward != spec.ungraded]
        worst = self._worst[spec.text] = worse([self._worst.get(spec.text, 0.0), *values])
        results[:] = [replace(r, reward=worse(r.reward or 0.0, worst)) if r.status in FAULTS else r for r in results]

    def _seconds_per_call(self) -> float:
        given = os.environ.get("REWARDD_CALL_SECONDS") if self._call_seconds is None else self._call_seconds
        with contextlib.suppress(ValueError):
            if 0 < (seconds := limits.CALL_SECONDS if given in (None, "") else float(given or 0)) <= _MOST_SECONDS:
                return seconds
        raise RewarddError(f"call_seconds or REWARDD_CALL_SECONDS is {given!r}. Give a number above 0, up to a day.")

    def _connect(self, shipment: Shipment | None) -> Connection:
        from .connection import Connection  # gRPC loads on first use, which is after most forks.

        address = self._address or os.environ.get("REWARDD_ADDRESS") or None
        if shipment and address and not address.startswith("unix:"):
            address = None  # Code is shipped only over a private socket, so it goes to the embedded sidecar.
        with self._lock:
            if address not in self._connections:
                self._connections[address] = Connection(address, self._token, self._patience)
            connection = self._connections[address]
        if shipment:
            connection.shipments[shipment.handle] = shipment
        return connection

    def _describe(self, connection: Connection, specs: Sequence[str], deadline: float) -> list[Description]:
        descriptions = connection.describe(specs, deadline)
        with self._lock:
            self._described.update(zip(specs, descriptions, strict=True))
            self._reached.add(connection.address)
            for notice in {notice for description in descriptions for notice in description.notices} - self._noticed:
                self._noticed.add(notice)
                _warn(notice)
        return descriptions


def _warn(message: str) -> None:
    log.warning("rewardd: %s", message)


def _warn_if_out_of_time(scored: Scored, seconds: float, at_the_deadline: bool) -> None:
    """The deadline gives an item that has not started `unavailable`, and one that is running `timeout`."""
    description, results = scored

    def ran_out(result: Result) -> bool:
        cut_short = result.reason == OUT_OF_TIME or (at_the_deadline and result.status is Status.TIMEOUT)
        return cut_short or (bool(result.parts) and any(map(ran_out, result.parts.values())))

    if late := sum(map(ran_out, results)):
        _warn(
            f"The call's {seconds:g} s ran out before {description.spec.label} had finished {late:,} of its "
            f"{len(results):,} items. Give the service more workers, lower the reward's time limits, or raise "
            "REWARDD_CALL_SECONDS together with the trainer's own timeout (ddp_timeout in TRL)."
        )


def _after_fork() -> None:
    for client in _clients:
        # A forked child must neither use nor close its parent's channels. Garbage collection would close them.
        _inherited.append(client._connections)
        client._connections, client._lock = {}, threading.Lock()
        for part in (client._monitor, client._outages, client._tool_health):
            part.lock = threading.Lock()


_clients: weakref.WeakSet[Client] = weakref.WeakSet()
_inherited: list[object] = []
os.register_at_fork(after_in_child=_after_fork)

default_client = Client()  # The ready-made rewards share it, so that its warnings can compare them.
