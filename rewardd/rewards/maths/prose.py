"""Reads an answer out of a sentence. This is the least reliable source, so the rules are few and general.

Stretches of mathematics that belong together are joined, so "3 or 4" reaches the parser whole, and is not paid for 4.
"""

import re

from . import units, vocabulary
from .modifiers import CIRCUMSTANCES, FILLERS, LONGEST_NOUN, is_measure, lowered, widened
from .prose_words import choices_in, phrase_in
from .sought import AnswerType, Sought
from .spelled import is_spelled
from .stretches import Sentence, Span
from .vocabulary import ALTERNATIVES, COPULAS, OPERATIONS

_NUMERIC = re.compile(r"(?<![_\d])(?<!_\{)\d|pi|[π∞¼-¾]")
_NUMERAL = re.compile(r"\d+(?:,\d{3})*(?:\.\d*[1-9])?")
_EQUALS = re.compile(r"(?<![<>!])=(?![^{]*\})")
_IN_BRACKETS = re.compile(
    r"[²³]? ?\((?!\d\))(?:\\times|\\cdot|[^(),%=a-wyzA-Z])*\)"
)  # It may be the same number again.
# A phrase that qualifies the value before it, and runs to the sentence's end with no result of its own.
_QUALIFIER = re.compile(
    r"(?: \w+){0,3}?(?:(?P<part>,? (?:\S+ )?(?:of|among) wh(?:ich|om)|, including)"
    r"|,? (?:with|where|when|for|at|(?:up|down) from|compared|which is \S+ \w+ than))"
    r" (?!.*(?:[,;:] |[\d)] ?=|\b(?:so|and|then|total\w*|mak\w+|giv\w+)\b))"
)
_ASSIGNED = re.compile(r"\b([a-zA-Z])(?:_\S+)? ?=")

_JOINERS = frozenset(("", "and", "as well as", "和", "、", "и", "und"))
_LINKS = frozenset(("to", "to the", "by", "of", "over", "out of", "point", "比", "到", "至"))
_OUTCOMES = COPULAS | set("gives give gets get leaves leaving makes making yields totals total us".split())
_BEFORE_A_PREDICATE = vocabulary.LEADING_WRAPPING | {":", "：", "also", "equal", "to"}
_RELATIVES = frozenset(("which", "that", "who", "there"))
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
    if sought.type is AnswerType.EXPRESSION and " " not in (phrase := phrase_in(sentence)) and is_spelled(phrase):
        return [phrase]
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
    words = [word.text.lower() for word in sentence.after(spans[0])][:LONGEST_NOUN]
    is_closed = not words or (words[0] in ("as", "for", "in", "here", "is", "when", "where") and len(spans) == 1)
    nouns = [word for word in words if word[1:] and words[0] not in (*OPERATIONS, *FILLERS, "over")]
    is_counted = any(units.is_plural(noun) or units.is_unit_word(noun) or not noun.isascii() for noun in nouns)
    return _result(sentence, spans[0], sought) if is_closed or is_counted or sentence[spans[0]][-1] in "%°$)" else None


def _ranked(sentence: Sentence, spans: list[Span], before: str, stated: bool) -> list[Span]:
    """The bold quantity comes last, else the predicate, else the one computed last after an =, else the last."""
    best = [span for span in spans if sentence.is_bold(span)] or spans
    if len(best) > 1 and (qualifier := _QUALIFIER.match(sentence.text, best[-2].end)):
        lead = lowered(sentence.before(best[-2]))
        if lead[0] in COPULAS and lead[1] not in _RELATIVES:
            best = [best[-2]]
        elif qualifier["part"] and not _repeated(sentence, best, before):
            return []  # Either the whole or its part may be what was asked for.
    if len(best) > 1 and _is_predicate(sentence, best[-1], best[-2]):
        best = best[-1:]
    best = [span for span in best if _EQUALS.search(sentence.text, *span)] or _repeated(sentence, best, before) or best
    if stated:  # it says outright that it holds the answer, so "in 3 hours" is only a circumstance
        leads = {span: lowered(sentence.before(span)) for span in best}
        best = [span for span, lead in leads.items() if lead[0] not in CIRCUMSTANCES and lead[1] != "to"] or best
    return [span for span in spans if span not in best] + best


def _is_predicate(sentence: Sentence, span: Span, previous: Span) -> bool:
    """Whether the sentence ends by saying what something is. In "y when x = 3 is 8", the equation is a condition."""
    words = [word for word in sentence.between(previous.end, span.start) if word not in _BEFORE_A_PREDICATE]
    is_an_afterthought = not _RELATIVES.isdisjoint(words[-2:])
    return bool(words) and words[-1] in COPULAS and not is_an_afterthought and len(sentence.after(span)) <= LONGEST_NOUN


def _repeated(sentence: Sentence, spans: list[Span], before: str) -> list[Span]:
    """Those that repeat the last result before the sentence, unless it goes on to a result of its own."""
    _, equals, after = before[-300:].rpartition("=")
    result = _NUMERAL.search(after, 0, 30) if equals else None
    if not result or len(spans) < 2 or lowered(sentence.before(spans[-1]))[0] in _OUTCOMES:
        return []
    digits = result[0].replace(",", "")
    return [span for span in spans if digits in _NUMERAL.findall(sentence[span].replace(",", ""))[:1]]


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
    is_restated = len(words) <= LONGEST_NOUN and COPULAS.isdisjoint(words) and _IN_BRACKETS.fullmatch(sentence[second])
    if is_restated or phrase in _JOINERS or (len(words) <= _LONGEST_ALTERNATIVE and not ALTERNATIVES.isdisjoint(words)):
        return True
    if phrase in ("in", "chance in", "chances in"):
        return (sentence[first] + sentence[second]).isdigit() and not sentence.after(second)
    if units.is_unit_word(words[0]) and words[1:] in ([], ["and"], ["of"]):
        return words[1:] != [] or any(map(is_measure, sentence.after(second)[:1])) or not words[0].isascii()
    operations = [word for word in words if word not in FILLERS]
    if words[-1] == "than" and sentence.after(second):  # "$4 more than 2 bagels"
        return False
    is_linked = phrase in _LINKS or (bool(operations) and OPERATIONS.issuperset(operations))
    return is_linked and "," not in sentence.text[first.end : second.start]


def _result(sentence: Sentence, span: Span, sought: Sought) -> str:
    """A stretch with the words that bear on it, and without the working that leads to its result."""
    text = sentence[widened(sentence, span, with_noun=sought.labelled)]
    is_wanted_whole = sought.type in (AnswerType.RELATION, AnswerType.LIST, AnswerType.ARITHMETIC)
    if is_wanted_whole or not ALTERNATIVES.isdisjoint(sentence.between(*span)):
        return text.lstrip("= ")
    names = _ASSIGNED.findall(text)
    if len(names) > 1 and len(set(names)) == 1 and (", " in text or " and " in text):
        return text  # the values of one variable
    return _EQUALS.split(text)[-1].strip()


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
