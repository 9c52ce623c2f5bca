"""Counts one program's tests, and holds its limits."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...jail.watch import Budget
from ...rewards.code.options import CodeOptions
from ...rewards.code.outcome import FailedTest, Verdict
from ...rewards.code.problem import Problem

CPU_SECONDS, TOTAL_CPU_SECONDS, MEMORY_MB = 6.0, 30.0, 1024  # These are the defaults, and the least that tests get.


@dataclass
class ProgramLimits:
    """What one program may use, and the time that it has left."""

    cpu_seconds: float = CPU_SECONDS
    total_cpu_seconds: float = TOTAL_CPU_SECONDS
    memory_mb: int = MEMORY_MB
    share: bool = False  # Whether to go on after a test fails.

    def __post_init__(self) -> None:
        per_test, in_all = self.cpu_seconds, self.total_cpu_seconds
        self.program_cpu = Budget("CPU time", per_test, in_all)
        # The tests' own code is not the program's work, but a program can keep it busy, as with an endless list.
        self.tests_cpu = Budget("the tests' CPU time", max(per_test, CPU_SECONDS), max(in_all, TOTAL_CPU_SECONDS))
        self.tests_memory_mb = max(self.memory_mb, MEMORY_MB)
        asleep = 2 * per_test + 3
        self.sleep = Budget("sleep", asleep, max(in_all, asleep))

    @classmethod
    def of(cls, options: CodeOptions, timeout: float, problem: Problem, source: str) -> ProgramLimits:
        """The spec's limits come first, and then the row's."""
        megabytes = problem.megabytes or MEMORY_MB
        if "stack_size" in source:  # A contest counts only the part of a thread's stack that is used, and we count all.
            megabytes = max(megabytes, MEMORY_MB)
        seconds = 2 * problem.seconds if problem.seconds else CPU_SECONDS
        return cls(options.cpu_seconds or seconds, timeout, options.memory_mb or megabytes, options.credit == "share")

    @property
    def exhausted(self) -> bool:
        return any(budget.exhausted for budget in (self.program_cpu, self.tests_cpu, self.sleep))


@dataclass
class Scorecard:
    """The tests that one program has passed so far. The verdict and what explains it are the first failure's."""

    limits: ProgramLimits
    total: int
    passed: int = 0
    done: int = 0
    stopped: bool = False
    verdict: Verdict = Verdict.ACCEPTED
    detail: str = ""
    shown: dict[str, str] = field(default_factory=dict)

    @property
    def over(self) -> bool:
        return self.stopped or self.done >= self.total

    def record(self, failure: FailedTest | None, hopeless: bool = False) -> None:
        """Counts the next test. `hopeless` says that all the others would fail in the same way."""
        self.done += 1
        if failure is None:
            self.passed += 1
            return
        if self.verdict is Verdict.ACCEPTED:
            where = "" if hopeless or self.total == 1 else f"test {self.done}: "
            self.verdict, self.detail, self.shown = failure.verdict, f"{where}{failure.detail}", failure.shown
        self.stopped = hopeless or not self.limits.share or self.limits.exhausted

    def void(self, failure: FailedTest) -> None:
        """Takes back every pass, since the program has tampered with the tests."""
        self.passed, self.stopped = 0, True
        self.verdict, self.detail, self.shown = failure.verdict, failure.detail, failure.shown
