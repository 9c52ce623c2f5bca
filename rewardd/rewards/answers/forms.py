"""How an answer is written, as opposed to what it is worth."""

from __future__ import annotations

from collections.abc import Iterator

from .tree import IMPLIED, Node, scaled, variables, walk
from .values import Values

_I = Node("var", (), "i")


def is_unfinished(gold: Node, answer: Node) -> bool:
    """Whether the gold is a plain number and the answer arithmetic still to be done, as the question itself may be."""
    if answer.op == "num" or not _is_plain(gold) or _is_plain(answer) or variables(answer):
        return False
    if answer.value == IMPLIED or (_I in walk(gold) and _I not in walk(answer)):  # 2i as twice the root of -1
        return False
    return any(node.op in ("add", "mul") or (node.op == "div" and node.value) for node in _outside_functions(answer))


def same_shape(gold: Node, answer: Node, values: Values) -> bool:
    """Whether a polynomial is expanded or factored as the gold is: as many terms, and the same bracketed factors."""
    if len(_terms(gold)) != len(_terms(answer)):
        return False
    wanted, given = _brackets(gold), _brackets(answer)
    for bracket in wanted:
        twins = (other for other in given if values.equal(bracket, other) or values.equal(bracket, scaled(other, -1)))
        if (twin := next(twins, None)) is None or len(_terms(twin)) != len(_terms(bracket)):
            return False
        given.remove(twin)
    return not given


def _outside_functions(node: Node) -> Iterator[Node]:
    """The `2π` in `cos(2π)` is no arithmetic to be done, but the sum under a root is."""
    yield node
    if node.op != "func" or not any(part.op == "const" for part in walk(node)):
        for argument in node.args[:1] if node.op == "pow" and node.args[0].op == "var" else node.args:
            yield from _outside_functions(argument)


def _is_plain(node: Node) -> bool:
    """A number, a fraction, or a + bi."""
    if node.op == "neg":
        return _is_plain(node.args[0])
    if node.op == "div":
        return not node.value and _is_plain(node.args[0]) and node.args[1].op == "num"
    if node.op == "mul":
        return len(node.args) == 2 and _I in node.args and all(map(_is_plain, node.args))
    if node.op == "add":
        return sorted(_I in walk(term) for term in node.args) == [False, True] and all(
            term.op != "add" and _is_plain(term) for term in node.args
        )
    return node.op == "num" or node == _I


def _terms(node: Node) -> list[Node]:
    return [term for argument in node.args for term in _terms(argument)] if node.op == "add" else [node]


def _brackets(node: Node, outermost: bool = True) -> list[Node]:
    """The sums that are factors of a term, each as often as its power."""
    if node.op == "add":
        if not outermost:
            return [node]
        return [bracket for term in _terms(node) for bracket in _brackets(term, False)]
    if node.op == "pow":
        power = node.args[1].value
        return _brackets(node.args[0], False) * (power if isinstance(power, int) and 0 < power < 20 else 1)
    if node.op in ("mul", "neg", "div"):
        return [bracket for factor in node.args for bracket in _brackets(factor, False)]
    return []
