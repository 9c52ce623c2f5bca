"""Chooses a reply's one final answer, for every reward. The gold's type guides the choice, and its value never does."""

import contextlib
import re
from typing import NamedTuple

from .maths import prose
from .maths.arithmetic import NoValue, TooMuchWork
from .maths.extraction import Answer, from_boxes, from_statement, from_unmarked, is_just_an_answer
from .maths.matching import Leniency, mismatch
from .maths.readings import read
from .maths.sought import AnswerType, Sought, sought_by
from .maths.tree import Expression, Number, Quantity, minus, variables
from .maths.units import Label
from .maths.values import Values
from .maths.vocabulary import DIMENSIONS, NUMBER_WORDS
from .reading import NoAnswer, Visible, sentences, stances, visible
from .reading.literals import BLANK
from .reading.markers import Standing
from .reading.marks import Marks, marks_in
from .reading.statements import Statement, corrections_backwards
from .reading.wrapping import without_emoji
from .reply import Reply

_LONGEST_UNMARKED = 300  # characters
_ROUNDED = re.compile(r"approx|about|roughly|≈")
_TYPESET = re.compile(r"\\(?:text(?:bf|it|rm)?|mathrm|mathbf|boxed)\s*\{([^{}]*)\}|\*\*([^*]+)\*\*")
_HEDGE = re.compile(r"\S\s+(?:or|and/or)\s+\S|\\text\{\s*or\s*\}|\b(?:maybe|perhaps|possibly)\b|或", re.IGNORECASE)
_BOUND = re.compile(
    rf"((?:\d\S{{0,9}}|\b(?i:{'|'.join(NUMBER_WORDS)}|half|dozen|hundred|thousand|million)\b)(?: \w{{1,20}}){{0,2}}?"
    r"|\b(?:than|equal to|at|on)) or (?:equal|more|less|above|below|up|before|after|(?:und|ov|few|great|less|high|low"
    r"|old|young|new|lat|earli|soon|long|short|tall|larg|bigg|small|heavi|light|fast|slow|bett|warm|hott|cold)er)\b"
)


class FinalAnswer(NamedTuple):
    """A reply's answer, for rewards that take it as text."""

    text: str
    marked: bool  # False if it is just the whole of a short reply
    hedged: bool  # whether it offers several candidates. A gold may do so too: see `is_hedge`


def final_answer(reply: Reply, gold: str = "") -> FinalAnswer:
    """The marked answer that `find_answer` takes, else the answer block, else a whole short reply. Raises NoAnswer."""
    part = visible(reply)
    marks = marks_in(part.body)
    example = gold or ", ".join(marks.boxed) or next((each.text for each in marks.statements()), "")
    statement = _standing(marks, sought_by(read(example)))
    if statement and statement.standing is not Standing.UNREAL:
        is_long = len(statement.text) > sentences.WINDOW
        if not (claim := statement.text if is_long else stances.without_asides(statement.text)):
            raise NoAnswer("the last stated answer is empty or cut off")
        return FinalAnswer(_untypeset(claim), True, is_hedge(claim))
    if marks.boxed:
        boxed = ", ".join(map(_untypeset, marks.boxed))
        return FinalAnswer(boxed, True, len(marks.boxed) > 1 or is_hedge(boxed))
    if not (text := without_emoji(marks.text)):
        raise NoAnswer("there is no text where the answer should be")
    if not part.has_block and len(text) > _LONGEST_UNMARKED:
        raise NoAnswer("no answer is marked, and the reply is too long to be one")
    return FinalAnswer(_untypeset(text), part.has_block, is_hedge(text))


def find_answer(part: Visible, sought: Sought) -> Answer:
    """The value of the marked answer, or else of the closing sentence. Raises NoAnswer."""
    marks = marks_in(part.body)
    statement = _standing(marks, sought)
    if statement and statement.standing is not Standing.UNREAL:
        return from_statement(statement, sought, marks.text[: statement.start])
    if marks.boxed:
        return from_boxes(marks, sought)
    text = marks.prose[: statement.start] if statement else marks.prose
    text = text.replace(BLANK, "").strip()
    start = max(len(text) - _LONGEST_UNMARKED, 0)  # Only the end of a long text is read, so the rest is not cleaned.
    return from_unmarked(text[:start] + without_emoji(text[start:]), sought, part.finished)


def boxed_answer(part: Visible, sought: Sought, *, otherwise: str) -> Answer:
    """The answer, where it must be in a box. `otherwise` is the reason to give if there is no box."""
    marks = marks_in(part.body)
    if not marks.boxed:
        raise marks.problem or NoAnswer(otherwise)
    boxed = from_boxes(marks, sought)
    if (later := _standing(marks, sought)) and mismatch(boxed.text, from_statement(later, sought, "").text, Leniency()):
        raise NoAnswer("an answer that is in no box replaces the last box")
    return boxed


