"""Reads a dataset's gold, in the shapes that datasets hold it."""

from __future__ import annotations

import ast
import contextlib
import functools
import math
import re
import warnings
from typing import NamedTuple

from ..definition import Unusable
from ..reading import sentences, stances
from ..reading.boxes import contents, last_run
from ..reading.statements import last_statement
from .normalise import repaired
from .readings import Reading, read
from .sought import AnswerType, Sought, is_bare, sought_by

_PLACEHOLDERS = ("nan", "null", "n/a", "#n/a", "todo", "tbd")
_DANGLING = re.compile(r"(?:(?<![\w)}])[-+*]|\d[-+*]|[/^_=]|\\frac|sqrt|\{\})\Z")
_CALCULATION = re.compile(r"\d ?(?:[-+*/×x]|\\times|\\cdot) ?\$?\d[\d.,+\-*/×x$ ]*= ?\$?(?:<<|\d)")
_STEP = re.compile(
    r"\b(?:we|I) (?:add|subtract|multiply|divide|double|get|obtain|find|compute|calculate|see)\b|\blet's\b|\bstep \d"
    r"|\d.*[.\n] *(?:so|then|therefore|thus|hence)\b[^.$]*\d[^.$]*\.?\Z",
    re.IGNORECASE,
)
_LIST, _LIST_OF_TEXTS = re.compile(r"\s*\["), re.compile(r"""\s*\[\s*["']""")
_NO_COMMA = re.compile(r"""(?<=[^\s,\[]["'])\s+(?=["'])""")  # numpy prints none, and Python would join the two texts
_LONGEST_LIST = 10_000


class Gold(NamedTuple):
    text: str
    sought: Sought


def read_golds(solution: object, *, whole_list: bool = False) -> list[Gold]:
    """The accepted answers. A list holds several, unless with `whole_list` it is one vector. Raises Unusable."""
    if isinstance(solution, str) and (_LIST if whole_list else _LIST_OF_TEXTS).match(solution):
        solution = _spelled_list(solution)
    if not isinstance(solution, list):
        return [_gold(_as_text(solution))]
    if not solution:
        raise Unusable("the gold is an empty list")
    if whole_list:
        return [
            _gold(
                _as_text(solution[0])
                if solution == solution[:1] and not isinstance(solution[0], list)
                else _as_matrix(solution)
            )
        ]
    golds, problems = [], []
    for entry in solution:
        try:
            golds.append(_gold(_as_text(entry)))
        except Unusable as problem:
            problems.append(problem)
    if not golds:
        raise problems[-1]
    return golds


def _spelled_list(text: str) -> object:
    """A list that was saved as text, by JSON or by Python. Any other text stays as it is."""
    with (
        contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # about escapes such as \d, which LaTeX is full of
        if len(text) <= _LONGEST_LIST and isinstance(
            spelled := ast.literal_eval(_NO_COMMA.sub(", ", text.strip())), list
        ):
            return spelled
    return text


def _as_matrix(rows: list[object]) -> str:
    cells = ([_as_text(entry) for entry in (row if isinstance(row, list) else [row])] for row in rows)
    return "\\begin{pmatrix} " + " \\\\ ".join(map(" & ".join, cells)) + " \\end{pmatrix}"


def _as_text(solution: object) -> str:
    if isinstance(solution, float) and not math.isfinite(solution):
        raise Unusable(f"the gold is {solution}")
    if not isinstance(solution, str | int | float):
        raise Unusable(f"the gold must be text, a number or a list of them, not {solution!r:.60}")
    return str(solution)


@functools.lru_cache(maxsize=1024)
def _gold(solution: str) -> Gold:
    text = _marked_part(repaired(solution).strip())
    reading = read(text)
    if not reading.spelling or text.lower() in _PLACEHOLDERS:
        raise Unusable("the gold is empty")
    if reading.tree is None and not reading.choice:
        if _is_worked_solution(reading):
            raise Unusable("the gold is a worked solution with no marked answer. Box the answer, or put it after ####")
        if _is_broken(reading):
            raise Unusable(f"the gold cannot be read: {reading.problem}")
    return Gold(text, sought_by(reading))


def _marked_part(text: str) -> str:
    text = text.rpartition("</think>")[2].rpartition("<answer>")[2].partition("</answer>")[0].strip()
    if run := last_run(text, across_names=True):
        if not run[-1].content:
            raise Unusable("the gold's last box is empty or cut off")
        return ", ".join(contents(run))
    _, marked, last = text.rpartition("####")
    if marked and "\n" not in last.strip():
        return last.strip()
    text = text.replace(". A: ", ".\nA: ") if re.search(r"=.*\. A: \S+\Z", text) else text
    if statement := last_statement(text):
        claim = stances.without_asides(statement.text[: sentences.WINDOW])
        if any(is_bare(read(claim), answer_type) for answer_type in (AnswerType.EXPRESSION, AnswerType.WORDS)):
            return claim
    return text


def _is_worked_solution(reading: Reading) -> bool:
    """Prose that calculates or goes through steps, as opposed to an answer that is a sentence."""
    if len(reading.text) > sentences.WINDOW:
        return "\n" in reading.text or ". " in reading.text
    has_several = bool(sentences.opening(reading.text)[1].strip())
    return reading.words >= 4 and bool(
        _CALCULATION.search(reading.text) or (has_several and _STEP.search(reading.text))
    )


def _is_broken(reading: Reading) -> bool:
    """Cut off or garbled, as opposed to merely unusual, which can still be matched as text."""
    text = reading.text.replace("\\{", "").replace("\\}", "")
    return (
        not re.search(r"[^\W_]|[∞∅]", text)
        or text.count("{") != text.count("}")
        or _DANGLING.search(reading.spelling) is not None
        or (not reading.words and sum(map(text.count, "([")) > sum(map(text.count, ")]")))
    )
