"""Proves, once for a problem and before any program runs, that its tests can be used here.

All that makes a row `bad_input` is decided now. If a program could bring that about, a policy could earn None at will.
"""

import dataclasses

from msgspec.structs import replace

from ...jail.watch import OverLimit
from ...rewards.code.apart import is_plain, needs_dry_run, require_apart
from ...rewards.code.names import required_modules
from ...rewards.code.packages import require_packages
from ...rewards.code.problem import Asserts, Problem, Pytest, Script, Stdin
from ...rewards.code.together import instrumented
from ...rewards.code.usage import ProgramUsage
from ...rewards.definition import Unusable
from .children import Bench
from .languages import in_jail
from .scorecard import ProgramLimits, Scorecard
from .script_tests import dry_run
from .stdin_tests import encoded, objection


def proved(bench: Bench, problem: Problem, together: bool) -> Problem:
    """The problem, ready for its mode. Raises Unusable with the cure, or NoCompiler."""
    bench.jails.require(in_jail(problem.language))
    kind, importable = problem.kind, bench.jails.importable
    if isinstance(kind, Asserts | Pytest):
        require_packages(kind.names.modules, importable)
        ready = _together(bench, problem, kind) if together else _apart(bench, problem, kind)
        return dataclasses.replace(problem, kind=ready)
    checker = kind.checker if isinstance(kind, Stdin) else None
    for script in filter(None, (problem.prelude, checker)):
        require_packages(required_modules(script.source), importable)
    if checker:
        _require_agreement(bench, problem, checker)
    return problem


def _together(bench: Bench, problem: Problem, kind: Asserts | Pytest) -> Asserts | Pytest:
    if isinstance(kind, Pytest):
        kind = replace(kind, collected=dry_run(bench, problem, kind, together=True) or 0)
    return instrumented(kind)


def _apart(bench: Bench, problem: Problem, kind: Asserts | Pytest) -> Asserts | Pytest:
    if is_plain(kind):
        return kind
    usage = ProgramUsage([script.source for script in kind.scripts], problem.prelude, kind.names)
    require_apart(usage, kind.names)
    if needs_dry_run(usage):
        dry_run(bench, problem, kind, together=False)
    return replace(kind, names=replace(kind.names, methods=tuple(sorted(usage.methods))))


def _require_agreement(bench: Bench, problem: Problem, checker: Script) -> None:
    card = Scorecard(ProgramLimits(), problem.total)
    for number, case in enumerate(problem.cases, 1):
        given, expected = encoded(case)
        try:
            cause = objection(bench, checker, (given, expected, expected), card)
        except OverLimit as limit:
            cause = f"it took {limit}"
        if cause:
            raise Unusable(f"the checker rejects the expected output of test {number} ({cause}). Leave the row out.")
