"""Counts one program's tests, and holds its limits."""

from __future__ import annotations

from dataclasses import dataclass

from ...jail.watch import Budget
from ...rewards.code.options import CodeOptions
from ...rewards.code.outcome import FailedCase, Grading, Verdict
from ...rewards.code.problem import Problem

CPU_SECONDS, TOTAL_CPU_SECONDS, MEMORY_MB = 6.0, 30.0, 1024  # These are the defaults, and the least that tests get.


@dataclass(frozen=True)
class ProgramLimits:
    cpu_seconds: float = CPU_SECONDS
    total_cpu_seconds: float = TOTAL_CPU_SECONDS
    memory_mb: int = MEMORY_MB
    share: bool = False  # Whether to go on after a test fails.

    @classmethod
    def of(cls, options: CodeOptions, timeout: float, problem: Problem, source: str) -> ProgramLimits:
        """The spec's limits come first, and then the row's."""
        megabytes = problem.megabytes or MEMORY_MB
        if "stack_size" in source:  # A contest counts only the part of a thread's stack that is used, and we count all.
            megabytes = max(megabytes, MEMORY_MB)
        seconds = 2 * problem.seconds if problem.seconds else CPU_SECONDS
        return cls(options.cpu_seconds or seconds, timeout, options.memory_mb or megabytes, options.credit == "share")


class FailedTest(Exception):
    """One test has failed."""

    def __init__(self, verdict: Verdict, detail: str, case: FailedCase | None = None) -> None:
        self.verdict, self.detail, self.case = verdict, detail, case or FailedCase()


class Scorecard:
    """The tests that one program has passed so far, and the time that it has left."""

    def __init__(self, limits: ProgramLimits, total: int) -> None:
        self.limits, self.total = limits, total
        self.passed = self.done = 0
        self._first: FailedTest | None = None
        self._stopped = False
        per_test, in_all = limits.cpu_seconds, limits.total_cpu_seconds
        self.program_cpu = Budget("CPU time", per_test, in_all)
        # The tests' own code is not the program's work, but a program can keep it busy, as with an endless list.
        self.tests_cpu = Budget("the tests' CPU time", max(per_test, CPU_SECONDS), max(in_all, TOTAL_CPU_SECONDS))
        asleep = 2 * per_test + 3
        self.sleep = Budget("sleep", asleep, max(in_all, asleep))

    @property
    def stopped(self) -> bool:
        return self._stopped or any(budget.exhausted for budget in (self.program_cpu, self.tests_cpu, self.sleep))

    @property
    def over(self) -> bool:
        return self.stopped or self.done >= self.total

    def record(self, failure: FailedTest | None, hopeless: bool = False) -> None:
        """Counts the next test. `hopeless` says that all the others would fail in the same way."""
        self.done += 1
        if failure is None:
            self.passed += 1
            return
        if self._first is None:
            where = "" if hopeless or self.total == 1 else f"test {self.done}: "
            self._first = FailedTest(failure.verdict, f"{where}{failure.detail}", failure.case)
        self._stopped = hopeless or not self.limits.share

    def void(self, failure: FailedTest) -> None:
        """Takes back every pass, since the program has tampered with the tests."""
        self.passed, self._first, self._stopped = 0, failure, True

    def grading(self) -> Grading:
        if (first := self._first) is None:
            assert self.passed == self.total > 0
            return Grading(Verdict.ACCEPTED, self.passed, self.total)
        detail = first.detail[:400].encode(errors="replace").decode()
        return Grading(first.verdict, self.passed, self.total, detail, first.case)
