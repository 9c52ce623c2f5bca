"""Computes an expression's value at one point, within limits of size and work."""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction

import mpmath

from . import calculus
from .arithmetic import MAX_BITS, NoValue, TooLarge, Value, WorkBudget, applied, inexact, is_exact, is_real, mp
from .tree import (
    INFINITY,
    MINUS_INFINITY,
    Add,
    Antiderivative,
    Apply,
    Calculus,
    Derivative,
    Divide,
    Expression,
    Function,
    Integral,
    LetterCall,
    Limit,
    Multiply,
    Negate,
    Number,
    Pi,
    Power,
    Series,
    Variable,
)

Point = Mapping[str, Value]
OFFSET = "#offset"  # An antiderivative has a value only at a point that says how far it is from where that is 0.

_ERRORS = (ZeroDivisionError, KeyError, ValueError, TypeError, OverflowError, mpmath.libmp.NoConvergence)
_GROWING = frozenset(map(Function, "exp sin cos tan cot sec csc sinh cosh tanh coth".split()))
_LARGEST_GAMMA = 2000
_BITS_SQUARED_PER_STEP = 1_000_000  # what one step of work buys of a multiplication


class Evaluator:
    """Computes values at one point and one precision, and notes what bears on how far they can be trusted.

    A bare `log` has base 10 if `decimal_log`, and otherwise base e.
    """

    def __init__(self, budget: WorkBudget, point: Point, bits: int, decimal_log: bool = False) -> None:
        self.span = 0  # the largest power of two, up or down, met on the way. Rounding errors scale with it.
        self.left_reals = False
        self.is_rough = False  # whether a value was found numerically, to far fewer bits
        self._budget, self._point, self._bits = budget, point, bits
        self._decimal_log = decimal_log

    def value(self, node: Expression) -> Value:
        if mp.prec != self._bits:
            mp.prec = self._bits
        try:
            return self._value(node)
        except _ERRORS as error:
            raise NoValue from error

    def _value(self, node: Expression) -> Value:
        # Tests of the exact type, in order of frequency, are twice as quick here as a match statement.
        if type(node) is Number:
            self.span = max(self.span, node.value.numerator.bit_length(), node.value.denominator.bit_length())
            return node.value
        if type(node) is Variable:
            return self._point[node.name] if node.name in self._point else +{"e": mp.e, "i": mp.j}[node.name]
        if type(node) is Multiply:
            return self._folded(operator.mul, map(self._value, node.factors))
        if type(node) is Power:
            return self._noted(self._power(self._value(node.base), self._value(node.exponent)))
        if type(node) is Add:
            return self._folded(operator.add, map(self._value, node.terms))
        if type(node) is Negate:
            return -self._value(node.operand)
        if type(node) is Divide:
            return self._folded(_divide, (self._value(node.top), self._value(node.bottom)))
        if type(node) is Apply:
            return self._noted(self._apply(node.function, [self._value(argument) for argument in node.arguments]))
        if type(node) is Pi:
            return +mp.pi
        if type(node) is LetterCall:
            return self._call(node)
        if isinstance(node, Calculus):
            return self._noted(self._calculus(node))
        raise NoValue

    def _folded(self, operation: Callable[[Value, Value], Value], operands: Iterable[Value]) -> Value:
        result, *others = operands
        for value in others:
            if not (is_exact(result) and is_exact(value)):
                result, value = inexact(result), inexact(value)
            result = self._noted(operation(result, value), scales=operation is not operator.add)
        return result

    def _noted(self, value: Value, scales: bool = True) -> Value:
        if type(value) is int:
            size = magnitude = value.bit_length()
            self._budget.spend(1 + (size >> 12))
        elif type(value) is Fraction:
            top, bottom = value.numerator.bit_length(), value.denominator.bit_length()
            size, magnitude = max(top, bottom), abs(top - bottom)
            self._budget.spend(1 + (size * (bottom + 64) >> 18))
            value = value.numerator if bottom == 1 else value
        elif not mp.isfinite(value):
            raise NoValue
        else:
            size = magnitude = abs(mp.mag(value)) if value else 0
            self._budget.spend(10 + self._bits**2 // _BITS_SQUARED_PER_STEP)
        if size > MAX_BITS:
            raise TooLarge
        if scales and magnitude > self.span:
            self.span = magnitude
        return value

    def _power(self, base: Value, exponent: Value) -> Value:
        if is_exact(base) and type(exponent) is int:
            if (max(base.numerator.bit_length(), base.denominator.bit_length()) - 1) * abs(exponent) > MAX_BITS:
                raise TooLarge
            if base in (1, -1):
                exponent %= 2
            return base**exponent if exponent >= 0 else 1 / Fraction(base) ** -exponent
        if is_exact(exponent) and exponent.denominator <= 2:  # It takes multiplications and a root, and no series.
            self._budget.spend(60 + (exponent.numerator.bit_length() + 4) * self._bits**2 // _BITS_SQUARED_PER_STEP)
        else:
            self._spend_on_series()
        size = abs(inexact(exponent))
        if base and size * max(abs(mp.mag(inexact(base))), 1) > MAX_BITS:
            self._budget.spend(100)
            if mp.mag(size) > 128 or size * abs(mp.ln(abs(inexact(base)))) > MAX_BITS:  # but (1 + 1/n)^n is small
                raise TooLarge
        if type(exponent) is Fraction and exponent.denominator % 2 and is_real(base) and base.real < 0:
            sign = -1 if exponent.numerator % 2 else 1  # the cube root of -8 is -2
            return sign * mp.power(inexact(-base), inexact(exponent))
        return self._checked(mp.power(inexact(base), inexact(exponent)), base, exponent)

    def _apply(self, function: Function, values: list[Value]) -> Value:
        match function, values:
            case Function.MIN | Function.MAX, _:
                return (min if function is Function.MIN else max)(values, key=inexact)
            case Function.GCD | Function.LCM, _:
                self._budget.spend(sum(mp.mag(value) for value in values if value) ** 2 >> 16)
                return math.gcd(*values) if function is Function.GCD else math.lcm(*values)
            case Function.BINOMIAL, [total, chosen]:
                return self._binomial(total, chosen)
            case Function.MOD, [int(dividend), int(divisor)]:
                return dividend % divisor
            case Function.LOG, [value, base]:
                return self._apply(Function.LN, [value]) / self._apply(Function.LN, [base])
            case Function.LOG | Function.LG, [value] if function is Function.LG or self._decimal_log:
                return self._apply(Function.LOG, [value, 10])
            case Function.ABS, [value]:
                return abs(value)
            case Function.FLOOR | Function.CEIL, [value]:
                return self._rounded(function, value)
            case Function.FACTORIAL | Function.DOUBLE_FACTORIAL, [value]:
                return self._factorial(value, 1 if function is Function.FACTORIAL else 2)
            case Function.GAMMA, [value]:
                self._budget.spend(self._bits**2 // 10)
                if abs(inexact(value)) > _LARGEST_GAMMA:
                    raise TooLarge
                return mp.gamma(inexact(value))
            case _, [value] if function not in (Function.BINOMIAL, Function.MOD):
                if function in _GROWING and abs(inexact(value)) > MAX_BITS:
                    raise TooLarge
                self._spend_on_series()
                return self._checked(applied(function.value, value), value)
        raise NoValue

    def _rounded(self, function: Function, value: Value) -> int:
        if is_exact(value):
            return int(math.floor(value) if function is Function.FLOOR else math.ceil(value))
        if not is_real(value):
            raise NoValue
        if value and mp.mag(value) > self._bits // 3:
            raise TooLarge
        nearest = mp.nint(value.real)  # the logarithm of 8 to base 2 may come out a hair under 3
        is_whole = abs(value - nearest) < mp.ldexp(1, -self._bits // 2)
        return int(nearest if is_whole else getattr(mp, function.value)(value.real))

    def _factorial(self, value: Value, stride: int) -> int:
        if type(value) is not int or value < 0:
            raise NoValue
        if value * (value.bit_length() - 2) > MAX_BITS * stride:
            raise TooLarge
        self._budget.spend(value)
        return math.prod(range(value, 0, -stride))

    def _binomial(self, total: Value, chosen: Value) -> int:
        if type(chosen) is not int or chosen < 0 or type(total) is not int or total < 0:
            raise NoValue
        fewer = min(chosen, total - chosen)
        if min(total, fewer * total.bit_length()) > MAX_BITS // 2:
            raise TooLarge
        self._budget.spend(max(fewer, 0) * 4)
        return math.comb(total, chosen)

    def _call(self, node: LetterCall) -> Value:
        """`a(b)` is a product. For `f(x)` or `a(2)` stands a function that is neither linear nor symmetric."""
        values = [self._value(part) for part in (node.head, *node.arguments)]
        if node.head.name[0] != "f" and len(values) == 2 and not isinstance(node.arguments[0], Number):
            return self._folded(operator.mul, values)
        self._spend_on_series()
        mixed = sum(inexact(value) * mp.sqrt(index + 2) for index, value in enumerate(values))
        return self._noted(mp.atan(mixed + 1) + mp.sqrt(abs(mixed) + 3))

    def _calculus(self, node: Calculus) -> Value:
        if isinstance(node, Antiderivative):
            return inexact(self._point[OFFSET]) * inexact(self._value(node.body))
        body = functools.partial(self._body_at, node)
        if isinstance(node, Series) and node.high != INFINITY:
            indices = range(self._value(node.low), self._value(node.high) + 1)
            self._budget.spend(max(indices.stop - indices.start, 0) * 5)
            operation = operator.mul if node.is_product else operator.add
            return self._folded(operation, [int(node.is_product), *map(body, indices)])
        self.is_rough = True
        match node:
            case Series(low=low, is_product=False) if type(first := self._value(low)) is int:
                self._budget.spend(20_000)
                return calculus.infinite_sum(body, first)
            case Integral(low=low, high=high):
                return calculus.integral(body, self._bound(low), self._bound(high))
            case Limit(target=target, sides=sides):
                return calculus.limit(body, self._bound(target), sides)
            case Derivative(variable=variable):
                return calculus.derivative(body, self._value(variable))
        raise NoValue

    def _body_at(self, node: Calculus, value: Value) -> Value:
        self._budget.spend(5)
        outer, self._point = self._point, {**self._point, node.variable.name: value}
        try:
            return self._value(node.body)
        finally:
            self._point = outer

    def _bound(self, node: Expression) -> Value:
        return mp.inf if node == INFINITY else -mp.inf if node == MINUS_INFINITY else self._value(node)

    def _spend_on_series(self) -> None:
        self._budget.spend(50 + self._bits**2 // 8000)

    def _checked(self, result: Value, *arguments: Value) -> Value:
        self.left_reals |= not is_real(result) and all(map(is_real, arguments))
        return result


def _divide(top: Value, bottom: Value) -> Value:
    return Fraction(top, bottom) if is_exact(top) else top / bottom
