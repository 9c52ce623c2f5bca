"""Compares two trees, with one small method for each sort of thing. The gold always comes first."""

import contextlib
import enum
from collections.abc import Sequence

from . import equations
from .arithmetic import NoValue
from .forms import is_unfinished, same_form
from .regions import is_region, overlap, same_region
from .tree import (
    ZERO,
    Apply,
    Calculus,
    Expression,
    Function,
    Interval,
    Listing,
    Matrix,
    Multiply,
    Node,
    Number,
    Proportion,
    Quantity,
    Relation,
    Set,
    SetBuilder,
    SetOperation,
    SetSign,
    Sign,
    Time,
    Tuple,
    Variable,
    Words,
    holds,
    minus,
    substituted,
    variables,
)
from .units import Label, Meaning, is_unit_word, units_agree
from .values import Values

_ROOT = Variable("x")
_AXES: list[Node | None] = [Variable(name) for name in "xyz"]
_VERDICTS = frozenset((*map(Words, ("yes", "no", "true", "false")), Variable("T"), Variable("F"), Variable("H")))


class Mismatch(enum.Enum):
    """Why an answer is not the gold. The values are fixed phrases, which reports count."""

    DIFFERS = "differs from the gold"
    UNIT = "its unit differs from the gold's"
    SPELLING = "it is not spelled as the gold, which is a date, a range, an order or a chemical formula"
    WORDS = "its words differ from the gold's"
    UNFINISHED = "it leaves arithmetic to be done"
    FORM = "it is equal to the gold, but not expanded or factored as form=same asks"
    SEVERAL = "it lists several values, and the gold is one"
    COUNT = "it has not as many elements as the gold"
    CHAIN = "the sides of its chain disagree"
    UNREADABLE = "it cannot be read as mathematics"
    NOT_VERBATIM = "the gold can be matched only word for word"
    TOO_MUCH_WORK = "it is past the limit of work, and not the gold's text"


