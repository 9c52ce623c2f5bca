"""Compares two trees: one small method per kind of thing. The gold always comes first."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Sequence
from fractions import Fraction

from .evaluate import NoValue, is_real
from .forms import is_unfinished, same_shape
from .regions import FLIPPED, is_region, same_region
from .tree import VALUES, Node, number, renamed, scaled, subtract, variables
from .units import Unit
from .values import Values

_COLLECTIONS = ("list", "set")
_ONE = number(1)


class Comparison:
    def __init__(self, rel_tol: float, same_form: bool) -> None:
        self.reason = ""  # why they differ, where there is more to say than that they do
        self._values = Values(rel_tol)
        self._same_form = same_form

    def same(self, gold: Node, answer: Node) -> bool:
        if gold == answer:
            return True
        self._values.budget.spend(5)
        if gold.op in VALUES and answer.op in VALUES:
            return self._expressions(gold, answer)
        if (is_region(gold) or is_region(answer)) and same_region(gold, answer, self._values):
            return True
        if gold.op == answer.op == "relation":
            return self._relations(gold, answer)
        if "list" not in (gold.op, answer.op):
            if answer.op == "relation":
                return any(self.same(gold, value) for value in self._values_given(answer, lenient=True))
            if gold.op == "relation":
                return any(self.same(value, answer) for value in self._values_given(gold, lenient=False))
        if "unit" in (gold.op, answer.op) and not {gold.op, answer.op} & {"list", "set"}:
            return self._quantities(gold, answer)
        return self._structures(gold, answer)

    def _expressions(self, gold: Node, answer: Node) -> bool:
        if not self._values.equal(gold, answer):
            return False
        if is_unfinished(gold, answer):
            return self._fail("it leaves arithmetic to be done")
        if self._same_form and not same_shape(gold, answer, self._values):
            return self._fail("it is equal to the gold, but not expanded or factored as form=same asks")
        return True

    def _quantities(self, gold: Node, answer: Node) -> bool:
        (wanted, gold_unit), (given, answer_unit) = (
            (side.args[0], side.value) if side.op == "unit" else (side, Unit()) for side in (gold, answer)
        )
        if not gold_unit.agrees_with(answer_unit):
            return self._fail("its unit differs from the gold's")
        if self.same(wanted, given):
            return True
        if gold_unit.measure == "%" and answer_unit.measure != "%":
            return self.same(_hundredth(wanted), given)
        if answer_unit.measure == "%" and gold_unit.measure != "%":
            with contextlib.suppress(NoValue):
                small = not variables(wanted) and abs(self._values.at(wanted, {})) <= 1
                return small and self.same(wanted, _hundredth(given))
        return False

    def _structures(self, gold: Node, answer: Node) -> bool:
        ops = {gold.op, answer.op}
        if ops == {"ratio"}:
            cross = zip(gold.args[1:], answer.args[1:], strict=False)
            return (
                len(gold.args) == len(answer.args)
                and number(0) not in (gold.args[0], answer.args[0])
                and all(
                    self._values.equal(Node("mul", (a, answer.args[0])), Node("mul", (b, gold.args[0])))
                    for a, b in cross
                )
            )
        if len(ops) == 1 and gold.op in ("tuple", "interval", "matrix", "builder"):
            return (gold.op == "tuple" or gold.value == answer.value) and self._in_order(gold.args, answer.args)
        if ops == {"setop"} and set(gold.value + answer.value) == {"∪"}:
            return self._in_any_order(gold.args, answer.args)
        if ops == {"matrix", "tuple"}:
            matrix = gold if gold.op == "matrix" else answer
            return matrix.value in (1, len(matrix.args)) and self._in_order(gold.args, answer.args)
        if ops == {"list", "tuple"} and not any(part.op == "tuple" for part in (*gold.args, *answer.args)):
            return self._in_order(gold.args, answer.args)
        if ops & set(_COLLECTIONS):
            return self._collections(gold, answer)
        return False

    def _collections(self, gold: Node, answer: Node) -> bool:
        wanted, given = (_elements(side) for side in (gold, answer))
        if gold.op not in _COLLECTIONS and len(wanted) == 1:  # "0.5 or 1/2" says one thing twice
            if given and all(self.same(gold, element) for element in given):
                return True
            return self._fail("it lists several values, and the gold is one") if len(given) > 1 else False
        if "set" in (gold.op, answer.op):
            wanted, given = list(dict.fromkeys(wanted)), list(dict.fromkeys(given))
        if len(wanted) != len(given):
            return self._fail(f"the gold has {len(wanted)} elements, and the answer does not")
        # In `x = 1, y = 2` the names matter, or else the order. In `x_1 = 1, x_2 = 2` neither does.
        families = [{_family(element) for element in side} - {None} for side in (wanted, given)]
        named = [len(names) > 1 for names in families]
        if named[0] != named[1] and not all(len(str(name)) > 2 for name in families[named[1]]):  # "minimum = 1"
            return self._in_order(wanted, given)
        if len(families[0] | families[1]) == 1:
            wanted, given = ([e.args[1] if _family(e) else e for e in side] for side in (wanted, given))
        return self._in_any_order(wanted, given)

    def _in_order(self, wanted: Sequence[Node], given: Sequence[Node]) -> bool:
        return len(wanted) == len(given) and all(map(self.same, wanted, given))

    def _in_any_order(self, wanted: Sequence[Node], given: Sequence[Node]) -> bool:
        left = list(given)
        for element in wanted:
            twin = element if element in left else next((other for other in left if self.same(element, other)), None)
            if twin is None:
                return False
            left.remove(twin)
        return not left

    def _relations(self, gold: Node, answer: Node) -> bool:
        if _is_equation(gold) and _is_equation(answer):
            return self._equations(gold, answer)
        if gold.value == answer.value and self._in_order(gold.args, answer.args):
            return True
        flipped = tuple(FLIPPED.get(sign) for sign in reversed(answer.value))
        if gold.value == flipped and self._in_order(gold.args, answer.args[::-1]):
            return True
        if len(gold.args) == len(answer.args) == 2 and gold.value[0] in FLIPPED and variables(gold):
            sign = self._values.ratio_sign(subtract(*gold.args), subtract(*answer.args))
            return bool(sign) and gold.value == (answer.value if sign > 0 else flipped)
        return False

    def _equations(self, gold: Node, answer: Node) -> bool:
        if gold.args[0].op == answer.args[0].op == "call":  # f(z) = z is f(x) = x
            pairs = zip(answer.args[0].args[1:], gold.args[0].args[1:], strict=False)
            bound = {a.value: b.value for a, b in pairs if a.op == b.op == "var" and b.value not in variables(answer)}
            answer = renamed(answer, bound)
        wanted, given = self._values_given(gold, lenient=False), self._values_given(answer, lenient=True)
        names = [[side for side in node.args[:-1] if _is_name(side)] for node in (gold, answer)]
        if wanted and given and _same_names(*names):
            return any(self.same(a, b) for a in wanted for b in given)
        if not given and len(answer.args) > 2:
            return False  # its sides disagree
        if len(gold.args) > 2 and len(names[0]) > 1:
            return False  # x = y = 1 says more than one equation
        sides = [(node.args[0], node.args[-1]) for node in (gold, answer)]
        if not variables(gold) or not all(side.op in VALUES for pair in sides for side in pair):
            return False
        return any(self._values.ratio_sign(*(form(*pair) for pair in sides)) for form in (subtract, _cross_multiplied))

    def _values_given(self, node: Node, *, lenient: bool) -> list[Node]:
        """The value that `x = 3` or a chain gives, and with ≈ its approximation too. Empty if it gives none."""
        if node.value == ("∈",) and _is_name(node.args[0]):
            return [node.args[1]]
        if not _is_equation(node):
            return []
        sides = node.args
        known = [(index, side) for index, side in enumerate(sides) if not variables(side)]
        for (start, first), (end, second) in itertools.pairwise(known):
            if not self._sides_agree(first, second, roughly="≈" in node.value[start:end]):
                self._fail("the sides of its chain disagree")
                return []
        if len(sides) == 2 and _is_name(sides[1]) and not variables(sides[0]):
            return [sides[0]]
        if not (_is_name(sides[0]) or len(known) == len(sides) or (lenient and self._computes(sides))):
            return []
        return [sides[-2], sides[-1]] if node.value[-1] == "≈" and len(known) > 1 else [sides[-1]]

    def _computes(self, sides: Sequence[Node]) -> bool:
        """`a + b = 7` and `\\sin x = 1` give a value, as an identity does. `2x + 1 = 7` is still to be solved."""
        if len(sides) > 2 or (sides[0].op == "func" and not variables(sides[1])):
            return True
        if sides[0].op in ("div", "pow") and variables(sides[1]):
            return True  # dy/dx = 2x
        if len(variables(sides[0])) > 1 and not variables(sides[1]):
            return sides[1] != number(0)
        return all(side.op in VALUES for side in sides) and self._values.equal(*sides)

    def _sides_agree(self, first: Node, second: Node, *, roughly: bool) -> bool:
        units = [side.value if side.op == "unit" else Unit() for side in (first, second)]
        if not units[0].agrees_with(units[1]):
            return True  # a conversion, which is not checked
        readings = [
            [side.args[0], *([_hundredth(side.args[0])] if unit.measure == "%" else [])]
            if side.op == "unit"
            else [side]
            for side, unit in zip((first, second), units, strict=True)
        ]
        for a, b in ((a, b) for a in readings[0] for b in readings[1]):
            if a.op not in VALUES or b.op not in VALUES:
                return self.same(a, b)
            with contextlib.suppress(NoValue):
                if roughly and is_real(x := self._values.at(a, {})) and abs(x - self._values.at(b, {})) <= abs(x) / 20:
                    return True
            if self._values.equal(a, b):
                return True
        return False

    def _fail(self, reason: str) -> bool:
        self.reason = reason
        return False


def _hundredth(node: Node) -> Node:
    return scaled(node, Fraction(1, 100)) if node.op == "num" else Node("div", (node, number(100)), False)


def _is_equation(node: Node) -> bool:
    return node.op == "relation" and set(node.value) <= {"=", "≈"}


def _is_name(node: Node) -> bool:
    """`x`, `f(x)`, `AB` or `(x, y)`."""
    if node.op == "tuple":
        return all(map(_is_name, node.args))
    if node.op == "mul":
        return all(part.op == "var" and part.value[0].isupper() for part in node.args)
    return node.op in ("var", "call")


def _same_names(wanted: list[Node], given: list[Node]) -> bool:
    if set(wanted) == set(given) or (len(wanted) == 1 and wanted[0] in given):
        return True
    if len(wanted) != 1 or len(given) != 1:
        return not wanted
    call, other = sorted((wanted[0], given[0]), key=lambda name: name.op != "call")
    return call.op == "call" and other in (Node("var", (), "y"), call.args[0]) and bool(variables(*call.args[1:]))


def _family(node: Node) -> str | None:
    """The letter that an assignment is to, without a numeric subscript."""
    if _is_equation(node) and len(node.args) == 2 and node.args[0].op in ("var", "call"):
        name = node.args[0].value or node.args[0].args[0].value
        return str(name).rstrip("0123456789,").removesuffix("_")
    return None


def _elements(node: Node) -> list[Node]:
    if node.op == "relation" and len(node.args) == 2 and node.args[1].op == "set" and node.value[0] in "=∈":
        node = node.args[1]
    return list(node.args) if node.op in _COLLECTIONS else [node]


def _cross_multiplied(left: Node, right: Node) -> Node:
    """So that `y = 1/x` is a rearrangement of `x y = 1`."""
    (a, b), (c, d) = (side.args if side.op == "div" else (side, _ONE) for side in (left, right))
    return subtract(Node("mul", (a, d)), Node("mul", (c, b)))
