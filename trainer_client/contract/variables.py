"""Which environment variables a reward sees without a grant, and which others a function seems to read."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "VIRTUAL_ENV")
_INHERITED_FAMILIES = ("LC_", "PYTHON", "GRPC_VERBOSITY", "GRPC_TRACE", "OPENBLAS_CORETYPE")


def is_inherited(name: str) -> bool:
    return name in _INHERITED or name.startswith(_INHERITED_FAMILIES)


def variables_read(function: Callable[..., Any]) -> set[str]:
    """Those that are set here and not inherited, and that it, or a helper in its module, names beside `os.environ`."""
    while isinstance(function, functools.partial):
        function = function.func
    first = inspect.unwrap(function if inspect.isroutine(function) else type(function).__call__)
    names: set[str] = set()
    functions = [getattr(first, "__func__", first)]
    for each in functions:  # it grows
        for code in _nested(each.__code__) if isinstance(each, FunctionType) else ():
            if {"environ", "getenv"} & set(code.co_names):
                names |= {constant for constant in code.co_consts if isinstance(constant, str)}
            for helper in map(each.__globals__.get, code.co_names):
                if (
                    isinstance(helper, FunctionType)
                    and helper.__module__ == each.__module__
                    and helper not in functions
                ):
                    functions.append(helper)
    return {name for name in names & set(os.environ) if not is_inherited(name)}


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
