"""Keeps gRPC usable on both sides of a fork, such as a data loader's.

gRPC readies itself for a fork only if no thread is inside it. Otherwise the child may stall or crash. So a fork first
closes the channels that are in use, and waits for their threads to come out. Each thread then sends its request again,
and the service, which knows the request by its id, has gone on with the work meanwhile.
"""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator

import grpc

_WAIT_SECONDS = 5.0

# gRPC shuts down when its last channel closes, and a fork at that moment hangs. This one never connects or closes.
_KEEPER = grpc.insecure_channel("unix:/dev/null")


class CutByFork(Exception):
    """The channel was closed under a call, which must be made again."""


class ForkSafeChannel:
    """A channel that a fork may close, and that opens again at its next use."""

    def __init__(self, open_channel: Callable[[], grpc.Channel]) -> None:
        self._open = open_channel
        self._channel: grpc.Channel | None = None

    @contextlib.contextmanager
    def in_use(self) -> Iterator[grpc.Channel]:
        """Make every call inside this. It raises CutByFork in place of the error that a closed channel gives."""
        with _gate:
            _gate.wait_for(lambda: not _forking)
            channel = self._channel = self._channel or self._open()
            _inside[threading.get_ident()] = self
        try:
            yield channel
        except (grpc.RpcError, ValueError):
            if self._channel is not channel:
                raise CutByFork from None
            raise
        finally:
            with _gate:
                _inside.pop(threading.get_ident(), None)
                _gate.notify_all()

    def close(self) -> None:
        with _gate:
            channel, self._channel = self._channel, None
            if channel:
                channel.close()


def _before_fork() -> None:
    _gate.acquire()
    _forking.add(me := threading.get_ident())
    for thread, channel in list(_inside.items()):
        if thread != me:  # A signal handler may fork in the middle of a call.
            channel.close()
    _gate.wait_for(lambda: _inside.keys() <= {me}, _WAIT_SECONDS)


def _in_parent() -> None:
    _forking.discard(threading.get_ident())
    _gate.notify_all()
    _gate.release()


def _in_child() -> None:
    global _gate
    _gate = threading.Condition()
    _forking.clear()
    _inside.clear()


_gate = threading.Condition()
_forking: set[int] = set()  # The threads that are about to fork.
_inside: dict[int, ForkSafeChannel] = {}  # By thread, the channel of its call.
os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
