"""A problem's tests, in the one form that every dataset is read into."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import msgspec

from ..definition import Unusable

TESTS_BYTES = 256 * 2**20


class NoTests(Unusable):
    """The row's columns can be read, but there is nothing in them that a program could fail."""


class NeedsOneProcess(Unusable):
    """The tests would fail a right program, or pass a wrong one, if the two ran apart."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"the tests {cause}, so they cannot run apart from the program. Use code:mode=together.")


class Language(Enum):
    """The languages that can be run. A value is the name by which the jail knows it."""

    PYTHON = "python"
    CPP = "cpp"

    @property
    def title(self) -> str:
        return _SPELLINGS[self][0]

    @classmethod
    def named(cls, name: str) -> Language | None:
        """Takes the names that fences and datasets use, with or without a version."""
        bare = name[:40].lower().replace(" ", "")
        return next((language for language in cls if re.fullmatch(_SPELLINGS[language][1], bare)), None)


_SPELLINGS = {
    Language.PYTHON: ("Python", r"(python|py|pypy)(3([.-]\d+)*)?"),
    Language.CPP: ("C++", r"(gnu)?(c\+\+|g\+\+|cpp|cxx|cc)(\d\w)?(\(.*\))?"),
}


class Case(NamedTuple):
    """One test of standard input or of a call. A call has one argument a line, and expects a value as JSON."""

    input: str
    expected: str


class Script(msgspec.Struct, frozen=True):
    """Python that comes with the tests."""

    source: str
    code: bytes  # It is compiled once for all the programs that are tested, and marshalled.


NO_SCRIPT = Script("", b"")


class Stdin(msgspec.Struct, frozen=True):
    """The program reads each case's input, and prints."""

    checker: Script | None = None
    input_file: str | None = None  # The names of the files that take the place of standard input and output.
    output_file: str | None = None


class Calls(msgspec.Struct, frozen=True):
    """A function, or a method of `Solution`, is called with each case's arguments."""

    function: str
    maybe_wrapped: bool = False  # Every expected value is a list of one item, which may be only a wrapper.
    maybe_integer_keys: bool = False  # Some arguments have keys that may have been integers before they were JSON.


class Names(msgspec.Struct, frozen=True):
    """Where test code gets the names that it uses and does not define."""

    borrowed: tuple[str, ...]  # These are the program's. No other name is.
    imports: str  # Statements that supply modules and helpers which the tests take for granted.
    modules: tuple[str, ...]  # The modules that the tests cannot do without.
    from_solution: tuple[str, ...] | None = None  # What the tests take from the module `solution`, if they import it.
    methods: tuple[str, ...] = ()  # The methods that the tests call on instances of the program's classes.


class TestCode(msgspec.Struct, frozen=True):
    """A pytest file, or else a set-up and then a script for each test, which passes if it raises nothing."""

    names: Names
    scripts: tuple[Script, ...]
    total: int  # For pytest it counts functions, since only pytest can tell how many tests their parameters make.
    is_pytest: bool = False
    collected: int = 0  # The number of pytest's tests, if a dry run has been asked for it.
    timed_by_call: bool = False  # The only script holds many tests, so each call of the program gets a test's time.


class Problem(msgspec.Struct, frozen=True):
    """All that is needed to test a program."""

    kind: Stdin | Calls | TestCode
    cases: Sequence[Case] = []
    prelude: Script = NO_SCRIPT  # It runs before the program, and before test code.
    language: Language = Language.PYTHON
    seconds: float | None = None  # The row's own limits for one test.
    megabytes: int | None = None
    scale: float = 1.0  # The size of the largest expected float, or 1 if that is less.

    @property
    def wanted(self) -> tuple[str, ...]:
        """The names that the tests take from the program. A call's function may also be a method of `Solution`."""
        if isinstance(self.kind, TestCode):
            return *self.kind.names.borrowed, *(self.kind.names.from_solution or ())
        return (self.kind.function,) if isinstance(self.kind, Calls) else ()

    @property
    def total(self) -> int:
        return self.kind.total if isinstance(self.kind, TestCode) else len(self.cases)
