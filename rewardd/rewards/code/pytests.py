"""Finds the tests in a pytest file, and refuses those that need a fixture which nothing supplies."""

import ast
import re
from collections.abc import Iterator

from ..definition import Unusable

Function = ast.FunctionDef | ast.AsyncFunctionDef

ONE_PROCESS_FIXTURES = set("caplog capfd capfdbinary recwarn tmp_path tmp_path_factory tmpdir tmpdir_factory".split())
_GIVEN = set("self cls capsys capsysbinary monkeypatch pytestconfig request subtests".split()) | ONE_PROCESS_FIXTURES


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


def require_fixtures(tree: ast.Module, source: str) -> None:
    if re.search(r"@[\w.]*patch\b", source):  # That decorator supplies arguments of any name.
        return
    # A file supplies an argument by defining a fixture, or by naming it in a string for `parametrize`.
    supplied = set(_GIVEN)
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name=name):
                supplied.add(name)
            case ast.Constant(value=str(text)):
                supplied.update(text.replace(",", " ").split())
    for test in pytest_functions(tree):
        for required in test.args.args[: len(test.args.args) - len(test.args.defaults)]:
            if required.arg not in supplied:
                raise Unusable(f"the tests need the fixture {required.arg}, which the jail lacks. Leave the row out.")
