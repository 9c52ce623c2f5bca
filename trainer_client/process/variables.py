"""Which environment variables a reward sees without a grant, and which others a function seems to read."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, FunctionType
from typing import Any

_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "VIRTUAL_ENV")
_INHERITED_FAMILIES = ("LC_", "PYTHON", "GRPC_VERBOSITY", "GRPC_TRACE", "OPENBLAS_CORETYPE")


def is_inherited(name: str) -> bool:
    return name in _INHERITED or name.startswith(_INHERITED_FAMILIES)


def variables_read(function: Callable[..., Any]) -> set[str]:
    """The variables that are set here and not inherited, and that its code names beside `os.environ`."""
    reading = [code for code in _code_of(function) if {"environ", "getenv"} & set(code.co_names)]
    return {name for name in _strings(reading) & set(os.environ) if not is_inherited(name)}


def strings_in(function: Callable[..., Any]) -> set[str]:
    """The constants in its code that are text."""
    return _strings(_code_of(function))


def _strings(codes: Iterable[CodeType]) -> set[str]:
    return {constant for code in codes for constant in code.co_consts if isinstance(constant, str)}


def _code_of(function: Callable[..., Any]) -> Iterator[CodeType]:
    """The function's own code, and that of the helpers in its module that it calls."""
    while isinstance(function, functools.partial):
        function = function.func
    first = inspect.unwrap(function if inspect.isroutine(function) else type(function).__call__)
    functions = [getattr(first, "__func__", first)]
    for each in functions:  # The list grows as helpers are found.
        for code in _nested(each.__code__) if isinstance(each, FunctionType) else ():
            yield code
            for helper in map(each.__globals__.get, code.co_names):
                if (
                    isinstance(helper, FunctionType)
                    and helper.__module__ == each.__module__
                    and helper not in functions
                ):
                    functions.append(helper)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
