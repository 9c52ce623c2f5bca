"""Splits prose into sentences, and finds the closing one. Only a window is read, so the cost is bounded."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

WINDOW = 2500
FORMULA = "\x01"  # stands for each character between LaTeX delimiters, whose dots and letters are not prose

_DELIMITED = re.compile(
    r"\$\$.+?\$\$|\\\[.+?\\\]|\\\(.+?\\\)|\\(?:text\w*|mathrm)\{[^{}]*\}"
    r"|\$(?<!\\\$)(?:[^\s$](?:(?:\\\$|[^$\n])*?[^\s$\\])?| (?!\d+ [a-z]{2})[^$\n]+? )\$(?!\d)",  # and not two prices
    re.DOTALL,
)
_STOP = re.compile(r"[.!?][*\"”]*(?=\s)|[。？！।؟\n]")
# What comes before a stop that ends no sentence: a line that runs on, an abbreviation, or a choice's letter.
_NO_STOP = re.compile(
    r"(?:[:：=,]|\b(?:is|are|be|equals|and|or))[*\s]*\n\Z|(?:\b(?:Mrs?|Ms|Dr|approx|sq|i\.e|e\.g)|(?<![^\n])\(?[A-J])\.\Z"
)
_COURTESY = re.compile(
    r"\W*(?:let me know|feel free|(?:i )?hope|please (?:let|ask|feel)|good luck|thanks?\b"
    r"|if (?:you (?:have|need|want|would)|anything))|[\W_]*\Z"
    r"|I(?: think| believe| am|['’]m) (?:that['’]s|that is|this is|confident)[a-z'’ ]*[.!]?\s*\Z",
    re.IGNORECASE,
)
# In any language, a closing exclamation of plain words is a courtesy. It may be the answer itself, though.
_EXCLAMATION = re.compile(r"[^\d$\\=*]+[!！][\W_]*\Z(?<!wrong!)(?<!incorrect!)")
_QUESTION = re.compile(r"(?:[?？؟]|_{3})[\W_]*\Z|^\W*(?:what|how m(?:any|uch)) (?!.*[:=])", re.IGNORECASE)
_PROBLEM = re.compile(
    r"\bhow m(?:any|uch)\b|\b(?:what|which|how|when|where|who)\b"
    r"(?!.*\b(?:you|I|(?:that|next|else)(?=(?: \w+)?\?))\b)|多少|几|___",
    re.IGNORECASE,
)
_CONCLUSION = re.compile(r"\*\*|^\W*(?:so|thus|therefore|hence)\b", re.IGNORECASE)


class Closing(NamedTuple):
    sentence: str
    before: str  # some of the text that leads up to it


def masked(text: str) -> str:
    """The same length, so that positions hold."""
    if "$" not in text and "\\" not in text:
        return text
    return _DELIMITED.sub(lambda span: FORMULA * len(span[0]), text)


def opening(text: str) -> tuple[str, str]:
    """The first sentence, and the rest."""
    end = next(_ends(text[:WINDOW]), len(text) if len(text) <= WINDOW else len(text.partition("\n")[0]))
    return text[:end], text[end:]


def closing(text: str, *, past_exclamations: bool = False) -> Closing:
    """The last sentence, not counting courtesies and questions to the reader. It is empty if there is none."""
    window = text[-WINDOW:]
    edges = itertools.chain([len(window)], _ends(window, backwards=True), [0])
    posed = False
    for end, start in itertools.pairwise(edges):
        sentence = window[start:end].strip()
        if _COURTESY.match(sentence) or (past_exclamations and start and _EXCLAMATION.match(sentence)):
            continue
        if asks(sentence):
            posed = posed or _PROBLEM.search(sentence) is not None
            continue
        # What leads up to "How many are left?" is the problem's data, unless it is plainly a result.
        if (posed and not _CONCLUSION.search(sentence)) or (not start and len(text) > WINDOW):
            break
        return Closing(sentence, window[:start])
    return Closing("", "")


def asks(sentence: str) -> bool:
    return _QUESTION.search(sentence) is not None


def _ends(text: str, *, backwards: bool = False) -> Iterator[int]:
    """Where the sentences end. They are checked one at a time, because most callers want only the nearest."""
    text = masked(text)
    stops = _STOP.finditer(text)
    for stop in reversed(list(stops)) if backwards else stops:
        if not _NO_STOP.search(text, max(stop.start() - 10, 0), stop.start() + 1):
            yield stop.end()
