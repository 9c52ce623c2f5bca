"""The typed tree that a text is read into. Every piece of the text has a place in it, words included."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import TypeVar, cast

import msgspec

from .units import Label

Rational = int | Fraction

_ROUNDED_FROM = 10**5  # a decimal of six significant digits


class Node(msgspec.Struct, frozen=True, cache_hash=True):
    """Any part of a tree. Nodes are immutable, and equal if they are written alike."""


NodeT = TypeVar("NodeT", bound=Node)


class Expression(Node, frozen=True):
    """Something that has a numeric value, once its variables have."""


class Number(Expression, frozen=True):
    value: Rational
    step: Fraction | None = None  # for a decimal, one unit in its last place

    @property
    def rounding(self) -> Fraction | None:
        """Its step, if it has enough digits to stand for whatever rounds to it."""
        return self.step if self.step and abs(Fraction(self.value)) >= self.step * _ROUNDED_FROM else None


class Variable(Expression, frozen=True):
    name: str


class Pi(Expression, frozen=True):
    pass


class Infinity(Expression, frozen=True):
    pass


class Add(Expression, frozen=True):
    terms: tuple[Expression, ...]
    implied: bool = False  # the notation asks for this sum, as 3 ± 1 does


class Negate(Expression, frozen=True):
    operand: Expression


class PlusMinus(Expression, frozen=True):
    """Only the parser sees one: it makes two elements of whatever holds it."""

    operand: Expression
    flipped: bool  # ∓


class Multiply(Expression, frozen=True):
    factors: tuple[Expression, ...]
    implied: bool = False  # the notation asks for this product, as a factor before a matrix does


class Divide(Expression, frozen=True):
    top: Expression
    bottom: Expression
    is_fraction: bool = True  # False for ÷, which is a division still to be done


class Power(Expression, frozen=True):
    base: Expression
    exponent: Expression


class Function(enum.Enum):
    """Where mpmath has the function, the value is its name there."""

    SIN, COS, TAN, COT, SEC, CSC = "sin", "cos", "tan", "cot", "sec", "csc"
    ASIN, ACOS, ATAN, ACOT, ASEC, ACSC = "asin", "acos", "atan", "acot", "asec", "acsc"
    SINH, COSH, TANH, COTH = "sinh", "cosh", "tanh", "coth"
    ASINH, ACOSH, ATANH, ACOTH = "asinh", "acosh", "atanh", "acoth"
    EXP, LN, LOG, LG, GAMMA = "exp", "ln", "log", "lg", "gamma"
    ABS, FLOOR, CEIL, MIN, MAX, GCD, LCM, MOD = "abs", "floor", "ceil", "min", "max", "gcd", "lcm", "mod"
    FACTORIAL, DOUBLE_FACTORIAL, BINOMIAL = "factorial", "factorial2", "binomial"


class Apply(Expression, frozen=True):
    function: Function
    arguments: tuple[Expression, ...]


class LetterCall(Expression, frozen=True):
    """A letter before brackets, such as `f(x)`, which may also be a product."""

    head: Variable
    arguments: tuple[Expression, ...]


class Calculus(Expression, frozen=True):
    """An operator that runs over a variable."""

    variable: Variable
    body: Expression


class Series(Calculus, frozen=True):
    low: Expression
    high: Expression
    is_product: bool


class Integral(Calculus, frozen=True):
    low: Expression
    high: Expression


class Antiderivative(Calculus, frozen=True):
    pass


class Limit(Calculus, frozen=True):
    target: Expression
    sides: tuple[int, ...]  # 1 from above, -1 from below


class Derivative(Calculus, frozen=True):
    pass


class Quantity(Node, frozen=True):
    """A value with a unit, or with other words after it."""

    value: Node
    label: Label


class Words(Node, frozen=True):
    text: str


class Time(Node, frozen=True):
    hours: int
    minutes: int
    seconds: int
    afternoon: bool | None  # None without a.m. or p.m.


class Proportion(Node, frozen=True):
    terms: tuple[Node, ...]


class Joiner(enum.Enum):
    COMMA, AND, OR = ",", "and", "or"


class Listing(Node, frozen=True):
    """Elements with no brackets around them."""

    elements: tuple[Node, ...]
    joiners: tuple[Joiner, ...]


class Tuple(Node, frozen=True):
    """Ordered elements. A pair may also be an open interval."""

    elements: tuple[Node, ...]


class Set(Node, frozen=True):
    elements: tuple[Node, ...]


class Matrix(Node, frozen=True):
    elements: tuple[Node, ...]  # row by row
    width: int

    @staticmethod
    def of(rows: Sequence[Sequence[Node]]) -> Matrix:
        return Matrix(tuple(entry for row in rows for entry in row), len(rows[0]))


class Interval(Node, frozen=True):
    low: Node
    high: Node
    has_low: bool
    has_high: bool


class Reals(Node, frozen=True):
    pass


class SetBuilder(Node, frozen=True):
    variable: Variable
    condition: Node


class SetSign(enum.Enum):
    UNION, INTERSECTION, DIFFERENCE = "∪", "∩", "∖"


class SetOperation(Node, frozen=True):
    operands: tuple[Node, ...]
    signs: tuple[SetSign, ...]


class Sign(enum.Enum):
    EQUAL, ABOUT, UNEQUAL, IN = "=", "≈", "≠", "∈"
    LESS, AT_MOST, MORE, AT_LEAST = "<", "≤", ">", "≥"

    @property
    def flipped(self) -> Sign | None:
        """The sign that says the same with the sides swapped."""
        return None if self is Sign.IN else Sign(self.value.translate(str.maketrans("<≤>≥", ">≥<≤")))


class Relation(Node, frozen=True):
    sides: tuple[Node, ...]
    signs: tuple[Sign, ...]

    @property
    def is_equation(self) -> bool:
        return all(sign in (Sign.EQUAL, Sign.ABOUT) for sign in self.signs)


ZERO, ONE = Number(0), Number(1)
E, I = Variable("e"), Variable("i")  # noqa: E741 (the constants, unless an operator binds them)
INFINITY = Infinity()
MINUS_INFINITY = Negate(INFINITY)


def number(value: Rational, step: Fraction | None = None) -> Number:
    return Number(value.numerator if value.denominator == 1 else value, step)


def scaled(node: Expression, factor: Rational) -> Expression:
    if isinstance(node, Number):
        return number(node.value * factor, node.step and node.step * abs(Fraction(factor)))
    return Negate(node) if factor == -1 else Multiply((node, number(factor)), implied=True)


def minus(left: Expression, right: Expression) -> Expression:
    return Add((left, Negate(right)))


def children(node: Node) -> list[Node]:
    found: list[Node] = []
    for field in msgspec.structs.astuple(node):
        if isinstance(field, Node):
            found.append(field)
        elif type(field) is tuple and field and isinstance(field[0], Node):
            found += field
    return found


@functools.lru_cache(maxsize=4096)
def parts(node: Node) -> tuple[Node, ...]:
    """The node and all that is under it, parents first."""
    found = [node]
    for part in found:
        if type(part) is not Number and type(part) is not Variable:
            found += children(part)
    return tuple(found)


def holds(node: Node, sort: type[Node]) -> bool:
    return any(isinstance(part, sort) for part in parts(node))


@functools.lru_cache(maxsize=4096)
def variables(node: Node) -> frozenset[str]:
    """The names of the free variables."""
    if not holds(node, Calculus):
        return frozenset(part.name for part in parts(node) if type(part) is Variable) - {E.name, I.name}
    names = frozenset[str]().union(*map(variables, children(node)))
    return names - {node.variable.name} if isinstance(node, Series | Integral | Limit) else names


def rebuilt(node: NodeT, change: Callable[[Node], Node]) -> NodeT:
    """The tree with `change` applied to every node, children first. It must give an expression for an expression."""

    def field_of(field: object) -> object:
        if isinstance(field, Node):
            return rebuilt(field, change)
        return tuple(map(field_of, field)) if type(field) is tuple else field

    return cast(NodeT, change(type(node)(*map(field_of, msgspec.structs.astuple(node)))))


def substituted(node: NodeT, replacements: Mapping[Expression, Expression]) -> NodeT:
    return rebuilt(node, lambda part: replacements.get(part, part) if isinstance(part, Expression) else part)
