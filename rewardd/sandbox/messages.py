"""What the server, a fork server and a child say to each other."""

from __future__ import annotations

import socket
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Generic, Protocol, TypeVar

import msgspec

from trainer_client.contract.results import Status

T = TypeVar("T")

LENGTH = struct.Struct("!Q")
FORK = struct.Struct("128s")  # Asks a fork server for a child, with this scratch folder.
SCRATCH_LOST = 117  # The exit code of a child whose scratch folder was removed, or can no longer be written to.


class Program(Protocol):
    """Code that a fork server has loaded."""

    info: Any  # Plain data about it, for the server.
    # Work for a child that has none yet, so that its first real task does not pay for copying pages.
    rehearsals: Sequence[Slice]

    def start(self, setup: object) -> Callable[[Any], object]:
        """Returns the function that turns each of a job's payloads into plain data."""


@dataclass(frozen=True)
class Grants:
    """What a user's function is allowed beyond the usual."""

    env: Mapping[str, str] = field(default_factory=dict)
    writable: tuple[str, ...] = ()
    network: bool = False


@dataclass(frozen=True)
class SandboxRules:
    """How one fork server's children are confined."""

    memory_mb: int
    secrets: tuple[str, ...] = ()  # These files cannot be read.
    grants: Grants = field(default_factory=Grants)
    # A user's code gets a scratch folder, and is watched for refusals, edits and what it leaves running. The built-in
    # rewards need none of that.
    users_code: bool = False
    allow_unconfined: bool = False  # A user's code runs even where nothing can keep it from writing to files.


@dataclass(frozen=True)
class Baseline:
    """What is known of a user's modules from before this service loaded them. A module that differs is an error."""

    digests: Mapping[str, str] = field(default_factory=dict)  # By path.
    since: float = 0.0  # The other modules must not have changed after this time, unless it is 0.


@dataclass(frozen=True)
class Assignment:
    """The first message to a fork server."""

    load: Callable[[], Program]
    rules: SandboxRules
    baseline: Baseline


class Restart(Enum):
    """Why a process was replaced. The values are those of a metric's label."""

    TIMEOUT = "timeout"
    MEMORY = "memory"
    CRASH = "crash"
    KILLED = "killed"
    FORK_SERVER = "keeper"
    UNSETTLED = "unsettled"  # A precaution, which is not counted.


class LoadError(Exception):
    """A program did not load. The message is for its author."""


class Edited(LoadError):
    """One of a program's modules has changed since its run began. The message has the remedy."""


class Unconfined(LoadError):
    """This machine cannot keep a user's code from writing to files. The message has the remedy."""


class Ready(msgspec.Struct, tag=True):
    info: object
    layers: dict[str, str | None]  # For each layer of confinement: why it is missing, or None.


class Forked(msgspec.Struct, tag=True):
    """The answer to the oldest request for a child."""

    pid: int | None
    why_not: str = ""


class Exited(msgspec.Struct, tag=True):
    pid: int
    code: int  # It is negative for a signal.


class Slice(msgspec.Struct, array_like=True):
    """A child starts no further task once `seconds` have passed. Only its program reads the setup and payloads."""

    setup: object
    seconds: float
    payloads: list[object]


class Entry(msgspec.Struct, Generic[T], array_like=True, gc=False):
    """A line of the journal. One without a status is a note: that a slice has begun, unless it says otherwise."""

    at: float
    status: Status | None = None
    seconds: float = 0.0
    value: T | None = None
    detail: str = ""
    refusal: str = ""  # A note: the task was refused this. The server copies it to the entry that ends the task.
    last: bool = False  # The child takes no more tasks: this one ran out of memory, or left it unfit.
    lost_scratch: bool = False  # The task may have failed to write, and hidden that behind a 0.
    importing: str = ""  # A note: the task is importing this module, or with `seconds` has done so.
    edited: str = ""  # A note: the task needs a module that has been edited. This is the message for `Edited`.
    unreached: str = ""  # Why a task that has the network could not connect to anything.


def framed(data: bytes) -> bytes:
    return LENGTH.pack(len(data)) + data


def receive(connection: socket.socket) -> bytes:
    """Reads one frame from a blocking socket. It is empty if the server has gone."""
    with connection.makefile("rb") as stream:  # Buffering is safe: the server waits for an answer to each frame.
        header = stream.read(LENGTH.size)
        return stream.read(*LENGTH.unpack(header)) if len(header) == LENGTH.size else b""
