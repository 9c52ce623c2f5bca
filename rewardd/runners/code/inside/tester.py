"""What the two kinds of test code share: their globals, and their reports to the grader."""

import importlib
import json
import os
import random
import sys
import time
import types
from typing import Any, NoReturn

from . import frames, program
from .stubs import Stubs

REPORTS = 5

# The first item of a report. The grader answers each, so that it can tell one test's CPU time from the next's.
UNUSABLE, PLANNED, PASSED, FAILED, LOST = "unusable", "planned", "passed", "failed", "lost"
CALLED = "called"  # It says nothing more, and only starts the next test's time.
WRONG, RAISED, OUT_OF_MEMORY = "wrong_answer", "runtime_error", "memory_limit"
_BRIEF_SECONDS = 0.01  # Calls that take less are reported together, since a report costs more than most of them.


def report(*message: object) -> None:
    frames.send(REPORTS, json.dumps([part[:400] if isinstance(part, str) else part for part in message]).encode())
    frames.receive(REPORTS)


def _end_with(*message: object) -> NoReturn:
    try:
        report(*message)
    finally:
        os._exit(0)


class Tester:
    """The tests' globals, with the prelude's names and the program's."""

    def __init__(self, module_name: str, job: dict[str, Any]) -> None:
        self.stubs = Stubs(lambda detail: _end_with(LOST, detail))
        random.seed(job["scripts"][-1][0][:1000])  # Every program gets the same cases, and none shares their seed.
        self._reported = time.monotonic()
        if job["timed_by_call"]:
            self.stubs.after_call = self._report_call
        try:  # the program has had no say yet, so a failure here is the dataset's
            self.namespace = self.stubs.namespace = program.new_module(module_name, job["prelude"])
            exec(job["imports"], self.namespace)
            for module in job["modules"]:
                importlib.import_module(module)
        except BaseException as error:
            _end_with(UNUSABLE, f"the tests cannot run in the jail ({program.described(error)}). Leave the row out.")
        found = self.stubs.ask("names", job["borrowed"])
        for name in job["borrowed"]:
            self.namespace[name] = found[name] if name in found else _undefined(name)
        solution = sys.modules["solution"] = types.ModuleType("solution")
        # `import *` brings nothing more, since the names that the tests may borrow are there already.
        vars(solution).update(__all__=[], __getattr__=self._from_program)

    def _report_call(self) -> None:
        if time.monotonic() - self._reported > _BRIEF_SECONDS:
            report(CALLED)
            self._reported = time.monotonic()

    def _from_program(self, name: str) -> object:
        if name.startswith("__") or name not in (found := self.stubs.ask("names", [name])):
            raise AttributeError(f"the program does not define {name}")
        return found[name]

    def report_failure(self, error: BaseException, where: str) -> None:
        if isinstance(error, MemoryError):
            report(FAILED, OUT_OF_MEMORY, where)
        elif self.stubs.came_from_program(error) or isinstance(error, NameError | ImportError):
            report(FAILED, RAISED, f"{program.described(error)} in {where}")
        else:
            report(
                FAILED, WRONG, where if isinstance(error, AssertionError) else f"{program.described(error)} in {where}"
            )


def failing_line(error: BaseException, source: str, file_name: str) -> str:
    """The last line of that source in the traceback."""
    lines, found, trace = source.split("\n"), "the tests", error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == file_name and 0 < trace.tb_lineno <= len(lines):
            found = lines[trace.tb_lineno - 1].strip()[:200]
        trace = trace.tb_next
    return found


def _undefined(name: str) -> object:
    def undefined(*args: object, **keywords: object) -> NoReturn:
        _end_with(LOST, f"NameError: the program does not define {name}")

    return undefined
