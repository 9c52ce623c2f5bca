"""The gRPC service."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import os
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any

import grpc

from trainer_client._proto import rewardd_pb2 as pb
from trainer_client._proto import rewardd_pb2_grpc
from trainer_client.contract import limits, wire
from trainer_client.contract.batches import LargeValue
from trainer_client.contract.errors import SpecError
from trainer_client.contract.shipment import Shipment

from ..runners.call import Broken
from ..settings import Endpoint, SettingsError
from .access import NEEDS_TOKEN, Access
from .catalog import NotLoaded
from .repeats import Repeats
from .scoring import Overloaded, Scorer, Stopping
from .standard import Health, add_reflection

log = logging.getLogger(__name__)

_Code = grpc.StatusCode
_CODES: dict[type[Exception], grpc.StatusCode] = {
    SpecError: _Code.INVALID_ARGUMENT,
    NotLoaded: _Code.NOT_FOUND,
    Overloaded: _Code.RESOURCE_EXHAUSTED,
    Stopping: _Code.UNAVAILABLE,
    Broken: _Code.FAILED_PRECONDITION,
}
_MOST_LARGE_VALUES = 256
_OPTIONS = {
    "grpc.max_receive_message_length": limits.REQUEST_BYTES,
    "grpc.so_reuseport": 0,  # or a second service would quietly share the port
    "grpc.http2.min_ping_interval_without_data_ms": 200,  # clients ping to notice a frozen server
    "grpc.http2.max_ping_strikes": 0,
    # A client looks its DNS name up again only when a connection ends, and so finds a pool's new servers.
    "grpc.max_connection_age_ms": 300_000,
}


class _Rewards(rewardd_pb2_grpc.RewardsServicer):
    def __init__(self, scorer: Scorer, access: Access) -> None:
        self._scorer, self._access = scorer, access
        self._repeats = Repeats()

    async def Describe(self, request: pb.DescribeRequest, context: Any) -> pb.DescribeResponse:
        async with self._guard(context):
            rewards = await self._scorer.describe(request.rewards)
        descriptions = [wire.encode_description(reward.description) for reward in rewards]
        return pb.DescribeResponse(descriptions=descriptions, revision=wire.REVISION)

    async def Score(self, request: pb.ScoreRequest, context: Any) -> pb.ScoreResponse:
        async with self._guard(context):
            return await self._score(request, {}, context)

    async def ScoreLarge(self, pieces: AsyncIterator[pb.Piece], context: Any) -> pb.ScoreResponse:
        large: dict[int, LargeValue] = {}
        async with self._guard(context):
            async for piece in pieces:
                if piece.HasField("request"):
                    return await self._score(piece.request, large, context)
                if piece.number not in large:
                    large[piece.number] = LargeValue(is_text=piece.is_text)
                large[piece.number].append(piece.data)
                if sum(map(len, large.values())) > limits.STREAM_BYTES or len(large) > _MOST_LARGE_VALUES:
                    raise SpecError(
                        f"A request's large values may take {limits.STREAM_BYTES:,} bytes. Split the batch."
                    )
            raise SpecError("The stream ended without a request. Send it in the last piece.")

    async def Load(self, request: pb.LoadRequest, context: Any) -> pb.LoadResponse:
        async with self._guard(context):
            if not self._access.is_private:
                await context.abort(
                    _Code.PERMISSION_DENIED,
                    "Code is accepted only over a Unix socket that is private to the service's user. "
                    "Use the embedded sidecar, or start the service with the function as a --plugin.",
                )
            paths, writable = list(request.sys_path), list(request.writable)
            await self._scorer.catalog.functions.load(
                Shipment(
                    request.handle, request.code, paths, request.folder, dict(request.env), writable, request.network
                )
            )
        return pb.LoadResponse()

    async def _score(self, message: pb.ScoreRequest, large: Mapping[int, LargeValue], context: Any) -> pb.ScoreResponse:
        # It answers before the caller's deadline, so that finished items keep their scores.
        allowed = min(context.time_remaining() or limits.CALL_SECONDS, limits.CALL_SECONDS)
        seconds, caller = allowed - min(3, allowed / 4), message.caller or context.peer()

        async def answer() -> pb.ScoreResponse:
            return wire.encode_response(await self._scorer.score(wire.decode_request(message, large), caller, seconds))

        return await (self._repeats.once(message.id, answer) if message.id else answer())

    @contextlib.asynccontextmanager
    async def _guard(self, context: Any) -> AsyncIterator[None]:
        """Checks the token, and turns errors into status codes."""
        offered = dict(context.invocation_metadata() or ()).get("authorization", "")
        if not self._access.accepts(offered.removeprefix("Bearer ")):
            await context.abort(_Code.UNAUTHENTICATED, NEEDS_TOKEN)
        try:
            yield
        except tuple(_CODES) as error:
            await context.abort(_CODES[type(error)], str(error)[:2000])  # It travels in a header.
        except grpc.aio.AbortError:
            raise
        except Exception as error:
            log.exception("A call failed")
            message = f"it has a bug, {type(error).__name__}: {str(error)[:1000]}. Its log has the traceback."
            await context.abort(_Code.INTERNAL, message)


class RpcServer:
    def __init__(self, scorer: Scorer, access: Access) -> None:
        self._server = grpc.aio.server(options=list(_OPTIONS.items()))
        self._health = Health(self._server)
        rewardd_pb2_grpc.add_RewardsServicer_to_server(_Rewards(scorer, access), self._server)
        add_reflection(self._server)

    async def start(self, where: Endpoint | Path, tls: tuple[bytes, bytes] | None) -> str:
        """Returns the address. `tls` is the key and the certificate chain."""
        mask = os.umask(0o177)  # a Unix socket is private from its first moment
        try:
            if isinstance(where, Path):
                self._server.add_insecure_port(address := f"unix:{where}")
            elif tls:
                port = self._server.add_secure_port(str(where), grpc.ssl_server_credentials([tls]))
                address = str(dataclasses.replace(where, port=port))
            else:
                address = str(dataclasses.replace(where, port=self._server.add_insecure_port(str(where))))
        except RuntimeError:
            raise SettingsError(f"Cannot listen on {where}. Choose another address with --listen.") from None
        finally:
            os.umask(mask)
        await self._server.start()
        return address

    async def report_stopping(self) -> None:
        self._health.report(serving=False)

    async def stop(self, grace: float) -> None:
        await self._server.stop(grace)
