"""What the two kinds of test code share: their globals, and their reports to the grader."""

import contextlib
import importlib
import json
import marshal
import os
import random
import time
from collections.abc import Callable
from enum import Enum
from typing import Any, NoReturn, TypedDict

from . import frames, program
from .evidence import Evidence, shown

REPORTS = 4
TEXT_CHARACTERS = 1000
WRONG, RAISED, OUT_OF_MEMORY = "wrong_answer", "runtime_error", "memory_limit"
_BRIEF_SECONDS = 0.01  # Calls that take less are reported together, since a report costs more than most of them.


class Report(str, Enum):
    """The first item of a report. The grader answers each, so that it can tell one test's CPU time from the next's."""

    UNUSABLE = "unusable"  # The tests cannot be set up, with the cause.
    READY = "ready"  # They are set up, and from here on the program has a say.
    PLANNED = "planned"  # With the number of tests.
    CALLED = "called"  # It only starts the next test's time.
    PASSED = "passed"
    FAILED = "failed"  # With a verdict, a detail, the input, what was expected and what was returned.
    LOST = "lost"  # The program has ended or, with a detail, cannot be used.
    CHEATED = "cheated"  # With what the program did.
    ONE_PROCESS = "one process"  # With what a dry run saw the tests do.


class TestsJob(TypedDict):
    """One run of test code."""

    token: str  # It begins each report, so that a program which only writes to the descriptor forges nothing.
    program: str  # Empty unless the program runs in this process.
    prelude: bytes
    borrowed: tuple[str, ...]
    imports: str
    modules: tuple[str, ...]
    imports_solution: bool
    methods: tuple[str, ...]
    scripts: list[tuple[str, bytes]]
    is_pytest: bool
    skip: int  # This many tests have been run by earlier processes.
    timed_by_call: bool
    tester: str  # A key of `asserts.TESTERS`.


class Tester:
    """The tests' globals, with the prelude's names. Each subclass has its own way to the program's."""

    has_hidden_tests = False  # If so, a test that must fail is run before the others, and another after them.

    def __init__(self, module_name: str, job: TestsJob) -> None:
        self.job, self.module_name = job, module_name
        self.source = "\n".join(source for source, _ in job["scripts"])
        self._reported = time.monotonic()
        self._arguments: object = None
        self._results: list[object] = []  # It has the last call's result, if that call returned.
        try:  # The program has had no say yet, so a failure here is the dataset's.
            self.namespace = program.new_module(module_name, job["prelude"])
            exec(job["imports"], self.namespace)
            for module in job["modules"]:
                importlib.import_module(module)
        except BaseException as error:
            self.end_with(Report.UNUSABLE, program.described(error))
        self.report(Report.READY)
        random.seed(job["scripts"][-1][0][:1000])  # Every program gets the same cases, and none shares their seed.
        program.seed_numpy(1)

    def names(self, wanted: tuple[str, ...]) -> dict[str, object]:
        """Those of the names that the program defines."""
        raise NotImplementedError

    def came_from_program(self, error: BaseException, line: str) -> bool:
        return False

    def borrow_names(self) -> None:
        found = self.names(self.job["borrowed"])
        for name in self.job["borrowed"]:
            self.namespace[name] = found[name] if name in found else self._undefined(name)

    def report(self, kind: Report, *parts: str | int) -> None:
        cut = [part[:TEXT_CHARACTERS] if isinstance(part, str) else part for part in parts]
        frames.send(REPORTS, json.dumps([self.job["token"], kind.value, *cut]).encode())
        frames.receive(REPORTS)

    def end_with(self, kind: Report, detail: str) -> NoReturn:
        """An exception would not do for ending a test, since the test may be expecting one."""
        try:
            self.report(kind, detail)
        finally:
            os._exit(0)

    def call(self, function: Callable[[], object], args: tuple[Any, ...], keywords: dict[str, Any]) -> object:
        """Makes one of the tests' calls of the program, and keeps what a failure will show of it."""
        self._arguments, self._results = (args, keywords), []
        with contextlib.suppress(ValueError):  # Plain data is kept as it was before the program could change it.
            self._arguments = marshal.dumps((args, keywords))
        result = function()
        self._results = [result]
        if self.job["timed_by_call"] and time.monotonic() - self._reported > _BRIEF_SECONDS:
            self.report(Report.CALLED)
            self._reported = time.monotonic()
        return result

    def report_pass(self) -> None:
        self._arguments, self._results = None, []
        self.report(Report.PASSED)

    def report_failure(self, error: BaseException, evidence: Evidence, test_name: str = "") -> None:
        where = f"{test_name}: {evidence.line[:200]}" if test_name else evidence.line[:200]
        described = f"{program.described(error)} in {where}"
        if isinstance(error, MemoryError):
            verdict, detail = OUT_OF_MEMORY, where
        elif self.came_from_program(error, evidence.line) or isinstance(error, NameError | ImportError):
            verdict, detail = RAISED, described
        else:
            verdict, detail = WRONG, where if isinstance(error, AssertionError) else described
        given, got = self._shown_arguments(), "".join(map(shown, self._results))
        self._arguments, self._results = None, []
        self.report(Report.FAILED, verdict, detail, given, evidence.expected(), got)

    def _shown_arguments(self) -> str:
        kept: Any = marshal.loads(self._arguments) if isinstance(self._arguments, bytes) else self._arguments
        args, keywords = kept or ((), {})
        return ", ".join([*map(shown, args), *(f"{name}={shown(value)}" for name, value in keywords.items())])

    def _undefined(self, name: str) -> object:
        def undefined(*args: object, **keywords: object) -> NoReturn:
            self.end_with(Report.LOST, f"NameError: the program does not define {name}")

        return undefined
