"""Compares sets of reals, whether written as intervals, inequalities or set-builder forms.

The ends from both sides cut the line into cells: each end, and each stretch between. A set is then a bit per cell.
"""

import contextlib
import functools
import itertools
import operator
from collections.abc import Sequence

from .arithmetic import NoValue, is_real
from .evaluate import Point
from .points import points
from .tree import (
    INFINITY,
    MINUS_INFINITY,
    Expression,
    Interval,
    Joiner,
    Listing,
    Node,
    Quantity,
    Reals,
    Relation,
    Set,
    SetBuilder,
    SetOperation,
    SetSign,
    Sign,
    Tuple,
    Variable,
    variables,
)
from .units import Label
from .values import Values

_EMPTY = Set(())
_MOST_POINTS = 8


def is_region(node: Node) -> bool:
    """Whether it can only be a set of reals. A pair in round brackets may be one too."""
    match node:
        case Relation(_, signs):
            return Sign.EQUAL not in signs and Sign.ABOUT not in signs
        case Listing(elements):
            return any(map(is_region, elements))
        case Tuple(elements):
            return INFINITY in elements or MINUS_INFINITY in elements
    return isinstance(node, Interval | Reals | SetBuilder | SetOperation)


def same_region(gold: Node, answer: Node, values: Values) -> bool:
    survey = _Line(None)
    try:
        survey.cells(gold)
        survey.cells(answer)
    except NoValue:
        return False
    ends = survey.ends
    if len(survey.subjects) > 1 or len(survey.labels) > 1 or any(survey.subjects & variables(end) for end in ends):
        return False
    # Ends in variables are put in order at each point where every interval has its lower end first.
    agreements = []
    for point in itertools.islice(points(ends, values.budget), _MOST_POINTS):
        with contextlib.suppress(NoValue):
            line = _Line(_ranks(ends, point, values))
            wanted = line.cells(gold)
            agreements.append(wanted == line.cells(answer) and (wanted != 0 or _EMPTY in (gold, answer)))
    return bool(agreements) and all(agreements)


def overlap(elements: Sequence[Node], values: Values) -> bool:
    """Whether they are sets of reals that share a point, and so are not the pieces of one set."""
    if not all(is_region(element) and not isinstance(element, Relation) for element in elements):
        return False
    shared = (SetOperation(pair, (SetSign.INTERSECTION,)) for pair in itertools.pairwise(elements))
    return not all(same_region(points_of_both, _EMPTY, values) for points_of_both in shared)


def _ranks(ends: list[Expression], point: Point, values: Values) -> dict[Expression, int]:
    positions = {end: values.at(end, point) for end in ends}
    if not all(map(is_real, positions.values())):
        raise NoValue
    ordered = sorted(positions, key=lambda end: positions[end].real)
    steps = (not values.equal(low, high) for low, high in itertools.pairwise(ordered))
    return dict(zip(ordered, itertools.accumulate(steps, initial=0), strict=False))


class _Line:
    """Turns trees into cells, and raises NoValue for one that is no set of reals.

    Cell 2r + 1 is the end of rank r, and cell 2r the stretch below it. Without ranks, it only notes what it meets.
    """

    def __init__(self, ranks: dict[Expression, int] | None) -> None:
        self.ends: list[Expression] = []
        self.subjects: set[str] = set()
        self.labels: set[Label] = set()
        self._ranks = ranks
        self._all = (1 << 2 * max(ranks.values()) + 3) - 1 if ranks else 1

    def cells(self, node: Node) -> int:
        match node:
            case Reals() | Variable("R"):
                return self._all
            case Tuple((low, high)):
                return self.cells(Interval(low, high, has_low=False, has_high=False))
            case Interval(low, high, has_low, has_high):
                above = self._side(Sign.AT_LEAST if has_low else Sign.MORE, low)
                return self._required(above & self._side(Sign.AT_MOST if has_high else Sign.LESS, high))
            case Set(elements):
                return functools.reduce(operator.or_, (self._side(Sign.EQUAL, element) for element in elements), 0)
            case SetBuilder(variable, condition):
                outer, self.subjects = self.subjects, set()
                cells = self.cells(condition)
                self.subjects = outer | (self.subjects - {variable.name})
                return cells
            case SetOperation((first, *others), signs):
                cells = self.cells(first)
                for sign, other in zip(signs, map(self.cells, others), strict=True):
                    other = ~other if sign is SetSign.DIFFERENCE else other
                    cells = cells | other if sign is SetSign.UNION else cells & other
                return cells
            case Listing():
                return self._conditions(node)
            case Relation():
                return self._relation(node)
        raise NoValue

    def _conditions(self, node: Listing) -> int:
        """People write "x < 1, x > 3" for a union and "x > 1, x < 3" for an intersection.

        Any other list is several answers, such as a domain and a range: one of intervals, or one with a member that
        would add nothing.
        """
        alternatives = [self.cells(node.elements[0])]
        for joiner, (previous, element) in zip(node.joiners, itertools.pairwise(node.elements), strict=True):
            cells = self.cells(element)
            if joiner is not Joiner.OR and not (_is_condition(previous) and _is_condition(element)):
                raise NoValue
            if joiner is Joiner.AND or (joiner is Joiner.COMMA and alternatives[-1] & cells):
                self._required(cells == self._all or alternatives[-1] == self._all or alternatives[-1] & ~cells)
                self._required(cells == self._all or alternatives[-1] == self._all or cells & ~alternatives[-1])
                alternatives[-1] &= cells
            else:
                alternatives.append(cells)
        return functools.reduce(operator.or_, alternatives)

    def _relation(self, node: Relation) -> int:
        sides, signs = node.sides, node.signs
        candidates = sides[1:2] if len(sides) == 3 else sides
        subject = next((side for side in candidates if isinstance(side, Variable) and variables(side)), None)
        if len(sides) > 3 or subject is None or Sign.ABOUT in signs:
            raise NoValue
        self.subjects.add(subject.name)
        if signs == (Sign.IN,) and subject == sides[0]:
            return self.cells(sides[1])
        cells = self._all
        for left, sign, right in zip(sides, signs, sides[1:], strict=False):
            if (flipped := sign.flipped) is None:
                raise NoValue
            cells &= self._side(sign, right) if left == subject else self._side(flipped, left)
        return self._required(cells)

    def _side(self, sign: Sign, end: Node) -> int:
        """The cells where `x sign end` holds."""
        if isinstance(end, Quantity) and end.label.counts:
            self.labels.add(end.label)
            end = end.value
        if end in (INFINITY, MINUS_INFINITY):
            inward = (Sign.LESS, Sign.AT_MOST) if end == INFINITY else (Sign.MORE, Sign.AT_LEAST)
            return self._all if sign in inward else 0
        if not isinstance(end, Expression):
            raise NoValue
        self.ends.append(end)
        at = 1 << 2 * self._ranks[end] + 1 if self._ranks else 1
        below, above = at - 1, self._all & ~(2 * at - 1)
        strict = {Sign.LESS: below, Sign.MORE: above, Sign.EQUAL: at, Sign.UNEQUAL: below | above}
        return (strict | {Sign.AT_MOST: below | at, Sign.AT_LEAST: above | at})[sign]

    def _required(self, cells: int) -> int:
        if self._ranks is not None and not cells:
            raise NoValue
        return cells


def _is_condition(node: Node) -> bool:
    return isinstance(node, Relation) and (Sign.IN not in node.signs or node.sides[-1] in (Reals(), Variable("R")))
