"""Decides whether an answer's text matches a gold's: as the same text, as choices, or as trees."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from . import spelled
from .algebra import with_vectors_alike
from .arithmetic import TooMuchWork
from .choices import read_choice
from .compare import Mismatch, TreeComparison
from .expressions import LetterUnits
from .normalise import with_a_decimal_comma, without_indian_groups
from .readings import MAX_CHARS, Reading, read
from .tree import Add, Expression, Listing, Node, Quantity, Variable, holds, parts, substituted, variables
from .vocabulary import ALTERNATIVES, DIRECTIONS, NUMBER_WORDS

_NO_NOUNS = DIRECTIONS.union(
    ALTERNATIVES, NUMBER_WORDS, "not mod twice squared cubed hundred thousand million billion".split()
)
_LETTER_AND_COLON = re.compile(r"\A(\\text\w*\{)?([A-J]):(?!.*:)(?=[ }\\])")
_RESTATED = re.compile(
    r"(?![\s\S]{200})([^()]*\d[^()]*?)(?: |\\[ ,;]|\\q?quad)\((?: |=|i\.e\.,?)*(≈|\\approx)?(.+)\)\.?"
)
_AROUND_BRACKETS = re.compile(r"\\[()]|\\(?:left|right)|\\?\$|\\text\{(?= ?\()|(?<=\))\}\Z")
_TASK = re.compile(r"\\det|mod(?![a-z])|\{vmatrix\}")  # a determinant or a remainder that is still to be worked out
_COUNTED = re.compile(r"([-\d.,/ ]*\d) \((\$|(?:\d+(?:-|\w\w ))?[A-Za-z]{3}[A-Za-z', -]*)\)")


class Leniency(NamedTuple):
    """What the options, and the place where the answer stood, allow it."""

    rel_tol: float = 0.0
    keep_form: bool = False
    in_latex: bool = True  # there a bare `m` after a number is a variable
    in_prose: bool = False


# A group's completions often give the same answer. This is a pure function, so the cache changes no result.
@functools.lru_cache(maxsize=4096)
def mismatch(gold_text: str, answer_text: str, leniency: Leniency) -> Mismatch | None:
    """None if the answer matches."""
    if gold_text == answer_text:
        return None
    if spelled.is_spelled(gold_text):
        return _spelled_mismatch(gold_text, answer_text, leniency)
    gold_text, answer_text = with_vectors_alike(gold_text, answer_text)
    gold = read(gold_text)
    # By itself `C: 42` may be a named value. It is a choice with its text only where the gold shows that one is sought.
    answer = read(_LETTER_AND_COLON.sub(r"\1\2.", answer_text) if gold.choice else answer_text)
    if not (found := _mismatch(gold, answer, leniency)):
        is_a_letter = answer.choice and not answer.choice.text
        return None if is_a_letter or spelled.keeps_spelled_parts(gold_text, answer_text) else Mismatch.SPELLING
    if not answer.words and (count := _count_of(gold)) and not _mismatch(count, answer, leniency):
        return None
    # An equal number may follow in brackets.
    if ")" in answer.text and (restated := _RESTATED.fullmatch(_AROUND_BRACKETS.sub("", answer.text))):
        value, again = read(restated[1].strip()), read(restated[3])
        nearly = leniency._replace(rel_tol=0.02) if restated[2] else leniency
        if again.tree and not variables(again.tree) and not _mismatch(again, value, nearly):
            return _mismatch(gold, value, leniency)
    return found


def _spelled_mismatch(gold_text: str, answer_text: str, leniency: Leniency) -> Mismatch | None:
    choice = read_choice(answer_text)
    (wanted, gold_label), (given, label) = map(spelled.split, (gold_text, (choice and choice.text) or answer_text))
    if not spelled.is_same(wanted, given):
        return Mismatch.SPELLING
    return _mismatch(read(f"2 {gold_label}"), read(f"2 {label}"), leniency._replace(in_latex=False))


def _count_of(gold: Reading) -> Reading | None:
    """The number of a gold that says in brackets what it counts. That may be any noun, as in `9 (halves)`."""
    counted = _COUNTED.fullmatch(gold.text)
    if not counted or (gold.tree and variables(gold.tree)) or not _NO_NOUNS.isdisjoint(counted[2].lower().split()):
        return None
    return read(counted[1])


def _mismatch(gold: Reading, answer: Reading, leniency: Leniency) -> Mismatch | None:
    if gold.choice and answer.choice:
        if gold.choice.letters != answer.choice.letters:
            return Mismatch.DIFFERS
        if not (gold.choice.text and answer.choice.text):
            return None
    elif gold.choice and len(gold.choice.letters) > 1 and gold.spelling != answer.spelling:
        return Mismatch.DIFFERS
    if gold.spelling == answer.spelling:
        return None
    if gold.tree is None or answer.tree is None:
        return Mismatch.NOT_VERBATIM if gold.tree is None else Mismatch.UNREADABLE
    if _TASK.search(answer.text) and not _TASK.search(gold.text) and not variables(gold.tree):
        return Mismatch.UNFINISHED
    comparison = TreeComparison(leniency.rel_tol, keep_form=leniency.keep_form, in_prose=leniency.in_prose)
    try:
        if any(wanted and given and comparison.same(wanted, given) for wanted, given in _trees(gold, answer, leniency)):
            return None
    except TooMuchWork:
        return Mismatch.TOO_MUCH_WORK
    return comparison.mismatch


def is_same_text(gold_text: str, text: str) -> bool:
    """Whether a text is the gold's, apart from spacing and wrapping. One of quite another length is not even read."""
    if len(gold_text) > MAX_CHARS // 2 and read(text.strip()).spelling == read(gold_text).spelling:
        return True
    if len(text) > len(gold_text) * 1.2 + 20 or " " not in gold_text:
        return text.strip() == gold_text
    gold = read(gold_text)
    return text.strip() == gold_text or (bool(gold.words) and not gold.choice and read(text).spelling == gold.spelling)


