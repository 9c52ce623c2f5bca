"""Compares sets of reals, whether written as intervals, inequalities or set-builder forms.

The ends from both sides cut the line into cells: each end, and each stretch between. A set is then a bit per cell.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable

from .evaluate import NoValue, is_real
from .tree import VALUES, Node, scaled, variables
from .values import Point, Values

_INFINITY = Node("const", (), "∞")
_NEGATIVE_INFINITY = scaled(_INFINITY, -1)
FLIPPED = {"<": ">", "≤": "≥", ">": "<", "≥": "≤", "=": "=", "≠": "≠"}


class _NotARegion(Exception):
    pass


def is_region(node: Node) -> bool:
    """Whether it can only be a set of reals. A pair in round brackets may be one too."""
    if node.op == "relation":
        return not {"=", "≈"} & set(node.value)
    if node.op == "list":
        return any(map(is_region, node.args))
    if node.op == "tuple":
        return _INFINITY in node.args or _NEGATIVE_INFINITY in node.args
    return node.op in ("interval", "reals", "builder", "setop")


def same_region(gold: Node, answer: Node, values: Values) -> bool:
    ends: list[Node] = []

    def collect(end: Node) -> int:
        ends.append(end)
        return len(ends)

    try:
        survey = [_Line(collect, 0, checks=False), _Line(collect, 0, checks=False)]
        for line, node in zip(survey, (gold, answer), strict=True):
            line.cells(node)
        subjects = survey[0].subjects | survey[1].subjects
        if len(subjects) > 1 or subjects & variables(*ends):
            return False
    except _NotARegion:
        return False
    # Ends in variables are put in order at a point where every interval has its lower end first.
    for point in itertools.islice(values.points(*ends), 8):
        try:
            ranks = _ranks(ends, point, values)
            line = _Line(ranks.__getitem__, max(ranks.values(), default=-1) + 1, checks=True)
            wanted = line.cells(gold)
            return wanted == line.cells(answer) and (wanted != 0 or Node("set") in (gold, answer))
        except (_NotARegion, NoValue):
            continue
    return False


def _ranks(ends: list[Node], point: Point, values: Values) -> dict[Node, int]:
    positions = {end: values.at(end, point) for end in ends}
    if not all(map(is_real, positions.values())):
        raise _NotARegion
    ordered = sorted(positions, key=lambda end: positions[end].real)
    steps = (not values.equal(low, high) for low, high in itertools.pairwise(ordered))
    return dict(zip(ordered, itertools.accumulate(steps, initial=0), strict=False))


class _Line:
    """Cell 2r + 1 is the end of rank r, and cell 2r the stretch below it."""

    def __init__(self, rank: Callable[[Node], int], ends: int, *, checks: bool) -> None:
        self.subjects: set[str] = set()
        self._rank, self._checks = rank, checks
        self._all = (1 << 2 * ends + 1) - 1

    def cells(self, node: Node) -> int:
        if node.op == "reals" or node == Node("var", (), "R"):
            return self._all
        if node.op in ("interval", "tuple") and len(node.args) == 2:
            opening, closing = node.value
            low, high = (
                self._side(">" if opening == "(" else "≥", node.args[0]),
                self._side("<" if closing == ")" else "≤", node.args[1]),
            )
            return self._nonempty(low & high)
        if node.op == "set":
            return functools.reduce(int.__or__, (self._side("=", element) for element in node.args), 0)
        if node.op == "builder":
            outer = set(self.subjects)
            cells = self.cells(node.args[1])
            self.subjects = outer | (self.subjects - {node.args[0].value})
            return cells
        if node.op == "setop":
            cells = self.cells(node.args[0])
            for sign, other in zip(node.value, map(self.cells, node.args[1:]), strict=True):
                cells = cells | other if sign == "∪" else cells & other if sign == "∩" else cells & ~other
            return cells
        if node.op == "list" and len(node.value) == len(node.args) - 1:
            return self._conditions(node)
        if node.op == "relation":
            return self._relation(node)
        raise _NotARegion

    def _conditions(self, node: Node) -> int:
        """People write "x < 1, x > 3" for a union and "x > 1, x < 3" for an intersection."""
        alternatives = [self.cells(node.args[0])]
        for separator, part in zip(node.value, node.args[1:], strict=True):
            cells = self.cells(part)
            if separator != "or" and part.op == "relation" and (alternatives[-1] & cells or separator == "and"):
                alternatives[-1] &= cells
            else:
                alternatives.append(cells)
        return functools.reduce(int.__or__, alternatives)

    def _relation(self, node: Node) -> int:
        sides, signs = node.args, node.value
        bare = [side for side in sides if side.op == "var" and variables(side)]
        subject = sides[1] if len(sides) == 3 else next(iter(bare), None)
        if len(sides) > 3 or subject not in bare or subject is None:
            raise _NotARegion
        self.subjects.add(subject.value)
        if signs == ("∈",):
            return self.cells(sides[1])
        if not set(signs) <= FLIPPED.keys():
            raise _NotARegion
        cells = self._all
        for left, sign, right in zip(sides, signs, sides[1:], strict=False):
            cells &= self._side(sign, right) if left == subject else self._side(FLIPPED[sign], left)
        return self._nonempty(cells)

    def _side(self, sign: str, end: Node) -> int:
        """The cells where `x sign end` holds."""
        end = end.args[0] if end.op == "unit" else end
        if end in (_INFINITY, _NEGATIVE_INFINITY):
            return self._all if sign in ("<≤" if end == _INFINITY else ">≥") else 0
        if end.op not in VALUES:
            raise _NotARegion
        at = 1 << 2 * self._rank(end) + 1
        below, above = at - 1, self._all & ~(2 * at - 1)
        return {"<": below, "≤": below | at, ">": above, "≥": above | at, "=": at, "≠": below | above}[sign]

    def _nonempty(self, cells: int) -> int:
        if self._checks and not cells:
            raise _NotARegion
        return cells
