"""Finds what a reply says, and knows no mathematics. The text goes one way:

turns    Whose text counts: the assistant's last turn, up to its end token.
blocks   What of that is the answer's part: the text after the think block, and the answer block.
marks    What is marked there as the final answer, by `boxes` and `statements`.
final    The one final answer, for rewards that take it as text.

For prose, `sentences` splits it and `stances` tells what a sentence asserts.
"""

from .blocks import NoAnswer, Visible, visible
from .final import FinalAnswer, final_answer, is_hedge
from .turns import Turn, last_turn, own_turns

__all__ = [
    "FinalAnswer",
    "NoAnswer",
    "Turn",
    "Visible",
    "final_answer",
    "is_hedge",
    "last_turn",
    "own_turns",
    "visible",
]
