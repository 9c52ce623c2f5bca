"""Reads a dataset's gold, in the shapes that datasets hold it."""

from __future__ import annotations

import contextlib
import functools
import json
import math
import re
from typing import Any, NamedTuple

from ..definition import Unusable
from . import words
from .boxes import last_boxes
from .locate import stated_answer
from .reading import Kind, Reading, kind_of, read

_PLACEHOLDERS = ("nan", "null", "n/a", "#n/a", "todo", "tbd")
_ESCAPES = {"\f": "f", "\b": "b", "\t": "t", "\r": "r"}
_LOST_BACKSLASH = re.compile("\f(?=rac)|\b(?=oxed|inom|egin|eta)|\t(?=ext|imes|heta|an\\b)|\r(?=ight)")
_DANGLING = ("+", "-", "*", "/", "^", "_", "=", "\\frac", "sqrt", "\\")


class Gold(NamedTuple):
    reading: Reading
    kind: Kind


def read_golds(solution: Any) -> list[Gold]:
    """The accepted answers: a list holds several."""
    if isinstance(solution, str) and solution.startswith('["'):  # such a list, saved to CSV
        with contextlib.suppress(ValueError, RecursionError):
            solution = json.loads(solution)
    if not isinstance(solution, list):
        return [_gold(_as_text(solution))]
    golds, problem = [], Unusable("the gold is an empty list")
    for entry in solution:
        try:
            golds.append(_gold(_as_text(entry)))
        except Unusable as error:
            problem = error
    if not golds:
        raise problem
    return golds


def _as_text(solution: Any) -> str:
    if isinstance(solution, float) and not math.isfinite(solution):
        raise Unusable(f"the gold is {solution}")
    if not isinstance(solution, str | int | float):
        raise Unusable(f"the gold must be text, a number or a list of them, not {solution!r:.60}")
    return str(solution)


@functools.lru_cache(maxsize=1024)
def _gold(solution: str) -> Gold:
    text = _marked_part(_repaired(solution).strip())
    reading = read(text)
    if not reading.spelling or text.lower() in _PLACEHOLDERS:
        raise Unusable("the gold is empty")
    if reading.tree is None:
        if words.is_worked_solution(text):
            raise Unusable("the gold is a worked solution with no marked answer. Box the answer, or put it after ####")
        if _is_broken(reading):
            raise Unusable(f"the gold cannot be read: {reading.problem}")
    elif reading.tree.op == "word" and words.is_worked_solution(text):
        raise Unusable("the gold is prose with no marked answer")
    return Gold(reading, kind_of(reading))


def _repaired(text: str) -> str:
    """LaTeX that went through one escaping too few, so that `\\frac` holds a form feed, or one too many."""
    text = _LOST_BACKSLASH.sub(lambda match: "\\" + _ESCAPES[match[0]], text)
    return text if "\\begin{" in text else re.sub(r"\\\\(?=[a-zA-Z]{2})", r"\\", text)


def _marked_part(text: str) -> str:
    text = text.rpartition("</think>")[2].rpartition("<answer>")[2].partition("</answer>")[0].strip()
    if (boxes := last_boxes(text, labelled_lists=True)) is not None:
        if not boxes:
            raise Unusable("the gold's last box is empty or cut off")
        return ", ".join(boxes)
    _, marked, last = text.rpartition("####")
    if marked and "\n" not in last.strip():
        return last.strip()
    stated = stated_answer(text, Kind.EXPRESSION) if "nswer" in text or "答案" in text else None
    return stated or (stated_answer(text, Kind.WORDS) if stated is not None else None) or text


def _is_broken(reading: Reading) -> bool:
    """Cut off or garbled, as opposed to merely unusual, which can still be matched as text."""
    spelling = reading.spelling
    return (
        not re.search(r"[^\W_]|[∞∅]", reading.text)
        or spelling.count("{") != spelling.count("}")
        or spelling[-1] in _DANGLING
        or spelling[-2:] == ("{", "}")
        or spelling.count("(") + spelling.count("[") > spelling.count(")") + spelling.count("]")
    )
