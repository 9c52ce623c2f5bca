"""Answers that are not mathematics: a choice's letter, a time of day, words."""

from __future__ import annotations

import re

from .tokens import FUNCTIONS, is_word

_WRAPPING = re.compile(r"\\(?:text[a-z]*|math[a-z]+|mbox|boxed|left|right|q?quad)|\\[()\[\],;: ]|[${}*~\"“”`]")
_CHOICE = re.compile(
    r"(?:(?:[Oo]ption|[Cc]hoice) )?(?:[(\[（] ?([A-Ja-j]) ?[)\]）][.:]?|([A-Ja-j])(?:[).:](?!\d)|$)"
    r"|([B-H]|A(?= [\dA-Z])) (?![-+/^=<>] ?\d|[+/^=<>\\]))"
    r" ?(.*)"
)
_ANOTHER_CHOICE = re.compile(r"(?<![\w°\\'])[A-E](?![\w(])|\([a-e]\)|\b(?:or|and) [a-e]\b|^(?:or|and|[,/+])")
_CLOCK = re.compile(r"(\d{1,2})(?: ?: ?([0-5]\d)(?::([0-5]\d))?| (?=[ap])) ?(?:([ap])\.? ?m\.?)?\.?", re.IGNORECASE)
_LETTER_RUN = re.compile(r"\\[a-zA-Z]+(?:\{[a-z]+\})?|([a-zA-Z]{2,}|[\u4e00-\u9fff])")


def unwrapped(text: str) -> str:
    return " ".join(_WRAPPING.sub(" ", text).split())


def choice(text: str) -> tuple[str, str] | None:
    """A choice's letter, and its text if that follows. None for anything else, and for several choices."""
    if len(text) > 300 or not (match := _CHOICE.fullmatch(unwrapped(text))) or _ANOTHER_CHOICE.search(match[4]):
        return None
    return (match[1] or match[2] or match[3]).upper(), match[4]


def is_choice(gold: str) -> bool:
    """A lone `e` or `i` is a constant, and `(a)(b)` a product."""
    found = choice(gold)
    return found is not None and (found[0] in gold or (found[0] in "ABCD" and not found[1]))


def without_letter(text: str) -> str:
    """`\\textbf{(C) } 12` gives the value 12."""
    return re.sub(
        r"^\$?(?:\\(?:text\w*|math\w+)\s*\{\s*\([A-E]\)\s*\}|\([A-E]\) )(?:\\[ ,;]|\\q?quad|[\s~])*(?=\S)", "", text
    )


def clock(text: str) -> tuple[int, int, int, str] | None:
    """Hours, minutes, seconds, and "a", "p" or "" for the half of the day."""
    if len(text) > 60 or not (match := _CLOCK.fullmatch(unwrapped(text))) or int(match[1]) > 24:
        return None
    hours, half = int(match[1]), (match[4] or "").lower()
    if hours > 12 and not half:
        half = "p" if hours < 24 else "a"
    return hours % 12 if half else hours, int(match[2] or 0), int(match[3] or 0), half


def same_time(gold: str, answer: str) -> bool:
    """Without a.m. or p.m. the half of the day is left open, as a unit is."""
    wanted, given = clock(gold), clock(answer)
    if not (wanted and given):
        return False
    if "m" not in unwrapped(gold + answer).lower():  # they may be ratios or durations: 13:20 is not 1:20
        return wanted == given
    return (wanted[0] % 12, *wanted[1:3]) == (given[0] % 12, *given[1:3]) and len({wanted[3], given[3]} - {""}) < 2


def phrase(text: str) -> str:
    """The words, without case, wrapping, a leading article or a full stop."""
    return re.sub(r"^(?:the|an?) ", "", unwrapped(text).casefold().strip(" .!。'()"))


def _words(text: str) -> list[str]:
    runs = (run for run in _LETTER_RUN.findall(text) if run and run not in FUNCTIONS and run not in ("or", "and"))
    return [run for run in runs if not run.isascii() or is_word(run, glued=True)]


def has_words(text: str) -> bool:
    return bool(_words(text))


def is_prose(text: str) -> bool:
    return len(_words(text)) >= 3


def is_worked_solution(text: str) -> bool:
    """Prose that calculates, as opposed to an answer that is a phrase or a sentence."""
    count = len(_words(text))
    several = re.search(r"[.:]\s+[A-Z$\\]|\n", text.strip()) is not None
    return count >= 4 and (several or "=" in text or (count >= 6 and re.search(r"\d", text) is not None))
