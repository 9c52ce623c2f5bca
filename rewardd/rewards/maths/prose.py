"""Reads an answer out of a sentence. This is the least reliable source, so the rules are few and general.

A sentence is words, and stretches of mathematics between them. A stretch takes along the words that bear on its value,
so that "twice 7" and "3 or 4" reach the parser whole, and are not paid for 7 and 4.
"""

from __future__ import annotations

import itertools
import re
from typing import NamedTuple

from ..reading.sentences import FORMULA, masked
from . import units, vocabulary
from .normalise import with_ascii_digits
from .sought import AnswerType, Sought
from .tokens import FUNCTION_NAMES, WORD_PATTERN, is_word

_WORD = re.compile(rf"(?<![\\a-zA-Z])(?:{WORD_PATTERN})(?:['’][a-z]+)?|[\u3000-\u303f，：；।?\"“”—⇒→]|:(?!\d)|\.{{3}}$")
_ASIDE = re.compile(r"\s\((?!(?:or|maybe|possibly) )(?=[^()]*(?:[a-z]{2,} | = ))[^()]*\)|<<[^<>]*>>|</?[a-z_]{3,}>")
_BOLD = re.compile(r"(?<![\w)*])\*\*(?=\S)(.+?)\*\*(?![a-zA-Z\d(])", re.DOTALL)
_MATHEMATICS = re.compile(rf"[\d{FORMULA}π√∞¼-¾]|\\[a-z]|\bpi\b")
_NUMERIC = re.compile(r"(?<![_\d])(?<!_\{)\d|pi|[π∞¼-¾]")
_NUMERAL = re.compile(r"\d+(?:,\d{3})*(?:\.\d*[1-9])?")
_EQUALS = re.compile(r"(?<![<>!])=(?![^{]*\})")
_LETTER = re.compile(r"\([A-J]\)|(?<![A-Za-z\d°_\\])[A-J](?![A-Za-z\d'’_^(-])")
_CLAUSE = re.compile(r", (?=[a-z]{2})(?!and |or )|; | so |，")

_ALTERNATIVES = frozenset("or maybe perhaps possibly либо или oder ou 或 或者".split())
_JOINERS: tuple[list[str], ...] = ([], ["and"], ["as", "well", "as"], ["和"], ["、"], ["и"], ["und"])
_LINKS = (["to"], ["by"], ["of"], ["over"], ["out", "of"], ["point"], ["比"], ["到"], ["至"])
_FILLERS = frozenset("the a an of by to and at equal or".split())
_BOUNDS = frozenset("under over above below between within".split())
_COPULAS = frozenset("is are was were be equals equal 是 为".split())
_OUTCOMES = _COPULAS | set("gives give gets get leaves leaving makes making yields totals total us".split())
_CIRCUMSTANCES = frozenset("in for after per on at over from during within every each all the a an".split())
_DISCOURSE = frozenset("Therefore Thus So Hence The A An In It This That We I Then Finally After From".split())


class _Span(NamedTuple):
    start: int
    end: int


