"""Decides whether two expressions are equal, by computing both.

Expressions in variables are computed at several fixed, arbitrary points. One point where they differ is proof. Two
different expressions of bounded size all but never agree at every point.
"""

from __future__ import annotations

import contextlib
import zlib
from collections.abc import Iterator
from fractions import Fraction

from .evaluate import Budget, Evaluator, NoValue, TooLarge, Value, inexact, is_exact, is_real, mp
from .tree import Node, scaled, subtract, variables, walk

Point = dict[str, Value]

_BITS = 320
_GUARD_BITS = 64
_EASY_SPAN = 48
_MAX_SPAN = 4000
# Small and large, of both signs, so that |x - 5| is told from 5 - x and the root of x squared from x.
_SIZES = (0.4, 2.3, -0.7, 13, -4.6, 0.13, 1700, -310)
_COUNTS = (*range(1, 14), 16, 25, 36, 47, 64, 97, 120)
_COUNTERS = frozenset("nmkNMKdj")  # under floor and factorial, these stand for whole numbers
_STEPPED = frozenset({"floor", "ceil", "factorial", "factorial2", "binomial", "gcd", "lcm"})
_NUDGE = Fraction(1, 2**100)


class Values:
    """One comparison's settings, and its budget of work."""

    def __init__(self, rel_tol: float = 0.0) -> None:
        self.budget = Budget()
        self._rel_tol = rel_tol

    def equal(self, gold: Node, answer: Node) -> bool:
        if gold == answer:
            return True
        if gold.op == answer.op == "num" and not (gold.step or answer.step or self._rel_tol):
            return bool(gold.value == answer.value)
        parts = [*walk(gold), *walk(answer)]
        if any(part.op == "const" and part.value == "∞" for part in parts):
            return False  # only as the same tree
        if any(part.op == "func" and part.value == "Integral" for part in parts):
            return self._same_slope(gold, answer)
        # `log` is base e to a program and base 10 in school.
        bare_log = any(part.op == "func" and part.value == "log" and len(part.args) == 1 for part in parts)
        if any(self._agree(gold, answer, base) for base in ((None, 10) if bare_log else (None,))):
            return True
        return not variables(gold, answer) and self._close(gold, answer)

    def ratio_sign(self, gold: Node, answer: Node) -> int:
        """1 or -1 if one expression is the other times a real constant of that sign, and otherwise 0."""
        ratios = []
        for point in self.points(gold, answer, spare=True):
            with contextlib.suppress(NoValue, ZeroDivisionError):
                evaluator = Evaluator(self.budget, point, _BITS)
                top, bottom = evaluator.value(gold), evaluator.value(answer)
                if evaluator.span < _BITS // 2 or (is_exact(top) and is_exact(bottom)):
                    ratios.append(inexact(top) / inexact(bottom))
        if len(ratios) < 2 or not is_real(ratios[0]) or not mp.ldexp(1, -150) < abs(ratios[0]) < mp.ldexp(1, 150):
            return 0
        constant = all(abs(ratio / ratios[0] - 1) < mp.ldexp(1, -140) for ratio in ratios)
        return int(mp.sign(ratios[0].real)) if constant else 0

    def at(self, node: Node, point: Point) -> Value:
        return inexact(Evaluator(self.budget, point, _BITS).value(node))

    def points(self, *nodes: Node, spare: bool = False) -> Iterator[Point]:
        names = variables(*nodes)
        parts = [part for node in nodes for part in walk(node)]
        if not names:
            yield {}
        elif all(map(_is_rational, parts)):  # whole numbers are quick, and large ones are no polynomial's roots
            for index in range(3 if spare else 2):
                yield {name: 2**16 + _seed(name, index) % 2**20 for name in names}
        elif any(map(_is_stepped, parts)):
            for index in range(len(_COUNTS)):
                counts = {
                    name: _COUNTS[(index + (index > 0) * _seed(name, index) * (len(names) > 1)) % len(_COUNTS)]
                    for name in names
                }
                yield {
                    name: n if name[0] in _COUNTERS or index % 2 else n * _jitter(name, index) - 9
                    for name, n in counts.items()
                }
        else:
            for index, size in enumerate(_SIZES):
                # Signs are mixed at the later points, so that |x y| is told from x y.
                signs = {
                    name: -1 if index > 3 and rank % 2 != index % 2 and len(names) > 1 else 1
                    for rank, name in enumerate(sorted(names))
                }
                yield {name: Fraction(int(size * 128), 128) * _jitter(name, index) * signs[name] for name in names}

    def _agree(self, gold: Node, answer: Node, log_base: int | None) -> bool:
        """Points outside either side's real domain count only if there are no others."""
        inside: list[bool] = []
        outside: list[bool] = []
        for point in self.points(gold, answer):
            try:
                same, left_reals = self._agree_at(gold, answer, point, log_base, spare=len(inside) >= 4)
            except NoValue:
                continue
            if not point:
                return same
            if not (same or left_reals):
                return False
            (outside if left_reals else inside).append(same)
        return len(inside) >= 2 or (len(inside + outside) >= 2 and all(outside))

    def _agree_at(
        self, gold: Node, answer: Node, point: Point, log_base: int | None, *, spare: bool
    ) -> tuple[bool, bool]:
        """Whether they agree, and whether either left the reals. A spare point is not worth much precision."""
        bits = _BITS
        while True:
            evaluator = Evaluator(self.budget, point, bits, log_base)
            wanted, given = evaluator.value(gold), evaluator.value(answer)
            if is_exact(wanted) and is_exact(given):
                return wanted == given, evaluator.left_reals
            if bits == _BITS:  # later, what should be 0 comes out tinier still, and would widen the span
                span = evaluator.span
            if abs(inexact(wanted) - inexact(given)) > mp.ldexp(1, span + _GUARD_BITS - bits):
                return False, evaluator.left_reals
            if span <= _EASY_SPAN or bits > _BITS:
                return True, evaluator.left_reals
            if span > (_BITS if spare else _MAX_SPAN):
                raise TooLarge
            bits += 3 * span  # enough to see a tiny term beside a huge one

    def _close(self, gold: Node, answer: Node) -> bool:
        """Whether one is a long enough decimal that the other rounds to, or they are within the tolerance."""
        if not (gold.step or answer.step or self._rel_tol):
            return False
        try:
            wanted = Evaluator(self.budget, {}, _BITS).value(gold)
            gap = abs(self.at(subtract(gold, answer), {}))
        except NoValue:
            return False
        if gap <= self._rel_tol * abs(inexact(wanted)) * (1 + 1e-12):
            return True
        if isinstance(wanted, int) and not (gold.step and gold.step >= 1):  # 6.02214e23 is rounded, not an integer
            return False
        return any(step and gap <= inexact(step / 2) * (1 + mp.ldexp(1, -200)) for step in (gold.step, answer.step))

    def _same_slope(self, gold: Node, answer: Node) -> bool:
        """A gold that holds an unevaluated integral stands for its antiderivatives. An answer must work it out."""
        integrals = [part for part in walk(gold) if part.op == "func" and part.value == "Integral"]
        if not integrals or any(part.value == "Integral" for part in walk(answer)):
            return False
        if variables(gold) != variables(answer) or (name := integrals[0].args[-1].value) not in variables(gold):
            return False
        for point, _ in zip(self.points(gold, answer), range(2), strict=False):
            try:
                ends = [
                    inexact(
                        Evaluator(self.budget, point | {name: point[name] + offset}, _BITS, None, offset).value(node)
                    )
                    for node in (gold, scaled(answer, -1))
                    for offset in (_NUDGE, -_NUDGE)
                ]
            except NoValue:
                return False
            if abs(ends[0] - ends[1] + ends[2] - ends[3]) > abs(ends[0] - ends[1]) * mp.ldexp(1, -80):
                return False
        return True


def _seed(name: str, index: int) -> int:
    return pow(zlib.crc32(f"{name}/{index}".encode(errors="replace")) + 2, 65537, 2**31 - 1)


def _jitter(name: str, index: int) -> Fraction:
    """A factor from about 0.6 to 1.6, with a prime below the line, so that no point is a round number."""
    return Fraction(6000 + _seed(name, index) % 10007, 10007)


def _is_rational(node: Node) -> bool:
    if node.op == "pow":
        return node.args[1].op == "num" and isinstance(node.args[1].value, int)
    return node.op != "func"


def _is_stepped(node: Node) -> bool:
    if node.op == "pow":  # (-1)^n
        return node.args[0].op == "num" and node.args[0].value < 0 and node.args[1].op != "num"
    return node.op == "func" and node.value in _STEPPED
