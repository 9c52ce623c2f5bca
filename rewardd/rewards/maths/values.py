"""Decides whether two expressions are equal, by computing both.

Expressions in variables are computed at several fixed, arbitrary points. One point where they differ is proof. Two
different expressions of bounded size all but never agree at every point.
"""

import contextlib
import itertools
from fractions import Fraction

from . import calculus
from .arithmetic import NoValue, TooLarge, Value, WorkBudget, inexact, is_exact, is_real, mp
from .evaluate import OFFSET, Evaluator, Point
from .points import points, points_needed
from .tree import (
    Antiderivative,
    Apply,
    Calculus,
    Expression,
    Function,
    Infinity,
    Number,
    holds,
    minus,
    parts,
    variables,
)

_BITS = 320
_GUARD_BITS = 64
_EASY_SPAN = 48
_MAX_SPAN = 20_000
_NUDGE = Fraction(1, 2**100)


class Values:
    """Compares values for one pair of texts, with its tolerance and its budget of work."""

    def __init__(self, rel_tol: float = 0.0) -> None:
        self.budget = WorkBudget()
        self._rel_tol = rel_tol

    def equal(self, gold: Expression, answer: Expression) -> bool:
        if gold == answer:
            return True
        if type(gold) is Number and type(answer) is Number:
            return gold.value == answer.value or self._close(gold, answer)
        both = (*parts(gold), *parts(answer))
        types = set(map(type, both))
        if any(issubclass(sort, Calculus) for sort in types):
            if holds(answer, Calculus):
                return holds(gold, Calculus) and self._equal_as_written(gold, answer)
            if Antiderivative in types:
                return self._same_slope(gold, answer)
        elif Infinity in types:
            return False  # it equals only the same tree
        if self._agree(gold, answer, decimal_log=False):
            return True
        # `log` is base e to a program and base 10 in school.
        has_log = Apply in types and any(type(part) is Apply and part.function is Function.LOG for part in both)
        return (has_log and self._agree(gold, answer, decimal_log=True)) or self._close(gold, answer)

    def ratio_sign(self, gold: Expression, answer: Expression) -> int:
        """1 or -1 if one expression is the other times a real constant of that sign, and otherwise 0."""
        ratios = []
        for point in points((gold, answer), self.budget):
            with contextlib.suppress(NoValue):
                evaluator = Evaluator(self.budget, point, _BITS)
                top, bottom = evaluator.value(gold), evaluator.value(answer)
                if (is_exact(top) and is_exact(bottom)) or evaluator.span < _BITS // 2:
                    if bool(top) != bool(bottom):
                        return 0
                    ratios += [inexact(top) / inexact(bottom)] if bottom else []
        if len(ratios) < 2 or not is_real(ratios[0]) or not mp.ldexp(1, -150) < abs(ratios[0]) < mp.ldexp(1, 150):
            return 0
        is_constant = all(abs(ratio / ratios[0] - 1) < mp.ldexp(1, -140) for ratio in ratios)
        return int(mp.sign(ratios[0].real)) if is_constant else 0

    def at(self, node: Expression, point: Point, decimal_log: bool = False) -> Value:
        return inexact(Evaluator(self.budget, point, _BITS, decimal_log).value(node))

    def rounds_to(self, exact: Expression, rounded: Number) -> bool:
        """Whether the number is the value, rounded to the places that it shows. 1200 may show only its hundreds."""
        digits = str(rounded.value) if type(rounded.value) is int and 0 < abs(rounded.value) < 2**1000 else ""
        step = rounded.step or 10 ** (len(digits) - len(digits.rstrip("0")))
        if not rounded.step and type(rounded.value) is not int:
            return False
        try:
            gaps = [abs(self.at(minus(exact, rounded), {}, decimal_log)) for decimal_log in (False, True)]
        except NoValue:
            return False
        return _within_half_a_step(min(gaps), Fraction(step))

    def _equal_as_written(self, gold: Expression, answer: Expression) -> bool:
        self.budget.spend(
            sum(7 ** sum(isinstance(p, Calculus) for p in parts(n)) * len(parts(n)) for n in (gold, answer))
        )
        return self.equal(calculus.as_written(gold), calculus.as_written(answer))

    def _agree(self, gold: Expression, answer: Expression, *, decimal_log: bool) -> bool:
        """Points outside either side's real domain count only if there are no others."""
        inside: list[bool] = []
        outside: list[bool] = []
        enough = points_needed((gold, answer))
        for point in points((gold, answer), self.budget):
            try:
                agree, evaluator = self._trial(gold, answer, point, decimal_log, is_spare=len(inside) >= 4)
            except NoValue:
                continue
            if not point or not (agree or evaluator.left_reals):
                return agree
            (outside if evaluator.left_reals else inside).append(agree)
            if len(inside) == (3 if evaluator.is_rough else enough):
                break
        return len(inside) >= 2 or (len(inside + outside) >= 2 and all(outside))

    def _trial(
        self, gold: Expression, answer: Expression, point: Point, decimal_log: bool, is_spare: bool
    ) -> tuple[bool, Evaluator]:
        """Compares two formulas at one point, with more bits until that is settled. A spare point gets fewer."""
        bits, span = _BITS, 0
        while True:
            evaluator = Evaluator(self.budget, point, bits, decimal_log)
            wanted, given = evaluator.value(gold), evaluator.value(answer)
            if is_exact(wanted) and is_exact(given):
                return wanted == given, evaluator
            gap = abs(inexact(wanted) - inexact(given))
            if evaluator.is_rough:
                return gap <= mp.ldexp(abs(inexact(given)) or 1, -calculus.SURE_BITS), evaluator
            # Only the first pass sets the span. With more bits, a term that should be 0 is tinier, and would widen it.
            if bits == _BITS:
                span = evaluator.span
            if gap > mp.ldexp(1, span + _GUARD_BITS - bits):
                return False, evaluator
            if span <= _EASY_SPAN or bits > _BITS:
                return True, evaluator
            if span > (_BITS if is_spare else _MAX_SPAN):
                raise TooLarge
            bits += 3 * span  # enough to see a tiny term beside a huge one

    def _close(self, gold: Expression, answer: Expression) -> bool:
        """Whether two numbers are within `rel_tol`, or one is a long decimal to which the other rounds."""
        steps = [side.rounding if type(side) is Number else None for side in (gold, answer)]
        if not (any(steps) or self._rel_tol) or variables(gold) or variables(answer):
            return False
        try:
            wanted = Evaluator(self.budget, {}, _BITS).value(gold)
            gap = abs(self.at(minus(gold, answer), {}))
        except NoValue:
            return False
        if gap <= self._rel_tol * abs(inexact(wanted)) * (1 + 1e-12):
            return True
        if type(wanted) is int and not (steps[0] and steps[0] >= 1):  # 6.02214e23 is rounded, and no integer
            return False
        return any(step and _within_half_a_step(gap, step) for step in steps)

    def _same_slope(self, gold: Expression, answer: Expression) -> bool:
        """A gold that holds an indefinite integral stands for its antiderivatives."""
        name = next(part.variable.name for part in parts(gold) if isinstance(part, Antiderivative))
        if not variables(gold) <= variables(answer) <= variables(gold) | {"C"} or name not in variables(gold):
            return False
        for point in itertools.islice(points((gold, answer), self.budget), 2):
            after, before = ({**point, name: point[name] + offset, OFFSET: offset} for offset in (_NUDGE, -_NUDGE))
            try:
                wanted, given = (self.at(node, after) - self.at(node, before) for node in (gold, answer))
            except NoValue:
                return False
            if abs(wanted - given) > abs(wanted) * mp.ldexp(1, -80):
                return False
        return True


def _within_half_a_step(gap: Value, step: Fraction) -> bool:
    return bool(gap <= inexact(step / 2) * (1 + mp.ldexp(1, -200)))
