"""Health checks and reflection, as gRPC's own clients see them."""

import asyncio

import grpc
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from rewardd.server.standard import add_standard_services

Request, Response = health_pb2.HealthCheckRequest, health_pb2.HealthCheckResponse


@pytest.fixture
def channel(server):
    with grpc.insecure_channel(server.address) as opened:
        yield opened


def test_the_server_and_its_service_are_healthy_and_another_is_not_found(channel):
    health = health_pb2_grpc.HealthStub(channel)
    assert {health.Check(Request(service=name)).status for name in ("", "rewardd.v1.Rewards")} == {Response.SERVING}
    with pytest.raises(grpc.RpcError) as raised:
        health.Check(Request(service="other"))
    assert raised.value.code() == grpc.StatusCode.NOT_FOUND
    assert next(health.Watch(Request(service="other"))).status == Response.SERVICE_UNKNOWN


def test_a_watcher_hears_that_the_server_stops_in_a_process_that_has_grpcs_own_stubs_too():
    async def watch():
        server, stopping = grpc.aio.server(), asyncio.Event()
        add_standard_services(server, stopping)
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
        async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
            stream = health_pb2_grpc.HealthStub(channel).Watch(Request())
            heard = [(await stream.read()).status]
            stopping.set()
            heard.append((await stream.read()).status)
        await server.stop(None)
        return heard

    assert asyncio.run(watch()) == [Response.SERVING, Response.NOT_SERVING]


def test_reflection_describes_every_service_that_it_lists(channel):
    database = ProtoReflectionDescriptorDatabase(channel)
    pool = DescriptorPool(database)
    methods = {method.name for name in database.get_services() for method in pool.FindServiceByName(name).methods}
    assert methods >= {"Score", "Describe", "Check", "Watch", "ServerReflectionInfo"}


def test_reflection_finds_a_file_by_its_name_or_by_a_method_and_says_when_there_is_none(channel):
    file = ProtoReflectionDescriptorDatabase(channel).FindFileContainingSymbol("rewardd.v1.Rewards.Score")
    assert ProtoReflectionDescriptorDatabase(channel).FindFileByName(file.name).package == "rewardd.v1"
    with pytest.raises(KeyError):
        ProtoReflectionDescriptorDatabase(channel).FindFileContainingSymbol("rewardd.v1.Missing")
