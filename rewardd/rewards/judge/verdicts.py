"""Reads a judge's reply. Only its last line counts, so a verdict that it quotes or reconsiders does not."""

from __future__ import annotations

import re

_LINE_CHARS = 1000
_WORDS = dict.fromkeys(("yes", "correct", "true", "1"), 1.0) | dict.fromkeys(("no", "incorrect", "false", "0"), 0.0)
_NUMBER = r"\d{1,2}(?:\.\d{1,3})?"


def _closing(label: str, value: str) -> re.Pattern[str]:
    """The label and its value as a line's whole last sentence, perhaps in bold, but not in quotation marks."""
    lead = r"(?:^|[.!?。] |</think>)[*_#` ]{0,8}(?:(?:final|so|thus|hence|therefore),? [*_]{0,3})?"
    return re.compile(rf"{lead}{label}[*_ ]{{0,4}}[:：][*_ ]{{0,6}}{value}[*_`.! ]{{0,8}}$", re.IGNORECASE)


_VERDICT = _closing("VERDICT", "(YES|NO)")
_SCORE = _closing("SCORE", rf"({_NUMBER})(?:[*_]{{0,3}}(?: ?/ ?| out of )10)?")


def verdict_of(content: str, pattern: re.Pattern[str] | None, *, by_rubric: bool) -> float | None:
    """The value from 0 to 1, or None if the last line gives none, or gives two that differ."""
    line = content.rstrip().rpartition("\n")[2].strip()[-_LINE_CHARS:]
    pattern = pattern or (_SCORE if by_rubric else _VERDICT)
    values = {(_score if by_rubric else _yes_or_no)(match) for match in pattern.finditer(line)}
    return values.pop() if len(values) == 1 else None


def _yes_or_no(match: re.Match[str]) -> float | None:
    return _WORDS.get(match.lastgroup or "", _WORDS.get(_captured(match).lower()))


def _score(match: re.Match[str]) -> float | None:
    text = _captured(match)
    return float(text) / 10 if re.fullmatch(_NUMBER, text) and float(text) <= 10 else None


def _captured(match: re.Match[str]) -> str:
    return match[match.lastindex or 0].strip()
