"""One process's link to one service, whose calls wait out restarts and backpressure."""

import contextlib
import dataclasses
import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Sequence
from typing import Any

import grpc

from ._proto import execution_pb2
from ._proto import rewardd_pb2 as pb
from ._proto.execution_pb2_grpc import ExecutorStub
from ._proto.rewardd_pb2_grpc import RewardsStub
from .channel import open_channel, session_target
from .contract import wire
from .contract.descriptions import Description
from .contract.errors import AccessError, RewarddError, SpecError, UnavailableError
from .contract.execution import Execution, ExecutionStatus
from .contract.requests import Request
from .contract.shipment import Shipment
from .forks import CutByFork, ForkSafeChannel
from .outages import REMEDY, CallExpired, Outage
from .process import clock
from .process.credentials import find_token
from .sidecar import embedded as sidecar

_Code = grpc.StatusCode
_ERRORS = {
    _Code.INVALID_ARGUMENT: SpecError,
    _Code.NOT_FOUND: SpecError,
    _Code.UNAUTHENTICATED: AccessError,
    _Code.PERMISSION_DENIED: AccessError,
}
# A breaking connection can give these codes too, and a pool may have a healthy server, so they are tried a few times.
_SERVER_ERRORS = {
    _Code.FAILED_PRECONDITION: UnavailableError,
    _Code.INTERNAL: RewarddError,
    _Code.UNKNOWN: RewarddError,
}
_TRIES = 3


