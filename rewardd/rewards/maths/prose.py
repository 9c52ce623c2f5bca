"""Reads an answer out of a sentence. This is the least reliable source, so the rules are few and general.

A stretch of mathematics takes along the words that bear on its value. So "twice 7" and "3 or 4" reach the parser whole,
and are not paid for 7 and 4.
"""

from __future__ import annotations

import itertools
import re

from . import units, vocabulary
from .prose_words import choices_in, phrase_in
from .sought import AnswerType, Sought
from .stretches import Sentence, Span, Word
from .vocabulary import ALTERNATIVES, COPULAS, OPERATIONS

_NUMERIC = re.compile(r"(?<![_\d])(?<!_\{)\d|pi|[π∞¼-¾]")
_NUMERAL = re.compile(r"\d+(?:,\d{3})*(?:\.\d*[1-9])?")
_EQUALS = re.compile(r"(?<![<>!])=(?![^{]*\})")
_ASSIGNED = re.compile(r"\b([a-zA-Z])(?:_\S+)? ?=")
_POWER = re.compile(r"[⁻¹²³]+|\^(?:\{[^{}]*\}|-?\w)")
_AFTERTHOUGHT = re.compile(r", (?:squared|cubed|doubled|halved|negated)\b")

_JOINERS = frozenset(("", "and", "as well as", "和", "、", "и", "und"))
_LINKS = frozenset(("to", "to the", "by", "of", "over", "out of", "point", "比", "到", "至"))
_FILLERS = frozenset("the a an of by to and at equal or with more less fewer from de di aus von из".split())
_BOUNDS = frozenset("under over above below between within".split())
_OUTCOMES = COPULAS | set("gives give gets get leaves leaving makes making yields totals total us".split())
_CIRCUMSTANCES = frozenset("in for after per on at over from during within every each all the a an".split())
_ENDS_A_NOUN = vocabulary.DOUBTS | _CIRCUMSTANCES | {"and", "or", "to", "with", "as", "by"}
_BEFORE_A_PREDICATE = vocabulary.LEADING_WRAPPING | {":", "：", "also", "equal", "to"}
_RELATIVES = frozenset(("which", "that", "who", "there"))
_LONGEST_NOUN = 3  # words
_LONGEST_ALTERNATIVE = 6  # words, as in "3 apples or maybe even 4"


def candidates(text: str, sought: Sought, before: str, *, stated: bool) -> list[str]:
    """The answers that a sentence may be giving, with the likeliest last.

    `before` is the text that leads up to it. With `stated`, the sentence is known to hold the answer.
    """
    if sought.type is AnswerType.CHOICE:
        return choices_in(text, stated=stated)
    sentence = Sentence(text)
    if sought.type is AnswerType.WORDS:
        return [phrase] if (phrase := phrase_in(sentence)) else []
    spans = sentence.stretches()
    if sought.type in (AnswerType.NUMBER, AnswerType.ARITHMETIC):  # "12 values of $n$"
        spans = [span for span in spans if _NUMERIC.search(sentence.text, *span)]
    spans = _joined(sentence, spans or _number_words(sentence))
    return [_result(sentence, span, sought) for span in _ranked(sentence, spans, before, stated)]


def leading(text: str, sought: Sought) -> str | None:
    """The value that the text starts with, if what follows only says what it counts or why. Otherwise None."""
    sentence = Sentence(text)
    spans = _joined(sentence, sentence.stretches())
    if not spans or not vocabulary.LEADING_WRAPPING.issuperset(sentence.between(0, spans[0].start)):
        return None
    words = [word.text.lower() for word in sentence.after(spans[0])][:_LONGEST_NOUN]
    is_closed = not words or (words[0] in ("as", "for", "in", "here", "is", "when", "where") and len(spans) == 1)
    is_counted = any(
        units.is_plural(word) or units.is_unit_word(word) or not word.isascii() for word in words if word[1:]
    )
    if (
        is_closed
        or (is_counted and words[0] not in (*OPERATIONS, *_FILLERS, "over"))
        or sentence[spans[0]][-1] in "%°$)"
    ):
        return _result(sentence, spans[0], sought)
    return None


def _ranked(sentence: Sentence, spans: list[Span], before: str, stated: bool) -> list[Span]:
    """The bold quantity comes last, else the predicate, else the one computed last after an =, else the last."""
    best = [span for span in spans if sentence.is_bold(span)] or spans
    if len(best) > 1 and _is_predicate(sentence, best[-1], best[-2]):
        best = best[-1:]
    best = [span for span in best if _EQUALS.search(sentence.text, *span)] or _repeated(sentence, best, before) or best
    if stated:  # it says outright that it holds the answer, so "in 3 hours" is only a circumstance
        best = [span for span in best if not _is_circumstance(_lower(sentence.before(span)))] or best
    return [span for span in spans if span not in best] + best


def _is_predicate(sentence: Sentence, span: Span, previous: Span) -> bool:
    """Whether the sentence ends by saying what something is. In "y when x = 3 is 8", the equation is a condition."""
    words = [word for word in sentence.between(previous.end, span.start) if word not in _BEFORE_A_PREDICATE]
    is_an_afterthought = not _RELATIVES.isdisjoint(words[-2:])
    return (
        bool(words) and words[-1] in COPULAS and not is_an_afterthought and len(sentence.after(span)) <= _LONGEST_NOUN
    )


def _repeated(sentence: Sentence, spans: list[Span], before: str) -> list[Span]:
    """Those that repeat the last result before the sentence, unless it goes on to a result of its own."""
    _, equals, after = before[-300:].rpartition("=")
    result = _NUMERAL.search(after, 0, 30) if equals else None
    if not result or len(spans) < 2 or _lower(sentence.before(spans[-1]))[0] in _OUTCOMES:
        return []
    digits = result[0].replace(",", "")
    return [span for span in spans if digits in _NUMERAL.findall(sentence[span].replace(",", ""))[:1]]


