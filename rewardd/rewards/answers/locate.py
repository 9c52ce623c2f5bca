"""Chooses the one final answer of a completion, in linear time, and without a look at the gold's value."""

from __future__ import annotations

import re
from collections import deque
from typing import Literal, NamedTuple

from ..reply import Reply, Tags
from . import sentences
from .boxes import last_boxes
from .reading import Kind, is_bare

Require = Literal["boxed", "tag"]

# Each pattern starts with a literal, which the regex engine can skip ahead to.
_AFTER_ANSWER = (
    r"(?i:s?[* ]{0,4}(?:[:：=]|(?:to (?:[\w']+ ){1,6}?)?(?:is|are|(?:would|should|must|will) be)\b"
    r"(?! (?:\w+ly |indeed |also )?(?:correct|right|consistent|valid|reasonable|the same|asked|supposed|expected)\b))"
    r"|(?<=final answer)(?=[* ]{0,4}(?:\n|\Z|[-\d$\\])))"
)
_MARKERS = tuple(map(re.compile, ("nswer" + _AFTER_ANSWER, "NSWER" + _AFTER_ANSWER, r"答案(?:】|[*\s]{0,3}[是为:：])")))
_LINE_MARKERS = (re.compile(r"####(?<![^\n]####)(?!#)"), re.compile(r"A:(?<![^\n]A:)(?![^\n]{0,200}\n+B:)"))
_REASON = re.compile(r",? (?:because|since) |, as (?!well)")
_LINE_MARKERS_TRIED = 10
_TAIL_CHARS = 2000
_SPECIAL_TOKEN = re.compile(r"<\|\w{1,30}\|>")


class NoAnswer(Exception):
    """The message says why."""


class Answer(NamedTuple):
    text: str
    boxed: bool = False


def locate(reply: Reply, kind: Kind, require: Require | Literal["marked"] | None = None) -> Answer:
    """`marked` asks for an answer block or a box."""
    text, in_block, closed = _final_part(reply.text, reply.tags)
    if require == "tag" and not in_block:
        raise NoAnswer(f"there is no {reply.tags.answer_open} block, and require=tag asks for one")
    if (boxes := last_boxes(text, labelled_lists=kind is Kind.LIST)) is not None:
        if not boxes:
            raise NoAnswer("the last box is empty or cut off")
        return Answer(", ".join(boxes), boxed=True)
    if require == "boxed":
        raise NoAnswer("there is no box, and require=boxed asks for one")
    if require == "marked" and not in_block:
        raise NoAnswer(f"there is no {reply.tags.answer_open} block and no box")
    if not (text := _SPECIAL_TOKEN.sub(" ", text).strip()):
        raise NoAnswer("the answer block is empty" if in_block else "there is no text where the answer should be")
    if (stated := stated_answer(text, kind)) is not None:
        if not stated:
            raise NoAnswer("the last stated answer is empty or cut off")
        return Answer(stated)
    if is_bare(text, kind):
        return Answer(text)
    sentence, before = sentences.closing(text)
    if not (closed or reply.ended or sentences.is_whole(sentence, kind)):
        raise NoAnswer("no answer is marked, and the closing sentence was cut off")
    if not (found := sentences.answer_in(sentences.with_rivals(sentence, before), kind, before, stated=False)):
        raise NoAnswer("no answer is marked, and the closing sentence holds none")
    return Answer(found)


def stated_answer(text: str, kind: Kind) -> str | None:
    """What follows the last "The answer is" or its like. None if there is no such statement."""
    start = max(_last_end(marker, text) for marker in _MARKERS)
    lines = [match.end() for marker in _LINE_MARKERS for match in deque(marker.finditer(text), _LINE_MARKERS_TRIED)]
    for position in sorted(lines, reverse=True):
        if position < start:
            break
        line, _, rest = text[position:].partition("\n")
        # Headings start so too, so before the last line only mathematics counts.
        if (not rest or is_bare(line, Kind.NUMBER)) and (not line.strip() or is_bare(line, kind)):
            return line.strip()
    if start < 0:
        return None
    sentence = sentences.opening(text[start:])
    for claim in dict.fromkeys((_REASON.split(sentence, 1)[0], sentence)):
        if is_bare(claim, kind):
            return claim
    return sentences.answer_in(sentence, kind, text[:start], stated=True)


def _last_end(marker: re.Pattern[str], text: str) -> int:
    """Where its last match ends, or -1. The end of the text goes first, as a looping text has a match in every line."""
    for start in dict.fromkeys((max(len(text) - _TAIL_CHARS, 0), 0)):
        if last := deque(marker.finditer(text, start), 1):
            return last[0].end()
    return -1


def _final_part(text: str, tags: Tags) -> tuple[str, bool, bool]:
    """The text that may hold the answer, whether it is an answer block, and whether that block is closed."""
    text = text.rpartition(tags.think_close)[2]
    _, opened, block = text.rpartition(tags.answer_open)
    block, closed, after = block.partition(tags.answer_close)
    if not opened and after.strip():  # a stray closing tag ends nothing
        block, closed = text, ""
    if tags.think_open in text and not (opened and closed and not after.strip() and tags.think_open not in block):
        raise NoAnswer(f"{tags.think_open} is never closed, so there is no final answer")
    return block, bool(opened), bool(closed)