class Connection:
    """The link to the service at an address, or with no address to the embedded sidecar."""

    def __init__(self, address: str | None, token: str | None, patience: float) -> None:
        token = find_token(token)
        self._metadata = ((wire.VERSION_KEY, wire.VERSION), *([("authorization", f"Bearer {token}")] if token else []))
        self._patience = patience
        self._caller = f"{socket.gethostname()}/{os.getpid()}/{id(self)}"
        self._sidecar = None if address else sidecar.attach()
        self.address = self._sidecar.address if self._sidecar else str(address)
        # There is one, unless the sidecar has had to move to another folder, or sessions are spread over a pool.
        self._channels: dict[str, ForkSafeChannel] = {}
        self._in_use_since: dict[str, float] = {}  # By handle.
        self._closed = threading.Event()
        self._descriptions: dict[str, Description] = {}
        self.shipments: dict[str, Shipment] = {}  # By handle.

    def describe(self, specs: Sequence[str], deadline: float) -> list[Description]:
        if new := [spec for spec in specs if spec not in self._descriptions]:
            response = self._call("Describe", pb.DescribeRequest(rewards=new), deadline)
            for spec, message in zip(new, response.descriptions, strict=True):
                self._descriptions[spec] = wire.decode_description(spec, message)
                self._in_use_since.setdefault(spec.partition(":")[0], time.time())
        return [self._descriptions[spec] for spec in specs]

    def score(self, request: Request, deadline: float) -> wire.Response:
        if self._sidecar:
            self._sidecar.report_edit()
        message, large = wire.encode_request(request)
        message.caller = self._caller
        if large:
            return wire.decode_response(self._call("ScoreLarge", lambda: wire.pieces_of(message, large), deadline))
        return wire.decode_response(self._call("Score", message, deadline))

    def run(self, session: str | None, deadline: float, **attributes: Any) -> tuple[Execution, str]:
        """It takes a RunRequest's attributes, and also returns the `life` of the process that answered."""
        request = execution_pb2.RunRequest(session=session, id=uuid.uuid4().hex, caller=self._caller, **attributes)
        response = self._execute("Run", request, deadline, session)
        exit_code = response.exit_code if response.HasField("exit_code") else None
        status, stdout, stderr = ExecutionStatus(response.status), response.stdout, response.stderr
        return Execution(status, stdout, stderr, exit_code, response.seconds, response.restarted), response.life

    def end_session(self, session: str, deadline: float) -> None:
        self._execute("EndSession", execution_pb2.EndSessionRequest(session=session), deadline, session)

    @property
    def is_pool(self) -> bool:
        return session_target(self.address, "") is not None

    def close(self) -> None:
        self._closed.set()
        for channel in list(self._channels.values()):
            channel.close()
        if self._sidecar:
            self._sidecar.detach()

    def _execute(self, method: str, request: object, deadline: float, session: str | None) -> Any:
        try:
            return self._call(method, request, deadline, ExecutorStub, session)
        except Outage as error:
            raise UnavailableError(f"rewardd at {self.address} could not be reached. {REMEDY} ({error})") from None
        except CallExpired:
            remedy = "Check that it runs, give it more workers, or raise REWARDD_CALL_SECONDS."
            raise UnavailableError(f"rewardd at {self.address} did not run the code in time. {remedy}") from None

    def _channel(self, session: str | None) -> ForkSafeChannel:
        if self._closed.is_set():
            raise RewarddError("The client was closed during a call. Close it after the last call returns.")
        if self._sidecar:
            self._sidecar.keep_hold()
        address = self._sidecar.address if self._sidecar else self.address
        pinned = None if session is None else session_target(address, session)
        channel = ForkSafeChannel(lambda: open_channel(address, self._patience, pinned))
        return self._channels.setdefault(pinned or address, channel)

    def _call(
        self, method: str, request: Any, deadline: float, stub: type = RewardsStub, session: str | None = None
    ) -> Any:
        """Any request can be sent again: the server knows a repeated one by its id. A function makes a stream anew."""
        lost_at: float | None = None
        pause, server_errors = 0.01, 0
        while (started := clock.now()) < deadline:
            try:
                with self._channel(session).in_use() as channel:
                    rpc, sent = getattr(stub(channel), method), request() if callable(request) else request
                    response, call = rpc.with_call(sent, timeout=deadline - started, metadata=self._metadata)
                _require_version(call)
                if self._sidecar:
                    self._sidecar.announce()
                return response
            except CutByFork:
                continue
            except grpc.RpcError as error:
                code, reason = error.code(), error.details() or ""
                if code in (_Code.INVALID_ARGUMENT, _Code.NOT_FOUND):
                    _require_version(error)
            if code is _Code.NOT_FOUND and reason in self.shipments:
                shipment = dataclasses.replace(self.shipments[reason], in_use_since=self._in_use_since.get(reason, 0))
                self._call("Load", pb.LoadRequest(**vars(shipment)), deadline)
                continue
            if code in _ERRORS:
                raise _ERRORS[code](reason)
            if code is _Code.UNIMPLEMENTED:
                raise RewarddError(f"{self.address} is not a rewardd service. Give the address of its --listen flag.")
            server_errors = server_errors + 1 if code in _SERVER_ERRORS else 0
            if server_errors == _TRIES:
                raise _SERVER_ERRORS[code](f"rewardd at {self.address} cannot score: {reason}")
            # gRPC's own deadline runs on through a suspension, so its passing says nothing about the service.
            if server_errors or code in (_Code.RESOURCE_EXHAUSTED, _Code.DEADLINE_EXCEEDED):
                lost_at = None
            else:
                # A connection that broke under the request had been up, so patience starts afresh.
                reconnecting = "failed to connect" in reason or clock.now() - started < 1
                lost_at = lost_at if lost_at and reconnecting else clock.now()
                if self._sidecar and self._sidecar.revive(deadline):
                    lost_at = clock.now()
                elif clock.now() - lost_at >= self._patience:
                    raise Outage(reason)
                self._reconnect(min(0.25, deadline - clock.now()), session)
            self._closed.wait(min(pause * random.uniform(0.5, 1), max(deadline - clock.now(), 0)))
            pause = min(pause * 2, 0.25)
        raise CallExpired(lost_at is not None)

    def _reconnect(self, seconds: float, session: str | None) -> None:
        """Older versions of grpcio, such as 1.74, make a connection only while some call waits for it."""
        with contextlib.suppress(grpc.RpcError, CutByFork), self._channel(session).in_use() as channel:
            describe = RewardsStub(channel).Describe
            describe(pb.DescribeRequest(), timeout=seconds, wait_for_ready=True, metadata=self._metadata)


def _require_version(call: grpc.Call) -> None:
    wire.require_same_version(
        wire.VERSION, dict(call.trailing_metadata() or ()).get(wire.VERSION_KEY, ""), RewarddError
    )
