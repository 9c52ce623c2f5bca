"""How a program in each language is made ready, once, and then started for each test of standard input."""

import contextlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import NamedTuple

from ...harness import stdin
from ...jail.errors import CompileError
from ...jail.jail import Jail
from ...jail.languages import ProgramLanguage, language_named
from ...jail.memory_files import MemoryFile
from ...rewards.code.outcome import FailedCase, Verdict
from ...rewards.code.problem import Language, Problem
from .children import Bench
from .scorecard import FailedTest


class Runnable(NamedTuple):
    """The first arguments of `children.launched`."""

    jail: Jail
    entry: Callable[[], int] | MemoryFile
    job: object = None
    files: tuple[MemoryFile, ...] = ()


def in_jail(language: Language) -> ProgramLanguage:
    found = language_named(language.value)
    assert found
    return found


@contextlib.contextmanager
def _interpreted(bench: Bench, source: str, problem: Problem) -> Iterator[Runnable]:
    prelude = problem.prelude
    jail = bench.jail(["stdin"], f"{source}\n{prelude.source if prelude else ''}")
    with MemoryFile() as bytecode:
        yield Runnable(jail, stdin.run_main, (source, prelude and prelude.code, ()), (bytecode,))


@contextlib.contextmanager
def _compiled(bench: Bench, source: str, problem: Problem) -> Iterator[Runnable]:
    try:
        binary = bench.jails.compile(in_jail(problem.language), source, bench.pacer.on_compiler_tick)
    except CompileError as error:
        raise FailedTest(Verdict.COMPILE_ERROR, str(error), FailedCase.cut(stderr=str(error))) from None
    with binary:
        yield Runnable(bench.jails.native(), binary)


# Each raises FailedTest if the program cannot be made ready.
ENTRIES: dict[Language, Callable[[Bench, str, Problem], AbstractContextManager[Runnable]]] = {
    Language.PYTHON: _interpreted,
    Language.CPP: _compiled,
}
