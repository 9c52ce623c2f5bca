"""A policy can provoke log lines. This keeps it from flooding the log, and from forging lines in it."""

import time
from collections.abc import Callable

_LINES = 40
_SECONDS = 10.0
_LINE_CHARS = 500


class Throttle:
    """Passes on a few lines every few seconds, escaped, and says when it starts to drop them."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._until = 0.0
        self._left = 0

    @property
    def open(self) -> bool:
        if (now := time.monotonic()) >= self._until:
            self._until, self._left = now + _SECONDS, _LINES
        return self._left > 0

    def line(self, text: str) -> None:
        if self.open:
            self._left -= 1
            self._write(printable(text[:_LINE_CHARS]))
            if not self._left:
                self._write(f"(more such lines are dropped for up to {_SECONDS:g} s)")


def printable(text: str) -> str:
    """The text on one line, with control characters spelled out."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