class _Sentence:
    """A sentence without its asides and its marks of bold, which are noted by position."""

    def __init__(self, text: str) -> None:
        text = re.sub(r"(?<=\d )([ap])\.m\.?", r"\1m", with_ascii_digits(text), flags=re.IGNORECASE)
        for aside in reversed(list(_ASIDE.finditer(masked(text)))):
            text = text[: aside.start()] + text[aside.end() :]
        self.bold = [_Span(*match.span(1)) for match in _BOLD.finditer(text) if not match[1].endswith(":")]
        self.text = _BOLD.sub(r"  \1  ", text)  # of the same length, so that the positions hold
        self.masked = masked(self.text)
        self._words = [word for word in _WORD.finditer(self.masked) if _is_prose(word, self.masked)]

    def __getitem__(self, span: _Span) -> str:
        return " ".join(self.text[span.start : span.end].split())

    def words(self, start: int, end: int) -> list[re.Match[str]]:
        return [word for word in self._words if start <= word.start() and word.end() <= end]

    def lower_words(self, start: int, end: int) -> list[str]:
        return [word[0].lower() for word in self.words(start, end)]

    def word_before(self, span: _Span) -> str:
        return "".join(word[0].lower() for word in self.adjacent_words(span.start, -1)[:1])

    def adjacent_words(self, position: int, direction: int) -> list[re.Match[str]]:
        """The words next to a position, nearest first, as far as nothing but spaces and hyphens parts them."""
        found = []
        for word in self.words(position, len(self.text)) if direction > 0 else reversed(self.words(0, position)):
            between = self.masked[position : word.start()] if direction > 0 else self.masked[word.end() : position]
            if between.strip(" -/\n") or not word[0][0].isalpha():
                break
            found.append(word)
            position = word.end() if direction > 0 else word.start()
        return found

    def stretches(self) -> list[_Span]:
        """What stands between the words and holds mathematics."""
        edges = [0, *itertools.chain.from_iterable(word.span() for word in self._words), len(self.masked)]
        between = (_Span(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if end - start)
        return [_trimmed(self.masked, span) for span in between if _MATHEMATICS.search(self.masked, *span)]


def candidates(text: str, sought: Sought, before: str, *, stated: bool) -> list[str]:
    """The answers that a sentence may be giving, with the likeliest last. `before` is the text that leads up to it.

    With `stated`, the sentence is known to hold the answer.
    """
    sentence = _Sentence(text)
    if sought.type is AnswerType.WORDS:
        return _phrases(sentence)
    if sought.type is AnswerType.CHOICE:
        return _choices(sentence)
    spans = sentence.stretches()
    if sought.type in (AnswerType.NUMBER, AnswerType.ARITHMETIC):  # "12 values of $n$"
        spans = [span for span in spans if _NUMERIC.search(sentence.text, *span)]
    spans = _joined(sentence, spans or _number_words(sentence))
    return [
        _result(sentence, _widened(sentence, span, sought), sought) for span in _ranked(sentence, spans, before, stated)
    ]


def leading(text: str, sought: Sought) -> str | None:
    """The mathematics that the text starts with, where it is known to name the answer. None if it starts otherwise."""
    sentence = _Sentence(text)
    spans = _joined(sentence, sentence.stretches())
    if not spans or not vocabulary.LEADING_WRAPPING.issuperset(sentence.lower_words(0, spans[0].start)):
        return None
    first = spans[0]
    if len(spans) > 1 and sentence.lower_words(first.end, spans[1].start) == ["in"] and sentence[spans[1]].isdigit():
        first = _Span(first.start, spans[1].end)  # "1 in 6"
    return _result(sentence, _widened(sentence, first, sought), sought)


def _ranked(sentence: _Sentence, spans: list[_Span], before: str, stated: bool) -> list[_Span]:
    """The bold quantity comes last, else the one computed last after an =, else the last."""
    best = [span for span in spans if any(b.start < span.end and span.start < b.end for b in sentence.bold)] or spans
    best = [span for span in best if _EQUALS.search(sentence.text, *span)] or _repeated(sentence, best, before) or best
    if stated:  # it says outright that it holds the answer, so "in 3 hours" is only a circumstance
        best = [span for span in best if not _is_circumstance(sentence, span)] or best
    return [span for span in spans if span not in best] + best


def _repeated(sentence: _Sentence, spans: list[_Span], before: str) -> list[_Span]:
    """Those that repeat the last result before the sentence, unless it goes on to a result of its own."""
    _, equals, after = before[-300:].rpartition("=")
    result = _NUMERAL.search(after, 0, 30) if equals else None
    if not result or len(spans) < 2 or sentence.word_before(spans[-1]) in _OUTCOMES:
        return []
    digits = result[0].replace(",", "")
    return [span for span in spans if digits in _NUMERAL.findall(sentence[span].replace(",", ""))[:1]]


def _is_circumstance(sentence: _Sentence, span: _Span) -> bool:
    words = [word[0].lower() for word in sentence.adjacent_words(span.start, -1)]
    return bool(words) and (words[0] in _CIRCUMSTANCES or words[1:2] == ["to"])


def _joined(sentence: _Sentence, spans: list[_Span]) -> list[_Span]:
    """ "3 or maybe 4", "3 out of 8" and "3 hours 20 minutes" are each one answer."""
    joined = spans[:1]
    for span in spans[1:]:
        words = sentence.lower_words(joined[-1].end, span.start)
        is_parted = bool(sentence.masked[joined[-1].end : span.start].count(","))
        if (
            (len(words) <= 6 and not _ALTERNATIVES.isdisjoint(words))
            or words in _JOINERS
            or (not is_parted and _links(words))
        ):
            joined[-1] = _Span(joined[-1].start, span.end)
        else:
            joined.append(span)
    return joined


def _links(words: list[str]) -> bool:
    """Whether these words make one value of the numbers on either side."""
    if words in _LINKS or (units.is_unit_word(words[0]) and words[0] != "in" and words[1:] in ([], ["and"], ["of"])):
        return True
    operations = [word for word in words if word not in _FILLERS and word not in ("more", "less", "fewer")]
    return bool(operations) and all(word in vocabulary.OPERATIONS for word in operations)


def _widened(sentence: _Sentence, span: _Span, sought: Sought) -> _Span:
    """With the words on either side that bear on the value: an operation, a bound, a scale or a unit."""
    start, end = span
    preceding = sentence.adjacent_words(start, -1)
    lower = [word[0].lower() for word in preceding] + [""] * 3
    if lower[0] in vocabulary.BEFORE_A_NUMBER and (lower[0], lower[1]) not in (("than", ""), ("square", "the")):
        start = preceding[0].start()
    elif (lower[0] == "of" and lower[1] in vocabulary.BEFORE_A_NUMBER) or (
        lower[0] in _BOUNDS and lower[1] in _COPULAS
    ):
        start = preceding[1].start()
        start = preceding[2].start() if lower[1:3] == ["root", "square"] else start
    following = sentence.adjacent_words(end, 1)
    lower = [word[0].lower() for word in following]
    taken = len(list(itertools.takewhile(_is_measure, (word[0] for word in following))))
    taken -= taken > 0 and lower[taken - 1] == "per"
    for length in (1, 2, 3):  # "squared", "or more", "and a half"
        phrase = lower[taken : taken + length]
        if len(phrase) == length and _alters(phrase):
            return _Span(start, following[taken + length - 1].end())
    if sought.labelled:
        taken += len(list(itertools.takewhile(lambda word: word not in _ENDS_A_NOUN, lower[taken : taken + 3])))
    end = following[taken - 1].end() if taken else end
    return _Span(start, end + len(re.match(r"(?:[²³]|\^\d)?", sentence.text[end:])[0]))  # type: ignore[index]


_ENDS_A_NOUN = vocabulary.DOUBTS | _CIRCUMSTANCES | {"and", "or", "to", "with", "as", "by"}


def _is_measure(word: str) -> bool:
    lower = word.lower()
    return (
        lower in vocabulary.SCALES
        or lower in ("per", "am", "pm")
        or (units.is_unit_word(word) and lower not in ("in", "a"))
    )


def _alters(phrase: list[str]) -> bool:
    match phrase:
        case ["or", word] | ["and", "a" | "one" | "two" | "three", word]:
            return word in vocabulary.DIRECTIONS or word in vocabulary.OPERATIONS
        case ["below", "zero"] | ["at", "least" | "most"] | ["to", "the", "power" | "third" | "fourth" | "fifth"]:
            return True
    return len(phrase) == 1 and phrase[0] in vocabulary.AFTER_A_NUMBER


def _result(sentence: _Sentence, span: _Span, sought: Sought) -> str:
    """The part of a stretch that is its result."""
    text = sentence[span]
    if sought.type in (AnswerType.RELATION, AnswerType.LIST, AnswerType.ARITHMETIC) or not _ALTERNATIVES.isdisjoint(
        text.split()
    ):
        return text.lstrip("= ")
    _, comma, second = text.partition(", ")
    if (
        comma
        and "," not in second.replace(",0", "")
        and sentence.adjacent_words(span.end, 1)
        and not re.search(r"[(\[{]", text)
    ):
        text = second  # "after day 3, 12 remain"
    names = re.findall(r"\b([a-zA-Z])(?:_\S+)? ?=", text)
    if len(names) > 1 and len(set(names)) == 1 and (comma or " and " in text):
        return text  # the values of one variable
    return _EQUALS.split(text)[-1].strip()


def _number_words(sentence: _Sentence) -> list[_Span]:
    """Counts that are written in English words. "One" by itself is more often a pronoun."""
    spans: list[_Span] = []
    for word in sentence.words(0, len(sentence.text)):
        if word[0].isascii() and word[0].lower() in vocabulary.NUMBER_WORDS:
            continues = spans and word.start() - spans[-1].end == 1
            spans.append(_Span(spans.pop().start if continues else word.start(), word.end()))
    spans = [span for span in spans if sentence[span].lower() != "one"]
    return spans if len(spans) == 1 and _ALTERNATIVES.isdisjoint(sentence.text.split()) else []


def _choices(sentence: _Sentence) -> list[str]:
    """The letters in bold, else those of the last clause that has any. Several letters are one answer."""
    text = re.split(r"(?<=[A-J)]) (?:over|(?:is )?(?:\w+er|more \w+) than) ", sentence.text)[0]
    letters = [match for match in _LETTER.finditer(text) if not _is_article_or_pronoun(match)]
    bold = [match for match in letters if any(b.start <= match.start() < b.end for b in sentence.bold)]
    clause = max((mark.end() for mark in _CLAUSE.finditer(text, 0, letters[-1].start())), default=0) if letters else 0
    chosen = [match for match in letters if match.start() >= clause]
    if chosen and not _ALTERNATIVES.isdisjoint(re.findall(r"[a-z]+|或", text[clause:])):
        return [text[clause:].strip()]
    return [", ".join(dict.fromkeys(match[0].strip("()") for match in bold or chosen))] if chosen else []


def _is_article_or_pronoun(letter: re.Match[str]) -> bool:
    text = letter.string
    if letter[0] not in ("A", "I") or re.search(r"(?i:options?|choices?) +\Z", text[: letter.start()]):
        return False
    return re.match(r" +(?!(?:is|or|and|fits|only)\b)[a-z]", text[letter.end() :]) is not None


def _phrases(sentence: _Sentence) -> list[str]:
    """The bold words, else a leading yes or no, else what follows "is", else the name that the sentence is about."""
    text = sentence.text
    if not _ALTERNATIVES.isdisjoint(re.findall(r"\w+", text.lower())):
        return [text.strip()]
    if sentence.bold and len((marked := sentence[_Span(sentence.bold[0].start, sentence.bold[-1].end)]).split()) < len(
        text.split()
    ):
        return [marked]
    if verdict := re.match(r"\W*(yes|no|true|false)[,;:](?!.*\b(?:yes|no|true|false)\b)", text, re.IGNORECASE):
        return [verdict[1]]
    words = sentence.words(text.rstrip(": \n").rfind(":") + 1, len(text))
    copulas = [word for word in words if word[0] in _COPULAS]
    predicate = text[copulas[-1].end() if copulas else 0 :].strip(" :.!")
    names = [word[0] for word in words if word[0].istitle() and word[0] not in _DISCOURSE and word[0][-3:] != "ing"]
    return (
        [predicate]
        if (copulas and len(predicate.split()) <= 2 and not predicate.startswith("the ")) or not names
        else names[:1]
    )


def _is_prose(word: re.Match[str], text: str) -> bool:
    """Whether letters are a word of the sentence, and not part of a formula that has no delimiters."""
    letters = word[0]
    if not (letters.isascii() and letters.isalpha()):
        return True
    start, end = word.span()
    before, after = text[max(start - 4, 0) : start].rstrip()[-1:], text[end : end + 4].lstrip()[:1]
    if letters in FUNCTION_NAMES or letters == "pi":
        return not (letters == "pi" or after in "(^_{" or after.isdigit())
    in_formula = (before != "" and before in "+-−*/^=<>≤≥√_{") or (after != "" and after in "+-−*/^=<>≤≥∈≠_}")
    is_glued = text[start - 1 : start].isdigit() or text[end : end + 1] in ("(", "²", "³")
    if len(letters) == 1:
        return not (in_formula or is_glued or (before.isdigit() and letters in "xyzn"))
    return not (in_formula or is_glued) or is_word(letters, glued=True)


def _trimmed(text: str, span: _Span) -> _Span:
    """Without the punctuation, and the unmatched brackets, that belong to the sentence."""
    start, end = span
    surplus = sum(text.count(b, start, end) for b in "([{") - sum(text.count(b, start, end) for b in ")]}")
    while start < end:
        first, last = text[start], text[end - 1]
        is_hyphen = first == "-" and text[start - 1 : start].isalpha() and text[start - 1].isascii()
        if first in " \n\t,;*/)]}#>~" or text.startswith(". ", start) or is_hyphen or (surplus > 0 and first in "(["):
            start, surplus = start + 1, surplus - (first in "([{") + (first in ")]}")
        elif (
            last in " \n\t,;.!([" or (surplus < 0 and last in ")]}") or (last in "-/" and text[end : end + 1].isalpha())
        ):
            end, surplus = end - 1, surplus - (last in "([{") + (last in ")]}")
        else:
            break
    return _Span(start, end)
