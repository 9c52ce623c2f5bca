"""Chooses a reply's one final answer. The gold's shape guides the choice, and its value never does."""

from __future__ import annotations

import enum
import re
from typing import NamedTuple

from ..reading import NoAnswer, Visible, sentences
from ..reading.boxes import separate_parts
from ..reading.marks import Marks, marks_in
from ..reading.statements import Statement
from . import prose
from .readings import MAX_CHARS, read
from .shapes import Shape, Sought, is_bare, sought_by
from .tree import Listing

_PROSE = re.compile(r"(?<![\\a-zA-Z{])[a-zA-Z]{3,} [a-z]{2,} [a-z]{2,} [a-z]{2,}")
_HAS_A_VERB = re.compile(r"^that\b|\b(?:is|are|was|were|has|have|be|equals)\b|=")
_ROUNDED = re.compile(r"approx|about|roughly|≈")
_FINISHED = re.compile(rf"(?:(?<!\.\.)[.!。।{sentences.FORMULA}]|\*\*)[* ]*\Z")
_COPULA = re.compile(r"\b(?:is|are|was|were|be|equals?)\b:?|[=是为]")


class Source(enum.Enum):
    BOX = enum.auto()
    BARE = enum.auto()  # a stated answer, an answer block or a whole reply that holds nothing else
    PROSE = enum.auto()


class Answer(NamedTuple):
    text: str
    source: Source


def boxed_answer(part: Visible, sought: Sought) -> Answer:
    """The answer, where it must be in a box."""
    marks = marks_in(part.body)
    if not marks.boxed:
        raise marks.problem or NoAnswer("there is no box, and require=boxed asks for one")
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
        return _from_statement(marks.statement, sought)
    if not marks.text:
        raise NoAnswer("there is no text where the answer should be")
    if _is_bare(marks.text, sought.shape):
        return Answer(marks.text, Source.BARE)
    return _from_closing_sentence(marks.text, sought, part.finished)


def _from_boxes(marks: Marks, sought: Sought) -> Answer:
    text = ", ".join(marks.boxed)
    if len(marks.boxed) < sought.parts and sought_by(read(text)).parts < sought.parts and sought.shape is not Shape.CHOICE:
        text = ", ".join(separate_parts(marks.text, sought.parts)) or text
    return Answer(text, Source.BOX)


def _correction(statement: Statement, marks: Marks, sought: Sought) -> Answer | None:
    """The answer that is stated after a box, if it is of the sort that is sought, and not just the box's rounded."""
    claim = sentences.without_asides(statement.text[: sentences.WINDOW])
    if sought.shape is Shape.ARITHMETIC or _ROUNDED.search(claim):
        return None
    answer = Answer(claim, Source.BARE)
    if not _is_bare(claim, sought.shape):
        found = prose.candidates(sentences.asserted(claim), sought, "", stated=True)
        if len(found) != 1 or sought.shape is Shape.WORDS:
            return None
        answer = Answer(found[0], Source.PROSE)
    reading = read(answer.text)
    given = Shape.NUMBER if reading.choice and reading.choice.text and sought.shape is not Shape.CHOICE else sought_by(reading).shape
    if Shape.WORDS in (given, sought.shape) or Shape.CHOICE in (given, sought.shape):
        return answer if given is sought.shape else None
    is_too_plain = given is Shape.NUMBER and sought.shape is not Shape.NUMBER and not _boxes_a_number(marks)
    is_too_rich = sought.shape is Shape.NUMBER and given is Shape.EXPRESSION
    return None if reading.tree is None or is_too_plain or is_too_rich else answer


def _boxes_a_number(marks: Marks) -> bool:
    return not marks.boxed or sought_by(read(marks.boxed[-1])).shape is Shape.NUMBER


def _from_statement(statement: Statement, sought: Sought) -> Answer:
    if not statement.text:
        raise NoAnswer("the last stated answer is empty or cut off")
    if len(statement.text) > MAX_CHARS:
        return Answer(statement.text, Source.BARE)
    claim = sentences.without_asides(statement.text)
    if _is_bare(claim, sought.shape):
        return Answer(claim, Source.BARE)
    if not (claim := sentences.asserted(claim)):
        return Answer(statement.text, Source.BARE)  # it matches only a gold that says the same
    if statement.names_it and sought.shape not in (Shape.WORDS, Shape.CHOICE):
        if leading := prose.leading(claim, sought):
            return Answer(leading, Source.PROSE)
        if not _HAS_A_VERB.search(claim):  # "the cube of 3" is a value in words, and no sentence about one
            return Answer(claim, Source.BARE)
    found = prose.candidates(claim, sought, statement.before, stated=True)
    return Answer(found[-1], Source.PROSE) if found else Answer(claim, Source.BARE)


def _from_closing_sentence(text: str, sought: Sought, finished: bool) -> Answer:
    sentence, before = sentences.closing(text)
    if sentence and not (finished or _is_finished(sentence, sought.shape)):
        raise NoAnswer("no answer is marked, and the closing sentence was cut off")
    if not (claim := sentences.asserted(sentence)) and sentence:
        raise NoAnswer("no answer is marked, and the closing sentence asks, orders, refuses or denies")
    if before.endswith("\n"):
        # A bare answer under another is a list, one to a line, and not the last step of some working.
        lines = [line.lstrip("-• ") for line in (before.rstrip().rpartition("\n")[2], claim)]
        if all("=" not in line and _is_bare(line, sought.shape) and read(line).tree for line in lines):
            return Answer(", ".join(lines), Source.BARE)
    if not (found := prose.candidates(claim, sought, before, stated=False)):
        raise NoAnswer("no answer is marked, and the closing sentence holds none")
    return Answer(found[-1], Source.PROSE)


def _is_finished(sentence: str, shape: Shape) -> bool:
    """Whether it has its full stop, or ends with the quantity that it announces."""
    masked = sentences.masked(sentence)
    if "\\[" in masked or "\\(" in masked:
        return False
    if _FINISHED.search(masked) or _is_bare(sentence, shape):
        return True
    return any(_is_bare(sentence[copula.end() :], shape) for copula in list(_COPULA.finditer(masked))[-1:])


def _is_bare(text: str, shape: Shape) -> bool:
    """Plain prose is told at a glance, which spares reading it."""
    if len(text) > MAX_CHARS:
        return "\n" not in text and not _PROSE.search(text, 0, MAX_CHARS)
    if shape is not Shape.CHOICE and len(text) > 80 and _PROSE.search(text) and "\\text" not in text[-200:]:
        return False
    reading = read(text)
    is_working = "\n" in text and "=" in text and isinstance(reading.tree, Listing) and shape is not Shape.LIST
    return is_bare(reading, shape) and not is_working
