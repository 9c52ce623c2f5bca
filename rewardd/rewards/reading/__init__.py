"""Finds what a reply says, and knows no mathematics. Every reward shares this reading. The text goes one way:

literals  What is only text: closed fences and JSON strings. No token or tag in there counts.
turns     The turns and their `segments`, from messages or from the `scanner`, which knows the tokens of `controls`.
blocks    The part of the last turn that holds the answer: the text after the think block, and the answer block.
marks     What is marked there as an answer, by `boxes` and `statements`, once its `wrapping` is off.

For prose, `sentences` splits it, `stances` tells what a sentence asserts, and `markers` how a stated answer stands.
`rewardd.rewards.answers` chooses the final answer among the marks.
"""

from .blocks import NoAnswer, Visible, layout_of, past_thinking, visible
from .segments import Segment, SegmentKind, Speaker, Turn
from .turns import own_turns, transcript, turns_of, written

__all__ = [
    "NoAnswer",
    "Segment",
    "SegmentKind",
    "Speaker",
    "Turn",
    "Visible",
    "layout_of",
    "own_turns",
    "past_thinking",
    "transcript",
    "turns_of",
    "visible",
    "written",
]
