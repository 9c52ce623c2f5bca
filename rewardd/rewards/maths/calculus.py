"""Sums, integrals, limits and derivatives: their numeric values, and how two of them compare as they are written."""

from collections.abc import Callable
from fractions import Fraction

from .arithmetic import NoValue, TooLarge, Value, inexact, mp
from .tree import (
    INFINITY,
    MINUS_INFINITY,
    ZERO,
    Add,
    Calculus,
    Expression,
    Integral,
    LetterCall,
    Limit,
    Multiply,
    Number,
    Series,
    Variable,
    minus,
    rebuilt,
    substituted,
)

Body = Callable[[Value], Value]

SURE_BITS = 36  # how closely a value that was found numerically can be trusted
_WORKING_BITS = 72
_MOST_TERMS = 200
_STEP = Fraction(1, 2**40)
_TERMS_COMPARED = (0, 1, 2, 3, 4, 11)
_SAMPLES = (Fraction(3719, 10007), Fraction(12011, 10007), Fraction(43613, 10007))


def integral(body: Body, low: Value, high: Value) -> Value:
    def integrand(x: Value) -> Value:
        try:
            return inexact(body(x))
        except TooLarge:
            if abs(x) < 100:
                raise
            return 0  # far out, a decaying factor is too small to compute. A growing one spoils the estimate before.

    with mp.workprec(_WORKING_BITS):
        value, error = mp.quad(integrand, [inexact(low), inexact(high)], error=True, maxdegree=7)
    if error > mp.ldexp(1, -SURE_BITS - 4):
        raise NoValue
    return value


def infinite_sum(body: Body, low: int) -> Value:
    near, far = (abs(inexact(body(low + n))) + abs(inexact(body(low + n + 1))) for n in (_MOST_TERMS // 2, _MOST_TERMS))
    if far > near * 0.75:  # extrapolation would give a value even to 1 - 1 + 1 - ...
        raise NoValue
    with mp.workprec(_WORKING_BITS):
        return mp.nsum(lambda n: inexact(body(int(n))), [low, mp.inf], maxterms=_MOST_TERMS, strict=True)


def limit(body: Body, target: Value, sides: tuple[int, ...]) -> Value:
    """The value that the body has at points very close to the target, if it has one."""
    if not mp.isinf(target):
        values = [body(target + side * Fraction(1, 2**bits + 1)) for bits in (60, 70) for side in sides]
    else:
        sign = int(mp.sign(target))
        try:
            values = [body(sign * mp.mpf(n)) for n in (2**100, 2**110 + 1)]
        except TooLarge:  # what holds an exponential settles much sooner
            values = [body(sign * n) for n in (1000, 1501)]
    first, *others = map(inexact, values)
    if any(abs(other - first) > mp.ldexp(1 + abs(first), -SURE_BITS - 4) for other in others):
        raise NoValue
    return first


def derivative(body: Body, at: Value) -> Value:
    return (inexact(body(at + _STEP)) - inexact(body(at - _STEP))) / inexact(2 * _STEP)


def as_written(node: Expression) -> Expression:
    """The tree with a stand-in for each operator, so that it equals only the same operator on an equal body.

    The stand-in is a weighted sum of the body at a few points, times an unknown function of the bounds. So the bound
    variable may be renamed, an index may be shifted, and a constant factor may move outside.
    """
    return rebuilt(node, lambda part: _stand_in(part) if isinstance(part, Calculus) else part)


def _stand_in(node: Calculus) -> Expression:
    name = f"f {type(node).__name__}"
    samples: list[Expression] = [Number(sample) for sample in _SAMPLES]
    bounds: list[Expression] = [ZERO]
    match node:
        case Series(low=low, high=high, is_product=is_product):
            samples = [Add((low, Number(offset))) for offset in _TERMS_COMPARED]
            bounds = [high if high == INFINITY else minus(high, low), Number(int(is_product))]
        case Integral(low=low, high=high):
            bounds = [low, high]
        case Limit(target=target, sides=sides):
            bounds = [target, Number(0 if target in (INFINITY, MINUS_INFINITY) else sum(sides))]
        case _:
            name, samples = f"{name} {node.variable.name}", [node.variable]
    bodies = [substituted(node.body, {node.variable: sample}) for sample in samples]
    terms = [Multiply((Number(rank**3 + 1), body)) for rank, body in enumerate(bodies)]
    factor = substituted(LetterCall(Variable(name), tuple(bounds)), {INFINITY: Number(_SAMPLES[-1] ** 3)})
    return Multiply((factor, Add(tuple(terms))))
