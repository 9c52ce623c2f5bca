"""Keeps the two copies of a function's variables, the rank's and the sandbox's, the same.

Each side notes what has changed on its side, and sends those variables to the other as pickles.
"""

from __future__ import annotations

import contextlib
import io
import os
import pickle
from collections import deque
from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass
from typing import Any, NamedTuple

import cloudpickle

from ..contract.shipment import STATE_BYTES, digest_of
from .scopes import Scope, is_structure, variables_of

_CONSTANTS = (str, bytes, int, float, complex, frozenset, type(None))
_PLAIN_CLASSES = {("collections", name) for name in ("Counter", "OrderedDict", "defaultdict", "deque")}
_PLAIN_CLASSES |= {("builtins", name) for name in ("int", "float", "list", "dict", "set", "frozenset")}


class Likeness(NamedTuple):
    """Two values that have the same one are taken to be equal."""

    kind: str
    digest: str  # It is empty for a value that is too large to send, or that cannot be pickled.


@dataclass(frozen=True)
class NewValue:
    """A variable's new value."""

    data: bytes | None  # It is None for a value that cannot be sent.
    like_a_cache: bool = False  # Something was made on first use, or a dict has grown.


@dataclass(frozen=True)
class _Seen:
    value: Any
    length: int
    likeness: Likeness
    is_settled: bool  # It is not pickled again while it is the same object, with the same length.


class FunctionState:
    """One side's view. A value that takes over `watched_bytes` is compared only by its identity and its length."""

    def __init__(self, function: object, watched_bytes: int) -> None:
        self._function, self._watched_bytes = function, watched_bytes
        self._seen: dict[str, _Seen] = {}
        self.changes(wanted=False)

    def changes(self, wanted: bool = True) -> dict[str, NewValue]:
        """The variables that have changed since the last look, by their paths."""
        before, changes = self._seen, {}
        found = variables_of(self._function)
        self._seen = {key: self._look(each.value, before.get(key)) for key, each in found.items()}
        for key, now in self._seen.items() if wanted else ():
            old = before.get(key)
            if now is old or (old and now.likeness == old.likeness and (now.likeness.digest or old.value is now.value)):
                continue
            made = (old is None or old.value is None) and not isinstance(now.value, int | float)
            grown = old is not None and isinstance(now.value, dict) and now.length > old.length
            changes[key] = NewValue(pickled(now.value), made or grown)
        return changes

    def imported(self, is_secret: Callable[[object], bool]) -> dict[str, tuple[Likeness, bytes | None]]:
        """The variables that an import makes, as they are now. The script may have changed them since the import."""
        found = {key: each.value for key, each in variables_of(self._function).items() if each.imported}
        return {key: (self._seen[key].likeness, pickled(value)) for key, value in found.items() if not is_secret(value)}

    def adopt(self, imported: Mapping[str, tuple[Likeness, bytes | None]]) -> list[str]:
        """Takes the other side's `imported` values where they differ. Returns the names of those it could not send."""
        lacking = []

        def write(scope: Scope, name: str, theirs: tuple[Likeness, bytes | None]) -> None:
            likeness, data = theirs
            ours = self._look(scope.read().get(name), None).likeness
            if data is None and ours.kind != likeness.kind:
                lacking.append(name)
            elif data is not None and (ours != likeness or name not in scope.read()):
                scope.write(name, pickle.loads(data))

        self._write_each(imported, write)
        return lacking

    def apply(self, values: Mapping[str, bytes]) -> None:
        """Sets variables to the values that the rank has sent."""
        self._write_each(values, lambda scope, name, data: scope.write(name, pickle.loads(data)))

    def take_back(self, values: Mapping[str, bytes]) -> None:
        """Sets those variables from the sandbox that are plain data. Nothing from there may run code in a rank."""

        def write(scope: Scope, name: str, data: bytes) -> None:
            with contextlib.suppress(pickle.UnpicklingError):
                old, new = scope.read().get(name), _PlainUnpickler(io.BytesIO(data)).load()
                if type(old) is type(new) and isinstance(old, list | deque | dict | set):
                    old.clear()  # The script may hold it under another name too, so it is changed in place.
                    getattr(old, "update" if isinstance(old, dict | set) else "extend")(new)
                else:
                    scope.write(name, new)

        self._write_each(values, write)

    def _write_each(self, values: Mapping[str, Any], write: Callable[[Scope, str, Any], object]) -> None:
        by_path: dict[str, dict[str, Any]] = {}
        for key, value in values.items():
            path, _, name = key.rpartition("=")
            by_path.setdefault(path, {})[name] = value

        def visit(path: str, scope: Scope) -> None:
            for name, value in by_path.get(path, {}).items():
                write(scope, name, value)

        if values:
            variables_of(self._function, visit)
            self.changes(wanted=False)

    def _look(self, value: Any, old: _Seen | None) -> _Seen:
        length = -1
        with contextlib.suppress(Exception):  # A scalar of numpy or torch has the method, and raises.
            length = len(value) if isinstance(value, Sized) else -1
        if old and old.is_settled and old.value is value and old.length == length:
            return old
        kind = type(value).__qualname__
        if is_structure(value):  # Its parts are variables of their own.
            code = getattr(value, "__code__", None)
            name = f"{getattr(value, '__name__', '')}:{code and code.co_firstlineno}"
            return _Seen(value, length, Likeness(kind, name), is_settled=True)
        data = pickled(value)
        is_settled = data is None or len(data) > self._watched_bytes or isinstance(value, _CONSTANTS)
        return _Seen(value, length, Likeness(kind, digest_of(data) if data else ""), is_settled)


def pickled(value: object) -> bytes | None:
    """It is None for a value that cannot be pickled, or that is too large."""
    with contextlib.suppress(Exception):
        if type(value) in (set, frozenset) and all(type(each) is str for each in value):  # type: ignore[attr-defined]
            value = _InOrder(value)
        if value is not os.environ:
            cloudpickle.dump(value, file := _CappedFile())
            return file.getvalue()
    return None


@dataclass
class _InOrder:
    """A set's order differs between processes, and ranks share a fork server only if their pickles are equal."""

    texts: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self.texts), (sorted(self.texts),)


class _CappedFile(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > STATE_BYTES:
            raise OverflowError
        return super().write(data)


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _PLAIN_CLASSES:
            raise pickle.UnpicklingError(name)
        return super().find_class(module, name)
