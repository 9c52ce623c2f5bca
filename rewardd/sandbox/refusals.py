"""Notes what a reward asks for that its confinement refuses, since it may catch the error and return 0.

This only reports, through Python's audit events. The refusing is the kernel's.
"""

from __future__ import annotations

import contextlib
import os
import socket
import sys
from collections.abc import Sequence
from typing import Any

from trainer_client.contract.results import REFUSED

from .confine import Layer, filter_calls, restrict_files
from .messages import Rules

_WRITING = os.O_WRONLY | os.O_RDWR
_ALWAYS_OPEN = (os.devnull, "/proc")  # /dev/stdout leads into /proc


class Refusals:
    """Make it before moving to the scratch folder, and `watch` once the child is set up."""

    def __init__(self, rules: Rules, layers: Sequence[Layer], scratch: str) -> None:
        self._first = ""
        self._former_folder = scratch
        with contextlib.suppress(FileNotFoundError):  # it has been removed
            self._former_folder = os.getcwd()
        self._no_network = filter_calls in layers and not rules.grants.network
        self._no_writing = restrict_files in layers
        self._open = tuple(os.path.realpath(path) + os.sep for path in (scratch, *_ALWAYS_OPEN, *rules.grants.writable))

    def watch(self) -> None:
        sys.addaudithook(self._audit)

    def take(self) -> str:
        """The first refusal since the last call, with its remedy, or ""."""
        first, self._first = self._first, ""
        return first

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if arguments[2] & _WRITING:
                self._writing(arguments[0])
            else:
                self._reading(arguments[0])
        elif event == "os.mkdir":
            if not os.path.exists(arguments[0]):
                self._writing(arguments[0])
        # IPv4 only: libraries open an IPv6 socket just to learn whether they can.
        elif event == "socket.getaddrinfo" or (event == "socket.__new__" and arguments[1] == socket.AF_INET):
            self._note(self._no_network, "the network: grant it with network=true")

    def _writing(self, file: Any) -> None:
        if not isinstance(file, int) and "__pycache__" not in (path := os.path.realpath(os.fsdecode(file))):
            closed = self._no_writing and not (path + os.sep).startswith(self._open)
            self._note(closed, f"a write to {path[-80:]!a}: grant its folder with writable")

    def _reading(self, file: Any) -> None:
        if not isinstance(file, int) and not os.path.isabs(path := os.fsdecode(file)):
            left_behind = not os.path.exists(path) and os.path.isfile(os.path.join(self._former_folder, path))
            self._note(left_behind, f"{path[-80:]!a}, as it runs in a scratch folder: give an absolute path")

    def _note(self, refused: bool, what: str) -> None:
        if refused and not self._first:
            self._first = f"{REFUSED} {what}"
