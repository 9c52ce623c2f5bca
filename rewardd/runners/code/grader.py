"""Tests one program against one problem."""

from msgspec.structs import replace

from ...rewards.code.options import CodeOptions
from ...rewards.code.outcome import Grading
from ...rewards.code.packages import package_in_failure
from ...rewards.code.problem import Calls, Problem, Stdin
from .call_tests import run_call_tests
from .children import Bench
from .scorecard import ProgramLimits, Scorecard
from .script_tests import run_script_tests
from .stdin_tests import run_stdin_tests


def grade(bench: Bench, source: str, problem: Problem, options: CodeOptions, timeout: float) -> Grading:
    """The problem has been through `preflight`. After Disturbed, ask again."""
    card = Scorecard(ProgramLimits.of(options, timeout, problem, source), problem.total)
    bench.pacer.runs(source)
    match problem.kind:
        case Calls() as calls:
            grading = run_call_tests(bench, source, problem, calls, card)
        case Stdin() as stdin:
            run_stdin_tests(bench, source, problem, stdin, card)
            grading = card.grading()
        case code:
            bench.pacer.runs(*(script.source for script in code.scripts))
            run_script_tests(bench, source, problem, code, card, options.mode == "together")
            grading = card.grading()
    return replace(grading, missing_package=package_in_failure(grading.detail, bench.jails.importable))
