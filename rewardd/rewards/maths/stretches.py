"""Tells a sentence's words from the stretches of mathematics between them, in any script."""

import itertools
import re
from collections.abc import Iterable
from typing import NamedTuple

from ..reading.sentences import FORMULA, masked
from .normalise import with_ascii_digits
from .tokens import FUNCTION_NAMES, WORD_PATTERN, is_word

_WORD = re.compile(
    rf"(?<![\\a-zA-Z])(?:{WORD_PATTERN})(?:['’][a-z]+)?|[\u3000-\u303f，：；।?\"“”«»—⇒→]|:(?!\d)|\.{{3}}$"
)
_ASIDE = re.compile(
    r"\s\((?![^()]*\b(?:or|maybe|possibl[ey]|also)\b)(?=[^()]*(?:[a-z]{2,} | = |\d [a-z]{3,},))[^()]*\)"
    r"|<<[^<>]*>>|</?[a-z_]{3,}>"
)
_SCRIPT = re.compile(r"<su([pb])>([^<]*)</su[pb]>")
_BOLD = re.compile(r"(?<![\w)*])\*\*(?=\S)(.+?)\*\*(?![a-zA-Z\d(])", re.DOTALL)
_HYPHENATED = re.compile(r"-[a-z]{4,}\b(?![(^])")
_MATHEMATICS = re.compile(rf"[\d{FORMULA}π√∞¼-¾]|\\[a-z]|\bpi\b")


class Span(NamedTuple):
    start: int
    end: int


class Word(NamedTuple):
    text: str
    start: int
    end: int


class Sentence:
    """A sentence without its asides and its marks of bold, which are noted by position."""

    def __init__(self, text: str) -> None:
        text = re.sub(r"(?<=\d )([ap])\.m\.?", r"\1m", with_ascii_digits(text), flags=re.IGNORECASE)
        if "<su" in text:
            text = _SCRIPT.sub(lambda script: ("^{%s}" if script[1] == "p" else "_{%s}") % script[2], text)
        for aside in reversed(list(_ASIDE.finditer(masked(text)))):
            text = text[: aside.start()] + text[aside.end() :]
        self.bold = [Span(*match.span(1)) for match in _BOLD.finditer(text) if not match[1].endswith(":")]
        self.text = _BOLD.sub(r"  \1  ", text)  # of the same length, so that the positions hold
        self._masked = masked(self.text)
        found = (Word(match[0], *match.span()) for match in _WORD.finditer(self._masked))
        self.words = [word for word in found if _is_prose(word, self._masked)]

    def __getitem__(self, span: Span) -> str:
        return " ".join(self.text[span.start : span.end].split())

    def is_bold(self, span: Span) -> bool:
        return any(bold.start < span.end and span.start < bold.end for bold in self.bold)

    def between(self, start: int, end: int) -> list[str]:
        """The words there, in lower case."""
        return [word.text.lower() for word in self.words if start <= word.start and word.end <= end]

    def before(self, span: Span) -> list[Word]:
        """The words that lead up to a span with no punctuation between, nearest first."""
        return self._adjoining(span, (word for word in reversed(self.words) if word.end <= span.start))

    def after(self, span: Span) -> list[Word]:
        """The words that follow a span with no punctuation between."""
        return self._adjoining(span, (word for word in self.words if word.start >= span.end))

    def stretches(self) -> list[Span]:
        """What stands between the words and holds mathematics."""
        edges = [0, *itertools.chain.from_iterable(word[1:] for word in self.words), len(self._masked)]
        gaps = map(Span, edges[::2], edges[1::2])
        return [_trimmed(self._masked, span) for span in gaps if _MATHEMATICS.search(self._masked, *span)]

    def _adjoining(self, near: Span | Word, words: Iterable[Word]) -> list[Word]:
        found = []
        for word in words:
            gap = self._masked[min(near.end, word.end) : max(near.start, word.start)]
            if not word.text[0].isalpha() or gap.strip(" -/\n"):
                break
            found.append(near := word)
        return found


def _is_prose(word: Word, text: str) -> bool:
    """Whether letters are a word of the sentence, and not part of a formula that has no delimiters."""
    letters, start, end = word
    if not (letters.isascii() and letters.isalpha()):
        return True
    before, after = text[max(start - 4, 0) : start].rstrip()[-1:], text[end : end + 4].lstrip()[:1]
    if letters in FUNCTION_NAMES or letters == "pi":
        return not (letters == "pi" or after in "(^_{" or after.isdigit())
    in_formula = (before != "" and before in "+-−*/^=<>≤≥√_{") or (after != "" and after in "+-−*/^=<>≤≥∈≠_}")
    is_glued = text[start - 1 : start].isdigit() or text[end : end + 1] in ("(", "²", "³")
    if len(letters) == 1 and _HYPHENATED.match(text, end):  # "y-intercepts"
        return True
    if len(letters) == 1:
        return not (in_formula or is_glued or (before.isdigit() and letters in "xyzn"))
    return not (in_formula or is_glued) or is_word(letters, glued=True)


def _trimmed(text: str, span: Span) -> Span:
    """Without the punctuation, and the unmatched brackets, that belong to the sentence."""
    start, end = span
    surplus = sum(text.count(b, start, end) for b in "([{") - sum(text.count(b, start, end) for b in ")]}")
    while start < end:
        first, last = text[start], text[end - 1]
        follows_a_hyphen = first == "-" and text[start - 1 : start].isalpha() and text[start - 1].isascii()
        has_a_suffix = last in "-/'" and text[end : end + 1].isalpha()
        is_stray = first in " \n\t,;*/)]}#>~" or text.startswith(". ", start) or (surplus > 0 and first in "([")
        if is_stray or follows_a_hyphen:
            start, surplus = start + 1, surplus - (first in "([{") + (first in ")]}")
        elif last in " \n\t,;.!([" or (surplus < 0 and last in ")]}") or has_a_suffix:
            end, surplus = end - 1, surplus - (last in "([{") + (last in ")]}")
        else:
            break
    return Span(start, end)
