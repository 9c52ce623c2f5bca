"""Messages on a stream, each after its length."""

import os

HEAD_BYTES = 8


def framed(message: bytes) -> bytes:
    return len(message).to_bytes(HEAD_BYTES, "little") + message


def send(descriptor: int, message: bytes) -> None:
    rest = memoryview(framed(message))
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def receive(descriptor: int) -> bytes:
    """Raises EOFError if the other end has gone."""
    return _read(descriptor, int.from_bytes(_read(descriptor, HEAD_BYTES), "little"))


def _read(descriptor: int, size: int) -> bytes:
    pieces = []
    while size:
        if not (piece := os.read(descriptor, min(size, 2**18))):
            raise EOFError
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)
