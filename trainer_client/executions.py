"""The client's side of running code: it makes the requests, and remembers enough to tell when a session was lost."""

from __future__ import annotations

import math
import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .analytics.tool_health import ToolHealth
from .contract.errors import UnavailableError
from .contract.execution import Execution, ExecutionStatus, checked_seconds, sendable
from .process import clock

if TYPE_CHECKING:
    from ._proto.execution_pb2 import RunRequest
    from .connection import Connection

_REMEMBERED = 200_000  # Nothing says when most sessions end, so the oldest are forgotten.


class Executions:
    """One client's calls of the Executor service. gRPC loads on first use, so its stubs are imported late."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._health = ToolHealth(warn)
        self._lives: OrderedDict[str, str] = OrderedDict()  # The process that last answered for each session.
        self._lock = threading.Lock()
        # The failures in a row that were not a program's own, with the latest one's time and message.
        self._outages, self._outage_at, self._outage = 0, -math.inf, ""

    def after_fork(self) -> None:
        self._lock, self._health.lock = threading.Lock(), threading.Lock()

    def request(
        self, code: str, language: str, stdin: str, session: str | None, timeout: float, lone_cell: bool
    ) -> RunRequest:
        from ._proto.execution_pb2 import RunRequest

        request = RunRequest(
            code=sendable("code", code).decode(),
            language=str(language),
            stdin=sendable("stdin", stdin).decode(),
            timeout_seconds=checked_seconds("timeout", timeout),
            id=uuid.uuid4().hex,
        )
        if session is not None:
            request.session = sendable("session", session).decode()
            request.life = self._lives.get(request.session, "")
        elif lone_cell:
            request.lone_cell = True
        return request

    def run(self, connection: Connection, request: RunRequest, deadline: float) -> Execution:
        session = request.session if request.HasField("session") else None
        request.caller = connection.caller
        response = _execute(connection, "Run", request, deadline, session)
        self._outages = 0
        if session is not None:
            with self._lock:
                self._lives[session] = response.life
                self._lives.move_to_end(session)
                if len(self._lives) > _REMEMBERED:
                    self._lives.popitem(last=False)
        exit_code = response.exit_code if response.HasField("exit_code") else None
        status, stdout, stderr = ExecutionStatus(response.status), response.stdout, response.stderr
        execution = Execution(status, stdout, stderr, exit_code, response.seconds, response.restarted)
        self._health.observe(execution)
        return execution

    def end_session(self, connection: Connection, session: str, deadline: float) -> None:
        from ._proto.execution_pb2 import EndSessionRequest

        session = sendable("session", session).decode()
        with self._lock:
            self._lives.pop(session, None)
        _execute(connection, "EndSession", EndSessionRequest(session=session), deadline, session)

    def count_outage(self, call_began: float, message: str) -> None:
        with self._lock:
            if call_began > self._outage_at:  # Calls that overlap saw one outage.
                self._outages, self._outage_at, self._outage = self._outages + 1, clock.now(), message

    def require_working(self, most_outages: int) -> None:
        """Trainers turn a tool's exception into text for the policy, so it is the rewards that must stop the run."""
        if (outages := self._outages) >= max(most_outages, 1):
            self._outages = 0
            raise UnavailableError(f"The Python tool has failed {outages} calls in a row. {self._outage}")


def _execute(connection: Connection, method: str, request: object, deadline: float, session: str | None) -> Any:
    from ._proto.execution_pb2_grpc import ExecutorStub
    from .connection import CallExpired, Outage

    try:
        return connection.execute(lambda channel: getattr(ExecutorStub(channel), method), request, deadline, session)
    except Outage as error:
        remedy = "Check that `rewardd serve` runs there, or give no address to use the embedded sidecar."
        raise UnavailableError(f"rewardd at {connection.address} could not be reached. {remedy} ({error})") from None
    except CallExpired:
        remedy = "Check that it runs, give it more workers, or raise REWARDD_CALL_SECONDS."
        raise UnavailableError(f"rewardd at {connection.address} did not run the code in time. {remedy}") from None
