"""Numbers as they are computed: exact while they are rational, and otherwise mpmath's. All work on them is counted."""

import functools
from fractions import Fraction
from typing import Any, TypeAlias

import mpmath

MAX_BITS = 2**16  # No value in a computation may be larger.
MAX_WORK = 300_000  # roughly, in microseconds. It is counted and not timed, so that the result is the same everywhere.

# An int, a Fraction, or one of mpmath's real or complex numbers, for which it publishes no types.
Value: TypeAlias = Any

mp = mpmath.MPContext()  # apart from sympy's


class NoValue(Exception):
    """The expression has no value here: it divides by zero, say, or it diverges."""


class TooLarge(NoValue):
    """Its value is past the limit of size."""


class TooMuchWork(Exception):
    """The comparison as a whole is past the limit of work."""


class WorkBudget:
    """The work that one comparison has left."""

    def __init__(self) -> None:
        self._left = MAX_WORK

    def spend(self, work: int) -> None:
        self._left -= work
        if self._left < 0:
            raise TooMuchWork


def is_exact(value: Value) -> bool:
    return type(value) is int or type(value) is Fraction


def is_real(value: Value) -> bool:
    return not value.imag


def inexact(value: Value) -> Value:
    if type(value) is Fraction:
        return _quotient(value.numerator, value.denominator, mp.prec)
    return _quotient(value, 1, mp.prec) if type(value) is int else value


def applied(function: str, value: Value) -> Value:
    """What mpmath's function of that name gives."""
    if is_exact(value):
        return _at_quotient(function, value.numerator, value.denominator, mp.prec)
    return getattr(mp, function)(value)


# Formulas are tried at fixed points, so the same numbers keep coming back. Callers count the work all the same.
@functools.lru_cache(maxsize=2048)
def _quotient(top: int, bottom: int, bits: int) -> Value:
    return mp.mpf(top) if bottom == 1 else mp.mpf(top) / bottom


@functools.lru_cache(maxsize=1024)
def _at_quotient(function: str, top: int, bottom: int, bits: int) -> Value:
    return getattr(mp, function)(_quotient(top, bottom, bits))
