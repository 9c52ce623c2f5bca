"""How an answer is written, as opposed to what it is worth."""

from collections.abc import Iterator

from .tree import (
    Add,
    Apply,
    Divide,
    Expression,
    I,
    Multiply,
    Negate,
    Node,
    Number,
    Pi,
    Power,
    Variable,
    children,
    holds,
    parts,
    scaled,
    variables,
)
from .values import Values


def is_unfinished(gold: Expression, answer: Expression) -> bool:
    """Whether the gold is a plain number and the answer arithmetic still to be done, as the question itself may be."""
    if isinstance(answer, Number) or not _is_plain(gold) or _is_plain(answer) or variables(answer):
        return False
    if isinstance(answer, Add | Multiply) and answer.implied:
        return False
    if I in parts(gold) and I not in parts(answer):  # The answer may spell i as the root of -1.
        return False
    return any(
        isinstance(node, Add | Multiply) or (isinstance(node, Divide) and not node.is_fraction)
        for node in _outside_functions(answer)
    )


def same_form(gold: Expression, answer: Expression, values: Values) -> bool:
    """Whether a polynomial is expanded or factored as the gold is: as many terms, and the same bracketed factors."""
    if len(_terms(gold)) != len(_terms(answer)):
        return False
    wanted, given = ([bracket for term in _terms(side) for bracket in _brackets(term)] for side in (gold, answer))
    for bracket in wanted:
        twins = (other for other in given if values.equal(bracket, other) or values.equal(bracket, scaled(other, -1)))
        if (twin := next(twins, None)) is None or len(_terms(twin)) != len(_terms(bracket)):
            return False
        given.remove(twin)
    return not given


def _outside_functions(node: Node) -> Iterator[Node]:
    """The `2π` in `cos(2π)` and the `iπ` over e are no arithmetic to be done, but the sum under a root is."""
    yield node
    if not (isinstance(node, Apply) and holds(node, Pi)) and not (
        isinstance(node, Power) and type(node.base) is Variable
    ):
        for child in children(node):
            yield from _outside_functions(child)


def _is_plain(node: Expression) -> bool:
    """A number, a fraction, or a + bi."""
    match node:
        case Negate(operand) | Divide(operand, Number(), True):
            return _is_plain(operand)
        case Multiply((first, second)):
            return I in (first, second) and _is_plain(first) and _is_plain(second)
        case Add((first, second)):
            is_complex = (I in parts(first)) != (I in parts(second))
            return is_complex and all(not isinstance(term, Add) and _is_plain(term) for term in (first, second))
    return isinstance(node, Number) or node == I


def _terms(node: Expression) -> list[Expression]:
    return [term for part in node.terms for term in _terms(part)] if isinstance(node, Add) else [node]


def _brackets(node: Node) -> list[Expression]:
    """The sums that are factors of a term, each as often as its power."""
    match node:
        case Add():
            return [node]
        case Power(base, Number(int(power))) if 0 < power < 20:
            return _brackets(base) * power
        case Power(base):
            return _brackets(base)
        case Multiply() | Negate() | Divide():
            return [bracket for factor in children(node) for bracket in _brackets(factor)]
    return []
