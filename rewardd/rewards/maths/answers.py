"""Chooses a reply's one final answer. The gold's type guides the choice, and its value never does."""

from __future__ import annotations

import contextlib
import enum
import re
from typing import NamedTuple

from ..reading import NoAnswer, Visible, sentences, stances
from ..reading.boxes import GLM_OPEN, separate_parts
from ..reading.marks import Marks, marks_in
from ..reading.statements import Statement
from . import prose
from .arithmetic import NoValue, TooMuchWork
from .prose_words import without_rejected_options
from .readings import MAX_CHARS, read
from .sought import AnswerType, Sought, is_bare, sought_by
from .tree import Expression, Listing, Number, minus, variables
from .values import Values

_PROSE = re.compile(r"(?<![\\a-zA-Z{])[a-zA-Z]{3,} [a-z]{2,} [a-z]{2,} [a-z]{2,}")
_HAS_A_VERB = re.compile(r"^that\b|\b(?:is|are|was|were|has|have|be|equals)\b|=")
_ROUNDED = re.compile(r"approx|about|roughly|≈")
# "The answer is rounded to 2 places" says something about the answer, and gives no other.
_REMARK = re.compile(r"(?:\w+ly |also )?(?:[a-z]+ed|given|written|shown|accurate|in|for|within|an? [a-z]+ of) ")
# Thai has no full stop, so any of its letters may end a sentence.
_FINISHED = re.compile(rf"(?:(?<!\.\.)[.!。！।۔\u0e01-\u0e4f{sentences.FORMULA}]|\*\*)[* ]*\Z")
_ENDS_WITH_A_CHOICE = re.compile(r"(?:[ :选][B-H]|[A-J]\)| correct)\Z")
_HEADING = re.compile(r"\A[^\n]*:\*\*\s*\n(?=\s*\S)")
_COPULA = re.compile(
    r"\b(?:is|are|was|were|be|equals?)\b:?|[=是为は—]|คือ"
    r"|\b(?:es|est|ist|é|è|là|adalah|это|рав(?:ен|на|но)|هي|هو)\b"
)
_SHORT_REPLY = 60  # characters
_NOT_ASSERTED = "no answer is marked, and the closing sentence asks, orders, refuses or denies"


class Source(enum.Enum):
    BOX = enum.auto()  # LaTeX's. GLM's box holds plain text
    BARE = enum.auto()  # a stated answer, an answer block or a whole reply that holds nothing else
    PROSE = enum.auto()


class Answer(NamedTuple):
    text: str
    source: Source


def boxed_answer(part: Visible, sought: Sought, *, otherwise: str) -> Answer:
    """The answer, where it must be in a box. `otherwise` is the reason to give if there is no box."""
    marks = marks_in(part.body)
    if not marks.boxed:
        raise marks.problem or NoAnswer(otherwise)
    return _from_boxes(marks, sought)


def find_answer(part: Visible, sought: Sought) -> Answer:
    """Raises NoAnswer if there is none."""
    marks = marks_in(part.body)
    if marks.boxed or marks.problem:
        if marks.statement and (later := _correction(marks.statement, marks, sought)):
            return later
        if marks.problem:
            raise marks.problem
        return _from_boxes(marks, sought)
    if marks.statement:
        return _from_statement(marks.statement, sought, marks.text[: marks.statement.start])
    if not marks.text:
        raise NoAnswer("there is no text where the answer should be")
    if _is_bare(marks.text, sought.type) and not (read(marks.text).words and stances.orders(marks.text)):
        return Answer(marks.text, Source.BARE)
    return _from_closing_sentence(marks.text, sought, part.finished)


def _from_boxes(marks: Marks, sought: Sought) -> Answer:
    text = ", ".join(marks.boxed)
    if (
        len(marks.boxed) < sought.parts
        and sought_by(read(text)).parts < sought.parts
        and sought.type is not AnswerType.CHOICE
    ):
        text = ", ".join(separate_parts(marks.text, sought.parts)) or text
    return Answer(text, Source.BARE if GLM_OPEN in marks.text else Source.BOX)


def _correction(statement: Statement, marks: Marks, sought: Sought) -> Answer | None:
    """The answer that is stated after a box, if it is of the sort that is sought, and not just the box's rounded."""
    claim = stances.without_asides(statement.text[: sentences.WINDOW])
    if sought.type is AnswerType.ARITHMETIC:
        return None
    if marks.boxed and claim == f"not {marks.boxed[-1]}":
        raise NoAnswer("the last box is questioned or denied")
    answer = Answer(claim, Source.BARE)
    if not _is_bare(claim, sought.type):
        if statement.names_it and _REMARK.match(claim):
            return None
        found = prose.candidates(stances.asserted(claim), sought, "", stated=True)
        if len(found) != 1 or sought.type is AnswerType.WORDS:
            return None
        answer = Answer(found[0], Source.PROSE)
    if marks.boxed and _ROUNDED.search(claim) and _may_round_to(marks.boxed[-1], answer.text):
        return None
    reading = read(answer.text)
    given = (
        AnswerType.NUMBER
        if reading.choice and reading.choice.text and sought.type is not AnswerType.CHOICE
        else sought_by(reading).type
    )
    if AnswerType.WORDS in (given, sought.type) or AnswerType.CHOICE in (given, sought.type):
        return answer if given is sought.type else None
    is_too_plain = given is AnswerType.NUMBER and sought.type is not AnswerType.NUMBER and not _boxes_a_number(marks)
    is_too_rich = sought.type is AnswerType.NUMBER and given is AnswerType.EXPRESSION
    return None if reading.tree is None or is_too_plain or is_too_rich else answer


