"""The program's end of the link: it does what the tests' stubs ask of the program's objects."""

import builtins
import contextlib
import functools
import importlib
import operator
import sys
from collections.abc import Callable, Sized
from typing import Any

from .. import program
from ..usual import LoadedProgram
from .crossing import PLAIN_TYPES
from .link import Link

LINK = 4
_PRINT = print


def serve_stubs() -> None:
    source, prelude, record_names = program.read_job()
    host = Host(LoadedProgram(source, prelude), record_names)
    builtins.input = functools.partial(host.ask, "input")  # A test may have replaced its own, to feed the program.
    host.serve(before_reply=program.flush_output)


class Host(Link):
    """Lends the program's objects. `record_names` are the classes that the tests define, whose instances are copied."""

    def __init__(self, solution: LoadedProgram, record_names: list[str]) -> None:
        super().__init__(LINK)
        self._solution, self._record_names = solution, record_names
        self._classes: dict[str, type] = {}

    def is_record(self, value: object) -> bool:
        return type(value).__name__ in self._record_names and not isinstance(value, BaseException)

    def new_record(self, name: str) -> object:
        if name not in self._classes:
            known = self._solution.namespace.get(name) or vars(builtins).get(name)
            methods = {"__getattr__": lambda record, method: self.method(record, method)}
            self._classes[name] = known if isinstance(known, type) else type(name, (), methods)
        return object.__new__(self._classes[name])

    def new_handle(self, kind: type | None) -> object:
        return _Lent(self)

    def perform(self, operation: str, *operands: Any) -> object:
        match operation, operands:
            case "names", [names]:
                return self._solution.supplies(names)
            case "call", [function, args, keywords]:
                return function(*args, **keywords)
            case "plain", [value]:
                return _plain(value)
            case "patch", [printer, stdin]:
                builtins.print, sys.stdin = printer or _PRINT, stdin or sys.__stdin__
                return None
            case "seed", [module, setter, state]:
                return getattr(importlib.import_module(module), setter)(state)
        return (vars(builtins).get(operation) or getattr(operator, operation))(*operands)

    def ask(self, operation: str, *operands: object) -> Any:
        result, error = self.request(operation, *operands)
        if error is not None:
            raise error
        return result

    def method(self, holder: object, name: str) -> Callable[..., object]:
        """A method of one of the tests' objects."""
        if name.startswith("_") or not self.ask("has_method", holder, name):
            raise AttributeError(name)
        return lambda *args, **keywords: self.ask("method", holder, name, args, keywords)


def _plain(value: Any) -> object:
    """The plain value that an object equals, if any. What has no length may be endless, or be used up by reading."""
    for kind in PLAIN_TYPES if any("__eq__" in vars(base) for base in type(value).__mro__[:-1]) else ():
        with contextlib.suppress(Exception):
            if (isinstance(value, Sized) or not issubclass(kind, Sized)) and value == (copy := kind(value)):
                return copy
    return None


class _Lent:
    """A function, an iterator or another object that a test passed to the program."""

    __name__ = "function"

    def __init__(self, host: Host) -> None:
        self._host = host

    def __call__(self, /, *args: object, **keywords: object) -> object:
        return self._host.ask("call", self, args, keywords)

    def __iter__(self) -> Any:
        return self._host.ask("iter", self)

    def __next__(self) -> object:
        return self._host.ask("next", self)

    def __getattr__(self, name: str) -> object:
        return self._host.method(self, name)
