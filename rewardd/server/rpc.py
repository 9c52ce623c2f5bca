"""The gRPC service."""

import asyncio
import dataclasses
import logging
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

import grpc

from trainer_client._proto import execution_pb2_grpc, rewardd_pb2_grpc
from trainer_client._proto import rewardd_pb2 as pb
from trainer_client.contract import limits, wire
from trainer_client.contract.batches import LargeValue
from trainer_client.contract.errors import SpecError
from trainer_client.contract.shipment import Shipment

from ..execution.executor import Executor
from ..settings import Endpoint, SettingsError
from .access import Access
from .calls import CallGuard
from .executions import CodeRuns
from .repeats import Repeats
from .scoring import Scorer
from .sockets import SocketFile
from .standard import add_standard_services

log = logging.getLogger(__name__)

_MOST_LARGE_VALUES = 256
_OPTIONS = {
    "grpc.max_receive_message_length": limits.REQUEST_BYTES,
    "grpc.so_reuseport": 0,  # Otherwise a second service could share the port unnoticed.
    "grpc.http2.min_ping_interval_without_data_ms": 200,  # Clients ping in order to notice a frozen server.
    "grpc.http2.max_ping_strikes": 0,
    # A client looks its DNS name up again only when a connection ends, and so finds a pool's new servers.
    "grpc.max_connection_age_ms": 300_000,
}


class _Rewards(rewardd_pb2_grpc.RewardsServicer):
    def __init__(self, scorer: Scorer, guard: CallGuard) -> None:
        self._scorer, self._guard = scorer, guard
        self._repeats = Repeats()

    async def Describe(self, request: pb.DescribeRequest, context: grpc.aio.ServicerContext) -> pb.DescribeResponse:
        async with self._guard(context):
            described = await self._scorer.describe_to_caller(request.rewards)
        return pb.DescribeResponse(descriptions=map(wire.encode_description, described))

    async def Score(self, request: pb.ScoreRequest, context: grpc.aio.ServicerContext) -> pb.ScoreResponse:
        async with self._guard(context):
            return await self._score(request, {}, context)

    async def ScoreLarge(self, pieces: AsyncIterator[pb.Piece], context: grpc.aio.ServicerContext) -> pb.ScoreResponse:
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

    async def Load(self, request: pb.LoadRequest, context: grpc.aio.ServicerContext) -> pb.LoadResponse:
        async with self._guard(context):
            await self._require_privacy(context)
            shipment = Shipment(
                *(request.handle, request.code, list(request.sys_path), request.folder, dict(request.env)),
                *(list(request.writable), request.network, list(request.preload), dict(request.digests)),
                request.in_use_since,
            )
            self._scorer.catalog.functions.load(shipment)
        return pb.LoadResponse()

    async def _require_privacy(self, context: grpc.aio.ServicerContext) -> None:
        if not self._guard.access.is_private():
            await context.abort(
                grpc.StatusCode.PERMISSION_DENIED,
                "Code is accepted only over a Unix socket that is private to the service's user. "
                "Use the embedded sidecar, or start the service with the function as a --plugin.",
            )

    async def _score(
        self, message: pb.ScoreRequest, large: Mapping[int, LargeValue], context: grpc.aio.ServicerContext
    ) -> pb.ScoreResponse:
        wire.require_version(dict(context.invocation_metadata() or ()), message.caller)
        if any("@" in spec.partition(":")[0] for spec in message.rewards):
            await self._require_privacy(context)  # A shipped function unpickles the variables that come with a call.
        allowed = context.time_remaining() or limits.CALL_SECONDS
        seconds, caller = limits.working_seconds(allowed), message.caller or context.peer()

        async def answer() -> pb.ScoreResponse:
            request = wire.decode_request(message, large)
            if message.trial or (tried := self._repeats.kept((message.id, True))) is None:
                return wire.encode_response(await self._scorer.score(request, caller, seconds))
            results = wire.decode_response(tried).results  # The client lets its trial stand, so it is counted now.
            longest = max((result.seconds for column in results for result in column), default=0)
            self._scorer.report(request, await self._scorer.describe(request.specs, request.framing), results, longest)
            return tried

        return await (self._repeats.once((message.id, message.trial), answer) if message.id else answer())


class RpcServer:
    """Serves the rewards, health checks and reflection on one address."""

    def __init__(self, scorer: Scorer, access: Access, executor: Executor, stopping: asyncio.Event) -> None:
        self._guard, self._stopping = CallGuard(access), stopping
        self._rewards, self._runs = _Rewards(scorer, self._guard), CodeRuns(executor, scorer, self._guard)
        self._server = self._new_server()
        self._socket: SocketFile | None = None
        self._retiring: dict[grpc.aio.Server, asyncio.Task[None]] = {}

    async def start(self, where: Endpoint | Path, key: Path | None, certificate: Path | None) -> str:
        """Returns the address. With a key and a certificate, it serves TLS."""
        tls = (key.read_bytes(), certificate.read_bytes()) if key and certificate else None
        try:
            if isinstance(where, Path):
                self._socket = SocketFile(where)
                await self._socket.serve(self._server)
                return f"unix:{where}"
            if tls:
                port = self._server.add_secure_port(str(where), grpc.ssl_server_credentials([tls]))
            else:
                port = self._server.add_insecure_port(str(where))
            where = dataclasses.replace(where, port=port)
            self._guard.listen_on(where)
        except (RuntimeError, OSError):
            raise SettingsError(f"Cannot listen on {where}. Choose another address with --listen.") from None
        await self._server.start()
        return str(where)

    async def restore_socket(self) -> None:
        """If the Unix socket has been removed, a new server listens there. A running one cannot add an address."""
        self._guard.access.is_private()  # Its answer must be fresh when the socket goes.
        if not self._socket or self._socket.path.exists():
            return
        await self._socket.serve(server := self._new_server())
        log.info("%s was removed, and has been made again.", self._socket.path)
        old, self._server = self._server, server
        self._retiring[old] = asyncio.create_task(old.stop(limits.CALL_SECONDS))  # Its calls in flight finish.
        self._retiring[old].add_done_callback(lambda _: self._retiring.pop(old))

    async def stop(self, grace: float) -> None:
        if self._socket:
            self._socket.remove()
        await asyncio.gather(*(server.stop(grace) for server in (self._server, *self._retiring)))

    def _new_server(self) -> grpc.aio.Server:
        server = grpc.aio.server(options=list(_OPTIONS.items()))
        rewardd_pb2_grpc.add_RewardsServicer_to_server(self._rewards, server)
        execution_pb2_grpc.add_ExecutorServicer_to_server(self._runs, server)
        add_standard_services(server, self._stopping)
        return server