class TreeComparison:
    """One comparison of an answer's tree with a gold's. After `same` says no, `mismatch` says why.

    With `in_prose`, the words after the answer's number are the rest of a sentence, and need only include the gold's.
    """

    def __init__(self, rel_tol: float, *, keep_form: bool, in_prose: bool) -> None:
        self.mismatch = Mismatch.DIFFERS
        self._values = Values(rel_tol)
        self._keep_form, self._in_prose = keep_form, in_prose

    def same(self, gold: Node, answer: Node) -> bool:
        if gold == answer:
            return True
        self._values.budget.spend(5)
        if isinstance(gold, Expression) and isinstance(answer, Expression):
            return self._expressions(gold, answer)
        if (is_region(gold) or is_region(answer)) and same_region(gold, answer, self._values):
            return True
        if isinstance(gold, Listing) or isinstance(answer, Listing):
            return self._structures(equations.name_by_name(gold, answer), equations.name_by_name(answer, gold))
        if isinstance(answer, Relation):
            if not equations.chain_holds(answer, self._values):
                return self._fail(Mismatch.CHAIN)
            if isinstance(gold, Relation):
                return self._relations(gold, answer)
            return any(self.same(gold, value) for value in equations.values_of_answer(answer, self._values))
        if isinstance(gold, Relation):
            return any(self.same(value, answer) for value in equations.values_of_gold(gold, self._values))
        if (isinstance(gold, Quantity) or isinstance(answer, Quantity)) and Set not in (type(gold), type(answer)):
            return self._quantities(gold, answer)
        return self._structures(gold, answer)

    def _expressions(self, gold: Expression, answer: Expression) -> bool:
        if not self._values.equal(gold, answer) or _have_other_moduli(gold, answer):
            return False
        if is_unfinished(gold, answer):
            return self._fail(Mismatch.UNFINISHED)
        if self._keep_form and not same_form(gold, answer, self._values):
            return self._fail(Mismatch.FORM)
        return True

    def _quantities(self, gold: Node, answer: Node) -> bool:
        (wanted, gold_label), (given, answer_label) = map(equations.value_and_label, (gold, answer))
        if not units_agree(gold_label.unit, answer_label.unit) or (answer_label.is_base and not gold_label.unit):
            return self._fail(Mismatch.UNIT)
        if not (_words_agree_in_prose if self._in_prose else _words_agree)(gold_label, answer_label):
            return self._fail(Mismatch.WORDS)
        if self.same(wanted, given):
            return True
        if not (isinstance(wanted, Expression) and isinstance(given, Expression)):
            return False
        if gold_label.is_percent and not answer_label.unit:
            return self.same(equations.hundredth(wanted), given)
        if answer_label.is_percent and not gold_label.unit and not variables(wanted):
            with contextlib.suppress(NoValue):
                return abs(self._values.at(wanted, {})) <= 1 and self.same(wanted, equations.hundredth(given))
        return False

    def _structures(self, gold: Node, answer: Node) -> bool:
        match gold, answer:
            case Proportion(wanted), Proportion(given):
                return self._ratios(wanted, given)
            case Time(), Time():
                return _same_time(gold, answer)
            case Interval(), Interval():
                closed_alike = (gold.has_low, gold.has_high) == (answer.has_low, answer.has_high)
                return closed_alike and self._in_order((gold.low, gold.high), (answer.low, answer.high))
            case Matrix(wanted, width), Matrix(given, other_width):
                return width == other_width and self._in_order(wanted, given)
            case SetBuilder(name), SetBuilder(other) if name == other or name.name not in variables(answer):
                return self.same(gold.condition, substituted(answer.condition, {other: name}))
            case SetOperation(wanted, signs), SetOperation(given, others) if {*signs, *others} == {SetSign.UNION}:
                return self._in_any_order(wanted, given)
        sorts = {type(gold), type(answer)}
        if sorts & {Matrix, Tuple}:
            wanted, given = _as_vector(gold, answer), _as_vector(answer, gold)
            if wanted and given:
                return self._in_order(wanted, given)
        return bool(sorts & {Listing, Set}) and self._collections(gold, answer)

    def _ratios(self, wanted: Sequence[Node], given: Sequence[Node]) -> bool:
        pairs = [
            (a, b)
            for a, b in zip(wanted, given, strict=False)
            if isinstance(a, Expression) and isinstance(b, Expression)
        ]
        if not len(pairs) == len(wanted) == len(given) or ZERO in pairs[0]:
            return self._in_order(wanted, given)
        return all(self._values.equal(Multiply((a, pairs[0][1])), Multiply((b, pairs[0][0]))) for a, b in pairs[1:])

    def _collections(self, gold: Node, answer: Node) -> bool:
        wanted, given = _elements(gold), _elements(answer)
        if not isinstance(gold, Listing | Set) and len(wanted) == 1:  # "0.5 or 1/2" says one thing twice
            if given and len(_names(given)) < 2 and all(self.same(gold, element) for element in given):
                return True
            return self._fail(Mismatch.SEVERAL) if len(given) > 1 else False
        if isinstance(gold, Set) or isinstance(answer, Set):
            wanted, given = list(dict.fromkeys(wanted)), list(dict.fromkeys(given))
        if len(wanted) != len(given):
            return self._fail(Mismatch.COUNT)
        if isinstance(gold, Listing) and (_VERDICTS.issuperset(wanted) or overlap(wanted, self._values)):
            return self._in_order(wanted, given)  # the answers to several questions, such as a domain and a range
        gold_names, answer_names = _names(wanted), _names(given)
        names = gold_names | answer_names
        roots = {_ROOT, *(Variable(f"x_{index + 1}") for index in range(len(wanted)))}  # their numbering is arbitrary
        if len(set(map(equations.stem_of, names))) == 1 and (names <= roots or len(gold_names) < 2):
            return self._in_any_order(_unnamed(wanted), _unnamed(given))
        # Where one side alone names its values, only their order can tell which is which. Words are no such names.
        is_described = all(
            isinstance(name, Variable) and name.name.isalpha() and name.name[2:] for name in answer_names
        )
        if (len(gold_names) > 1) != (len(answer_names) > 1) and (gold_names or not is_described):
            return self._in_order(wanted, given)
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

    def _relations(self, gold: Relation, answer: Relation) -> bool:
        if gold.is_equation and answer.is_equation:
            return self._equations(gold, equations.with_arguments_of(gold, answer))
        flipped = tuple(sign.flipped for sign in reversed(answer.signs))
        if gold.signs == answer.signs and self._in_order(gold.sides, answer.sides):
            return True
        if gold.signs == flipped and self._in_order(gold.sides, answer.sides[::-1]):
            return True
        match gold.sides, answer.sides:
            case (Expression() as a, Expression() as b), (Expression() as c, Expression() as d) if variables(gold):
                sign = 0 if holds(gold, Calculus) else self._values.ratio_sign(minus(a, b), minus(c, d))
                return bool(sign) and gold.signs == (answer.signs if sign > 0 else flipped)
        return False

    def _equations(self, gold: Relation, answer: Relation) -> bool:
        ends = [(node.sides[0], node.sides[-1]) for node in (gold, answer)]
        if any(holds(end, Calculus) for pair in ends for end in pair):
            if equations.is_name(ends[0][0]) and equations.same_names(gold, answer):
                return self.same(ends[0][1], ends[1][1])
            # Two such statements do not match for being both true, so each side must be the other's as it is written.
            return any(all(map(self._same_as_written, ends[0], order)) for order in (ends[1], ends[1][::-1]))
        if ends[1][0] == ends[1][1] or self._steps_differ(gold, answer):
            return False
        wanted, given = equations.values_of_gold(gold, self._values), equations.values_of_answer(answer, self._values)
        if wanted and given and equations.same_names(gold, answer):
            return any(self.same(a, b) for a in wanted for b in given)
        if len(gold.sides) > 2 and (not wanted or sum(map(equations.is_name, gold.sides)) > 1):
            return self._in_order(gold.sides, answer.sides)  # x = y = 1 says more than one equation
        if len(answer.sides) > 2 and not given:
            return False
        return self._in_order(*ends) or equations.is_rearranged(gold, answer, self._values)

    def _steps_differ(self, gold: Relation, answer: Relation) -> bool:
        """Whether both say what they convert or apply a function to, and disagree. Their last sides cannot show it."""
        for wanted, given in zip(gold.sides[-2::-1], answer.sides[-2::-1], strict=False):
            match wanted, given:
                case Quantity(), Quantity() if wanted.label == given.label and not self.same(wanted, given):
                    return True
                case Apply(), Apply() if wanted.function is given.function and not variables(gold):
                    if not self._in_any_order(wanted.arguments, given.arguments):
                        return True
        return False

    def _same_as_written(self, gold: Node, answer: Node) -> bool:
        return holds(gold, Calculus) == holds(answer, Calculus) and self.same(gold, answer)

    def _fail(self, mismatch: Mismatch) -> bool:
        self.mismatch = mismatch
        return False


