"""A problem's tests, in the one form that every dataset is read into."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

import msgspec

from ..definition import Unusable

TESTS_BYTES = 256 * 2**20


class NoTests(Unusable):
    """The row's columns can be read, but there is nothing in them that a program could fail."""


class Language(Enum):
    """The languages that can be run, each with the names that fences and datasets give it."""

    PYTHON = "python python3 py py3 pypy pypy3"

    @classmethod
    def named(cls, name: str) -> Language | None:
        return next((language for language in cls if name.lower() in language.value.split()), None)


class Case(NamedTuple):
    """One test of standard input or of a call. A call has one argument a line, and expects a value as JSON."""

    input: str
    expected: str


class Script(msgspec.Struct, frozen=True):
    """Python that comes with the tests."""

    source: str
    code: bytes  # It is compiled once for all the programs that are tested, and marshalled.


class Stdin(msgspec.Struct, frozen=True, tag=True):
    """The program reads each case's input, and prints."""

    checker: Script | None = None


class Calls(msgspec.Struct, frozen=True, tag=True):
    """A function, or a method of `Solution`, is called with each case's arguments."""

    function: str
    maybe_wrapped: bool = False  # Every expected value is a list of one item, which may be only a wrapper.
    maybe_integer_keys: bool = False  # Some arguments have keys that may have been integers before they were JSON.


class Names(msgspec.Struct, frozen=True):
    """Where test code gets the names that it uses and does not define."""

    borrowed: tuple[str, ...]  # These are the program's. No other name is.
    imports: str  # Statements that supply modules and helpers which the tests take for granted.
    modules: tuple[str, ...]  # The modules that the tests cannot do without.


class Asserts(msgspec.Struct, frozen=True, tag=True):
    """Each step is one test, which passes if it raises nothing. A `check` function is a single step."""

    names: Names
    setup: Script
    steps: tuple[Script, ...]
    timed_by_call: bool = False  # The only step holds many tests, so each call of the program gets a test's time.


class Pytest(msgspec.Struct, frozen=True, tag=True):
    """A pytest file, for which the program is the module `solution`."""

    names: Names
    file: Script
    functions: int  # Only pytest can tell how many tests their parameters make of them.


Kind = Stdin | Calls | Asserts | Pytest


@dataclass(frozen=True)
class Problem:
    """All that is needed to test a program."""

    kind: Kind
    cases: Sequence[Case] = field(default_factory=list)
    prelude: Script | None = None  # It runs before the program, and before test code.
    language: Language = Language.PYTHON

    @property
    def total(self) -> int:
        if isinstance(self.kind, Asserts):
            return len(self.kind.steps)
        return self.kind.functions if isinstance(self.kind, Pytest) else len(self.cases)
