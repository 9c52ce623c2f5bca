"""Tests a program that reads its input and prints. Each test gets a new process."""

from __future__ import annotations

import contextlib

from ...jail.jail import Jail
from ...jail.memory_files import MemoryFile
from ...jail.watch import Watch
from ...rewards.code.compare import output_difference
from ...rewards.code.outcome import Outcome, Verdict
from ...rewards.code.problem import Case, Problem, Script
from ...rewards.definition import Unusable
from .inside import program, stdin
from .messages import Rules
from .sessions import OUTPUT_BYTES, Failure, Tally, limits_as_failures, started

_CHECKER_FILES = ("input.txt", "correct_output.txt", "solution_output.txt")


def run_stdin_tests(jail: Jail, source: str, problem: Problem, rules: Rules, checker: Checker | None) -> Outcome:
    tally = Tally(rules, problem.total)
    job = (source, problem.prelude and problem.prelude.code, ())
    with MemoryFile() as bytecode:

        def output(given: MemoryFile, limit: int) -> bytes:
            with (
                limits_as_failures(),
                started(jail, stdin.run_main, job, [bytecode], rules.memory_mb, given, limit) as run,
            ):
                watch = Watch({run.child: tally.program_cpu}, tally.sleep)
                watch.wait_for_end(run.child)
                watch.end_step()
                if failure := run.ending() if run.child.exit_code else run.overflow():
                    raise failure
                return run.output.read()

        def run_next() -> None:
            """What a test holds may be large, and is freed when this returns."""
            given, expected = _prepared(problem.cases[tally.done])
            with given:
                # The program can read its limit, so that moves in steps too large to tell of the expected output.
                got = output(given, max(OUTPUT_BYTES, 2 << len(expected).bit_length()))
                wrong = checker.objection(given, expected, got, tally) if checker else output_difference(got, expected)
            if wrong:
                raise Failure(Verdict.WRONG_ANSWER, wrong)

        while not tally.over:
            try:
                run_next()
            except Failure as failure:
                tally.record(failure, hopeless=failure.verdict is Verdict.SYNTAX_ERROR)
            else:
                tally.record(None)
    return tally.outcome()


def require_imports(jail: Jail, prelude: Script, rules: Rules) -> None:
    """Runs a prelude alone, to tell a package that it lacks from a program's own failure."""
    tally, job = Tally(rules, 1), ("", prelude.code, ())
    with (
        contextlib.suppress(Failure),
        limits_as_failures(),
        MemoryFile() as bytecode,
        started(jail, stdin.run_main, job, [bytecode], rules.memory_mb) as run,
    ):
        Watch({run.child: tally.tests_cpu}, tally.sleep).wait_for_end(run.child)
        if run.child.exit_code == program.NO_SUCH_MODULE:
            raise Unusable(f"the prelude cannot run in the jail ({run.errors.last_line()}). Leave the row out.")


def _prepared(case: Case) -> tuple[MemoryFile, bytes]:
    given, expected = (text.encode(errors="replace").replace(b"\r\n", b"\n") for text in case)
    return MemoryFile(given), expected


class Checker:
    """A problem's own judge of outputs, for problems with several right answers. It has a jail apart."""

    def __init__(self, jail: Jail, script: Script) -> None:
        self._jail, self._script = jail, script

    def objection(self, given: MemoryFile, expected: bytes, got: bytes, tally: Tally) -> str | None:
        with contextlib.ExitStack() as stack:
            stack.enter_context(limits_as_failures())
            code, *outputs = (stack.enter_context(MemoryFile(data)) for data in (self._script.code, expected, got))
            job, memory_mb = ("", None, _CHECKER_FILES), max(tally.rules.memory_mb, 1024)
            run = stack.enter_context(started(self._jail, stdin.run_main, job, [code, given, *outputs], memory_mb))
            watch = Watch({run.child: tally.tests_cpu}, tally.sleep)
            watch.wait_for_end(run.child)
            watch.end_step()
            if not run.child.exit_code:
                said = run.output.read().strip()
                return None if said in (b"1", b"100") else f"the checker said {said[:50].decode(errors='replace')!r}"
            cause = run.ending().detail
        # Checkers often raise on a wrong output. One that raises on the expected output would fail every program.
        if run.child.exit_code in (program.RAISED, program.NO_SUCH_MODULE):
            if got is expected:
                raise Unusable(f"the checker fails on the expected output ({cause}). Leave the row out.")
            self.objection(given, expected, expected, tally)
        return f"the checker failed on this output: {cause}"
