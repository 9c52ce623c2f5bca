"""What an equation says: which value it gives, and to which name."""

import itertools
import re
from collections.abc import Sequence
from fractions import Fraction

from .tree import (
    ONE,
    ZERO,
    Apply,
    Calculus,
    Divide,
    Expression,
    Function,
    Joiner,
    LetterCall,
    Listing,
    Multiply,
    Node,
    Number,
    Power,
    Quantity,
    Relation,
    Sign,
    Tuple,
    Variable,
    Words,
    children,
    holds,
    minus,
    scaled,
    substituted,
    variables,
)
from .units import Label, units_agree
from .values import Values


def is_name(node: Node) -> bool:
    """`x`, `f(x)`, `AB`, `|z|` or `(x, y)`."""
    match node:
        case Tuple(elements) | Apply(Function.ABS, elements):
            return all(map(is_name, elements))
        case Multiply(factors):
            return all(isinstance(factor, Variable) and factor.name[0].isupper() for factor in factors)
    return isinstance(node, Variable | LetterCall)


def name_of(node: Node) -> Node | None:
    """What an element such as `a = 3` gives its value to."""
    if isinstance(node, Relation) and node.is_equation and len(node.sides) == 2 and is_name(node.sides[0]):
        return node.sides[0]
    return None


def name_by_name(node: Node, other: Node) -> Node:
    """`(x, y) = (2, 3)` as `x = 2, y = 3`, where the other side is a list of such. Otherwise the node as it is."""
    match node, other:
        case Relation((Tuple(names), Tuple(given)), (Sign.EQUAL,)), Listing(elements) if len(names) == len(given):
            if all(name_of(element) in names for element in elements):
                named = tuple(Relation(pair, (Sign.EQUAL,)) for pair in zip(names, given, strict=True))
                return Listing(named, (Joiner.COMMA,) * (len(named) - 1))
    return node


def stem_of(name: Node) -> Node:
    """The name without a numeric subscript."""
    return Variable(re.sub(r"_[\d,]+$", "", name.name)) if isinstance(name, Variable) else name


def same_names(gold: Relation, answer: Relation) -> bool:
    """Whether the answer gives its value to what the gold does. `y` and `f` may stand for `f(x)`."""
    wanted, given = ([side for side in node.sides[:-1] if is_name(side)] for node in (gold, answer))
    if set(wanted) == set(given) or (len(wanted) == 1 and wanted[0] in given):
        return True
    if len(wanted) != 1 or len(given) != 1:
        return not wanted
    call, other = (wanted[0], given[0]) if isinstance(wanted[0], LetterCall) else (given[0], wanted[0])
    return isinstance(call, LetterCall) and other in (Variable("y"), call.head) and all(map(variables, call.arguments))


def with_arguments_of(gold: Relation, answer: Relation) -> Relation:
    """`f(z) = z` says what `f(x) = x` does. But `P(A) = 0.2` says nothing of B."""
    match gold.sides[0], answer.sides[0]:
        case LetterCall(_, wanted), LetterCall(_, given):
            unused = (variables(gold.sides[-1]) | set("xztn")) - variables(answer)
            pairs = zip(given, wanted, strict=False)
            return substituted(
                answer, {a: b for a, b in pairs if type(a) is type(b) is Variable and variables(b) & unused}
            )
    return answer


def values_of_gold(gold: Relation, values: Values) -> list[Node]:
    """The value that `x = 3` or a chain gives, and with ≈ its approximation too. Empty if it gives none."""
    # A gold is trusted, so its numbers need not agree. But a formula in its middle may be the point of it.
    formulas = [side for side in gold.sides[1:-1] if variables(side) and not is_name(side)]
    return _named_values(gold) if all(_sides_agree(f, gold.sides[-1], False, values) for f in formulas) else []


def values_of_answer(answer: Relation, values: Values) -> list[Node]:
    """As for a gold, except that an answer may also show how it computed the value."""
    if any(
        isinstance(side, Words) or (isinstance(side, Quantity) and not side.label.counts) for side in answer.sides[:-1]
    ):
        return []
    given = _named_values(answer)
    return given or (_last_sides(answer) if answer.is_equation and _computes(answer.sides, values) else [])


