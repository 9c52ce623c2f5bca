"""Computes a tree's value: exactly while it is rational, and otherwise to a chosen precision. All work is bounded."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import mpmath

from .tree import Node

MAX_BITS = 2**16  # of any value on the way
MAX_WORK = 300_000  # roughly, in microseconds. It is counted and not timed, so that the verdict is the same everywhere.

Value = Any  # an int, a Fraction, or one of mpmath's real or complex numbers

mp = mpmath.MPContext()  # apart from sympy's
_EXACT = (int, Fraction)
_GROWING = frozenset("exp sin cos tan cot sec csc sinh cosh tanh coth".split())


class NoValue(Exception):
    """The tree has no value here: it divides by zero, or it is not a number at all."""


class TooLarge(NoValue):
    """Its value is past the limit of size."""


class TooMuchWork(Exception):
    """The comparison as a whole is past the limit of work."""


class Budget:
    def __init__(self) -> None:
        self._left = MAX_WORK

    def spend(self, work: int) -> None:
        self._left -= work
        if self._left < 0:
            raise TooMuchWork


class Evaluator:
    """`log_base` is that of a bare `log`, or None for e. Each `Integral` is `offset` times its integrand."""

    def __init__(
        self, budget: Budget, point: Mapping[str, Value], bits: int, log_base: int | None = None, offset: Value = None
    ) -> None:
        self.span = 0  # the largest power of two, up or down, met on the way. Rounding errors scale with it.
        self.left_reals = False
        self._budget, self._point, self._bits, self._log_base, self._offset = budget, point, bits, log_base, offset

    def value(self, node: Node) -> Value:
        if mp.prec != self._bits:
            mp.prec = self._bits
        try:
            return self._value(node)
        except (ZeroDivisionError, KeyError, ValueError, TypeError, OverflowError, mpmath.libmp.NoConvergence) as error:
            raise NoValue from error

    def _value(self, node: Node) -> Value:
        op = node.op
        if op == "num":
            self.span = max(self.span, node.value.numerator.bit_length(), node.value.denominator.bit_length())
            return node.value
        if op == "var":
            return +mp.e if node.value == "e" else mp.j if node.value == "i" else self._point[node.value]
        if op == "const" and node.value == "π":
            return +mp.pi
        if op == "call" and (node.args[0].value.startswith("f") or len(node.args) > 2):
            return self._noted(self._some_function([self._value(argument) for argument in node.args]))
        if op not in ("add", "neg", "mul", "div", "pow", "func", "call"):
            raise NoValue
        values = [self._value(argument) for argument in node.args]
        if op == "neg":
            return -values[0]
        if op == "pow":
            return self._noted(self._power(*values))
        if op == "func":
            return self._noted(self._function(node.value, values))
        result = values[0]
        for value in values[1:]:
            exact = isinstance(result, _EXACT) and isinstance(value, _EXACT)
            if not exact:
                result, value = inexact(result), inexact(value)
            if op == "div":
                result = Fraction(result, value) if exact else result / value
            else:
                result = result + value if op == "add" else result * value
            result = self._noted(result, scales=op != "add")
        return result

    def _noted(self, value: Value, scales: bool = True) -> Value:
        if isinstance(value, _EXACT):
            top, bottom = value.numerator.bit_length(), value.denominator.bit_length()
            size, magnitude = max(top, bottom), abs(top - bottom)
            self._budget.spend(1 + (size * (bottom + 64) >> 18))
            value = value.numerator if bottom == 1 else value
        elif not mp.isfinite(value):
            raise NoValue
        else:
            size = magnitude = abs(mp.mag(value)) if value else 0
            self._budget.spend(10)
        if size > MAX_BITS:
            raise TooLarge
        if scales and magnitude > self.span:
            self.span = magnitude
        return value

    def _power(self, base: Value, exponent: Value) -> Value:
        if isinstance(base, _EXACT) and isinstance(exponent, int):
            if (max(base.numerator.bit_length(), base.denominator.bit_length()) - 1) * abs(exponent) > MAX_BITS:
                raise TooLarge
            if base in (1, -1):
                exponent %= 2
            return base**exponent if exponent >= 0 else 1 / Fraction(base) ** -exponent
        if abs(inexact(exponent)) * max(abs(mp.mag(inexact(base))) if base else 1, 1) > MAX_BITS:
            raise TooLarge
        self._spend_on_series()
        if isinstance(exponent, Fraction) and exponent.denominator % 2 and is_real(base) and base.real < 0:
            sign = -1 if exponent.numerator % 2 else 1  # the cube root of -8 is -2
            return sign * mp.power(inexact(-base), inexact(exponent))
        return self._checked(mp.power(inexact(base), inexact(exponent)), base, exponent)

    def _function(self, name: str, values: list[Value]) -> Value:
        if name in ("min", "max"):
            return {"min": min, "max": max}[name](values, key=inexact)
        if name in ("gcd", "lcm"):
            self._budget.spend(sum(mp.mag(value) for value in values if value) ** 2 >> 16)
            return {"gcd": math.gcd, "lcm": math.lcm}[name](*values)
        if name == "binomial":
            return self._binomial(*values)
        if name == "Integral" and len(values) == 2 and self._offset is not None:
            return inexact(values[0]) * inexact(self._offset)
        if name in ("log", "lg") and (len(values) == 2 or name == "lg" or self._log_base):
            top, base = values if len(values) == 2 else (*values, 10)
            return self._function("ln", [top]) / self._function("ln", [base])
        [value] = values
        if name == "abs":
            return abs(value)
        if name in ("floor", "ceil"):
            return self._rounded(name, value)
        if name.startswith("factorial"):
            return self._factorial(value, 2 if name == "factorial2" else 1)
        if name in _GROWING and abs(inexact(value)) > MAX_BITS:
            raise TooLarge
        if name == "Integral":
            raise NoValue
        self._spend_on_series()
        return self._checked(getattr(mp, name)(inexact(value)), value)

    def _rounded(self, name: str, value: Value) -> int:
        if isinstance(value, _EXACT):
            return math.floor(value) if name == "floor" else math.ceil(value)
        if not is_real(value):
            raise NoValue
        if value and mp.mag(value) > self._bits // 3:
            raise TooLarge
        nearest = mp.nint(value.real)  # the logarithm of 8 to base 2 may come out a hair under 3
        return int(nearest if abs(value - nearest) < mp.ldexp(1, -self._bits // 2) else getattr(mp, name)(value.real))

    def _factorial(self, value: Value, stride: int) -> int:
        if not isinstance(value, int) or value < 0:
            raise NoValue
        if value * (value.bit_length() - 2) > MAX_BITS * stride:
            raise TooLarge
        self._budget.spend(value)
        return math.prod(range(value, 0, -stride))

    def _binomial(self, total: Value, chosen: Value) -> Value:
        if not isinstance(chosen, int) or chosen < 0 or not isinstance(total, int) or total < 0:
            raise NoValue
        fewer = min(chosen, total - chosen)
        if min(total, fewer * total.bit_length()) > MAX_BITS // 2:
            raise TooLarge
        self._budget.spend(max(fewer, 0) * 4)
        return math.comb(total, chosen)

    def _some_function(self, values: list[Value]) -> Value:
        """Stands for an unknown function: it is neither linear nor symmetric, and its name's value sets it apart."""
        self._spend_on_series()
        mixed = sum(inexact(value) * (index + 2) for index, value in enumerate(values))
        return mp.atan(mixed + 1) + mp.sqrt(abs(mixed) + 3)

    def _spend_on_series(self) -> None:
        self._budget.spend(50 + self._bits**2 // 8000)

    def _checked(self, result: Value, *arguments: Value) -> Value:
        self.left_reals |= not is_real(result) and all(map(is_real, arguments))
        return result


def inexact(value: Value) -> Value:
    if isinstance(value, Fraction):
        return mp.mpf(value.numerator) / value.denominator
    return mp.mpf(value) if isinstance(value, int) else value


def is_real(value: Value) -> bool:
    return not value.imag


def is_exact(value: Value) -> bool:
    return isinstance(value, _EXACT)
