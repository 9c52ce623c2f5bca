"""Takes the value out of the text that holds an answer. The gold's type guides that, and its value never does."""

import enum
import re
from typing import NamedTuple

from ..reading import NoAnswer, sentences, stances
from ..reading.boxes import GLM_OPEN, separate_parts
from ..reading.marks import Marks
from ..reading.statements import Statement
from . import prose
from .prose_words import without_rejected_options
from .readings import MAX_CHARS, read
from .sought import AnswerType, Sought, is_bare, sought_by
from .tree import Listing
from .verdicts import verdict_in

_PROSE = re.compile(r"(?<![\\a-zA-Z{])[a-zA-Z]{3,} [a-z]{2,} [a-z]{2,} [a-z]{2,}")
_HAS_A_VERB = re.compile(r"^that\b|\b(?:is|are|was|were|has|have|be|equals)\b|=")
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
    """Where an answer stood, which decides how its letters and words are read."""

    BOX = enum.auto()  # LaTeX's. GLM's box holds plain text
    BARE = enum.auto()  # a stated answer, an answer block or a whole reply that holds nothing else
    PROSE = enum.auto()


class Answer(NamedTuple):
    """The text that is compared with the gold."""

    text: str
    source: Source


def from_unmarked(text: str, sought: Sought, finished: bool) -> Answer:
    """The whole text if it is just an answer, and else what its closing sentence gives. Raises NoAnswer."""
    if not text:
        raise NoAnswer("there is no text where the answer should be")
    if verdict := verdict_in(text, sought.verdicts):
        return Answer(verdict, Source.BARE)
    if is_just_an_answer(text, sought.type) and not (read(text).words and stances.orders(text)):
        return Answer(text, Source.BARE)
    return _from_closing_sentence(text, sought, finished)


def from_boxes(marks: Marks, sought: Sought) -> Answer:
    text = ", ".join(marks.boxed)
    if (
        len(marks.boxed) < sought.parts
        and sought_by(read(text)).parts < sought.parts
        and sought.type is not AnswerType.CHOICE
    ):
        text = ", ".join(separate_parts(marks.text, marks.searched, sought.parts)) or text
    return Answer(verdict_in(text, sought.verdicts) or text, Source.BARE if GLM_OPEN in marks.text else Source.BOX)


def from_statement(statement: Statement, sought: Sought, before: str) -> Answer:
    if not statement.text:
        raise NoAnswer("the last stated answer is empty or cut off")
    if len(statement.text) > MAX_CHARS:
        return Answer(statement.text, Source.BARE)
    claim = verdict_in(statement.text, sought.verdicts) or stances.without_asides(statement.text)
    if sought.type is AnswerType.NUMBER and not claim.isascii() and stances.denies(claim):
        raise NoAnswer("the last stated answer is denied")  # Its words would be read as a counted noun.
    if is_just_an_answer(claim, sought.type):
        return Answer(claim, Source.BARE)
    if not (claim := stances.asserted(claim)):
        return Answer(statement.text, Source.BARE)  # it matches only a gold that says the same
    if statement.names_it and sought.type not in (AnswerType.WORDS, AnswerType.CHOICE):
        if leading := prose.leading(claim, sought):
            return Answer(leading, Source.PROSE)
        if not _HAS_A_VERB.search(claim) or claim[0].isdigit():  # "the cube of 3" is a value in words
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
        and is_just_an_answer(claim, sought.type)
        and stances.orders(sentences.closing(before).sentence)
    ):
        raise NoAnswer(_NOT_ASSERTED)  # the task, on a line of its own under the order
    if before.endswith("\n"):
        # A bare answer under another is a list, one to a line, and not the last step of some working.
        lines = [line.lstrip("-• ") for line in (before.rstrip().rpartition("\n")[2], claim)]
        if all(read(line).choice for line in lines):
            raise NoAnswer("no answer is marked, and the reply ends with a list of options")
        if all("=" not in line and is_just_an_answer(line, sought.type) and read(line).tree for line in lines):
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
    if _FINISHED.search(masked) or is_just_an_answer(sentence, answer_type):
        return True
    return any(
        is_just_an_answer(sentence[copula.end() :], answer_type) for copula in list(_COPULA.finditer(masked))[-1:]
    )


def is_just_an_answer(text: str, answer_type: AnswerType) -> bool:
    """Plain prose is told at a glance, which spares reading it."""
    if len(text) > MAX_CHARS:
        return not _PROSE.search(text)
    if answer_type is not AnswerType.CHOICE and len(text) > 40 and _PROSE.search(text) and "\\text" not in text[-200:]:
        return False
    reading = read(text)
    is_working = (
        "\n" in text and "=" in text and isinstance(reading.tree, Listing) and answer_type is not AnswerType.LIST
    )
    return is_bare(reading, answer_type) and not is_working
