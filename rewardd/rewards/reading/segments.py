"""What a reply is read into: turns, each made of segments."""

from __future__ import annotations

import enum
from typing import NamedTuple


class Speaker(enum.Enum):
    """Whose turn it is. The assistant is the policy."""

    ASSISTANT = "assistant"
    USER = "user"
    TOOL = "tool"

    @classmethod
    def named(cls, role: str) -> Speaker:
        if role in ("assistant", "model", "ai"):
            return cls.ASSISTANT
        return cls.USER if role in ("user", "system", "developer") else cls.TOOL


class SegmentKind(enum.Enum):
    """What a stretch of a turn is."""

    PROSE = enum.auto()
    FENCE = enum.auto()
    THINK = enum.auto()  # a think block, with those of its tags that the completion holds
    REASONING = enum.auto()  # a think block that has no tags: a message's field, or gpt-oss's analysis
    CALL = enum.auto()  # one or more tool calls, as they were written. A message's parsed call is JSON.
    RESULT = enum.auto()  # a tool's result
    ANSWER_OPEN = enum.auto()
    ANSWER_CLOSE = enum.auto()


PROSE, FENCE, THINK, REASONING, CALL, RESULT, ANSWER_OPEN, ANSWER_CLOSE = SegmentKind
THINKING = (THINK, REASONING)


class Segment(NamedTuple):
    """A stretch of a turn, with its text as it was written."""

    kind: SegmentKind
    text: str


class Turn(NamedTuple):
    """All that one speaker says before another does."""

    speaker: Speaker
    segments: list[Segment]
    ended: bool = False  # whether a token ends it, so that it was not cut off
    thinking: bool = False  # whether it stops inside a think block

    def without(self, *kinds: SegmentKind) -> str:
        """Its text, less the segments of these kinds."""
        return "".join(text for kind, text in self.segments if kind not in kinds)
