"""The tree that an answer is parsed into.

Values:      num, var, const (π, ∞), add, neg, mul, div, pow, func, call (`f(x)` or a product), pm (±)
Structures:  list, tuple, set, matrix, ratio, word, unit, relation
Sets of reals: interval, reals, builder, and setop (∪ ∩ ∖)
"""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

VALUES = frozenset({"num", "var", "const", "add", "neg", "mul", "div", "pow", "func", "call", "pm"})
IMPLIED = "implied"  # the value of a sum or product that notation asks for: 3 ± 1, or a factor before a matrix


class Node(NamedTuple):
    op: str
    args: tuple[Node, ...] = ()
    value: Any = None  # a number, a name, a unit, or the signs between the arguments
    step: Fraction | None = None  # for a decimal of six or more significant digits: one unit in its last place


def number(value: int | Fraction, step: Fraction | None = None) -> Node:
    return Node("num", (), value.numerator if value.denominator == 1 else value, step)


def scaled(node: Node, factor: int | Fraction) -> Node:
    if node.op == "num":
        return number(node.value * factor, node.step and node.step * abs(Fraction(factor)))
    return Node("neg", (node,)) if factor == -1 else Node("mul", (node, number(factor)))


def walk(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += node.args


def variables(*nodes: Node) -> set[str]:
    """`e` and `i` are the constants."""
    return {part.value for node in nodes for part in walk(node) if part.op == "var"} - {"e", "i"}


def renamed(node: Node, names: dict[str, str]) -> Node:
    if node.op == "var":
        return Node("var", (), names.get(node.value, node.value))
    return node._replace(args=tuple(renamed(argument, names) for argument in node.args))


def subtract(left: Node, right: Node) -> Node:
    return Node("add", (left, Node("neg", (right,))))