def _may_round_to(boxed: str, stated: str) -> bool:
    """True unless both are plain values, and far apart."""
    exact, rounded = read(boxed).tree, read(stated).tree
    if not (isinstance(exact, Expression) and isinstance(rounded, Number)) or variables(exact):
        return True
    with contextlib.suppress(NoValue, TooMuchWork):
        return bool(abs(Values().at(minus(exact, rounded), {})) <= abs(Values().at(rounded, {})) / 10 + 0.5)
    return True


def _boxes_a_number(marks: Marks) -> bool:
    return not marks.boxed or sought_by(read(marks.boxed[-1])).type is AnswerType.NUMBER


def _from_statement(statement: Statement, sought: Sought, before: str) -> Answer:
    if not statement.text:
        raise NoAnswer("the last stated answer is empty or cut off")
    if len(statement.text) > MAX_CHARS:
        return Answer(statement.text, Source.BARE)
    claim = stances.without_asides(statement.text)
    if _is_bare(claim, sought.type):
        return Answer(claim, Source.BARE)
    if not (claim := stances.asserted(claim)):
        return Answer(statement.text, Source.BARE)  # it matches only a gold that says the same
    if statement.names_it and sought.type not in (AnswerType.WORDS, AnswerType.CHOICE):
        if leading := prose.leading(claim, sought):
            return Answer(leading, Source.PROSE)
        if (
            not _HAS_A_VERB.search(claim) or claim[0].isdigit()
        ):  # "the cube of 3" is a value in words, and no sentence about one
            return Answer(claim, Source.BARE)
    found = prose.candidates(claim, sought, before, stated=True)
    return Answer(found[-1], Source.PROSE) if found else Answer(claim, Source.BARE)


def _from_closing_sentence(text: str, sought: Sought, finished: bool) -> Answer:
    is_numeric = sought.type not in (AnswerType.WORDS, AnswerType.CHOICE)
    sentence, before = sentences.closing(text, past_exclamations=is_numeric)
    if "=" in before:  # After some working, "**4. Divide:**" is a step's heading, and no order.
        sentence = _HEADING.sub("", sentence)
    # A limit on tokens does not cut a reply that is one short sentence, so that needs no full stop after its number.
    finished = finished or (sentence == text and len(text) <= _SHORT_REPLY and text[-1].isdigit())
    if sentence and not (finished or _is_finished(sentence, sought.type)):
        raise NoAnswer("no answer is marked, and the closing sentence was cut off")
    if sought.type is AnswerType.CHOICE:
        sentence = without_rejected_options(sentence)
    if not (claim := stances.asserted(sentence)) and sentence:
        raise NoAnswer(_NOT_ASSERTED)
    if (
        "=" not in before + claim
        and _is_bare(claim, sought.type)
        and stances.orders(sentences.closing(before).sentence)
    ):
        raise NoAnswer(_NOT_ASSERTED)  # the task, on a line of its own under the order
    if before.endswith("\n"):
        # A bare answer under another is a list, one to a line, and not the last step of some working.
        lines = [line.lstrip("-• ") for line in (before.rstrip().rpartition("\n")[2], claim)]
        if all(read(line).choice for line in lines):
            raise NoAnswer("no answer is marked, and the reply ends with a list of options")
        if all("=" not in line and _is_bare(line, sought.type) and read(line).tree for line in lines):
            return Answer(", ".join(lines), Source.BARE)
    if not (found := prose.candidates(claim, sought, before, stated=False)):
        if sought.type is AnswerType.CHOICE and claim == text and len(text) <= _SHORT_REPLY:
            return Answer(text, Source.BARE)  # it may be the option's own text
        raise NoAnswer("no answer is marked, and the closing sentence holds none")
    return Answer(found[-1], Source.PROSE)


def _is_finished(sentence: str, answer_type: AnswerType) -> bool:
    """Whether it has its full stop, or ends with the quantity that it announces."""
    masked = sentences.masked(sentence)
    if "\\[" in masked or "\\(" in masked or masked.count("{") > masked.count("}"):
        return False
    if answer_type is AnswerType.CHOICE and _ENDS_WITH_A_CHOICE.search(masked):
        return True
    if _FINISHED.search(masked) or _is_bare(sentence, answer_type):
        return True
    return any(_is_bare(sentence[copula.end() :], answer_type) for copula in list(_COPULA.finditer(masked))[-1:])


def _is_bare(text: str, answer_type: AnswerType) -> bool:
    """Plain prose is told at a glance, which spares reading it."""
    if len(text) > MAX_CHARS:
        return "\n" not in text and not _PROSE.search(text, 0, MAX_CHARS)
    if answer_type is not AnswerType.CHOICE and len(text) > 40 and _PROSE.search(text) and "\\text" not in text[-200:]:
        return False
    reading = read(text)
    is_working = (
        "\n" in text and "=" in text and isinstance(reading.tree, Listing) and answer_type is not AnswerType.LIST
    )
    return is_bare(reading, answer_type) and not is_working
