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
_CHECKED = ("", _REWARDS)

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


def add_standard_services(server: grpc.aio.Server, stopping: asyncio.Event) -> None:
    """Health tells probes whether the server takes calls. Reflection lets grpcurl call it without .proto files."""

    def status(request: Message) -> bytes:
        state = "NOT_SERVING" if stopping.is_set() else "SERVING"
        return _HealthResponse(status=state if request.service in _CHECKED else "SERVICE_UNKNOWN").SerializeToString()

    async def check(request: Message, context: grpc.aio.ServicerContext) -> bytes:
        if request.service not in _CHECKED:
            await context.abort(grpc.StatusCode.NOT_FOUND, f"There is no such service. Ask about {_REWARDS}.")
        return status(request)

    async def watch(request: Message, context: grpc.aio.ServicerContext) -> AsyncIterator[bytes]:
        yield status(request)
        await stopping.wait()
        yield status(request)
        await asyncio.Event().wait()  # A client whose stream has ended would ask again and again.

    health = {
        "Check": grpc.unary_unary_rpc_method_handler(check, _HealthRequest.FromString),
        "Watch": grpc.unary_stream_rpc_method_handler(watch, _HealthRequest.FromString),
    }
    reflection = {
        "ServerReflectionInfo": grpc.stream_stream_rpc_method_handler(_reflect, _ReflectionRequest.FromString)
    }
    for name, methods in ((_HEALTH, health), (_REFLECTION, reflection)):
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, methods)])


async def _reflect(requests: AsyncIterator[Message], context: grpc.aio.ServicerContext) -> AsyncIterator[bytes]:
    async for request in requests:
        answer: dict[str, object]
        if request.HasField("list_services"):
            services = [{"name": name} for name in (_HEALTH, _REFLECTION, _EXECUTOR, _REWARDS)]
            answer = {"list_services_response": {"service": services}}
        elif file := _file_for(request):
            answer = {"file_descriptor_response": {"file_descriptor_proto": [file]}}
        else:
            not_found = {"error_code": grpc.StatusCode.NOT_FOUND.value[0], "error_message": "not found"}
            answer = {"error_response": not_found}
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
