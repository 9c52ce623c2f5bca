"""The tags that a trainer leaves out of its completions, which the client finds out and sends with each request."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Framing:
    """A reward that reads these very tags acts as with `prefilled=true` and `stop=answer`, unless its spec says."""

    prefilled: str = ""  # The tag with which the chat template opens the think block, such as "<think>".
    stop: str = ""  # The closing tag that is the stop string, such as "</answer>".

    def __bool__(self) -> bool:
        return bool(self.prefilled or self.stop)
