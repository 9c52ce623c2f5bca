"""Tests a program with code: apart, where that code has a jail of its own, or together in one process."""

import contextlib
import json
import re
import secrets
import socket
from collections.abc import Iterator, Sequence

from trainer_client.contract.limits import MIB

from ...harness import asserts, frames
from ...harness.apart import host
from ...harness.apart.stubs import Stubs
from ...harness.dry_run import Counting, DryRun
from ...harness.tester import OUT_OF_MEMORY, RAISED, WRONG, Report, Tester, TestsJob
from ...harness.together import Together
from ...jail.jail import HasDescriptor
from ...jail.watch import Watch
from ...rewards.code.outcome import FailedTest, Verdict
from ...rewards.code.problem import NeedsOneProcess, Problem, TestCode
from ...rewards.definition import Unusable
from .children import Bench, Launched, launched
from .scorecard import ProgramLimits, Scorecard

# A ghost may keep tests busy for ever, and what they do first is what a dry run looks for.
_DRY_SECONDS, _DRY_TOTAL_SECONDS = 3.0, 6.0


def run_script_tests(
    bench: Bench, source: str, problem: Problem, kind: TestCode, limits: ProgramLimits, together: bool
) -> Scorecard:
    """If a test ends a process, new ones go on from the next."""
    card = Scorecard(limits, kind.total)
    while not card.over:
        attempt = _Attempt(bench, problem, kind, card, Together if together else Stubs)
        try:
            attempt.run(source)
        except FailedTest as failure:
            if attempt.in_hidden_test:
                card.void(failure)
            else:
                card.record(failure, hopeless=not attempt.planned)
    return card


def dry_run(bench: Bench, problem: Problem, kind: TestCode, together: bool) -> int:
    """Raises Unusable for tests that no program could pass in this mode. Returns their number, or 0 if not known."""
    card = Scorecard(ProgramLimits(_DRY_SECONDS, _DRY_TOTAL_SECONDS, share=True), problem.total)
    attempt = _Attempt(bench, problem, kind, card, Counting if together else DryRun)
    with contextlib.suppress(FailedTest):
        attempt.run("")
    return card.total if attempt.planned else 0


