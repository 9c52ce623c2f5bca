"""What the server, a fork server and a child say to each other."""

from __future__ import annotations

import socket
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Generic, Protocol, TypeVar

import msgspec

from trainer_client.contract.results import Status

T = TypeVar("T")

LENGTH = struct.Struct("!Q")
COMMAND = struct.Struct("!cQ")  # to a fork server: FORK or KILL, and the child's number
FORK, KILL = b"f", b"k"


class Program(Protocol):
    """Code that a fork server has loaded."""

    @property
    def info(self) -> Any:
        """Plain data about it, for the server."""

    def rehearse(self) -> None:
        """Runs in a child that waits for work, so that its first task does not pay for copying pages."""

    def start(self, setup: Any) -> Callable[[Any], Any]:
        """Returns the function that turns each of a job's payloads into plain data."""


@dataclass(frozen=True)
class Grants:
    env: Mapping[str, str] = field(default_factory=dict)
    writable: tuple[str, ...] = ()
    network: bool = False


@dataclass(frozen=True)
class Rules:
    """How one fork server's children are confined."""

    memory_mb: int
    secrets: tuple[str, ...] = ()  # files that cannot be read
    grants: Grants = field(default_factory=Grants)
    notes_refusals: bool = False  # it costs a little, and the built-in rewards ask for nothing


class Restart(Enum):
    """Why a process was replaced. The values are those of a metric's label."""

    TIMEOUT = "timeout"
    MEMORY = "memory"
    CRASH = "crash"
    KILLED = "killed"
    FORK_SERVER = "keeper"
    UNSETTLED = ""  # A precaution, which is not counted.


class LoadError(Exception):
    """A program did not load. The message is for its author."""


class Ready(msgspec.Struct, tag=True):
    info: Any
    layers: dict[str, str]  # from each layer of confinement to why it is missing, or ""


class Forked(msgspec.Struct, tag=True):
    number: int
    pid: int


class Exited(msgspec.Struct, tag=True):
    number: int
    code: int  # negative for a signal


class Slice(msgspec.Struct, array_like=True):
    """A child starts no further task once `seconds` have passed."""

    setup: Any
    seconds: float
    payloads: list[Any]


class Entry(msgspec.Struct, Generic[T], array_like=True, gc=False):
    """A line of the journal. One without a status marks the start of a slice."""

    at: float
    status: Status | None = None
    seconds: float = 0.0
    value: T | None = None
    detail: str = ""
    refusal: str = ""  # The first thing that the task asked for and was refused, with the remedy.


def framed(data: bytes) -> bytes:
    return LENGTH.pack(len(data)) + data


def receive(connection: socket.socket) -> bytes:
    """Reads one frame from a blocking socket. It is empty if the server has gone."""
    with connection.makefile("rb") as stream:  # safe to buffer: the server sends no more until it hears back
        header = stream.read(LENGTH.size)
        return stream.read(*LENGTH.unpack(header)) if len(header) == LENGTH.size else b""
