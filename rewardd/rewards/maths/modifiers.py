"""Finds the words around a value in a sentence that bear on it. So "twice 7" reaches the parser whole."""

import itertools
import re

from . import units, vocabulary
from .stretches import Sentence, Span, Word
from .vocabulary import COPULAS, OPERATIONS

_POWER = re.compile(r"[⁻¹²³]+|\^(?:\{[^{}]*\}|-?\w)")
_AFTERTHOUGHT = re.compile(r", (?:squared|cubed|doubled|halved|negated)\b| ?\((?:or|maybe|possibly) [^()]*\)")
FILLERS = frozenset("the a an of by to and at equal or with more less fewer from de di aus von из".split())
_BOUNDS = frozenset("under over above below between within".split())
CIRCUMSTANCES = frozenset("in for after per on at over from during within every each all the a an".split())
_ENDS_A_NOUN = vocabulary.DOUBTS | CIRCUMSTANCES | {"and", "or", "to", "with", "as", "by"}
LONGEST_NOUN = 3  # words
_OPERATORS = OPERATIONS.union(
    "over out point added subtracted increased decreased reduced greater less fewer or".split()
)
_LINKING = _OPERATORS | FILLERS | {"in"}


def widened(sentence: Sentence, span: Span, *, with_noun: bool) -> Span:
    """The stretch with all that alters or measures it. The noun that it counts is taken only if asked for."""
    return Span(_start(sentence, span), _end(sentence, span, with_noun))


def _start(sentence: Sentence, span: Span) -> int:
    """Where the stretch starts, with an operation or a bound before it, as in "the cube of 3" and "is under 3"."""
    words = sentence.before(span)
    lower = lowered(words)
    if lower[0] in _BOUNDS and (lower[1] in COPULAS or not words[0].start):
        return words[0].start
    if length := _operand_length(lower):
        return words[length - 1].start
    numerator = 1 + (lower[1] == "out")  # as in "one in 12", "one out of 12" and "five sixths of 12"
    if lower[0] in ("in", "of", "over") and lower[numerator] in (*vocabulary.NUMBER_WORDS, *vocabulary.DENOMINATORS):
        return words[numerator].start
    index = next(index for index, word in enumerate(lower) if word not in FILLERS)
    is_a_power = lower[:2] == ["the", "to"] and len(lower[2]) == 1  # "e to the 3"
    if not (
        is_a_power or (lower[index] in vocabulary.BEFORE_A_NUMBER and not {"and", "at", "with"} & {*lower[:index]})
    ):
        return span.start
    return words[index + (lower[index : index + 2] == ["root", "square"])].start


def _end(sentence: Sentence, span: Span, with_noun: bool) -> int:
    """Where the stretch ends, with its scale and unit, any words that alter it, and perhaps its noun."""
    if afterthought := _AFTERTHOUGHT.match(sentence.text, span.end):
        return afterthought.end()
    words = sentence.after(span)
    lower = lowered(words)
    taken = len(list(itertools.takewhile(is_measure, words)))
    taken -= lower[taken - 1] == "per"
    if altering := _operand_length(lower[taken:]) or _altering_length(lower[taken:]):
        taken += altering
    elif with_noun:
        taken += len(list(itertools.takewhile(lambda w: w and w not in _ENDS_A_NOUN, lower[taken:][:LONGEST_NOUN])))
    end = words[taken - 1].end if taken else span.end
    return power.end() if (power := _POWER.match(sentence.text, end)) else end


def is_measure(word: Word) -> bool:
    lower = word.text.lower()
    return (
        vocabulary.is_scale(lower) or lower in ("per", "am", "pm") or (lower != "in" and units.is_unit_word(word.text))
    )


def _altering_length(words: list[str]) -> int:
    """How many of the words after a value alter it, as "squared", "or more" and "and a half" do."""
    match words:
        case [word, *_] if word in vocabulary.AFTER_A_NUMBER:
            return 1
        case ["below", "zero", *_] | ["at", "least" | "most", *_]:
            return 2
        case [first, word, *_] if (first == "or" and word in vocabulary.ALL) or (
            not first.isascii() and word in vocabulary.AFTER_A_NUMBER
        ):
            return 2
        case ["times", "the" | "its", noun, *_] if noun:
            return 3
        case ["的", "一" | "两", "半" | "倍", *_]:
            return 3
        case ["and" | "to", "a" | "one" | "two" | "three" | "the", word, *_] if word in OPERATIONS:
            return 3
    return 0


def _operand_length(words: list[str]) -> int:
    """How many words, going away from a value, link it to a variable or to a number in words. 0 if none do.

    So "8 less than x" and "three plus 8" are taken whole, while "8 in one hour" is not.
    """
    link = list(itertools.takewhile(lambda word: word in _LINKING, words))
    operand, following = words[len(link) : len(link) + 2]
    is_variable = re.fullmatch("[b-hj-z]", operand) is not None
    if not link or not (is_variable or operand in vocabulary.NUMBER_WORDS):
        return 0
    is_a_second_part = link == ["and"] and (is_variable or units.is_unit_word(following))  # "and five minutes"
    return len(link) + 1 if not following or is_a_second_part or not _OPERATORS.isdisjoint(link) else 0


def lowered(words: list[Word]) -> list[str]:
    """Padded, so that a few places past the last word can be looked at."""
    return [word.text.lower() for word in words] + [""] * 3
