"""gRPC's two standard services: health checks and reflection.

grpcio-health-checking and grpcio-reflection offer the same, but pip takes their newest releases, and moves a trainer's
protobuf to suit them.
"""

# The message classes are made at run time, so mypy does not know their fields.
# mypy: disable-error-code="attr-defined, call-arg"

import asyncio
import contextlib
from collections.abc import AsyncIterator
from importlib import resources

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import Message

from trainer_client._proto import execution_pb2, rewardd_pb2

_REWARDS = rewardd_pb2.DESCRIPTOR.services_by_name["Rewards"].full_name
_EXECUTOR = execution_pb2.DESCRIPTOR.services_by_name["Executor"].full_name
_HEALTH, _REFLECTION = "grpc.health.v1.Health", "grpc.reflection.v1alpha.ServerReflection"

# A name can be registered only once in protobuf's default pool, and gRPC's own packages may be loaded in this process.
_POOL = descriptor_pool.DescriptorPool()
_POOL.AddSerializedFile(rewardd_pb2.DESCRIPTOR.serialized_pb)
_POOL.AddSerializedFile(execution_pb2.DESCRIPTOR.serialized_pb)
_FILES = (resources.files("trainer_client._proto") / "standard.binpb").read_bytes()
_MESSAGES = message_factory.GetMessages(descriptor_pb2.FileDescriptorSet.FromString(_FILES).file, _POOL)
_HealthRequest = _MESSAGES["grpc.health.v1.HealthCheckRequest"]
_HealthResponse = _MESSAGES["grpc.health.v1.HealthCheckResponse"]
_ReflectionRequest = _MESSAGES["grpc.reflection.v1alpha.ServerReflectionRequest"]
_ReflectionResponse = _MESSAGES["grpc.reflection.v1alpha.ServerReflectionResponse"]


class Health:
    """Tells probes and load balancers whether this server takes calls. It does until `report` says otherwise."""

    def __init__(self, server: grpc.aio.Server) -> None:
        self._serving, self._changed = True, asyncio.Event()
        methods = {
            "Check": grpc.unary_unary_rpc_method_handler(self._check, _HealthRequest.FromString),
            "Watch": grpc.unary_stream_rpc_method_handler(self._watch, _HealthRequest.FromString),
        }
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(_HEALTH, methods)])

    def report(self, serving: bool) -> None:
        if serving != self._serving:
            self._changed.set()
            self._serving, self._changed = serving, asyncio.Event()

    def _status(self, service: str) -> str:
        if service not in ("", _REWARDS):
            return "SERVICE_UNKNOWN"
        return "SERVING" if self._serving else "NOT_SERVING"

    async def _check(self, request: Message, context: grpc.aio.ServicerContext) -> bytes:
        if (status := self._status(request.service)) == "SERVICE_UNKNOWN":
            await context.abort(grpc.StatusCode.NOT_FOUND, f"There is no such service. Ask about {_REWARDS}.")
        return _HealthResponse(status=status).SerializeToString()

    async def _watch(self, request: Message, context: grpc.aio.ServicerContext) -> AsyncIterator[bytes]:
        while True:
            changed = self._changed  # The status may change while the response is being sent.
            yield _HealthResponse(status=self._status(request.service)).SerializeToString()
            await changed.wait()


def add_reflection(server: grpc.aio.Server) -> None:
    """Lets tools such as grpcurl call the server without its .proto files."""
    method = grpc.stream_stream_rpc_method_handler(_reflect, _ReflectionRequest.FromString)
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(_REFLECTION, {"ServerReflectionInfo": method})]
    )


async def _reflect(requests: AsyncIterator[Message], context: grpc.aio.ServicerContext) -> AsyncIterator[bytes]:
    async for request in requests:
        answer: dict[str, object]
        if request.HasField("list_services"):
            services = [{"name": name} for name in (_HEALTH, _REFLECTION, _EXECUTOR, _REWARDS)]
            answer = {"list_services_response": {"service": services}}
        elif file := _file_for(request):
            answer = {"file_descriptor_response": {"file_descriptor_proto": [file]}}
        else:
            answer = {
                "error_response": {"error_code": grpc.StatusCode.NOT_FOUND.value[0], "error_message": "not found"}
            }
        yield _ReflectionResponse(valid_host=request.host, original_request=request, **answer).SerializeToString()


def _file_for(request: Message) -> bytes | None:
    """The descriptor of the file that a request asks for. None of the files imports another."""
    with contextlib.suppress(KeyError):
        return _POOL.FindFileByName(request.file_by_filename).serialized_pb
    with contextlib.suppress(KeyError):
        return _POOL.FindFileContainingSymbol(request.file_containing_symbol).serialized_pb
    with contextlib.suppress(KeyError):  # The pool does not count a method among its symbols.
        return _POOL.FindMethodByName(request.file_containing_symbol).containing_service.file.serialized_pb
    return None
