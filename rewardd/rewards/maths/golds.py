"""Reads a dataset's gold, in the shapes that datasets hold it."""

import ast
import contextlib
import functools
import math
import re
import warnings
from typing import Literal, NamedTuple

from ..definition import Unusable
from ..reading import sentences, stances
from ..reading.boxes import contents, last_run
from ..reading.statements import statements_backwards
from .matching import Leniency, mismatch
from .normalise import repaired
from .readings import Reading, read
from .sought import AnswerType, Sought, is_bare, sought_by
from .spelled import is_spelled

_PLACEHOLDERS = ("nan", "null", "n/a", "#n/a", "todo", "tbd")
_DANGLING = re.compile(r"(?:(?<![\w)}])[-+*]|\d[-+*]|[/^_=]|\\frac|sqrt|\{\})\Z")
_CALCULATION = re.compile(r"\d ?(?:[-+*/×x]|\\times|\\cdot) ?\$?\d[\d.,+\-*/×x$ ]*= ?\$?(?:<<|\d)")
_STEP = re.compile(
    r"\b(?:we|I) (?:add|subtract|multiply|divide|double|get|obtain|find|compute|calculate|see)\b|\blet's\b|\bstep \d"
    r"|\d.*[.\n] *(?:so|then|therefore|thus|hence)\b[^.$]*\d[^.$]*\.?\Z|=.*。所以",
    re.IGNORECASE,
)
_LIST, _LIST_OF_TEXTS = re.compile(r"\s*\["), re.compile(r"""\s*\[\s*["']""")
_NO_COMMA = re.compile(r"""(?<=[^\s,\[]["'])\s+(?=["'])""")  # numpy prints none, and Python would join the two texts
_LONGEST_LIST = 10_000
_ARGUES = re.compile(
    r"\b(?:[Ww]e|[Ll]et|[Ss]tep \d|[Pp]roof|Suppose|Assume|Consider|Since|Then|So|[Hh]ence|[Tt]hus|[Tt]herefore|proves"
    r"|Next|(?:Note|Observe|follows) that|[A-Z][a-z]+ing\b[^.]* (?:gives|yields)|QED)\b"
)
_DEDUCES = re.compile(r"\. (?:Then|Entonces|Dann|Donc|Alors|Então|Тогда)\b.*=|[。，](?:所以|因此|解得|故).*[=。]")
_WORD = re.compile(r"[\u4e00-\u9fff]{1,2}|(?<![\\\w])[^\W\d_]{2,}")
_LONGEST_ANSWER = 3  # sentences
_FEWEST_WORDS = 10  # of an argument
ListMeaning = Literal["any", "whole"] | None


class Gold(NamedTuple):
    """One accepted answer, and the sort of answer that it is."""

    text: str
    sought: Sought


def read_golds(solution: object, meaning: ListMeaning = None) -> list[Gold]:
    """The accepted answers. `meaning` says whether a list holds several or is one vector. Raises Unusable."""
    if isinstance(solution, str) and (_LIST if meaning == "whole" else _LIST_OF_TEXTS).match(solution):
        solution = _spelled_list(solution)
    if not isinstance(solution, list):
        return [_gold(_as_text(solution))]
    if meaning == "whole" and solution and (solution[1:] or isinstance(solution[0], list)):
        return [_gold(_as_matrix(solution))]
    golds = [_gold(_as_text(entry)) for entry in solution if entry is not None and str(entry).strip()]
    if not golds:
        raise Unusable("the gold is an empty list")
    first, strict = golds[0].text, Leniency()
    if not meaning and any(mismatch(first, g.text, strict) and mismatch(g.text, first, strict) for g in golds[1:]):
        raise Unusable(
            "the gold is a list of different values. Set list=any if each is an accepted answer, or list=whole if they "
            "are one answer"
        )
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
    if is_spelled(text):
        return Gold(text, Sought(AnswerType.EXPRESSION) if reading.choice else sought_by(reading))
    if not reading.choice and (reading.words or reading.tree is None) and _is_worked_solution(reading):
        raise Unusable("the gold is a worked solution with no marked answer. Box the answer, or put it after ####")
    if not reading.choice and reading.tree is None and _is_broken(reading):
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
    if statement := next(statements_backwards(text, text, text, 0), None):
        claim = stances.without_asides(statement.text[: sentences.WINDOW])
        if any(is_bare(read(claim), answer_type) for answer_type in (AnswerType.EXPRESSION, AnswerType.WORDS)):
            return claim
    return text


def _is_worked_solution(reading: Reading) -> bool:
    """Prose that calculates, argues or goes on at length, as opposed to an answer in a sentence or two."""
    text = sentences.masked(reading.text[: sentences.WINDOW])
    words, count = len(_WORD.findall(text)), len(re.findall(r"[.!?]\s+[A-ZА-Я]|。\s*\S", text)) + 1
    is_long = words >= _FEWEST_WORDS
    argues = count > 1 and ((is_long and _ARGUES.search(text)) or _DEDUCES.search(reading.text, 0, sentences.WINDOW))
    if argues or (is_long and count > _LONGEST_ANSWER):
        return True
    if reading.tree:
        return False
    if len(reading.text) > sentences.WINDOW:
        is_working = is_long or reading.text.count("=") > 1  # A large matrix is neither.
        return is_working and ("\n" in reading.text or ". " in reading.text)
    has_steps = sentences.opening(reading.text)[1].strip() and _STEP.search(reading.text)
    return reading.words >= 4 and bool(has_steps or _CALCULATION.search(reading.text))


def _is_broken(reading: Reading) -> bool:
    """Cut off or garbled, as opposed to merely unusual, which can still be matched as text."""
    text = reading.text.replace("\\{", "").replace("\\}", "")
    return (
        not re.search(r"[^\W_]|[∞∅]", text)
        or text.count("{") != text.count("}")
        or _DANGLING.search(reading.spelling) is not None
        or (not reading.words and sum(map(text.count, "([")) > sum(map(text.count, ")]")))
    )
