"""Opens a gRPC channel to an address: a socket, a host, a list of hosts, or a DNS name with several records."""

import contextlib
import functools
import hashlib
import json
import os
import socket
import time
from urllib.parse import urlsplit

import grpc

from .contract import limits
from .contract.errors import RewarddError
from .process.credentials import read_named_file

_RESOLVE_SECONDS = 5
_BALANCING = json.dumps({"loadBalancingConfig": [{"round_robin": {}}], "healthCheckConfig": {"serviceName": ""}})


def open_channel(address: str, patience: float, pinned: str | None = None) -> grpc.Channel:
    """Calls go round the address's servers. With a `pinned` target, all go to the first of its servers that is up."""
    ping_ms = int(1000 * min(max(patience / 3, 1), 10))
    options: dict[str, str | int] = {
        "grpc.max_receive_message_length": -1,
        "grpc.max_send_message_length": limits.REQUEST_BYTES,
        "grpc.enable_http_proxy": 0,  # Clusters set http_proxy for the internet, not for their own nodes.
        # The back-off grows to 120 s by default and is shared between channels, so a restart could outlast patience.
        "grpc.use_local_subchannel_pool": 1,
        "grpc.initial_reconnect_backoff_ms": 100,
        "grpc.max_reconnect_backoff_ms": 500,
        "grpc.min_reconnect_backoff_ms": ping_ms,  # Despite its name, this limits one attempt to connect.
        "grpc.dns_min_time_between_resolutions_ms": 1000,
        # Pings tell a server that is busy with a slow call from one that is frozen or unplugged.
        "grpc.keepalive_time_ms": ping_ms,
        "grpc.keepalive_timeout_ms": ping_ms,
        "grpc.http2.ping_timeout_ms": ping_ms,
        "grpc.http2.max_pings_without_data": 0,
    }
    if address.startswith("unix:"):
        return grpc.insecure_channel(address, list(options.items()))
    if not pinned:
        options["grpc.service_config"] = _BALANCING
    hosts = [_host_and_port(entry.strip()) for entry in address.split(",")]
    target = pinned or (f"dns:///{address.strip()}" if len(hosts) == 1 else _resolve(hosts))
    if not (authority_file := os.environ.get("REWARDD_TLS_CA")):
        return grpc.insecure_channel(target, list(options.items()))
    options["grpc.ssl_target_name_override"] = hosts[0][0]  # The servers of a list share one certificate.
    credentials = grpc.ssl_channel_credentials(read_named_file("REWARDD_TLS_CA", authority_file).encode())
    return grpc.secure_channel(target, credentials, list(options.items()))


def session_target(address: str, session: str) -> str | None:
    """A pool's servers, beginning with the one that every client picks for this session. None if there is no pool."""
    if address.startswith("unix:"):
        return None
    family, _, listed = _resolved_lately(address, time.monotonic() // _RESOLVE_SECONDS).partition(":")
    if len(servers := sorted(set(listed.split(",")))) == 1:
        return None
    # With a score for each pair, a server that joins or leaves moves no session but its own.
    first = servers.index(max(servers, key=lambda server: hashlib.sha256(f"{server} {session}".encode()).digest()))
    return f"{family}:{','.join(servers[first:] + servers[:first])}"


@functools.lru_cache(16)
def _resolved_lately(address: str, moment: float) -> str:
    return _resolve([_host_and_port(entry.strip()) for entry in address.split(",")])


def _host_and_port(entry: str) -> tuple[str, int]:
    with contextlib.suppress(ValueError):
        parts = urlsplit(f"//{entry}")
        if parts.netloc == entry and parts.hostname and parts.port:
            return parts.hostname, parts.port
    raise RewarddError(f"{entry!r} is not an address. Write HOST:PORT, several with commas between, or unix:PATH.")


def _resolve(hosts: list[tuple[str, int]]) -> str:
    """gRPC takes a list only as numeric addresses of one family. A name that does not resolve is left out."""
    found = []
    for host, port in hosts:
        with contextlib.suppress(socket.gaierror):
            found += [(str(entry[4][0]), port) for entry in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    if version_4 := [f"{ip}:{port}" for ip, port in found if ":" not in ip]:
        return "ipv4:" + ",".join(version_4)
    if found:
        return "ipv6:" + ",".join(f"[{ip}]:{port}" for ip, port in found)
    return f"dns:///{hosts[0][0]}:{hosts[0][1]}"  # Calls will fail as unreachable, with this name in the message.
