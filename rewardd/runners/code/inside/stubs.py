"""The tests' end of the link. All that arrives here is hostile.

A handle forwards what asks the program for a value. It forwards nothing that would let the program answer a test's
question itself, or show it what is expected: not `==`, `<` or `in`, and no arithmetic with a plain value.
"""

import builtins
import inspect
import io
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from .crossing import Crossing, Malformed
from .link import Link

LINK, PROGRAM_OUTPUT = 4, 6
_CONTAINERS = (list, dict, set)
_PRINT = print
_WATCHED = 8  # containers, each of which is looked at before every request


class Stubs:
    """Gives test code the program's names. `lost` is called if the program dies or breaks the link, and never returns.

    An exception would not do for that, since a test may be expecting one.
    """

    def __init__(self, lost: Callable[[str], NoReturn]) -> None:
        self.namespace: dict[str, Any] = {}  # the tests' globals, where their classes are found
        self.after_call: Callable[[], None] = lambda: None
        self._lost = lost
        self._link = Link(LINK, self)
        self._sent_classes: dict[str, type] = {}
        self._raised: list[BaseException] = []
        self._built: dict[int, object] = {}  # by id: the program's instances of classes that it was never sent
        self._printed = 0
        self._patches: tuple[object, object] = (None, None)
        self._watched: list[tuple[object, str, object, bytes]] = []

    def ask(self, operation: str, *operands: object) -> Any:
        self._send_patches()
        self._send_changes()
        try:
            result, error = self._link.request(operation, *operands)
        except (EOFError, OSError):
            self._lost("")
        except Malformed as malformed:
            self._lost(f"the program sent something that is no reply ({malformed})")
        self._relay_output()
        if error is None:
            return result
        # StopIteration would quietly end a loop over the cases, and the others a whole run of tests.
        if not isinstance(error, Exception | SystemExit) or (isinstance(error, StopIteration) and operation != "next"):
            error = RuntimeError(f"the program raised {type(error).__name__}")
        self._raised.append(error)
        raise error

    def came_from_program(self, error: BaseException) -> bool:
        return any(error is raised for raised in self._raised)

    def attribute(self, holder: object, name: str) -> object:
        """A container arrives as a copy, so it is watched for changes such as `a.children.append(b)`."""
        value = self.ask("getattr", holder, name)
        if isinstance(value, _CONTAINERS):
            self._watched.append((holder, name, value, Crossing(self._link).pack([value])))
        return value

    def _send_patches(self) -> None:
        """A test may have replaced `print` or standard input, to watch the program or to feed it."""
        now = (
            None if builtins.print is _PRINT else builtins.print,
            sys.stdin if isinstance(sys.stdin, io.StringIO) else None,
        )
        if now != self._patches:
            self._patches = now
            self.ask("patch", *now)

    def _send_changes(self) -> None:
        watched, self._watched = self._watched, []
        kept = []
        for holder, name, value, before in watched:
            if (now := Crossing(self._link).pack([value])) != before:
                self.ask("refill", holder, name, value)
                now = Crossing(self._link).pack([value])
            kept.append((holder, name, value, now))
        self._watched = kept[-_WATCHED:]

    def _relay_output(self) -> None:
        """A test that captures its own output, as with `capsys`, gets what the program printed."""
        if (size := os.fstat(PROGRAM_OUTPUT).st_size) > self._printed:
            if sys.stdout is not sys.__stdout__:
                sys.stdout.write(os.pread(PROGRAM_OUTPUT, size - self._printed, self._printed).decode(errors="replace"))
            self._printed = size

    def is_record(self, value: object) -> bool:
        kind = type(value)
        if not self._is_record_class(kind):
            return False
        if id(value) not in self._built:
            self._sent_classes[kind.__name__] = kind
        return not callable(value)

    def _is_record_class(self, kind: object) -> bool:
        return (
            type(kind) is type and kind.__module__ == self.namespace["__name__"] and kind.__new__ is object.__new__  # type: ignore[comparison-overlap]
        )

    def new_record(self, name: str) -> object:
        kind = self._sent_classes.get(name) or self.namespace.get(name)
        record = object.__new__(kind if self._is_record_class(kind) else _Record)  # type: ignore[arg-type]
        if type(record) not in self._sent_classes.values():
            self._built[id(record)] = record
        return record

    def fill_record(self, record: object, attributes: dict[str, object]) -> None:
        for name, value in attributes.items():
            member = inspect.getattr_static(type(record), name, None) if hasattr(type(record), name) else None
            # An attribute must not hide a method that a test goes on to call.
            if not name.startswith("__") and (inspect.ismemberdescriptor(member) or not hasattr(member, "__get__")):
                object.__setattr__(record, name, value)

    def new_handle(self) -> object:
        handle = Handle()
        object.__setattr__(handle, "__stubs__", self)
        return handle

    def perform(self, operation: str, *operands: Any) -> object:
        """The program may use what a test passed to it, but not look inside: a function leads to the tests' globals."""
        match operation, operands:
            case "call", [function, args, keywords]:
                return function(*args, **keywords)
            case "iter", [iterable]:
                return iter(iterable)
            case "next", [iterator]:
                return next(iterator)
            case "input", [] | [str()]:
                return input(*operands)
            case "has_method", [holder, str(name)]:
                return self._has_method(holder, name)
            case "method", [holder, str(name), args, keywords] if self._has_method(holder, name):
                return getattr(holder, name)(*args, **keywords)
        raise TypeError(f"a program cannot ask for {operation}")

    def _has_method(self, holder: object, name: str) -> bool:
        """Plain data has none here, because `str.format` could read any attribute of its arguments.

        Nor has a mock, which could be told to assert nothing, or a class that no test passed to the program, which
        may be the tests' own solution.
        """
        kind = type(holder)
        plain = kind.__module__ in ("builtins", "collections", "numpy", "unittest.mock")
        unsent = self._is_record_class(kind) and kind not in self._sent_classes.values()
        return not (plain or unsent or name.startswith("_")) and callable(getattr(kind, name, None))


