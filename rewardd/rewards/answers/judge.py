"""Picks the rule by which an answer is compared with a gold, and says why they differ."""

from __future__ import annotations

from . import words
from .compare import Comparison
from .evaluate import TooMuchWork
from .expressions import Units, Unsupported
from .gold import Gold
from .locate import Answer
from .reading import Kind, Reading, read
from .tree import Node, renamed, variables, walk

_DIFFERS = "it differs from the gold"


def difference(gold: Gold, answer: Answer, rel_tol: float, *, same_form: bool) -> str:
    """Empty if the answer matches."""
    wanted, given = gold.reading, read(answer.text)
    if wanted.spelling == given.spelling:
        return ""
    numbers = wanted.tree and given.tree and wanted.tree.op == given.tree.op == "num"
    reason = None if numbers else _as_words(gold, answer.text)
    if reason is None:
        given = given if numbers else read(words.without_letter(answer.text))
        if wanted.tree and given.tree:
            reasons = [
                _by_trees(*pair, rel_tol, same_form) for pair in _readings(wanted, given, plain=not answer.boxed)
            ]
            reason = reasons[0] if all(reasons) else ""
        else:
            reason = _by_sympy(wanted, given, gold.kind)
    return f"{reason} ({wanted.text[:80]})" if reason == _DIFFERS else reason


def _as_words(gold: Gold, answer: str) -> str | None:
    """None if the two are to be compared as mathematics."""
    text = gold.reading.text
    if gold.kind is Kind.CHOICE and (wanted := words.choice(text)):
        if given := words.choice(answer):
            return "" if given[0] == wanted[0] else _DIFFERS
        if wanted[1] and read(wanted[1]).spelling == read(answer).spelling:
            return ""
    if words.clock(text) or words.clock(answer):
        return "" if words.same_time(text, answer) else _DIFFERS
    is_phrase = gold.kind is Kind.WORDS or words.phrase(text).isalpha()
    return "" if is_phrase and words.phrase(text) == words.phrase(answer) else None


def _readings(gold: Reading, answer: Reading, *, plain: bool) -> list[tuple[Node, Node]]:
    """A lone letter may be a unit or a variable, and the other side shows which: `5m` is five metres beside a unit."""
    assert gold.tree and answer.tree
    pairs = [(gold, answer)]
    if variables(gold.tree):
        if _has_unit(answer.tree):
            pairs += [(read(gold.text, Units.ANY), answer), (gold, read(answer.text, Units.NONE))]
    elif variables(answer.tree):
        if _has_unit(gold.tree):
            pairs += [(gold, read(answer.text, Units.ANY)), (read(gold.text, Units.NONE), answer)]
        elif plain and "$" not in answer.text and "\\" not in answer.text:
            pairs += [(gold, read(answer.text, Units.SPACED))]
    return [(wanted.tree, given.tree) for wanted, given in pairs if wanted.tree and given.tree]


def _has_unit(tree: Node) -> bool:
    return any(node.op == "unit" and node.value.measure for node in walk(tree))


def _by_trees(gold: Node, answer: Node, rel_tol: float, same_form: bool) -> str:
    comparison = Comparison(rel_tol, same_form)
    try:
        if comparison.same(gold, _in_case_of(gold, answer)):
            return ""
    except TooMuchWork:
        return "it is past the limit of work, and not the gold's text"
    return comparison.reason or _DIFFERS


def _in_case_of(gold: Node, answer: Node) -> Node:
    """`x` for `X` is harmless, unless a side uses both."""
    wanted, given = variables(gold), variables(answer)
    names = {
        name: other
        for name in given - wanted
        for other in wanted - given
        if name.isascii() and name.lower() == other.lower()
    }
    return renamed(answer, names) if names else answer


def _by_sympy(gold: Reading, answer: Reading, kind: Kind) -> str:
    problems = [side.problem for side in (gold, answer) if side.problem]
    if not all(isinstance(problem, Unsupported) for problem in problems):
        return f"it cannot be read as mathematics: {answer.problem}" if answer.problem and gold.tree else _DIFFERS
    if kind is Kind.NUMBER and gold.tree and gold.tree.op == "num":
        return f"it is not a finished number: {answer.problem}"
    from .symbolic import equivalent  # only a fork server loads math-verify

    return "" if equivalent(gold.text, answer.text) else _DIFFERS
