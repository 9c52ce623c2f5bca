"""A reply's one final answer, for rewards that take it as text."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..reply import Reply
from . import sentences, stances
from .blocks import NoAnswer, visible
from .marks import marks_in

_LONGEST_UNMARKED = 300  # characters
_LONGEST_CORRECTION = 5  # words
_TYPESET = re.compile(r"\\(?:text(?:bf|it|rm)?|mathrm|mathbf|boxed)\s*\{([^{}]*)\}|\*\*([^*]+)\*\*")
_HEDGE = re.compile(r"\S\s+(?:or|and/or)\s+\S|\\text\{\s*or\s*\}|\b(?:maybe|perhaps|possibly)\b|或", re.IGNORECASE)


class FinalAnswer(NamedTuple):
    text: str
    marked: bool  # False if it is just the whole of a short reply
    hedged: bool  # whether it offers several candidates. A gold may do so too: see `is_hedge`


def final_answer(reply: Reply) -> FinalAnswer:
    """The last box or stated answer, else the answer block, else the whole of a short reply. Raises NoAnswer."""
    part = visible(reply)
    marks = marks_in(part.body)
    boxed, statement = ", ".join(map(_plain, marks.boxed)), next(marks.statements(), None)
    stated = _plain(stances.without_asides(statement.text[: sentences.WINDOW])) if statement else ""
    # After a box, a statement is a correction only if it is short and says something else.
    if boxed and (not stated or boxed in stated or len(stated.split()) > _LONGEST_CORRECTION):
        return FinalAnswer(boxed, True, len(marks.boxed) > 1 or is_hedge(boxed))
    if stated:
        return FinalAnswer(stated, True, is_hedge(stated))
    if marks.problem:
        raise marks.problem
    if statement:
        raise NoAnswer("the last stated answer is empty or cut off")
    if not marks.text:
        raise NoAnswer("there is no text where the answer should be")
    if not part.has_block and len(marks.text) > _LONGEST_UNMARKED:
        raise NoAnswer("no answer is marked, and the reply is too long to be one")
    return FinalAnswer(_plain(marks.text), part.has_block, is_hedge(marks.text))


def is_hedge(text: str) -> bool:
    """Whether a text offers alternatives, as "Paris or Rome" does."""
    return _HEDGE.search(text) is not None


def _plain(text: str) -> str:
    """Without the bold or upright type that wraps all of it."""
    typeset = _TYPESET.fullmatch(text)
    return (typeset[1] or typeset[2] or "").strip() if typeset else text