class _Record:
    """A record of a class that the tests have not defined yet."""


class Handle:
    """One of the program's own objects. It equals only itself."""

    __slots__ = ("__stubs__", "__weakref__")
    __stubs__: Stubs

    def __call__(self, /, *args: object, **keywords: object) -> object:
        result = self.__stubs__.ask("call", self, args, keywords)
        self.__stubs__.after_call()
        return result

    def __getattr__(self, name: str) -> object:
        if name.startswith(("__", "_pytest")) and name not in ("__name__", "__doc__", "__len__", "__str__", "__repr__"):
            raise AttributeError(name)
        return self.__stubs__.attribute(self, name)

    def __instancecheck__(self, instance: object) -> bool:
        return bool(self.__stubs__.ask("isinstance", instance, self))

    def __enter__(self) -> object:
        return self.__stubs__.ask("getattr", self, "__enter__")()

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """The program can neither see nor swallow a failed assert."""
        shown = error if isinstance(error, Exception) and not isinstance(error, AssertionError) else None
        self.__stubs__.ask("getattr", self, "__exit__")(shown and type(shown), shown, None)


def _forward(name: str, among_handles: bool) -> None:
    def method(self: Handle, *operands: object) -> object:
        if among_handles and not isinstance(operands[0], Handle):
            return NotImplemented
        return self.__stubs__.ask(name, self, *operands)

    setattr(Handle, f"__{name.rstrip('_')}__", method)


for _name in "setattr delattr len bool iter next reversed getitem setitem delitem str repr int float neg abs".split():
    _forward(_name, among_handles=False)
for _name in "add sub mul matmul truediv floordiv mod and_ or_ xor".split():
    _forward(_name, among_handles=True)
