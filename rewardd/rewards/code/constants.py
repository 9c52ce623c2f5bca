"""Writes the program that solves nothing: whatever it is asked, it gives the first test's answer."""

from __future__ import annotations

import ast
import contextlib

from .problem import Asserts, Calls, Problem, Pytest, Stdin
from .stored import PARSING_ERRORS, leniently

_FUNCTIONS = """\
import json
def constant(*args, **keywords):
    return {value}
class Solution:
    def __getattr__(self, name):
        return constant
"""
_LONGEST = 2**20  # A completion has a limit, and no policy would learn a longer constant.


def constant_program(problem: Problem) -> str:
    match problem.kind:
        case Stdin():
            return f"print({_quoted(problem.cases[0].expected)})\n"
        case Calls(function=function):
            names, value = {function}, f"json.loads({_quoted(problem.cases[0].expected)})"
        case Asserts(steps=scripts) as kind:
            with leniently():
                names, value = set(kind.names.borrowed), _first_expected(ast.parse(scripts[0].source))
        case Pytest(file=file) as kind:
            with leniently():
                tree = ast.parse(file.source)
                names, value = {*kind.names.borrowed, *_from_solution(tree)}, _first_expected(tree)
    bindings = "".join(f"{name} = constant\n" for name in sorted(names - {"Solution", "*"}))
    return _FUNCTIONS.format(value=value) + bindings


def _quoted(text: str) -> str:
    """A literal that neither a fence nor a tag can be found in."""
    return ascii(text[:_LONGEST]).replace("`", r"\x60").replace("<", r"\x3c")


def _from_solution(tree: ast.Module) -> set[str]:
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.module == "solution"]
    return {alias.name for node in imports for alias in node.names}


def _first_expected(tree: ast.Module) -> str:
    for node in ast.walk(tree):
        match node:
            case ast.Assert(test=ast.Compare(ops=[ast.Eq() | ast.Is()], left=left, comparators=[right])):
                for side in (right, left):
                    with contextlib.suppress(*PARSING_ERRORS):
                        return f"eval({_quoted(repr(ast.literal_eval(side)))})"
            case ast.Assert(test=ast.UnaryOp(op=ast.Not())):
                return "False"
    return "True"
