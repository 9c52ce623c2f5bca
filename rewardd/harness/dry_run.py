"""Runs the tests with no program, to see what they would give to one. What it finds holds for every program."""

import io
import os
import random
import time
from collections.abc import Iterator
from typing import Any

from .apart.crossing import Crossing, Side
from .apart.stubs import solution_module
from .evidence import Evidence
from .tester import Report, Tester, TestsJob


class Counting(Tester):
    """Gives the tests a ghost for each of the program's names, so that they can be collected and counted."""

    def __init__(self, module_name: str, job: TestsJob) -> None:
        super().__init__(module_name, job)
        time.sleep = lambda seconds: None
        solution_module(self)

    def names(self, wanted: tuple[str, ...]) -> dict[str, object]:
        return dict.fromkeys(wanted, _Ghost(self))

    def shown(self, *values: object) -> None:
        """The tests have passed these values to the program, or compared them with its results."""


class DryRun(Counting, Side):
    """Also ends the run at the first sign that the tests need one process."""

    def __init__(self, module_name: str, job: TestsJob) -> None:
        super().__init__(module_name, job)
        self._folder, self._files = os.getcwd(), set(os.listdir())

    def shown(self, *values: object) -> None:
        # A plotting library keeps its settings and its cache in hidden folders.
        if os.getcwd() != self._folder or any(name[0] != "." for name in set(os.listdir()) - self._files):
            self.end_with(Report.ONE_PROCESS, "share files with the program")
        Crossing(self).pack(values)

    def report_failure(self, error: BaseException, evidence: Evidence, test_name: str = "") -> None:
        if isinstance(error, FileNotFoundError) and os.path.abspath(str(error.filename)).startswith(self._folder):
            self.end_with(Report.ONE_PROCESS, "share files with the program")  # It was to write that one.
        super().report_failure(error, evidence, test_name)

    def is_record(self, value: object) -> bool:
        kind = type(value)
        return type(kind) is type and kind.__module__ == self.module_name and not callable(value)

    def refer(self, value: object) -> list[object]:
        """A program can call, iterate over and use the methods of what is lent to it, and no more."""
        kind = type(value)
        if kind.__module__ == "unittest.mock":
            lendable = not getattr(value, "_mock_children", None)
        else:
            usable = callable(value) or isinstance(value, Iterator | BaseException | io.IOBase | random.Random)
            lendable = usable or kind is object or kind.__module__.startswith("_pytest")
        if not lendable:
            self.end_with(Report.ONE_PROCESS, f"use objects of the class {kind.__name__}, which cannot be copied")
        return []


class _Ghost:
    """It stands for any of the program's things, and satisfies as many tests as it can, so that they go on."""

    def __init__(self, run: Counting) -> None:
        self.__run = run

    def __call__(self, /, *args: object, **keywords: object) -> Any:
        self.__run.shown(args, keywords)
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __eq__(self, other: object) -> bool:
        self.__run.shown(other)
        return True

    def __iter__(self) -> Iterator[object]:
        return iter((self, self))

    def __instancecheck__(self, instance: object) -> bool:
        return True

    __getitem__ = __enter__ = __call__
    __contains__ = __lt__ = __le__ = __gt__ = __ge__ = __eq__
    __exit__ = lambda self, *exception: None  # noqa: E731
    __hash__ = object.__hash__
