"""A gRPC server that sends each request back: the least that any service could cost. Usage: echo.py ADDRESS"""

import asyncio
import sys

import grpc

from trainer_client._proto.rewardd_pb2 import ScoreRequest


async def echo(request: ScoreRequest, context: object) -> ScoreRequest:
    return request


async def main(address: str) -> None:
    server = grpc.aio.server()
    handler = grpc.unary_unary_rpc_method_handler(echo, ScoreRequest.FromString, ScoreRequest.SerializeToString)
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("bench", {"Echo": handler})])
    server.add_insecure_port(address)
    await server.start()
    await server.wait_for_termination()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
