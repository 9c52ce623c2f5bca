"""The tests' end of the link. All that arrives here is hostile.

A handle forwards what asks the program for a value. It forwards nothing that would let the program answer a test's
question itself, or show it what is expected: not `==`, `<` or `in`, and no arithmetic with a plain value.
"""

import builtins
import functools
import importlib
import inspect
import io
import os
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any

from ..tester import Report, Tester, TestsJob
from . import empties
from .crossing import BUILT_IN_METHODS, PLAIN_TYPES, Malformed
from .link import Link

LINK, _PROGRAM_STREAMS = 5, {6: "stdout", 7: "stderr"}
_PRINT = print
_ASKING = "setattr delattr len bool iter next reversed getitem setitem delitem str repr format int float neg abs"
_GENERATORS = {"random": ("getstate", "setstate"), "numpy.random": ("get_state", "set_state")}


class Stubs(Tester):
    """Gives test code the names of a program that is in another process."""

    def __init__(self, module_name: str, job: TestsJob) -> None:
        super().__init__(module_name, job)
        self._link = TestsEnd(self)
        self._raised: list[BaseException] = []
        self._printed = dict.fromkeys(_PROGRAM_STREAMS, 0)
        self._patches: tuple[object, object] = (None, None)
        self._seeded: set[str] = set()
        packages = {name.partition(".")[0] for name in job["modules"]}
        if "numpy" in packages:
            empties.guard_numpy(testing="testing" in self.source)
        for name in _GENERATORS if "seed" in self.source else ():
            if name.partition(".")[0] in packages:
                module: Any = importlib.import_module(name)
                module.seed = functools.partial(self._seed, name, module.seed)
        solution_module(self)

    def names(self, wanted: tuple[str, ...]) -> dict[str, object]:
        found: dict[str, object] = self.ask("names", wanted)
        return found

    def ask(self, operation: str, *operands: object) -> Any:
        self._send_patches()
        while self._seeded:
            getter, setter = _GENERATORS[module := self._seeded.pop()]
            self.ask("seed", module, setter, getattr(sys.modules[module], getter)())
        try:
            result, error = self._link.request(operation, *operands)
        except (EOFError, OSError):
            self.end_with(Report.LOST, "")
        except Malformed as malformed:
            self.end_with(Report.LOST, f"the program sent something that is no reply ({malformed})")
        self._relay_output()
        if error is None:
            return result
        # StopIteration would quietly end a loop over the cases, and the others a whole run of tests.
        if not isinstance(error, Exception | SystemExit) or (isinstance(error, StopIteration) and operation != "next"):
            error = RuntimeError(f"the program raised {type(error).__name__}")
        self._raised.append(error)
        raise error

    def came_from_program(self, error: BaseException, line: str) -> bool:
        return any(error is raised for raised in self._raised)

    def _seed(self, module: str, seed: Callable[..., None], /, *args: object, **keywords: object) -> None:
        """Many tests seed a generator by habit. The program's gets that state at the next request."""
        seed(*args, **keywords)
        self._seeded.add(module)

    def _send_patches(self) -> None:
        """A test may have replaced `print` or standard input, to watch the program or to feed it."""
        now = (
            None if builtins.print is _PRINT else builtins.print,
            sys.stdin if isinstance(sys.stdin, io.StringIO) else None,
        )
        if now != self._patches:
            self._patches = now
            self.ask("patch", *now)

    def _relay_output(self) -> None:
        """A test that captures its own output, as with `capsys`, gets what the program printed."""
        for descriptor, name in _PROGRAM_STREAMS.items():
            start, end = self._printed[descriptor], os.fstat(descriptor).st_size
            if end > start and (stream := getattr(sys, name)) is not getattr(sys, f"__{name}__"):
                stream.write(os.pread(descriptor, end - start, start).decode(errors="replace"))
            self._printed[descriptor] = end


