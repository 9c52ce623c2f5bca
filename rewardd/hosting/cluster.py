"""One server per Ray node. Ray places and restarts them, and the clients' gRPC balances between them."""

import contextlib
import dataclasses
import logging
import secrets
import socket
import time
from collections.abc import Iterator
from typing import Any

import tenacity

from trainer_client.contract.errors import RewarddError
from trainer_client.process import clock
from trainer_client.process.credentials import find_token
from trainer_client.sidecar.configuration import LoadedConfiguration

from ..settings import Endpoint, Settings
from .launch import Service

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 20
_NODES_SECONDS = 25  # Nodes that are still joining get this long.
_START_SECONDS = 300


class _Node:
    """An actor. The server is its subprocess, since Ray's workers run gRPC and threads of their own."""

    def __init__(self, settings: Settings, token: str, configuration: LoadedConfiguration | None) -> None:
        self._service = Service(settings, None, {"REWARDD_TOKEN": token}, configuration)
        self._service.start()

    def addresses(self) -> tuple[str, str]:
        return self._service.address, self._service.http

    def stop(self) -> None:
        self._service.stop()


@contextlib.contextmanager
def on_ray(settings: Settings, address: str, count: int, *, own_token: bool) -> Iterator[tuple[str, str]]:
    """Yields the servers' addresses, with commas between, and their token. `own_token` makes one up if need be."""
    try:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
    except ImportError:
        raise RewarddError("--ray needs Ray. Install rewardd with its ray extra, on every node.") from None

    token = find_token(file=settings.token_file)
    if not token and not settings.allow_anonymous:
        token = secrets.token_hex(32) if own_token else ""
    _connect(ray, address)
    # Ray starts an actor again with its first arguments, so every node keeps the configuration as it is now.
    configuration = LoadedConfiguration.read(settings.config) if settings.config else None
    actors = []
    try:
        nodes = _alive(ray, count)
        for node in nodes:
            here = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            # No CPU is reserved: the trainer's own placement groups may need every one.
            placed = {"num_cpus": 0, "scheduling_strategy": here}
            # The port is chosen once, so that a restarted actor is where the clients expect it.
            host = node["NodeManagerAddress"]
            port = Endpoint.parse("--listen", settings.listen).port if settings.listen else 0
            port = port or ray.get(ray.remote(_free_port).options(**placed).remote(host), timeout=_START_SECONDS)
            local = dataclasses.replace(settings, listen=str(Endpoint(host, port)), token_file=None)
            if not (token or settings.allow_anonymous or Endpoint(host, port).is_loopback):
                raise RewarddError("Other hosts can reach these servers. Set REWARDD_TOKEN, or give --allow-anonymous.")
            actors.append(ray.remote(_Node).options(max_restarts=-1, **placed).remote(local, token, configuration))
        found = ray.get([actor.addresses.remote() for actor in actors], timeout=_START_SECONDS)
        for node, (listen, page) in zip(nodes, found, strict=True):
            log.info("Serving on %s. Status page, on %s: %s", listen, node["NodeManagerHostname"], page)
        yield ",".join(listen for listen, _ in found), token
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise RewarddError(
            f"A server did not start on Ray: {cause} Every node needs rewardd and the plugins."
        ) from None
    finally:
        if actors:
            ray.wait([actor.stop.remote() for actor in actors], num_returns=len(actors), timeout=15)
        ray.shutdown()


def _connect(ray: Any, address: str) -> None:
    """It first checks that the head answers, since Ray would go on trying for many minutes."""
    remedy = "Start the head with `ray start --head`, and give its HOST:PORT."
    if address != "auto":
        head = Endpoint.parse("--ray", address.removeprefix("ray://"))
        stop, wait = tenacity.stop_after_delay(_CONNECT_SECONDS), tenacity.wait_fixed(0.5)
        try:
            tenacity.Retrying(stop=stop, wait=wait, reraise=True)(
                socket.create_connection, (head.host, head.port), 5
            ).close()
        except OSError as error:
            raise RewarddError(f"No Ray cluster answers at {address}: {error}. {remedy}") from None
    try:
        ray.init(address=address, logging_level=logging.WARNING)
    except (ConnectionError, ValueError) as error:
        raise RewarddError(f"Cannot join the Ray cluster at {address}: {error} {remedy}") from None


def _alive(ray: Any, count: int) -> list[dict[str, Any]]:
    deadline = clock.now() + _NODES_SECONDS
    while len(nodes := [node for node in ray.nodes() if node["Alive"]]) < count:
        if clock.now() > deadline:
            raise RewarddError(
                f"--nodes asks for {count} Ray nodes, but found {len(nodes)} alive. "
                "Run `ray start --address=HEAD:PORT` on each of the others, or ask for fewer."
            )
        time.sleep(0.5)
    return nodes[:count]


def _free_port(host: str) -> int:
    with socket.create_server((host, 0)) as probe:
        return int(probe.getsockname()[1])
