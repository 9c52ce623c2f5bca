"""What sort of answer a gold asks for. That is all that the search for an answer may know of the gold."""

import enum
from typing import NamedTuple

from .readings import Reading
from .tree import (
    Interval,
    Listing,
    Number,
    Quantity,
    Relation,
    Set,
    SetBuilder,
    SetOperation,
    Tuple,
    Words,
    holds,
    parts,
    variables,
)

_PHRASE_WORDS = 3
_VERDICTS = (("yes", "no"), ("true", "false"))


class AnswerType(enum.Enum):
    """The sorts of answer, between which the search for one tells."""

    NUMBER = enum.auto()
    EXPRESSION = enum.auto()
    RELATION = enum.auto()
    LIST = enum.auto()
    CHOICE = enum.auto()
    WORDS = enum.auto()
    ARITHMETIC = enum.auto()  # a countdown equation, which is wanted whole


class Sought(NamedTuple):
    """The sort of answer that a gold asks for."""

    type: AnswerType
    parts: int = 1  # of a list
    labelled: bool = False  # whether the gold has a unit or other words after a value
    verdicts: tuple[str, ...] = ()  # yes and no, or true and false, if the gold is one of them


def sought_by(gold: Reading) -> Sought:
    tree = gold.tree
    if isinstance(tree, Number) and not gold.choice:
        return Sought(AnswerType.NUMBER)
    if gold.choice:
        return Sought(AnswerType.CHOICE, len(gold.choice.letters))
    if tree is None:
        return Sought(AnswerType.WORDS if gold.words >= _PHRASE_WORDS else AnswerType.EXPRESSION)
    labelled = holds(tree, Quantity)
    count = len(tree.elements) if isinstance(tree, Listing | Set | Tuple) else 1
    if all(isinstance(part, Words | Listing) for part in parts(tree)):
        return Sought(AnswerType.WORDS, count, verdicts=next((pair for pair in _VERDICTS if gold.spelling in pair), ()))
    if isinstance(tree, Listing | Set | Tuple):
        return Sought(AnswerType.LIST, count, labelled)
    if isinstance(tree, Relation | Interval | SetOperation | SetBuilder):
        return Sought(AnswerType.RELATION, 1, labelled)
    return Sought(AnswerType.EXPRESSION if variables(tree) else AnswerType.NUMBER, 1, labelled)


def is_verbatim_only(gold: Reading) -> bool:
    """Whether the gold is a sentence, or anything else that only the same text matches."""
    if gold.choice:
        return False
    return gold.tree is None or (gold.words >= _PHRASE_WORDS and not is_bare(gold, AnswerType.EXPRESSION))


def is_bare(reading: Reading, answer_type: AnswerType) -> bool:
    """Whether the text is just an answer, with no sentence around it."""
    tree = reading.tree
    if not reading.spelling:
        return False
    if answer_type is AnswerType.WORDS:
        return reading.words <= _PHRASE_WORDS + 1 and {"is", "are", "was"}.isdisjoint(reading.text.split())
    if answer_type is AnswerType.CHOICE and (reading.choice or tree is None or variables(tree)):
        return reading.choice is not None
    if tree is None:
        return not reading.words and "\n" not in reading.text and "?" not in reading.text
    return not reading.words or not any(
        isinstance(part, Words) or (isinstance(part, Quantity) and part.label.is_clause) for part in parts(tree)
    )