def _trees(gold: Reading, answer: Reading, leniency: Leniency) -> Iterator[tuple[Node | None, Node | None]]:
    """The two trees, and then other readings of a text that is ambiguous, where the other side shows which is meant."""
    assert gold.tree and answer.tree
    yield gold.tree, answer.tree
    if isinstance(gold.tree, Listing) != isinstance(answer.tree, Listing):
        yield read(without_indian_groups(gold.text)).tree, read(without_indian_groups(answer.text)).tree
        if isinstance(answer.tree, Listing):
            yield gold.tree, read(with_a_decimal_comma(answer.text)).tree
    if constants := _renamed_constants(gold.tree, answer.tree):
        yield gold.tree, substituted(answer.tree, constants)
    # A lone letter may be a unit or a variable: `5m` is five metres beside a unit.
    if variables(gold.tree):
        if _has_unit(answer.tree):
            yield read(gold.text, LetterUnits.ANY).tree, answer.tree
            yield gold.tree, read(answer.text, LetterUnits.NONE).tree
    elif variables(answer.tree):
        if _has_unit(gold.tree):
            yield gold.tree, read(answer.text, LetterUnits.ANY).tree
            yield read(gold.text, LetterUnits.NONE).tree, answer.tree
        elif not leniency.in_latex:
            yield gold.tree, read(answer.text, LetterUnits.SPACED).tree


def _renamed_constants(gold: Node, answer: Node) -> dict[Expression, Expression]:
    """An arbitrary constant is no variable, and may be `c` or `C`. It is one in a sum whose only variable is x or t."""
    wanted, given = variables(gold), variables(answer)
    constants = {name for name in wanted | given if name[0] in "cC" and name[1:2] in ("", "_")}
    if not constants or not holds(gold, Add) or (wanted - constants - {"y", "f"}) not in ({"x"}, {"t"}, {"x", "t"}):
        return {}
    return {Variable(name): Variable(name.swapcase()) for name in constants - wanted if name.swapcase() not in given}


def _has_unit(tree: Node) -> bool:
    return any(isinstance(part, Quantity) and part.label.unit for part in parts(tree))