def _is_circumstance(words_before: list[str]) -> bool:
    return words_before[0] in _CIRCUMSTANCES or words_before[1] == "to"


def _joined(sentence: Sentence, spans: list[Span]) -> list[Span]:
    joined = spans[:1]
    for span in spans[1:]:
        if _belong_together(sentence, joined[-1], span):
            joined[-1] = Span(joined[-1].start, span.end)
        else:
            joined.append(span)
    return joined


def _belong_together(sentence: Sentence, first: Span, second: Span) -> bool:
    """Whether they are one answer, as in "3 or maybe 4", "3 out of 8", "1 in 6" and "3 hours 20 minutes"."""
    words = sentence.between(first.end, second.start)
    phrase = " ".join(words)
    if phrase in _JOINERS or (len(words) <= _LONGEST_ALTERNATIVE and not ALTERNATIVES.isdisjoint(words)):
        return True
    if phrase in ("in", "chance in", "chances in"):
        return (sentence[first] + sentence[second]).isdigit() and not sentence.after(second)
    if units.is_unit_word(words[0]) and words[1:] in ([], ["and"], ["of"]):
        return words[1:] != [] or any(map(_is_measure, sentence.after(second)[:1])) or not words[0].isascii()
    operations = [word for word in words if word not in _FILLERS]
    if words[-1] == "than" and sentence.after(second):  # "$4 more than 2 bagels"
        return False
    is_linked = phrase in _LINKS or (bool(operations) and OPERATIONS.issuperset(operations))
    return is_linked and "," not in sentence.text[first.end : second.start]


def _result(sentence: Sentence, span: Span, sought: Sought) -> str:
    """A stretch with the words that bear on it, and without the working that leads to its result."""
    text = sentence[Span(_start(sentence, span), _end(sentence, span, sought))]
    is_wanted_whole = sought.type in (AnswerType.RELATION, AnswerType.LIST, AnswerType.ARITHMETIC)
    if is_wanted_whole or not ALTERNATIVES.isdisjoint(sentence.between(*span)):
        return text.lstrip("= ")
    names = _ASSIGNED.findall(text)
    if len(names) > 1 and len(set(names)) == 1 and (", " in text or " and " in text):
        return text  # the values of one variable
    if text.count(", ") == 1 and " and " not in text and sentence.after(span) and set("([{").isdisjoint(text):
        text = text.partition(", ")[2]  # "after day 3, 12 remain"
    return _EQUALS.split(text)[-1].strip()


def _start(sentence: Sentence, span: Span) -> int:
    """Where the stretch starts, with an operation or a bound before it, as in "the cube of 3" and "is under 3"."""
    words = sentence.before(span)
    lower = _lower(words)
    if lower[0] in _BOUNDS and lower[1] in COPULAS:
        return words[0].start
    numerator = 1 + (lower[1] == "out")  # as in "one in 12", "one out of 12" and "five sixths of 12"
    if lower[0] in ("in", "of", "over") and lower[numerator] in (*vocabulary.NUMBER_WORDS, *vocabulary.DENOMINATORS):
        return words[numerator].start
    index = next(index for index, word in enumerate(lower) if word not in _FILLERS)
    is_a_power = lower[:2] == ["the", "to"] and len(lower[2]) == 1  # "e to the 3"
    if not (
        is_a_power or (lower[index] in vocabulary.BEFORE_A_NUMBER and not {"and", "at", "with"} & {*lower[:index]})
    ):
        return span.start
    return words[index + (lower[index : index + 2] == ["root", "square"])].start


def _end(sentence: Sentence, span: Span, sought: Sought) -> int:
    """Where the stretch ends, with its scale and unit, any words that alter it, and the noun if the gold has one."""
    if afterthought := _AFTERTHOUGHT.match(sentence.text, span.end):
        return afterthought.end()
    words = sentence.after(span)
    lower = _lower(words)
    taken = len(list(itertools.takewhile(_is_measure, words)))
    taken -= lower[taken - 1] == "per"
    if altering := _altering_length(lower[taken:]):
        taken += altering
    elif sought.labelled:
        taken += len(list(itertools.takewhile(lambda w: w and w not in _ENDS_A_NOUN, lower[taken:][:_LONGEST_NOUN])))
    end = words[taken - 1].end if taken else span.end
    return power.end() if (power := _POWER.match(sentence.text, end)) else end


def _is_measure(word: Word) -> bool:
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
        case ["and" | "to", "a" | "one" | "two" | "three" | "the", word, *_] if word in OPERATIONS:
            return 3
    return 0


def _number_words(sentence: Sentence) -> list[Span]:
    """A count in English words, if it is the only one. "One" by itself is more often a pronoun."""
    spans: list[Span] = []
    for word in sentence.words:
        is_in_a_title = word.start and word.text.istitle()
        if word.text.isascii() and not is_in_a_title and word.text.lower() in vocabulary.NUMBER_WORDS:
            continues = spans and word.start - spans[-1].end == 1
            spans.append(Span(spans.pop().start if continues else word.start, word.end))
    spans = [span for span in spans if sentence[span].lower() != "one"]
    return spans if len(spans) == 1 and ALTERNATIVES.isdisjoint(sentence.text.split()) else []


def _lower(words: list[Word]) -> list[str]:
    """Padded, so that a few places past the last word can be looked at."""
    return [word.text.lower() for word in words] + [""] * 3