def chain_holds(node: Relation, values: Values) -> bool:
    """Whether the sides of an equation that hold no variable agree. After ≈ must come what is before it, rounded."""
    first = int(is_name(node.sides[0]))  # A limit, or the letter `e` before its value, only says what was asked for.
    known = [at for at, side in enumerate(node.sides[first:], first) if not (variables(side) or holds(side, Calculus))]
    return not node.is_equation or all(
        _sides_agree(node.sides[start], node.sides[end], Sign.ABOUT in node.signs[start:end], values)
        for start, end in itertools.pairwise(known)
    )


def is_rearranged(gold: Relation, answer: Relation, values: Values) -> bool:
    """Whether one equation is the other with its terms moved, or scaled by a constant."""
    match gold.sides, answer.sides:
        case (Expression() as a, *_, Expression() as b), (Expression() as c, *_, Expression() as d) if variables(gold):
            return any(values.ratio_sign(form(a, b), form(c, d)) for form in (minus, _cross_multiplied))
    return False


def value_and_label(node: Node) -> tuple[Node, Label]:
    return (node.value, node.label) if isinstance(node, Quantity) else (node, Label())


def hundredth(node: Expression) -> Expression:
    return scaled(node, Fraction(1, 100))


def _named_values(node: Relation) -> list[Node]:
    sides = node.sides
    if node.signs == (Sign.IN,) and is_name(sides[0]):
        return [sides[1]]
    if node.is_equation and len(sides) == 2 and is_name(sides[1]) and not variables(sides[0]) and variables(sides[1]):
        return [sides[0]]
    is_named = is_name(sides[0]) or (isinstance(sides[0], Calculus) and not holds(sides[-1], Calculus))
    return _last_sides(node) if node.is_equation and (is_named or not variables(node)) else []


def _last_sides(node: Relation) -> list[Node]:
    *_, exact, last = node.sides
    if node.signs[-1] is not Sign.ABOUT or variables(exact) or is_name(exact):
        return [last]
    if isinstance(exact, Quantity) and isinstance(last, Quantity) and exact.label != last.label:
        return [last]  # a conversion is not checked, so its two sides could be two guesses
    if isinstance(last, Quantity) and isinstance(exact, Expression) and not last.label.is_percent:
        exact = Quantity(exact, last.label)  # the unit is written once, for both
    return [exact, last]


def _computes(sides: Sequence[Node], values: Values) -> bool:
    """`a + b = 7` and `\\sin x = 1` give a value, as an identity does. `2x + 1 = 7` is still to be solved."""
    left, right = sides[0], sides[-1]
    if len(sides) > 2 or (isinstance(left, Apply) and not variables(right)):
        return True
    if isinstance(left, Divide | Power) and variables(right):
        return all(map(is_name, children(left))) or variables(left).isdisjoint(variables(right))
    if len(variables(left)) > 1 and not variables(right):
        return right != ZERO
    return isinstance(left, Expression) and isinstance(right, Expression) and values.equal(left, right)


def _sides_agree(first: Node, second: Node, roughly: bool, values: Values) -> bool:
    (first, label), (second, other_label) = map(value_and_label, (first, second))
    if not units_agree(label.unit, other_label.unit):
        return True  # a conversion, which is not checked
    if isinstance(first, Tuple) and isinstance(second, Tuple) and len(first.elements) == len(second.elements):
        return all(_sides_agree(a, b, roughly, values) for a, b in zip(first.elements, second.elements, strict=True))
    if not (isinstance(first, Expression) and isinstance(second, Expression)):
        return first == second
    pairs = [(first, second)]
    if label.is_percent != other_label.is_percent:
        pairs.append((hundredth(first), second) if label.is_percent else (scaled(first, 100), second))
    return any(values.equal(a, b) or (roughly and _is_rounding(a, b, values)) for a, b in pairs)


def _is_rounding(first: Expression, second: Expression, values: Values) -> bool:
    if isinstance(second, Number):
        return values.rounds_to(first, second)
    return isinstance(first, Number) and values.rounds_to(second, first)


def _cross_multiplied(left: Expression, right: Expression) -> Expression:
    """So that `y = 1/x` is a rearrangement of `x y = 1`."""
    (a, b), (c, d) = ((side.top, side.bottom) if isinstance(side, Divide) else (side, ONE) for side in (left, right))
    return minus(Multiply((a, d)), Multiply((c, b)))
