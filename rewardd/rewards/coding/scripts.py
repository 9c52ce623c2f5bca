"""Reads tests that are Python: lists of asserts, `check` functions and pytest files."""

from __future__ import annotations

import ast
import contextlib
import marshal
import re
import textwrap
from collections.abc import Sequence

from ..definition import Unusable
from .names import resolve_names
from .problem import Asserts, NoTests, Pytest, Script
from .stored import PARSING_ERRORS

_CAN_FAIL = re.compile(r"assert|\braises?\b|\bfail\b")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_FILE_FIXTURES = {"tmp_path", "tmpdir", "tmp_path_factory", "tmpdir_factory"}


def parsed(source: object, what: str) -> tuple[Script, ast.Module]:
    if not isinstance(source, str):
        raise Unusable(f"{what} must be text, not {type(source).__name__}.")
    source = source.lstrip("\ufeff").replace("\r\n", "\n")
    if source.lstrip("\n").startswith((" ", "\t")):
        source = textwrap.dedent(source)
    try:
        tree = ast.parse(source)
        code = compile(source, f"<{what}>", "exec", dont_inherit=True, optimize=0)
    except PARSING_ERRORS as error:
        raise Unusable(f"{what} is not Python ({error}).") from None
    return Script(source, marshal.dumps(code)), tree


def read_prelude(source: object) -> Script:
    """A prelude may end at the head of the function that the program is to write."""
    if isinstance(source, str) and source.rstrip().endswith(":"):
        indent = re.match(r"\s*", source.rstrip().rpartition("\n")[2])
        source = f"{source.rstrip()}\n{indent[0] if indent else ''} pass\n"
    return parsed(source, "the prelude")[0]


def prelude_in_prompt(prompt: object) -> Script | None:
    """The prompt, if it is Python. A few words of prose can parse too, but they define nothing."""
    if isinstance(prompt, str) and re.search(r"^(def|class|import|from) ", prompt, re.MULTILINE):
        with contextlib.suppress(Unusable):
            return read_prelude(prompt)
    return None


def read_asserts(tests: Sequence[object], setup: str, prelude: Script | None) -> Asserts:
    """An entry that cannot fail only prepares for the next, so that it earns no share."""
    steps, waiting = list[Script](), ""
    for number, test in enumerate(tests, 1):
        waiting += parsed(test, f"test {number}")[0].source + "\n"
        if _CAN_FAIL.search(waiting):
            steps.append(parsed(waiting, f"test {len(steps) + 1}")[0])
            waiting = ""
    if not steps:
        raise NoTests("there are no tests: nothing in it asserts anything.")
    setup_script = parsed(setup, "the set-up")[0]
    whole = parsed("\n".join(script.source for script in (setup_script, *steps)), "the tests")
    return Asserts(resolve_names(*whole, prelude), setup_script, tuple(steps))


def read_file(source: object, entry_point: object, setup: str, prelude: Script | None) -> Asserts | Pytest:
    """Tells a `check` function, a pytest file and a plain script apart by what they define and call."""
    script, tree = parsed(source, "the tests")
    defined = {node.name for node in tree.body if isinstance(node, _DEFINITIONS)}
    if entry_point and "check" in defined:
        return _read_check(script, tree, entry_point, setup, prelude)
    statements = [node for top in tree.body if not isinstance(top, _DEFINITIONS) for node in ast.walk(top)]
    used = {node.id for node in statements if isinstance(node, ast.Name)}
    # A function that takes arguments and is called by the file itself is a helper, whatever its name.
    if tests := [test for test in _test_functions(tree) if not (test.name in used and test.args.args)]:
        if fixtures := _FILE_FIXTURES.intersection(argument.arg for test in tests for argument in test.args.args):
            raise Unusable(f"the tests use {min(fixtures)}, but no file can be written in the jail. Leave the row out.")
        return Pytest(resolve_names(script, tree, prelude), script, len(tests))
    if not used & defined and not any(isinstance(node, ast.Assert | ast.Raise | ast.Call) for node in statements):
        remedy = " Give the row an entry_point to call `check` with." if "check" in defined else ""
        raise NoTests(f"there are no tests: the code runs nothing.{remedy}")
    return read_asserts([script.source], setup, prelude)


def _read_check(script: Script, tree: ast.Module, entry_point: object, setup: str, prelude: Script | None) -> Asserts:
    if not _CAN_FAIL.search(script.source):
        raise NoTests("there are no tests: `check` asserts nothing.")
    # The entry point is taken first, because the tests may define something of the same name.
    taking, entry_tree = parsed(f"__candidate__ = ({entry_point})", "entry_point")
    setup_script = parsed(f"{setup}\n{taking.source}", "the set-up")[0]
    step = parsed(f"{script.source}\ncheck(__candidate__)", "the tests")[0]
    entry_names = {node.id for node in ast.walk(entry_tree) if isinstance(node, ast.Name)} - {"__candidate__"}
    return Asserts(resolve_names(script, tree, prelude, entry_names), setup_script, (step,))


def _test_functions(tree: ast.Module) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
    classes = [
        node
        for node in tree.body
        if isinstance(node, ast.ClassDef)
        and (node.name.startswith("Test") or any("TestCase" in ast.unparse(base) for base in node.bases))
    ]
    return [
        node
        for holder in (tree, *classes)
        for node in holder.body  # type: ignore[attr-defined]
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test")
    ]