class TestsEnd(Link):
    """Decides what the program may do with the tests' objects, and what its own become here."""

    def __init__(self, tests: Stubs) -> None:
        super().__init__(LINK)
        self._tests = tests
        self._sent_classes: dict[str, type] = {}
        self._built: dict[int, object] = {}  # by id: the program's instances of classes that it was never sent

    def is_record(self, value: object) -> bool:
        kind = type(value)
        if not self._is_record_class(kind):
            return False
        if id(value) not in self._built:
            self._sent_classes[kind.__name__] = kind
        return not callable(value)

    def _is_record_class(self, kind: Any) -> bool:
        is_tests = type(kind) is type and kind.__module__ == self._tests.module_name
        return is_tests and kind.__new__ is object.__new__

    def new_record(self, name: str) -> object:
        kind = self._sent_classes.get(name) or self._tests.namespace.get(name)
        record = object.__new__(kind if self._is_record_class(kind) else _Record)  # type: ignore[arg-type]
        if type(record) not in self._sent_classes.values():
            self._built[id(record)] = record
        return record

    def takes_attribute(self, record: object, name: str) -> bool:
        """An attribute must not hide a method that a test goes on to call."""
        member = inspect.getattr_static(type(record), name, None) if hasattr(type(record), name) else None
        return not name.startswith("__") and (inspect.ismemberdescriptor(member) or not hasattr(member, "__get__"))

    def new_array(self, array: Any) -> object:
        return array if array.size else empties.strict(array)

    def new_handle(self, kind: type | None) -> object:
        handle = Handle()
        object.__setattr__(handle, "__claimed__", kind or Handle)
        object.__setattr__(handle, "__stubs__", self._tests)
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


def solution_module(tests: Tester) -> None:
    """Lets the tests import the program's names. `import *` brings none, since those that they use are there."""

    def from_program(name: str) -> object:
        if name.startswith("__") or name not in (found := tests.names((name,))):
            raise AttributeError(f"the program does not define {name}")
        return found[name]

    module = sys.modules["solution"] = types.ModuleType("solution")
    vars(module).update(__all__=[], __getattr__=from_program)


class _Record:
    """A record of a class that the tests have not defined yet."""


class Handle:
    # One of the program's own objects. Even its docstring is the program's.
    __doc__ = property(lambda self: self.__getattr__("__doc__"))
    __slots__ = ("__claimed__", "__stubs__", "__weakref__")
    __stubs__: Stubs
    __hash__ = object.__hash__
    __class__ = property(lambda self: self.__claimed__)  # With this, `isinstance` knows a package's class.

    def __call__(self, /, *args: object, **keywords: object) -> object:
        stubs = self.__stubs__
        return stubs.call(lambda: stubs.ask("call", self, args, keywords), args, keywords)

    def __getattr__(self, name: str) -> object:
        if name.startswith(("__", "_pytest")) and name not in ("__name__", "__doc__", "__len__", "__str__", "__repr__"):
            raise AttributeError(name)
        value = self.__stubs__.ask("getattr", self, name)
        if name in BUILT_IN_METHODS and callable(value) and name not in self.__stubs__.job["methods"]:
            return functools.partial(_built_in_method, self, name, value)
        return value

    def __eq__(self, other: object) -> bool:
        """The program says which plain value its object stands for, as a SortedList does, and never sees the other."""
        plain = None if type(other) is Handle or other is None else self.__stubs__.ask("plain", self)
        return plain == other if type(plain) in PLAIN_TYPES else NotImplemented

    def __instancecheck__(self, instance: object) -> bool:
        return bool(self.__stubs__.ask("isinstance", instance, self))

    def __enter__(self) -> object:
        return self.__stubs__.ask("getattr", self, "__enter__")()

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """The program can neither see nor swallow a failed assert."""
        shown = error if isinstance(error, Exception) and not isinstance(error, AssertionError) else None
        self.__stubs__.ask("getattr", self, "__exit__")(shown and type(shown), shown, None)


def _built_in_method(
    holder: Any, name: str, own: Callable[..., object], /, *args: object, **keywords: object
) -> object:
    """The tests never call this method on an instance of the program's classes, so they mean the built-in's.

    The program's own is called only with arguments that the built-in's would not take, as in `union(1, 2)`.
    """
    kind = BUILT_IN_METHODS[name]
    takes: Any = (str, tuple) if kind is str else Iterable if kind is set else object
    if not args or type(args[0]) is Handle or not isinstance(args[0], takes):
        return own(*args, **keywords)
    return name != "equals" and getattr(kind(holder), name)(*args, **keywords)  # A real table crosses as a copy.


def _forward(name: str, among_handles: bool) -> None:
    def method(self: Handle, *operands: object) -> object:
        if among_handles and not isinstance(operands[0], Handle):
            return NotImplemented
        return self.__stubs__.ask(name, self, *operands)

    setattr(Handle, f"__{name.rstrip('_')}__", method)


for _name in _ASKING.split():
    _forward(_name, among_handles=False)
for _name in "add sub mul matmul truediv floordiv mod and_ or_ xor".split():
    _forward(_name, among_handles=True)
