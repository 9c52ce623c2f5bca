"""Tests a program that reads its input and prints. Each test gets a new process."""

import contextlib
import functools
from collections.abc import Callable, Iterator

from ...harness import stdin
from ...jail.errors import CompileError
from ...jail.languages import ProgramLanguage, language_named
from ...jail.memory_files import MemoryFile
from ...rewards.code.compare import output_difference
from ...rewards.code.outcome import FailedTest, Verdict
from ...rewards.code.problem import Case, Problem, Script, Stdin
from .children import OUTPUT_BYTES, Bench, Launched, launched
from .scorecard import ProgramLimits, Scorecard

Launch = Callable[..., contextlib.AbstractContextManager[Launched]]  # It is `launched`, with its first four arguments.

_CHECKER_FILES = ("input.txt", "correct_output.txt", "solution_output.txt")


def run_stdin_tests(bench: Bench, source: str, problem: Problem, kind: Stdin, limits: ProgramLimits) -> Scorecard:
    card = Scorecard(limits, problem.total)
    try:
        with _prepared(bench, source, problem) as launch:
            while not card.over:
                try:
                    _run_next(bench, launch, problem, kind, card)
                except FailedTest as failure:
                    card.record(failure, hopeless=failure.verdict is Verdict.SYNTAX_ERROR)
    except CompileError as error:
        card.record(FailedTest(Verdict.COMPILE_ERROR, str(error), stderr=str(error)), hopeless=True)
    return card


def jail_language(problem: Problem) -> ProgramLanguage:
    found = language_named(problem.language.value)
    assert found
    return found


@contextlib.contextmanager
def _prepared(bench: Bench, source: str, problem: Problem) -> Iterator[Launch]:
    """The program is compiled once for all the tests. In Python the first test does that, and keeps the bytecode."""
    if (language := jail_language(problem)).compiled:
        with bench.jails.compile(language, source, bench.pacer.on_compiler_tick) as binary:
            yield functools.partial(launched, bench.jails.native(), binary, None, [])
    else:
        jail = bench.jail(["stdin"], f"{source}\n{problem.prelude.source}")
        with MemoryFile() as bytecode:
            yield functools.partial(launched, jail, stdin.run_main, (source, problem.prelude.code, ()), [bytecode])


def _run_next(bench: Bench, launch: Launch, problem: Problem, kind: Stdin, card: Scorecard) -> None:
    """What a test holds may be large, and is freed when this returns."""
    limits, (given, expected) = card.limits, encoded(problem.cases[card.done])
    # The program can read its limit, so that moves in steps too large to tell of the expected output.
    output_bytes = max(OUTPUT_BYTES, 2 << len(expected).bit_length())
    standard_input, files = (b"", {kind.input_file: given}) if kind.input_file else (given, None)
    with launch(limits.memory_mb, standard_input, output_bytes, files) as run:

        def output() -> bytes:
            return (run.child.read_file(kind.output_file) or b"") if kind.output_file else run.output.read()

        try:
            with run.explaining():
                bench.wait_for_end(run.child, limits.program_cpu, limits.sleep)
                if failure := run.ending() if run.child.exit_code else run.overflow():
                    raise failure
                got = output()
                if kind.checker and got != expected:  # `preflight` has seen the checker accept the expected output.
                    wrong = objection(bench, kind.checker, (given, expected, got), limits)
                else:
                    wrong = output_difference(got, expected, problem.scale)
                if wrong:
                    where = f"{kind.output_file}: " if kind.output_file else ""
                    raise FailedTest(Verdict.WRONG_ANSWER, where + wrong)
        except FailedTest as failure:
            failure.show(input=given, expected=expected, got=output())
            raise
    card.record(None)


def encoded(case: Case) -> tuple[bytes, bytes]:
    given, expected = (text.encode(errors="replace").replace(b"\r\n", b"\n") for text in case)
    return given, expected


def objection(bench: Bench, checker: Script, texts: tuple[bytes, bytes, bytes], limits: ProgramLimits) -> str | None:
    """Why the checker rejects an output, or None. `texts` are the input, the expected output and that output."""
    jail, job = bench.jail(["stdin"], checker.source), ("", b"", _CHECKER_FILES)
    files, memory_mb = dict(zip(_CHECKER_FILES, texts, strict=True)), limits.tests_memory_mb
    with MemoryFile(checker.code) as code, launched(jail, stdin.run_main, job, [code], memory_mb, given=files) as run:
        bench.wait_for_end(run.child, limits.tests_cpu, limits.sleep)
        if run.child.exit_code:
            return f"the checker failed on this output: {run.ending().detail}"
        said = run.output.read().strip()
        return None if said in (b"1", b"100") else f"the checker said {said[:50].decode(errors='replace')!r}"