def is_hedge(text: str) -> bool:
    """Whether a text offers alternatives, as "Paris or Rome" does. A bound such as "5 or more" is one answer."""
    return _HEDGE.search(text) is not None and _HEDGE.search(_BOUND.sub(r"\1", text)) is not None


def _standing(marks: Marks, sought: Sought) -> Statement | None:
    """The stated answer that stands at the end, or None if the last box does or nothing is marked."""
    passed: list[Statement] = []
    for statement in marks.statements():
        if statement.standing >= Standing.ALONE and _replaces(statement, marks, sought):
            passed = [statement]
            break
        passed += [] if marks.end else [statement]
    if len(passed) > 1:  # None replaces another, so the first value stands that is under no condition.
        values = [each for each in passed if each.standing is Standing.EMBEDDED and _gives_a_value(each, marks, sought)]
        passed = values[-1:] or [max(passed, key=lambda each: each.standing)]
    if end := passed[0].end if passed else marks.end:
        corrections = corrections_backwards(marks.text, marks.searched, end)
        if correction := next((each for each in corrections if _gives_a_value(each, marks, sought)), None):
            return correction
    if marks.problem and not passed:
        raise marks.problem
    return passed[0] if passed else None


def _replaces(statement: Statement, marks: Marks, sought: Sought) -> bool:
    """Whether a statement takes the place of an earlier answer: it gives another, or it takes that one back."""
    claim = stances.without_asides(statement.text[: sentences.WINDOW])
    if not marks.end:
        return (
            not claim
            or sought.type is AnswerType.WORDS
            or _gives_a_value(statement, marks, sought)
            or stances.denies(claim)
        )
    if sought.type is AnswerType.ARITHMETIC:
        return False
    if marks.boxed and sought.type is AnswerType.WORDS and claim.startswith(marks.boxed[-1]) and not is_hedge(claim):
        return False  # It only says more of the same.
    takes_it_back = marks.boxed and claim == f"not {marks.boxed[-1]}"
    return bool(takes_it_back) or _gives_a_value(statement, marks, sought)


def _gives_a_value(statement: Statement, marks: Marks, sought: Sought) -> bool:
    """Whether it gives a value of the sort that is sought, which is not just the box's, rounded."""
    claim = value = stances.without_asides(statement.text[: sentences.WINDOW])
    is_emphatic = statement.standing is Standing.EMPHATIC
    if not is_just_an_answer(claim, sought.type):
        if statement.names_it and not is_emphatic and sought.type is not AnswerType.CHOICE:
            return False  # It says something about the answer, as "the answer is in base 10" does.
        found = prose.candidates(stances.asserted(claim), sought, "", stated=True)
        if len(found) != 1:
            return False
        value = found[0]
    if marks.boxed and _ROUNDED.search(claim) and _may_round_to(marks.boxed[-1], value):
        return False
    reading = read(value)
    tree = reading.tree
    label = tree.label if isinstance(tree, Quantity) else Label()
    if not (is_emphatic or label.unit or (label.counts and DIMENSIONS.isdisjoint(label.remainder))):
        return False  # as in "2 digits long"
    has_text = reading.choice and reading.choice.text and sought.type is not AnswerType.CHOICE
    given = AnswerType.NUMBER if has_text else sought_by(reading).type
    if AnswerType.CHOICE in (given, sought.type) or (AnswerType.WORDS in (given, sought.type) and not is_emphatic):
        return given is sought.type
    if given is AnswerType.NUMBER and sought.type is not AnswerType.NUMBER and marks.boxed:
        return sought_by(read(marks.boxed[-1])).type in (AnswerType.NUMBER, AnswerType.WORDS)
    return not (sought.type is AnswerType.NUMBER and given is AnswerType.EXPRESSION)


def _may_round_to(boxed: str, stated: str) -> bool:
    """True unless both are plain values, and far apart."""
    exact, rounded = read(boxed).tree, read(stated).tree
    if not (isinstance(exact, Expression) and isinstance(rounded, Number)) or variables(exact):
        return True
    with contextlib.suppress(NoValue, TooMuchWork):
        return bool(abs(Values().at(minus(exact, rounded), {})) <= abs(Values().at(rounded, {})) / 10 + 0.5)
    return True


def _untypeset(text: str) -> str:
    """Without the bold or upright type that wraps all of it."""
    typeset = _TYPESET.fullmatch(text)
    return (typeset[1] or typeset[2] or "").strip() if typeset else text