def _have_other_moduli(gold: Expression, answer: Expression) -> bool:
    """`2 mod 5` and `2 mod 7` leave the same remainder, but they name other classes."""
    match gold, answer:
        case Apply(Function.MOD, (_, Number(wanted))), Apply(Function.MOD, (_, Number(given))):
            return wanted != given
    return False


def _words_agree(gold: Label, answer: Label) -> bool:
    """Two remainders must be equal. One alone is ignored only if it names what is counted, and meets no unit."""
    if gold.remainder and answer.remainder:
        return gold.remainder == answer.remainder
    worded, other = (gold, answer) if gold.remainder else (answer, gold)
    return not worded.remainder or (worded.counts and bool(worded.unit or not other.unit))


def _words_agree_in_prose(gold: Label, answer: Label) -> bool:
    if gold.remainder and answer.remainder:
        if gold.counts:
            return _names_the_same_thing(gold.remainder, answer.remainder)
        return answer.remainder[: len(gold.remainder)] == gold.remainder
    if gold.remainder:
        return _words_agree(gold, answer)
    hides_a_unit = not answer.unit and any(map(is_unit_word, answer.remainder[:2]))
    return not (gold.unit and hides_a_unit) and answer.meaning is not Meaning.ALTERATION


def _names_the_same_thing(gold: Sequence[str], answer: Sequence[str]) -> bool:
    """A sentence may say more or less than "red balls", and may go on after it. It may not say "blue balls"."""
    length = max((index for index, word in enumerate(answer, 1) if word in gold), default=0)
    if not length or set(gold) <= set(answer):
        return bool(length)
    is_cut_short = answer[length - 1] in ("of", "per") or not answer[length - 1].isascii()  # "of sugar", for "of salt"
    return set(answer[:length]) <= set(gold) and not (is_cut_short and answer[length:])


def _same_time(gold: Time, answer: Time) -> bool:
    """Without a.m. or p.m. on either side they may be durations, so 13:20 is not 1:20. One side may leave it open."""
    if gold.afternoon is None and answer.afternoon is None:
        return gold == answer
    halves = {
        time.hours in range(13, 24) if time.afternoon is None and not 0 < time.hours <= 12 else time.afternoon
        for time in (gold, answer)
    }
    wanted, given = ((time.hours % 12, time.minutes, time.seconds) for time in (gold, answer))
    return wanted == given and len(halves - {None}) < 2


def _as_vector(node: Node, other: Node) -> tuple[Node, ...]:
    """Its elements, if it can stand for a vector beside the other. Otherwise none."""
    match node:
        case Matrix(elements, width) if width in (1, len(elements)):
            return elements
        case Interval(low, high, True, True) if isinstance(other, Matrix):
            return low, high
        case Tuple(elements):
            return elements
        case Listing(elements) if len(elements) == len(axes := _names(elements)) and axes <= set(_AXES):
            return tuple(sorted(elements, key=lambda element: _AXES.index(equations.name_of(element))))
        case Listing(elements) if not (is_region(other) or any(isinstance(e, Tuple | Matrix) for e in elements)):
            return () if any(isinstance(e, Tuple) for e in getattr(other, "elements", ())) else elements
    return ()


def _elements(node: Node) -> list[Node]:
    match node:
        case Relation((_, Set(elements)), (Sign.EQUAL | Sign.IN,)) | Listing(elements) | Set(elements):
            return list(elements)
    return [node]


def _names(elements: Sequence[Node]) -> set[Node]:
    return {name for element in elements if (name := equations.name_of(element))}


def _unnamed(elements: Sequence[Node]) -> list[Node]:
    return [
        e.sides[1] if isinstance(e, Relation) and equations.name_of(e) and Sign.EQUAL in e.signs else e
        for e in elements
    ]
