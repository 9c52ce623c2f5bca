"""Messages on a stream, each after its length. Both functions raise EOFError if the other end has gone.

The grader's end never blocks. It gives a `wait`, which watches the children until the descriptor is ready.
"""

import os
import select
from collections.abc import Callable

Wait = Callable[[int, int], None]  # It takes a descriptor and an event of `select.poll`.

_HEAD_BYTES = 8


def send(descriptor: int, message: bytes, wait: Wait | None = None) -> None:
    rest = memoryview(len(message).to_bytes(_HEAD_BYTES, "little") + message)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            if wait:
                wait(descriptor, select.POLLOUT)
        except ConnectionError:
            raise EOFError from None


def receive(descriptor: int, wait: Wait | None = None, most_bytes: int = 2**64) -> bytes:
    """Raises OverflowError if the message is longer than it may be."""
    size = int.from_bytes(_read(descriptor, _HEAD_BYTES, wait), "little")
    if size > most_bytes:
        raise OverflowError
    return _read(descriptor, size, wait)


def _read(descriptor: int, size: int, wait: Wait | None) -> bytes:
    pieces = []
    while size:
        if wait:
            wait(descriptor, select.POLLIN)
        try:
            piece = os.read(descriptor, min(size, 2**16))
        except ConnectionError:
            piece = b""
        if not piece:
            raise EOFError
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)
