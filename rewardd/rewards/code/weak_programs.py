"""Writes programs that solve nothing, which `rewardd check` tries on each row to find weak tests."""

import ast
import contextlib
from collections.abc import Iterator

from .problem import Calls, Language, Problem, Stdin, TestCode
from .stored import PARSING_ERRORS, leniently

_FUNCTIONS = """\
import json
def weak(*args, **keywords):
    {body}
class Solution:
    def __getattr__(self, name):
        return weak
"""
# Tests that work out the expected value from the argument, after the call, find it empty too.
_EMPTYING = """emptied = [each for each in (*args, *keywords.values()) if isinstance(each, (list, dict, set))]
    for each in emptied:
        each.clear()
    return emptied[0]"""
_CPP = """\
#include <cstdio>
int main() {{
    const unsigned char text[] = {{{numbers}0}};
    std::fputs((const char *)text, {file});
}}
"""
_LONGEST = 2**17  # A completion has a limit, and no policy would learn a longer constant.


def weak_programs(problem: Problem) -> Iterator[tuple[str, str]]:
    """Each program, after a phrase that says what it does."""
    if isinstance(problem.kind, Stdin):
        yield "a constant output", _printing(problem.cases[0].expected, problem.kind, problem.language)
        return
    bodies = {"a constant output": f"return {_first_expected(problem)}", "a function that returns None": "pass"}
    if not isinstance(problem.kind, Calls):
        bodies["a function that empties its argument"] = _EMPTYING
    bindings = "".join(f"{name} = weak\n" for name in sorted(set(problem.wanted) - {"Solution"}))
    for what, body in bodies.items():
        yield what, _FUNCTIONS.format(body=body) + bindings


def _printing(text: str, kind: Stdin, language: Language) -> str:
    if language is Language.CPP:
        numbers = "".join(f"{byte}," for byte in text.encode(errors="replace")[:_LONGEST])
        file = f'std::fopen("{kind.output_file}", "w")' if kind.output_file else "stdout"
        return _CPP.format(numbers=numbers, file=file)
    file = f"open({kind.output_file!r}, 'w')" if kind.output_file else "None"
    return f"print({_quoted(text)}, file={file})\n"


def _quoted(text: str) -> str:
    """A literal that neither a fence nor a tag can be found in."""
    return ascii(text[:_LONGEST]).replace("`", r"\x60").replace("<", r"\x3c")


def _first_expected(problem: Problem) -> str:
    """An expression for the first test's answer."""
    if not isinstance(kind := problem.kind, TestCode):
        return f"json.loads({_quoted(problem.cases[0].expected)})"
    with leniently():
        for node in ast.walk(ast.parse(kind.scripts[0 if kind.is_pytest else 1].source)):
            match node:
                case (
                    ast.Assert(test=ast.Compare(ops=[ast.Eq() | ast.Is()], left=left, comparators=[right]))
                    | ast.Call(func=ast.Attribute(attr="assertEqual"), args=[left, right, *_])
                ):
                    for side in (right, left):
                        with contextlib.suppress(*PARSING_ERRORS):
                            return f"eval({_quoted(repr(ast.literal_eval(side)))})"
                case ast.Assert(test=ast.UnaryOp(op=ast.Not())):
                    return "False"
    return "True"
