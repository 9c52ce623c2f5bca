"""Takes the think block off a turn, and finds the answer block."""

from __future__ import annotations

from typing import NamedTuple

from ..reply import Reply, Tags
from .turns import last_turn

_USUAL_TAGS = Tags()


class NoAnswer(Exception):
    """The reply gives no final answer. `reason` is a fixed phrase, and the message may say more."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(detail or reason)
        self.reason = reason


class Visible(NamedTuple):
    """The part of a reply that is meant for its reader."""

    text: str  # all that follows the think block
    block: str | None  # the contents of the last answer block
    finished: bool  # whether an end token or the block's closing tag shows that nothing was cut off

    @property
    def body(self) -> str:
        """Where the final answer must be."""
        return self.text if self.block is None else self.block


def visible(reply: Reply) -> Visible:
    """Raises NoAnswer if the think block never closes, unless the text ends with a whole answer block."""
    tags, turn = reply.tags, last_turn(reply)
    if tags == _USUAL_TAGS and "<" not in turn.text:  # one quick search, in place of several through a long text
        return Visible(turn.text, None, turn.ended)
    text = turn.text.rpartition(tags.think_close)[2]
    _, opened, block = text.rpartition(tags.answer_open)
    block, closed, after = block.partition(tags.answer_close)
    closes_the_text = bool(closed) and not after.strip()
    if tags.think_open in text:
        if not (opened and closes_the_text) or tags.think_open in block:
            detail = f"{tags.think_open} is never closed, so there is no final answer"
            raise NoAnswer("the think block is never closed", detail)
        text = opened + block + closed
    if opened:
        return Visible(text, block, turn.ended or bool(closed))
    # The prompt may have opened the block, which leaves only its closing tag.
    return Visible(block if closes_the_text else text, None, turn.ended or closes_the_text)
