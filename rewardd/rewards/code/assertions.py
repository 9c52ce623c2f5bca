"""Says whether test code can fail a program when it is run. Code that cannot would pay for anything."""

import ast
import re
from collections.abc import Iterable

Defining = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_FAILING_CALL = re.compile(r"assert\w*|raises|fail|exit|quit")


def asserting_names(trees: Iterable[ast.Module]) -> set[str]:
    """The functions and classes that assert something, themselves or through each other."""
    definitions = [node for tree in trees for node in tree.body if isinstance(node, Defining)]
    names: set[str] = set()
    while more := {node.name for node in definitions if node.name not in names and _asserts(node, names)}:
        names |= more
    return names


def can_fail(tree: ast.Module, asserting: set[str]) -> bool:
    """An assert in a function that is only defined never runs."""
    return any(_asserts(node, asserting) for node in tree.body if not isinstance(node, Defining))


def _asserts(holder: ast.AST, asserting: set[str]) -> bool:
    for node in ast.walk(holder):
        match node:
            case ast.Assert() | ast.Raise():
                return True
            case ast.Name(id=name) if name in asserting:
                return True
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if _FAILING_CALL.fullmatch(name):
                return True
    return False


def mentioned_names(trees: Iterable[ast.Module]) -> set[str]:
    return {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}
