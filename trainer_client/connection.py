"""One process's link to one service: calls that wait out restarts and backpressure."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import random
import socket
import threading
import time
from collections.abc import Sequence
from typing import Any

import grpc

from . import sidecar, wire
from ._proto import rewardd_pb2 as pb
from ._proto.rewardd_pb2_grpc import RewardsStub
from .channel import open_channel
from .credentials import find_token
from .errors import AccessError, RewarddError, SpecError
from .items import Request
from .results import Description, Result
from .shipping import Shipment

_Code = grpc.StatusCode
_ERRORS = {
    _Code.INVALID_ARGUMENT: SpecError,
    _Code.NOT_FOUND: SpecError,
    _Code.UNAUTHENTICATED: AccessError,
    _Code.PERMISSION_DENIED: AccessError,
}


class Outage(Exception):
    """The service could not be reached for `patience` seconds."""


class OutOfTime(Exception):
    """The service answers, but had no room for the request in the call's time."""


class Connection:
    """With no address, the link is to the embedded sidecar."""

    def __init__(self, address: str | None, token: str | None, patience: float) -> None:
        token = find_token(token)
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._patience = patience
        self._caller = f"{socket.gethostname()}/{os.getpid()}/{id(self)}"
        self._sidecar = None if address else sidecar.attach()
        self.address = self._sidecar.address if self._sidecar else str(address)
        self._channel = open_channel(self.address, patience)
        self._stub = RewardsStub(self._channel)
        self._closed = threading.Event()
        self._descriptions: dict[str, Description] = {}
        self.shipments: dict[str, Shipment] = {}  # by handle

    def describe(self, specs: Sequence[str], deadline: float) -> list[Description]:
        if new := [spec for spec in specs if spec not in self._descriptions]:
            response = self._call("Describe", pb.DescribeRequest(rewards=new), deadline)
            if self._sidecar:
                self._sidecar.announce()
            for spec, message in zip(new, response.descriptions, strict=True):
                self._descriptions[spec] = wire.decode_description(spec, message)
        return [self._descriptions[spec] for spec in specs]

    def score(self, request: Request, deadline: float) -> list[list[Result]]:
        return wire.decode_results(self._call("Score", wire.encode_request(request, self._caller), deadline))

    def close(self) -> None:
        self._closed.set()
        self._channel.close()
        if self._sidecar:
            self._sidecar.detach()

    def _call(self, method: str, request: Any, deadline: float) -> Any:
        """Scoring changes nothing on the server, so any request can be sent again."""
        lost_at: float | None = None
        pause, reason = 0.01, ""
        while (started := time.monotonic()) < deadline:
            try:
                return getattr(self._stub, method)(request, timeout=deadline - started, metadata=self._metadata)
            except grpc.RpcError as error:
                code, reason = error.code(), error.details() or ""
            if code is _Code.NOT_FOUND and reason in self.shipments:
                self._call("Load", pb.LoadRequest(**dataclasses.asdict(self.shipments[reason])), deadline)
                continue
            if code in _ERRORS:
                raise _ERRORS[code](reason)
            if code is _Code.UNIMPLEMENTED:
                raise RewarddError(f"{self.address} is not a rewardd service. Give the address of its --listen flag.")
            if code is _Code.RESOURCE_EXHAUSTED:
                lost_at = None
            else:
                # A connection that broke under the request had been up: patience starts afresh.
                reconnecting = "failed to connect" in reason or time.monotonic() - started < 1
                lost_at = lost_at if lost_at and reconnecting else time.monotonic()
                if self._sidecar and self._sidecar.revive(deadline):
                    lost_at = time.monotonic()
                elif time.monotonic() - lost_at >= self._patience:
                    raise Outage(reason)
                self._reconnect(min(0.25, deadline - time.monotonic()))
            if self._closed.wait(min(pause * random.uniform(0.5, 1), max(deadline - time.monotonic(), 0))):
                raise RewarddError("The client was closed during a call. Close it after the last call returns.")
            pause = min(pause * 2, 0.25)
        raise Outage(reason) if lost_at else OutOfTime

    def _reconnect(self, seconds: float) -> None:
        """Older versions of grpcio, such as 1.74, make a connection only while some call waits for it."""
        with contextlib.suppress(grpc.RpcError, ValueError):  # A channel that has been closed raises ValueError.
            self._stub.Describe(pb.DescribeRequest(), timeout=seconds, wait_for_ready=True, metadata=self._metadata)
