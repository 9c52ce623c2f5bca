"""Finds the last box, and those that are joined to it, in linear time."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

_BOX = re.compile(r"\\(?:boxed|fbox)(?![a-zA-Z])\s*")
_BRACE = re.compile(r"\\[\\{}]|[{}]")
_UNBRACED = re.compile(r"[^\s$]{0,100}")  # MATH has `\boxed 5`
_WRAPPING = re.compile(r"\\(?:text\w*|mathrm|q?quad|displaystyle)|\\[\[\](),;! ]|[${}*~\s]")
_JOINER = re.compile(r"(?:[,;/，、或和]|and|or)+(?:maybe|perhaps|possibly)?(?:([a-z])(_?\w)?=)?", re.IGNORECASE)
_LONGEST_JOINER = 60
_MOST = 200


def last_boxes(text: str, *, labelled_lists: bool = False) -> list[str] | None:
    """The contents of the final run of boxes, without repeats. None if there is no box; empty if the last is broken.

    With `labelled_lists`, `a = [1], b = [2]` is a run too, and not only `x = [1] or x = [2]`.
    """
    run: list[str] = []
    following = len(text)  # where the earliest box of the run starts
    opening = None
    for opening in itertools.islice(_openings_backwards(text), _MOST):
        content, end = _content(text, opening.end(), following)
        if content is None and run:
            # It holds the boxes found so far, or else it was abandoned.
            content, end = _content(text, opening.end(), min(len(text), opening.end() + 5000))
            if content is None:
                break
            run.clear()
        elif run and not _joined(text, opening.start(), end, following, labelled_lists):
            break
        if not content or content.isspace():
            break
        run.append(content.strip())
        following = opening.start()
    return list(dict.fromkeys(reversed(run))) if opening else None


def _openings_backwards(text: str) -> Iterator[re.Match[str]]:
    starts = {command: text.rfind(command) for command in ("\\boxed", "\\fbox")}
    while starts[command := max(starts, key=starts.__getitem__)] >= 0:
        if opening := _BOX.match(text, starts[command]):
            yield opening
        starts[command] = text.rfind(command, 0, starts[command])


def _content(text: str, start: int, limit: int) -> tuple[str | None, int]:
    if not text.startswith("{", start):
        match = _UNBRACED.match(text, start, limit)
        assert match
        return match[0].rstrip(".,"), match.end()
    depth = 0
    for brace in _BRACE.finditer(text, start, limit):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return text[start + 1 : brace.start()], brace.end()
    return None, limit


def _joined(text: str, start: int, end: int, following: int, labelled_lists: bool) -> bool:
    if following - end > _LONGEST_JOINER:
        return False
    between = _WRAPPING.sub("", text[end:following])
    if not (match := _JOINER.fullmatch(between)):
        return False
    if not match[1] or labelled_lists or "or" in between:
        return True
    return re.search(rf"{match[1]}(_?\w)?=$", _WRAPPING.sub("", text[max(start - 20, 0) : start])) is not None
