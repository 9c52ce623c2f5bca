"""Reads tests that are Python: lists of asserts, `check` functions and pytest files."""

from __future__ import annotations
import __future__

import ast
import contextlib
import marshal
import re
import textwrap
from collections.abc import Sequence

from msgspec.structs import replace

from ..definition import Unusable
from .assertions import Defining, asserting_names, can_fail, mentioned_names
from .names import resolve_names
from .problem import NO_SCRIPT, NoTests, Script, TestCode
from .pytests import pytest_functions, require_fixtures
from .stored import PARSING_ERRORS


def parsed(source: object, what: str, flags: int = 0) -> tuple[Script, ast.Module]:
    if not isinstance(source, str):
        raise Unusable(f"{what} must be text, not {type(source).__name__}.")
    source = source.lstrip("\ufeff").replace("\r\n", "\n")
    if source.lstrip("\n").startswith((" ", "\t")):
        source = textwrap.dedent(source)
    try:
        tree = ast.parse(source)
        code = compile(source, f"<{what}>", "exec", flags, dont_inherit=True, optimize=0)
    except PARSING_ERRORS as error:
        raise Unusable(f"{what} is not Python ({error}).") from None
    return Script(source, marshal.dumps(code)), tree


def read_prelude(source: object) -> Script:
    """A prelude may end at the head of the function that is to be written, with types that it never imported."""
    if isinstance(source, str) and source.rstrip().endswith(":"):
        indent = re.match(r"\s*", source.rstrip().rpartition("\n")[2])
        source = f"{source.rstrip()}\n{indent[0] if indent else ''} pass\n"
    return parsed(source, "the prelude", __future__.annotations.compiler_flag)[0]


def prelude_in_prompt(prompt: object) -> Script:
    """The prompt, or its last message, if it is Python. A few words of prose can parse too, but they define nothing."""
    match prompt:
        case [*_, {"content": content}]:
            prompt = content
    if isinstance(prompt, str) and re.search(r"^(def|class|import|from) ", prompt, re.MULTILINE):
        with contextlib.suppress(Unusable):
            return read_prelude(prompt)
    return NO_SCRIPT


def read_list(tests: Sequence[object], entry_point: object, setup: str, prelude: Script) -> TestCode:
    """Each entry is a test. One that only defines its test gets the call that it lacks."""
    entries = [parsed(test, f"test {number}") for number, test in enumerate(tests, 1)]
    mentioned, completed = mentioned_names(tree for _, tree in entries), []
    for number, (script, tree) in enumerate(entries, 1):
        uncalled = [test for test in pytest_functions(tree) if test.name not in mentioned]
        if any(test.args.args or test.decorator_list or isinstance(test, ast.AsyncFunctionDef) for test in uncalled):
            return read_file("\n".join(script.source for script, _ in entries), entry_point, setup, prelude)
        calls = [f"{test.name}()" for test in uncalled]
        if entry_point and "check" in _defined(tree) - mentioned:
            calls.append(f"check({entry_point})")
        completed.append(parsed("\n".join([script.source, *calls]), f"test {number}") if calls else (script, tree))
    return _read_asserts(completed, setup, prelude)


def read_file(source: object, entry_point: object, setup: str, prelude: Script) -> TestCode:
    """Tells a `check` function, a pytest file and a plain script apart by what they define and call."""
    script, tree = parsed(source, "the test code")
    if entry_point and "check" in _defined(tree):
        return _read_check(script, tree, entry_point, setup, prelude)
    # A function that takes arguments and is called by the file itself is a helper, whatever its name.
    mentioned = mentioned_names([tree])
    if not (tests := [test for test in pytest_functions(tree) if not (test.name in mentioned and test.args.args)]):
        return replace(_read_asserts([(script, tree)], setup, prelude), timed_by_call=True)
    if setup:
        script, tree = parsed(f"{setup}\n{script.source}", "the tests")
    require_fixtures(tree, script.source)
    return TestCode(resolve_names(script, tree, prelude), (script,), len(tests), is_pytest=True)


def _read_asserts(entries: Sequence[tuple[Script, ast.Module]], setup: str, prelude: Script) -> TestCode:
    """An entry that cannot fail joins the next, or else the last, so that it earns no share."""
    setup_script, setup_tree = parsed(setup, "the set-up")
    trees = [ast.parse(prelude.source), setup_tree, *(tree for _, tree in entries)]
    asserting, steps, waiting = asserting_names(trees), list[str](), ""
    for script, tree in entries:
        waiting += script.source + "\n"
        if can_fail(tree, asserting):
            steps.append(waiting)
            waiting = ""
    if not steps:
        remedy = " Give the row an entry_point to call `check` with." if "check" in asserting else ""
        raise NoTests(f"there are no tests: the code runs nothing that asserts.{remedy}")
    steps[-1] += waiting
    names = resolve_names(*parsed("\n".join([setup_script.source, *steps]), "the tests"), prelude)
    tests = [parsed(step, f"test {number}")[0] for number, step in enumerate(steps, 1)]
    return TestCode(names, (setup_script, *tests), len(tests))


def _read_check(script: Script, tree: ast.Module, entry_point: object, setup: str, prelude: Script) -> TestCode:
    # These tests may be megabytes of literals, and searching their text is far quicker than walking their tree.
    if not re.search(r"assert|\braises?\b|\bfail\b", script.source + prelude.source + setup):
        raise NoTests("there are no tests: `check` asserts nothing.")
    # The entry point is taken first, because the tests may define something of the same name.
    taking, entry_tree = parsed(f"__candidate__ = ({entry_point})", "entry_point")
    setup_script = parsed(f"{setup}\n{taking.source}", "the set-up")[0]
    step = parsed(f"{script.source}\ncheck(__candidate__)", "the tests")[0]
    entry_names = mentioned_names([entry_tree]) - {"__candidate__"}
    whole = parsed(f"{setup}\n{script.source}", "the tests") if setup else (script, tree)
    names = resolve_names(*whole, prelude, entry_names)
    # Without its prelude, a test's helper would be the program's to define, and every honest program would fail.
    for name in sorted(set(names.borrowed) - entry_names) if prelude is NO_SCRIPT else ():
        if name.islower() and re.search(rf"(?<![\w.]){name}\(", script.source):
            raise Unusable(f"the tests call {name}, which they do not define. Name its column with prelude=COLUMN.")
    return TestCode(names, (setup_script, step), 1, timed_by_call=True)


def _defined(tree: ast.Module) -> set[str]:
    return {node.name for node in tree.body if isinstance(node, Defining)}
