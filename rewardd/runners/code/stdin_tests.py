"""Tests a program that reads its input and prints. Each test gets a new process."""

import contextlib

from ...harness import stdin
from ...jail.memory_files import MemoryFile
from ...rewards.code.compare import output_difference
from ...rewards.code.outcome import FailedCase, Verdict
from ...rewards.code.problem import Case, Problem, Script, Stdin
from .children import OUTPUT_BYTES, Bench, launched
from .languages import ENTRIES, Runnable
from .scorecard import MEMORY_MB, FailedTest, Scorecard

_CHECKER_FILES = ("input.txt", "correct_output.txt", "solution_output.txt")


def run_stdin_tests(bench: Bench, source: str, problem: Problem, kind: Stdin, card: Scorecard) -> None:
    try:
        with ENTRIES[problem.language](bench, source, problem) as runnable:
            while not card.over:
                try:
                    _run_next(bench, runnable, problem, kind, card)
                except FailedTest as failure:
                    card.record(failure, hopeless=failure.verdict is Verdict.SYNTAX_ERROR)
                else:
                    card.record(None)
    except FailedTest as failure:
        card.record(failure, hopeless=True)


def _run_next(bench: Bench, runnable: Runnable, problem: Problem, kind: Stdin, card: Scorecard) -> None:
    """What a test holds may be large, and is freed when this returns."""
    given, expected = encoded(problem.cases[card.done])
    # The program can read its limit, so that moves in steps too large to tell of the expected output.
    limit = max(OUTPUT_BYTES, 2 << len(expected).bit_length())
    standard_input, files = (b"", {kind.input_file: given}) if kind.input_file else (given, None)
    with launched(*runnable, card.limits.memory_mb, standard_input, limit, files) as run:

        def output() -> bytes:
            return (run.child.read_file(kind.output_file) or b"") if kind.output_file else run.output.read()

        try:
            with run.explaining():
                bench.wait_for_end(run.child, card.program_cpu, card.sleep)
                if failure := run.ending() if run.child.exit_code else run.overflow():
                    raise failure
                if not kind.checker:
                    wrong = output_difference(output(), expected, problem.scale)
                elif (got := output()) != expected:  # `preflight` has seen the checker accept the expected output.
                    wrong = objection(bench, kind.checker, (given, expected, got), card)
                else:
                    wrong = None
                if wrong:
                    where = f"{kind.output_file}: " if kind.output_file else ""
                    raise FailedTest(Verdict.WRONG_ANSWER, where + wrong)
        except FailedTest as failure:
            failure.case = FailedCase.cut(given, expected, output(), failure.case.stderr)
            raise


def encoded(case: Case) -> tuple[bytes, bytes]:
    given, expected = (text.encode(errors="replace").replace(b"\r\n", b"\n") for text in case)
    return given, expected


def objection(bench: Bench, checker: Script, texts: tuple[bytes, bytes, bytes], card: Scorecard) -> str | None:
    """Why the checker rejects an output, or None. `texts` are the input, the expected output and that output."""
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(MemoryFile(content)) for content in (checker.code, *texts)]
        jail, job = bench.jail(["stdin"], checker.source), ("", None, _CHECKER_FILES)
        run = stack.enter_context(launched(jail, stdin.run_main, job, files, max(card.limits.memory_mb, MEMORY_MB)))
        bench.wait_for_end(run.child, card.tests_cpu, card.sleep)
        if run.child.exit_code:
            return f"the checker failed on this output: {run.ending().detail}"
        said = run.output.read().strip()
        return None if said in (b"1", b"100") else f"the checker said {said[:50].decode(errors='replace')!r}"
