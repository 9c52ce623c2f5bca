"""Finds the tests in a pytest file, and refuses those that would fail every program in the jail."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ..definition import Unusable

Function = ast.FunctionDef | ast.AsyncFunctionDef

_GIVEN = {"self", "cls", "capsys", "capsysbinary", "monkeypatch", "pytestconfig", "recwarn", "request", "subtests"}
# A patch stays in the tests' process. Only those of input and output are passed on, and one of sleep does no harm.
_PATCH = re.compile(
    r"""\b(?:patch|patch\.object|setattr)\(\s*"""
    r"""(?:["'](?!builtins\.(?:input|print)|sys\.std(?:in|out)|time\.sleep)([\w.]+)|(solution)\s*,)"""
)


def pytest_functions(tree: ast.Module) -> Iterator[Function]:
    """The functions and methods that pytest would collect."""
    classes = [
        node
        for node in tree.body
        if isinstance(node, ast.ClassDef)
        and (node.name.startswith("Test") or any("TestCase" in ast.unparse(base) for base in node.bases))
    ]
    for body in (tree.body, *(node.body for node in classes)):
        yield from (node for node in body if isinstance(node, Function) and node.name.startswith("test"))


def require_runnable(tree: ast.Module, source: str) -> None:
    if cause := next(_obstacles(tree, source), None):
        raise Unusable(f"the tests {cause}. Leave the row out.")


def _obstacles(tree: ast.Module, source: str) -> Iterator[str]:
    if re.search(r"\btempfile\.|\bfrom tempfile\b", source):
        yield "use tempfile, but no file can be written in the jail"
    if patch := _PATCH.search(source):
        yield f"patch {patch[1] or patch[2]}, but the program is in another process"
    # A file supplies an argument by defining a fixture, or by naming it in a string for `parametrize`.
    supplied = set(_GIVEN)
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name=name):
                supplied.add(name)
            case ast.Constant(value=str(text)):
                supplied.update(text.replace(",", " ").split())
    for test in pytest_functions(tree):
        if isinstance(test, ast.AsyncFunctionDef):
            yield "are async, but an event loop needs sockets, which the jail does not allow"
        if not re.search(r"@[\w.]*patch\b", source):  # That decorator supplies arguments of any name.
            required = test.args.args[: len(test.args.args) - len(test.args.defaults)]
            yield from (f"need the fixture {a.arg}, which the jail lacks" for a in required if a.arg not in supplied)