class _Attempt:
    """One process of test code, with the program's if that is apart. Together, its reports are hostile."""

    def __init__(self, bench: Bench, problem: Problem, kind: TestCode, card: Scorecard, tester: type[Tester]) -> None:
        self._bench, self._prelude, self._kind, self._card, self._tester = bench, problem.prelude, kind, card, tester
        self._token = secrets.token_hex(8)
        self._code = "\n".join(script.source for script in (*kind.scripts, self._prelude))
        self.planned = self.in_hidden_test = False

    def run(self, source: str) -> None:
        limits = self._card.limits
        with contextlib.ExitStack() as stack:
            ours, *theirs = map(stack.enter_context, socket.socketpair())
            if self._tester is Stubs:
                theirs += map(stack.enter_context, socket.socketpair())
                program = stack.enter_context(self._host(source, theirs[2]))
                tests = stack.enter_context(self._tests(source, [*theirs[:2], program.output, program.errors]))
            else:
                program = tests = stack.enter_context(self._tests(source, theirs))
            for end in theirs:
                end.close()
            ours.setblocking(False)
            # If the two are one process, its time is the program's.
            watch = self._bench.watch({tests.child: limits.tests_cpu, program.child: limits.program_cpu}, limits.sleep)
            with program.explaining():
                self._follow(self._reports(ours.fileno(), watch, program, tests), program, watch)

    def _host(self, source: str, link: socket.socket) -> contextlib.AbstractContextManager[Launched]:
        classes = set(re.findall(r"^[ \t]*class (\w+)", self._code, re.MULTILINE)) - set(self._kind.names.borrowed)
        jail = self._bench.jail(["calls", "apart.host"], f"{source}\n{self._prelude.source}")
        job = source, self._prelude.code, sorted(classes)
        return launched(jail, host.serve_stubs, job, [link], self._card.limits.memory_mb)

    def _tests(self, source: str, files: Sequence[HasDescriptor]) -> contextlib.AbstractContextManager[Launched]:
        kind, names, together = self._kind, self._kind.names, self._tester is Together
        job = TestsJob(
            token=self._token,
            program=source if together else "",
            prelude=self._prelude.code,
            borrowed=names.borrowed,
            imports=names.imports,
            modules=names.modules,
            imports_solution=names.from_solution is not None,
            methods=names.methods,
            scripts=[(script.source, script.code) for script in kind.scripts],
            is_pytest=kind.is_pytest,
            skip=self._card.done,
            timed_by_call=kind.timed_by_call,
            tester=self._tester.__name__,
        )
        # Apart, the tests' process needs only those of the program's packages whose values cross.
        needs = source if together else "\n".join(f"import {name}" for name in ("numpy", "pandas") if name in source)
        text = f"{self._code}\n{names.imports}\n{needs}"
        entries = ["asserts", "pytest_file"] if kind.is_pytest or "pytest" in names.modules else ["asserts"]
        jail = self._bench.jail(entries, text, ["numpy.testing"] if "numpy" in text and "testing" in text else [])
        memory_mb = self._card.limits.memory_mb if together else self._card.limits.tests_memory_mb
        return launched(jail, asserts.run_tests, job, files, memory_mb)

    def _reports(self, stream: int, watch: Watch, program: Launched, tests: Launched) -> Iterator[list[object]]:
        """The reports that follow the tests' set-up. Before its end no program has a say, so a fault is the row's."""
        ready = False
        try:
            while True:
                report = json.loads(frames.receive(stream, watch.wait_until_ready, MIB))
                watch.end_step()
                match report:
                    case [self._token, Report.UNUSABLE, str(cause)] if not ready:
                        raise Unusable(f"the tests cannot run in the jail ({cause}). Leave the row out.")
                    case [self._token, Report.READY | Report.CALLED]:
                        ready = True
                    case [self._token, *parts]:
                        yield parts
                    case _:
                        raise ValueError
                frames.send(stream, b"", watch.wait_until_ready)
        except (ValueError, OverflowError, RecursionError):
            raise FailedTest(Verdict.WRONG_ANSWER, "the program forged a verdict") from None
        except EOFError:
            watch.wait_for_end(tests.child)
            if not ready:
                raise Unusable(f"the tests do not start in the jail ({tests.ending().detail}).") from None
            early = FailedTest(Verdict.RUNTIME_ERROR, "the tests ended early")
            if tests is program:
                raise program.ending() if program.child.exit_code else early from None
            raise program.overflow() or tests.overflow() or early from None

    def _follow(self, reports: Iterator[list[object]], program: Launched, watch: Watch) -> None:
        card = self._card

        def next_test() -> FailedTest | None:
            report = next(reports)
            return None if report == [Report.PASSED] else self._failure(report, program, watch)

        def require_hidden_failure() -> None:
            self.in_hidden_test = self._tester.has_hidden_tests
            if self.in_hidden_test and not next_test():
                raise FailedTest(Verdict.WRONG_ANSWER, "the program made a hidden test pass that must fail")
            self.in_hidden_test = False

        match next(reports):
            case [Report.PLANNED, int(total)]:
                # A dry run has counted the tests, so that a program in their process cannot do away with any.
                if total < (least := max(self._kind.collected, 1)):
                    raise FailedTest(Verdict.WRONG_ANSWER, f"pytest found {total} tests to run, and not {least}")
                if card.done and total != card.total:
                    raise FailedTest(Verdict.WRONG_ANSWER, "the number of tests has changed")
                self.planned, card.total = True, total
            case report:
                raise self._failure(report, program, watch)
        if self._tester is Counting:
            return
        require_hidden_failure()
        while not card.over:
            card.record(next_test())
        if not card.stopped:
            require_hidden_failure()

    def _failure(self, report: list[object], program: Launched, watch: Watch) -> FailedTest:
        """Returns the failure of one test, or raises it if the process can run no more."""
        match report:
            case [Report.FAILED, str(verdict), str(detail), str(given), str(expected), str(got)]:
                known = Verdict(verdict if verdict in (RAISED, OUT_OF_MEMORY) else WRONG)
                return FailedTest(known, detail, input=given, expected=expected, got=got, stderr=program.stderr())
            case [Report.ONE_PROCESS, str(cause)] if self._tester is DryRun:
                raise NeedsOneProcess(cause)
            case [Report.LOST, ""]:
                watch.wait_for_end(program.child)
                raise program.ending()
            case [Report.LOST, str(detail)]:
                raise FailedTest(Verdict.RUNTIME_ERROR, detail)
            case [Report.CHEATED, str(detail)]:
                raise FailedTest(Verdict.WRONG_ANSWER, detail)
        raise FailedTest(Verdict.WRONG_ANSWER, "the program forged a verdict")
