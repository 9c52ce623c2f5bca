"""Tests programs against problems, in jails that it keeps."""

from __future__ import annotations

import importlib.util

from ...jail.jail import Jail
from ...rewards.code.outcome import Outcome, Verdict
from ...rewards.code.problem import Calls, Problem, Pytest, Stdin
from .call_tests import run_call_tests
from .messages import Rules
from .script_tests import run_script_tests, scripts_of
from .stdin_tests import Checker, require_imports, run_stdin_tests

_INSIDE = f"{__package__}.inside"
# Programs may import pytest too, because models often write tests below their functions.
_PACKAGES = """numpy sortedcontainers
    pytest _pytest pluggy iniconfig packaging pygments py exceptiongroup tomli typing_extensions""".split()


class Grader:
    """Owns the jails, and starts each when it is first needed. Its process must have only one thread.

    Programs never share a jail with code that sees expected values. Jails differ otherwise only in what they have
    imported beforehand, which saves each child the time but makes each fork slower.
    """

    def __init__(self) -> None:
        self._jails: dict[tuple[str, ...], Jail] = {}

    def prove(self) -> dict[str, str]:
        """Raises JailUnavailable if programs cannot be confined. Returns the layers that it does without."""
        return self._program_jail("stdin", "").missing

    def grade(self, source: str, problem: Problem, rules: Rules) -> Outcome:
        """Raises Unusable if the tests cannot run. After Disturbed, close the grader and ask again."""
        outcome = self._run_tests(source, problem, rules)
        if problem.prelude and outcome.verdict is Verdict.RUNTIME_ERROR and isinstance(problem.kind, Stdin | Calls):
            require_imports(self._program_jail("stdin", problem.prelude.source), problem.prelude, rules)
        return outcome

    def close(self) -> None:
        while self._jails:
            self._jails.popitem()[1].close()

    def _run_tests(self, source: str, problem: Problem, rules: Rules) -> Outcome:
        kind, code = problem.kind, source + (problem.prelude.source if problem.prelude else "")
        if isinstance(kind, Stdin):
            checker = Checker(self._tests_jail("asserts", kind.checker.source), kind.checker) if kind.checker else None
            return run_stdin_tests(self._program_jail("stdin", code), source, problem, rules, checker)
        jail = self._program_jail("calls", code)
        if isinstance(kind, Calls):
            return run_call_tests(jail, source, problem, kind, rules)
        tests = "".join(script.source for script in scripts_of(kind)) + kind.names.imports
        uses_pytest = isinstance(kind, Pytest) or "pytest" in tests
        return run_script_tests(
            jail, self._tests_jail("pytest_file" if uses_pytest else "asserts", tests), source, problem, kind, rules
        )

    def _program_jail(self, entry: str, code: str) -> Jail:
        return self._jail(("stdin",) if entry == "stdin" else ("calls", "host"), code)

    def _tests_jail(self, entry: str, code: str) -> Jail:
        return self._jail(("asserts", entry), code)

    def _jail(self, entries: tuple[str, ...], code: str) -> Jail:
        heavy = ("numpy",) if "numpy" in code and importlib.util.find_spec("numpy") else ()
        modules = (*(f"{_INSIDE}.{name}" for name in ("prepared", *entries)), *heavy)
        if modules not in self._jails:
            self._jails[modules] = Jail(modules, _PACKAGES)
        return self._jails[modules]
