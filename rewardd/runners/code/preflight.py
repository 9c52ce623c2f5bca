"""Proves, once for a problem and before any program runs, that its tests can be used here.

All that makes a row `bad_input` is decided now. If a program could bring that about, a policy could earn None at will.
"""

import ast

from msgspec.structs import replace

from ...jail.watch import OverLimit
from ...rewards.code.apart import is_plain, needs_dry_run, require_apart
from ...rewards.code.names import required_modules
from ...rewards.code.packages import require_packages
from ...rewards.code.problem import Problem, Script, Stdin, TestCode
from ...rewards.code.together import instrumented
from ...rewards.code.usage import ProgramUsage
from ...rewards.definition import Unusable
from .children import Bench
from .scorecard import ProgramLimits
from .script_tests import dry_run
from .stdin_tests import encoded, jail_language, objection


def proved(bench: Bench, problem: Problem, together: bool) -> Problem:
    """The problem, ready for its mode. Raises Unusable with the cure, or NoCompiler."""
    bench.jails.require(jail_language(problem))
    kind, importable = problem.kind, bench.jails.importable
    if isinstance(kind, TestCode):
        require_packages(kind.names.modules, importable)
        return replace(problem, kind=_together(bench, problem, kind) if together else _apart(bench, problem, kind))
    require_packages(required_modules(ast.parse(problem.prelude.source)), importable)
    if isinstance(kind, Stdin) and kind.checker:
        require_packages(required_modules(ast.parse(kind.checker.source)), importable)
        _require_agreement(bench, problem, kind.checker)
    return problem


def _together(bench: Bench, problem: Problem, kind: TestCode) -> TestCode:
    collected = dry_run(bench, problem, kind, together=True) if kind.is_pytest else 0
    return instrumented(replace(kind, collected=collected))


def _apart(bench: Bench, problem: Problem, kind: TestCode) -> TestCode:
    if is_plain(kind):
        return kind
    usage = ProgramUsage(kind, problem.prelude)
    require_apart(usage, kind.names)
    if needs_dry_run(usage):
        dry_run(bench, problem, kind, together=False)
    return replace(kind, names=replace(kind.names, methods=tuple(sorted(usage.methods))))


def _require_agreement(bench: Bench, problem: Problem, checker: Script) -> None:
    limits = ProgramLimits()
    for number, case in enumerate(problem.cases, 1):
        given, expected = encoded(case)
        try:
            cause = objection(bench, checker, (given, expected, expected), limits)
        except OverLimit as limit:
            cause = f"it took {limit}"
        if cause:
            raise Unusable(f"the checker rejects the expected output of test {number} ({cause}). Leave the row out.")
