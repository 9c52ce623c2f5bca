"""countdown: 1.0 if the answer uses each number once, with + - * / and parentheses, and equals the target."""

import ast
import contextlib
import operator
import re
import warnings
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, Literal

from trainer_client.contract.descriptions import Field, Role
from trainer_client.contract.results import Result

from ..answers import boxed_answer, find_answer
from ..definition import Definition, Unusable, paid, unpaid
from ..maths.sought import AnswerType, Sought
from ..options import PassFail
from ..probes import Probes, Remark, Sample
from ..reading import visible
from ..reply import Reply, first_one_line_block, one_line_blocks
from .solver import TooHard, solve

_LONGEST = 1000
_POWER_BITS = 100_000
_NUMBER = re.compile(r"-?[0-9]{1,100}(?:\.[0-9]{0,100})?")
_FRACTION = re.compile(r"\\[dt]?frac\s*(\{[^{}]*\}|[0-9])\s*(\{[^{}]*\}|[0-9])")
_SPELLINGS = (
    (re.compile(r"(?:\A|(?<==))\s*(\*\*?)([^*].*?)\1(?=\.?\s*(?:=|\Z))", re.DOTALL), r"\2"),  # bold or italics
    (re.compile(r"\\times|\\cdot|\\ast|\\\*|[×·⋅∗✕]|(?<![a-zA-Z])[xX](?![a-zA-Z])"), "*"),
    (re.compile(r"\\div|÷"), "/"),
    (re.compile(r"[−–]"), "-"),
    (re.compile(r"\\left|\\right|\\[bB]igg?[lr]?|\\[,;!: ()\[\]]|[$`\s]"), " "),
)

Operators = Mapping[type, Callable[..., Any]]

_EXACT: Operators = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: Fraction,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


class CountdownOptions(PassFail, frozen=True, kw_only=True):
    style: Literal["mini-r1", "tinyzero"] | None = None


def countdown(reply: Reply, options: CountdownOptions, nums: object, target: object) -> Result:
    numbers, goal = read_task(nums, target)
    if options.style == "mini-r1":
        return _styled(first_one_line_block(reply.content, reply.tags), numbers, goal, consolation=0.0)
    if options.style == "tinyzero":
        blocks = one_line_blocks(reply.content.rpartition("\n")[2], reply.tags)
        return _styled(blocks[-1] if blocks else None, numbers, goal, consolation=0.1)
    part, sought = visible(reply), Sought(AnswerType.ARITHMETIC)
    if part.has_block:
        answer = find_answer(part, sought).text
    else:
        answer = boxed_answer(part, sought, otherwise="there is no answer block and no box").text
    problem = _problem(answer, numbers, goal)
    return unpaid(problem, answer) if problem else paid(answer)


def read_task(nums: object, target: object) -> tuple[list[int], Fraction]:
    """A CSV file gives both as text, such as "[3, 5, 7]" or "3 5 7"."""
    entries = re.findall(r"[^\s,;\[\]()'\"]+", nums) if isinstance(nums, str) else nums
    numbers = [_number(entry) for entry in entries] if isinstance(entries, list) else []
    whole = [int(number) for number in numbers if number is not None and number.denominator == 1]
    if not whole or len(whole) < len(numbers):
        raise Unusable(f"nums must be a list of whole numbers, not {nums!r:.60}")
    if (goal := _number(target)) is None:
        raise Unusable(f"target must be a number, not {target!r:.60}")
    return whole, goal


def _number(value: object) -> Fraction | None:
    if type(value) is int and abs(value) < 10**100:  # Parsing its text would take ten times as long.
        return Fraction(value)
    return Fraction(text) if _NUMBER.fullmatch(text := str(value).strip()) else None


def _problem(answer: str, numbers: list[int], goal: Fraction) -> str:
    if len(answer) > _LONGEST:
        return f"the answer is over {_LONGEST} characters long"
    # The expression is the first side that is not the bare target. Further sides are working, which must be right too.
    sides = [side for side in re.split("==?", _plain(answer)) if _number(side) != goal] or [str(goal)]
    if re.search(r"[^0-9+\-*/() ]|\*\*|//", " ".join(sides)):
        return "it holds more than whole numbers, + - * / and parentheses"
    if sorted(map(int, re.findall("[0-9]+", sides[0]))) != sorted(map(abs, numbers)):
        return "it does not use each number exactly once"
    try:
        values = {_evaluate(side, _EXACT) for side in sides}
    except ZeroDivisionError:
        return "it divides by zero"
    except ValueError:
        return "it is not a well-formed expression"
    return "" if values == {goal} else "its value is not the target"


def _plain(text: str) -> str:
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    count = 1
    while count:  # from the innermost outwards
        text, count = _FRACTION.subn(lambda match: f"(({match[1].strip('{}')})/({match[2].strip('{}')}))", text)
    return text.translate(str.maketrans("{}[]（）", "()()()")).strip().removesuffix(".")


def _styled(block: str | None, numbers: list[int], goal: Fraction, consolation: float) -> Result:
    if block is None:
        return unpaid("there is no answer block on one line, where this style looks")
    block = block.strip()
    with contextlib.suppress(ArithmeticError, ValueError, TypeError):
        if (
            re.fullmatch(r"[\d+\-*/().\s]+", block)
            and sorted(map(int, re.findall(r"\d+", block))) == sorted(numbers)
            and abs(_evaluate(block, _PYTHON) - float(goal)) < 1e-5
        ):
            return paid(block)
    return Result(consolation, answer=block, reason="it is not an expression of these numbers that equals the target")


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int) and (abs(base).bit_length() - 1) * exponent > _POWER_BITS:
        raise OverflowError
    return base**exponent


_PYTHON: Operators = {**_EXACT, ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Pow: _power}


def _evaluate(expression: str, operators: Operators) -> Any:
    """Python's parser reads it, and nothing but numbers and these operators is run."""

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as number):
                return number
            case ast.UnaryOp(op, operand) if type(op) in operators:
                return operators[type(op)](value(operand))
            case ast.BinOp(left, op, right) if type(op) in operators:
                return operators[type(op)](value(left), value(right))
        raise ValueError("not arithmetic")

    if len(expression) > _LONGEST:
        raise ValueError("too long")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return value(ast.parse(expression.strip(), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError) as error:  # the parser's own stack is small
        raise ValueError("not an expression") from error


def _solved(sample: Sample[CountdownOptions]) -> str | Remark | None:
    try:
        equation = solve(*read_task(sample.fields["nums"], sample.fields["target"]))
    except TooHard:
        return None
    if equation is None:
        return Remark("the task has no solution", "no expression of these numbers equals the target", fatal=True)
    return sample.laid_out(equation)


COUNTDOWN = Definition(
    name="countdown",
    role=Role.CORRECTNESS,
    function=countdown,
    options=CountdownOptions,
    fields=(Field("nums", "nums"), Field("target", "target")),
    probes=Probes(_solved),
)
