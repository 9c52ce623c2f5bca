"""The grader's side of taking turns. It tells the server how a request is doing, and pauses it when told to."""

import contextlib
import pickle
import re
import socket
from collections.abc import Sequence

from ...jail.child import Child
from . import messages

SLICE_SECONDS = 0.25
_COMPILE_SECONDS = 3.0  # Every program in a compiled language needs about this much, so it makes none of them long.
_LEAST_BYTES = 4 * 2**20  # A child's page tables and copied pages, and the grader's thread.
_CLOCK = re.compile(r"\b(time|time_ns|perf_counter|monotonic|clock|now|alarm|setitimer|timeit|\w+_timer)\(|timeout=")


class Abandoned(Exception):
    """The server no longer wants the answer."""


class SlicePacer:
    """Counts the CPU time of one request's children, so that neither load nor a jail's start shortens a turn."""

    def __init__(self, server: socket.socket) -> None:
        self._server = server
        self._left, self._free = SLICE_SECONDS, _COMPILE_SECONDS
        self._seen: dict[Child, tuple[float, int]] = {}  # Each child's CPU time so far, and its size when first seen.
        self._said_asleep = False
        self.sources: list[str] = []  # The code that the request runs.

    def on_tick(self, children: Sequence[Child], asleep: bool) -> None:
        self._left -= self._new_seconds(children)
        self._report(children, asleep)

    def on_compiler_tick(self, children: Sequence[Child], asleep: bool) -> None:
        self._free -= (seconds := self._new_seconds(children))
        self._left -= seconds if self._free < 0 else 0
        self._report(children, asleep)

    def _new_seconds(self, children: Sequence[Child]) -> float:
        before = {child: self._seen.get(child) or (0.0, _size(child)) for child in children}
        self._seen = {child: (child.cpu_seconds(), size) for child, (_, size) in before.items()}
        return sum(self._seen[child][0] - before[child][0] for child in children)

    def _report(self, children: Sequence[Child], asleep: bool) -> None:
        if self._left <= 0:
            self._send(asleep=False, reads_clock=any(map(_CLOCK.search, self.sources)))
            if self._order() == messages.PAUSE:
                for child in children:
                    child.pause()
                self._order()
                for child in children:
                    child.resume()
            self._left, self._said_asleep = SLICE_SECONDS, False
        elif asleep and not self._said_asleep:
            self._send(asleep=True)
            self._said_asleep = True
        else:
            with contextlib.suppress(BlockingIOError):
                self._order(socket.MSG_DONTWAIT)

    def _send(self, asleep: bool, reads_clock: bool = False) -> None:
        # What a child had when it was first seen is mostly shared with its fork server.
        memory_bytes = sum(max(_size(child) - first, 0) + _LEAST_BYTES for child, (_, first) in self._seen.items())
        with contextlib.suppress(ConnectionError):  # The next wait for an order finds that the server has gone.
            self._server.send(pickle.dumps(messages.Progress(asleep, memory_bytes, reads_clock)))

    def _order(self, flags: int = 0) -> bytes:
        with contextlib.suppress(ConnectionError):
            if order := self._server.recv(1, flags):
                return order
        raise Abandoned


def _size(child: Child) -> int:
    return child.resident_bytes() if child.exit_code is None else 0
