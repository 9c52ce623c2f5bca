"""Reads tests that are pairs of an input and an output, for standard input or for calls."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from ..definition import Unusable
from .problem import Calls, Case
from .stored import PARSING_ERRORS, literal

_INTEGER_KEY = re.compile(r'[{,] ?"-?\d+": ')


class Pair(NamedTuple):
    """One test as a dataset has it."""

    input: object
    output: object
    function: str | None = None  # None for standard input


def read_stdin(pairs: Sequence[Pair]) -> list[Case]:
    return [
        Case(_text(pair.input, f"the input of test {number}"), _text(pair.output, f"the output of test {number}"))
        for number, pair in enumerate(pairs, 1)
    ]


def read_calls(pairs: Sequence[Pair], function: str) -> tuple[Calls, list[Case]]:
    if not function.isidentifier():
        raise Unusable(f"{function[:40]!r} is not the name of a function.")
    cases = []
    for number, pair in enumerate(pairs, 1):
        try:
            cases.append(_call_in_lines(pair.input, pair.output) if isinstance(pair.input, str) else _call(pair))
        except PARSING_ERRORS as error:
            raise Unusable(f"test {number} does not hold JSON values ({error}).") from None
    as_values = not any(isinstance(pair.input, str) for pair in pairs)
    wrapped = as_values and all(isinstance(pair.output, list | tuple) and len(pair.output) == 1 for pair in pairs)
    return Calls(function, wrapped, as_values and any(_INTEGER_KEY.search(case.input) for case in cases)), cases


def _text(value: object, what: str) -> str:
    """Text, or a list of lines. Some sets keep a line of numbers as a number, or as a list of them."""
    if isinstance(value, str):
        return value
    lines = []
    for line in value if isinstance(value, list | tuple) else [value]:
        words = line if isinstance(line, list | tuple) else [line]
        if not all(isinstance(word, str | int | float) for word in words):
            raise Unusable(f"{what} is neither text nor a list of lines. If it is a call's, give fn_name.")
        lines.append(" ".join(map(str, words)).removesuffix("\n") + "\n")
    return "".join(lines)


def _call(pair: Pair) -> Case:
    if not isinstance(pair.input, list | tuple):
        raise TypeError("its input is neither a list of arguments nor text")
    return Case("\n".join(map(_line, pair.input)), _expected(pair.output))


def _expected(value: object) -> str:
    """JSON. A Python literal may hold a set, which becomes its sorted items, as a program's set does."""

    def as_items(unknown: object) -> object:
        if not isinstance(unknown, set):
            raise TypeError(f"a value of type {type(unknown).__name__} cannot be compared")
        return {"$set": sorted(map(_expected, unknown))}

    return json.dumps(value, default=as_items)


def _line(argument: object) -> str:
    """JSON, unless that would lose something of a Python literal's, such as a tuple."""
    try:
        if json.loads(text := json.dumps(argument)) == argument or "NaN" in text:
            return text
    except TypeError:
        pass
    literal(text := repr(argument))
    return text


def _call_in_lines(arguments: str, output: object) -> Case:
    for line in arguments.split("\n"):
        if line.strip():
            literal(line)
    return Case(arguments, _expected(literal(output) if isinstance(output, str) else output))
