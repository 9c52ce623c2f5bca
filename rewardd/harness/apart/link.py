"""Requests and replies between the tests' process and the program's. Each may call back while it is being called."""

import builtins
import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

from .. import frames
from .crossing import Crossing, Malformed, Side, refuse_methods

_REQUEST, _RETURNED, _RAISED = b"?", b"=", b"!"
# A program must not raise what a test framework would take for a skip.
_FRAMEWORKS = ("unittest", "pytest", "_pytest", "pluggy", "bdb", "doctest")
_UNCLAIMABLE = {"numpy", "pandas", "_pytest", "rewardd", "solution", "test_solution", "__main__"}


class Link(Side):
    """One end. It keeps the objects that it has lent to the other end, and the handles on those that it borrowed."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._lent: list[object] = []
        self._borrowed: dict[int, object] = {}
        self._references: dict[int, list[object]] = {}  # by the id of a lent or a borrowed object
        self._lock = threading.RLock()

    def new_handle(self, kind: type | None) -> object:
        """An object that will stand for one of the other process's. `kind` is the package's class that it is of."""
        raise NotImplementedError

    def perform(self, operation: str, *operands: Any) -> object:
        """Does what the other process asks, if it may ask that."""
        raise NotImplementedError

    def request(self, operation: str, *operands: object) -> tuple[Any, BaseException | None]:
        """Returns the other end's result or its exception. Raises EOFError, OSError or Malformed if the link breaks."""
        with self._lock:
            crossing = Crossing(self)
            frames.send(self._descriptor, _REQUEST + crossing.pack([operation, *operands]))
            while (message := frames.receive(self._descriptor))[:1] == _REQUEST:
                self._answer(message)
            match message[:1], crossing.unpack(message[1:]):
                case kind, [result] if kind == _RETURNED:
                    return result, None
                case kind, [BaseException() as error] if kind == _RAISED:
                    return None, error
            raise Malformed("neither a result nor an exception")

    def serve(self, before_reply: Callable[[], None]) -> None:
        while True:
            self._answer(frames.receive(self._descriptor), before_reply)

    def _answer(self, message: bytes, before_reply: Callable[[], None] = lambda: None) -> None:
        crossing = Crossing(self)
        request = crossing.unpack(message[1:])
        try:
            kind, result = _RETURNED, self.perform(*request)
        except BaseException as error:
            kind, result = _RAISED, error.with_traceback(None)
        before_reply()
        frames.send(self._descriptor, kind + crossing.pack([result]))

    def refer(self, value: Any) -> list[object]:
        if known := self._references.get(id(value)):
            return known
        if issubclass(type(value), BaseException):
            return ["exception", type(value), value.args, dict(vars(value)), _text_of(value)]
        reference: list[object] = ["mine", len(self._lent)]
        if _is_exception_class(value):
            bases = tuple(base for base in value.__bases__ if issubclass(base, BaseException))
            reference += [value.__module__, value.__name__, bases]
        else:
            reference.append(_package_classes(type(value)))  # type: ignore[arg-type]
        self._lent.append(value)
        self._references[id(value)] = reference
        return reference

    def resolve(self, reference: list[Any]) -> object:
        match reference:
            case ["yours", int(number)]:
                return self._lent[number]
            case ["mine", int(number), *about]:
                if number not in self._borrowed:
                    made = _exception_class(*about) if len(about) > 1 else self.new_handle(_claimed(*about))
                    self._borrowed[number] = made
                    self._references[id(made)] = ["yours", number]
                return self._borrowed[number]
            case ["exception", kind, tuple(args), dict(attributes), str(text)] if _is_exception_class(kind):
                return _exception(kind, args, attributes, text)
        raise ValueError("an unknown reference")


@functools.cache
def _package_classes(kind: type) -> tuple[tuple[str, str], ...]:
    return tuple((base.__module__, base.__name__) for base in kind.__mro__ if _is_claimable(base))


def _claimed(classes: tuple[tuple[str, str], ...]) -> type | None:
    """The first of the classes that this process has loaded. A false claim gains no more than a real instance."""
    found = (vars(sys.modules.get(module, builtins)).get(name) for module, name in classes)
    return next((kind for kind in found if _is_claimable(kind)), None)


def _is_claimable(kind: object) -> bool:
    """numpy and pandas are left out, because their asserts would hand the expected value to a handle's methods."""
    if not issubclass(type(kind), type):
        return False
    own, *others = (str(base.__module__).partition(".")[0] for base in kind.__mro__)  # type: ignore[attr-defined]
    return own not in sys.stdlib_module_names and _UNCLAIMABLE.isdisjoint([own, *others])


def _is_exception_class(kind: Any) -> bool:
    return issubclass(type(kind), type) and issubclass(kind, BaseException)


def _text_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return ""


def _exception_class(module: str, name: str, bases: tuple[type, ...]) -> object:
    """The standard library's own class, or else a new one with the same name and ancestors."""
    if module.partition(".")[0] in sys.stdlib_module_names and module.partition(".")[0] not in _FRAMEWORKS:
        found = vars(sys.modules.get(module, builtins)).get(name)
        if _is_exception_class(found) and not found.__module__.startswith(_FRAMEWORKS):
            return found
    if not all(map(_is_exception_class, bases)):
        raise TypeError("an exception's class must derive from others")
    return type(name, bases or (Exception,), {"__str__": lambda self: vars(self).get("__text__", "")})


def _exception(kind: type[BaseException], args: tuple[object, ...], attributes: dict[str, object], text: str) -> object:
    try:
        error = kind(*args) if kind.__module__ == "builtins" else kind.__new__(kind, *args)
    except TypeError:
        error = kind.__new__(kind)
    refuse_methods(attributes.items())
    vars(error).update({name: value for name, value in attributes.items() if not hasattr(kind, name)}, __text__=text)
    return error
