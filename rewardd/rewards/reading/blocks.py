"""Finds the part of the assistant's last turn that holds its answer: past the think block, in the answer block."""

from typing import NamedTuple

from ..reply import Reply
from .literals import blanked
from .segments import (
    ANSWER_CLOSE,
    ANSWER_OPEN,
    FENCE,
    PROSE,
    REASONING,
    RESULT,
    THINK,
    THINKING,
    Segment,
    Speaker,
    Turn,
)
from .turns import assistants, own_turns, turns_of


class NoAnswer(Exception):
    """The reply gives no final answer. `reason` is a fixed phrase, and the message may say more."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(detail or reason)
        self.reason = reason


class Visible(NamedTuple):
    """The part of a reply that is meant for its reader. It holds no tool's result."""

    text: str  # all that follows the last think block
    body: str  # where the final answer must be: the last answer block, or else the text. It holds no tool call.
    has_block: bool
    finished: bool  # whether an end token or the block's closing tag shows that nothing was cut off


def visible(reply: Reply) -> Visible:
    """Raises NoAnswer if the think block never closes, unless the text ends with a whole answer block."""
    turn = past_thinking(own_turns(reply)[-1], reply)
    if len(turn.segments) == 1 and turn.segments[0].kind is PROSE:  # as most replies are
        return Visible(turn.segments[0].text, turn.segments[0].text, False, turn.ended)
    shown = _after(turn.segments, *THINKING)
    block = _after(shown, ANSWER_OPEN)
    has_block = len(block) < len(shown)
    close = next((index for index, segment in enumerate(block) if segment.kind is ANSWER_CLOSE), None)
    # The prompt may have opened the block, which leaves only its closing tag.
    if close is not None and not has_block:
        if any(text.strip() for _, text in block[close + 1 :]):
            close = None
        shown = block[:close]
    body = "".join(text if kind in (PROSE, FENCE) else "\n" for kind, text in block[:close])
    text = "".join(text for kind, text in shown if kind is not RESULT)
    return Visible(text, body, has_block, turn.ended or close is not None)


def past_thinking(turn: Turn, reply: Reply) -> Turn:
    """The turn, if it gets past its think block. Raises NoAnswer."""
    if not turn.thinking:
        return turn
    tags = reply.tags
    if turn.segments and turn.segments[-1].kind is THINK:
        thought = turn.segments[-1].text
        blank = blanked(thought).text
        start = blank.rfind(tags.answer_open)
        _, closing, after = blank[start:].partition(tags.answer_close)
        if start >= 0 and closing and not after.strip():
            block = own_turns(Reply(thought[start:], tags=tags))[-1]
            if not block.thinking:
                return Turn(turn.speaker, [*turn.segments[:-1], Segment(THINK, thought[:start]), *block.segments], True)
    detail = f"{tags.think_open} is never closed, so there is no final answer"
    raise NoAnswer("the think block is never closed", detail)


def layout_of(reply: Reply) -> str:
    """The last turn with its literal text blanked, and with its think block in tags wherever the template put it.

    A tool's result, in that turn or after it, is a placeholder: it is text, but holds no tag or box of the policy's.
    """
    everyones, tags = turns_of(reply), reply.tags
    turns = assistants(everyones)
    texts = ["..." if kind is RESULT else text for kind, text in turns[-1].segments if kind is not REASONING]
    if everyones and everyones[-1].speaker is Speaker.TOOL:
        texts.append("...")
    thoughts = [text for kind, text in turns[-1].segments if kind is REASONING]
    if thoughts:
        texts[:0] = tags.think_open, *thoughts, "" if turns[-1].thinking else tags.think_close
    elif reply.prefilled and len(turns) == 1:
        texts.insert(0, tags.think_open)
    return blanked("".join(texts)).text


def _after(segments: list[Segment], *kinds: object) -> list[Segment]:
    """Those that follow the last of these kinds, or all if there is none."""
    for index in range(len(segments), 0, -1):
        if segments[index - 1].kind in kinds:
            return segments[index:]
    return segments
