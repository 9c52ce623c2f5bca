"""Loads a program as Python would, and says why it failed."""

import builtins
import marshal
import os
import random
import site
import sys
import types
import warnings
from typing import Any, NoReturn

JOB = 3  # the descriptor that a child reads its job from

# A program can exit with one of these itself, but that changes only the name of its failure.
FAILED, SYNTAX_ERROR, OUT_OF_MEMORY = 1, 101, 102
EXPLAINED = (FAILED, SYNTAX_ERROR)  # The last line of standard error has the cause.

FILE_NAME = "solution.py"


def prepare_interpreter() -> None:
    """Other graders lift these limits, and so the programs in datasets rely on it."""
    sys.setrecursionlimit(250_000)
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    site.setquit()
    random.seed(0)  # the same program always gets the same verdict
    warnings.simplefilter("ignore")
    sys.argv = [FILE_NAME]


def read_file(descriptor: int) -> bytes:
    return os.pread(descriptor, os.fstat(descriptor).st_size, 0)


def read_job() -> Any:
    job = marshal.loads(read_file(JOB))
    os.close(JOB)
    return job


def compiled(source: str) -> types.CodeType:
    try:
        return compile(source, FILE_NAME, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError) as error:
        fail(error, SYNTAX_ERROR)


def new_module(name: str, prelude: bytes) -> dict[str, Any]:
    seed_numpy(0)
    module = sys.modules[name] = types.ModuleType(name)
    namespace = vars(module)
    namespace.update(__file__=FILE_NAME, __builtins__=builtins)
    if prelude:
        exec(marshal.loads(prelude), namespace)
        if isinstance(namespace.get("pow"), types.BuiltinFunctionType):  # `from math import *` hid the real one
            del namespace["pow"]
    return namespace


def seed_numpy(seed: int) -> None:
    """A fork server that has imported it gives all its children one state, and another server gives another."""
    if generator := sys.modules.get("numpy.random"):
        generator.seed(seed)


def last_line(error: BaseException) -> int | None:
    """The number of the program's last line in the traceback."""
    number, trace = None, error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == FILE_NAME:
            number = trace.tb_lineno
        trace = trace.tb_next
    return number


def described(error: BaseException) -> str:
    line = f" (line {number})" if (number := last_line(error)) else ""
    try:
        text = " ".join(str(error)[:200].split())
    except BaseException:
        text = ""
    return f"{type(error).__name__}{': ' if text else ''}{text}{line}"


def fail(error: BaseException, code: int = FAILED) -> NoReturn:
    if code == FAILED and isinstance(error, MemoryError):
        os._exit(OUT_OF_MEMORY)
    os.write(2, f"\n{described(error)}".encode(errors="replace"))
    os._exit(code)


def flush_output() -> None:
    for stream in (sys.stdout, sys.__stdout__, sys.stderr):
        try:  # noqa: SIM105
            stream.flush()  # type: ignore[union-attr]
        except (AttributeError, ValueError):  # the program closed it or replaced it
            pass
