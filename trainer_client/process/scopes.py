"""Finds the variables that a user's function can reach: globals, closures, defaults and attributes.

The rank and the sandbox each walk their own copy of the function, and come to a variable by the same path.
"""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from ..contract.shipment import is_users_file

_MOST_OBJECTS = 2000
_SMALL_TABLE = 64  # A list or a dict with so few entries may be a table of functions.
_WRAPPERS = (MethodType, functools.partial, staticmethod, classmethod, property, functools.cached_property)
_DEFAULTS = ("__defaults__", "__kwdefaults__")
_WRAPPED = ("__func__", "__self__", "func", "fget")


class Scope(NamedTuple):
    """Some named values, and the way to set one."""

    holder: object
    read: Callable[[], Mapping[str, Any]]
    write: Callable[[str, Any], object]


class FoundVariable(NamedTuple):
    holder: object
    value: Any
    imported: bool  # An import makes it, so a pickle of the function does not hold its value.


def variables_of(function: object, visit: Callable[[str, Scope], None] | None = None) -> dict[str, FoundVariable]:
    """The variables by PATH=NAME. `visit` gets each scope with its path, and may write to it before it is read."""
    found: dict[str, FoundVariable] = {}
    seen: set[tuple[int, str]] = set()
    queue: list[tuple[str, Any, list[str], bool]] = [("", function, [], False)]
    for path, thing, names, imported in queue:
        # Each function that uses a module names other parts of it, so a module is looked at again.
        if len(queue) > _MOST_OBJECTS or ((id(thing), "") in seen and not isinstance(thing, ModuleType)):
            continue
        seen.add((id(thing), ""))
        if isinstance(thing, FunctionType):
            names = sorted({name for code in _nested_code(thing.__code__) for name in code.co_names})
        if isinstance(thing, FunctionType | type | ModuleType):
            imported = imported or getattr(thing, "__module__", None) != "__main__"
        for place, scope in enumerate(_scopes(thing, names)):
            if visit:
                visit(f"{path}/{place}", scope)
            for name, value in dict(scope.read()).items():
                key = f"{path}/{place}={name}"
                if (id(scope.holder), name) not in seen:
                    seen.add((id(scope.holder), name))
                    found[key] = FoundVariable(scope.holder, value, imported)
                elif not isinstance(value, ModuleType) or isinstance(thing, ModuleType):
                    continue
                queue.append((key, value, names, imported))
        queue += [(f"{path}>{place}", link, names, imported) for place, link in enumerate(_links(thing))]
    return found


def is_structure(value: object) -> bool:
    """Whether it is code, or an object of the user's whose attributes are variables. Anything else is data."""
    if isinstance(value, (FunctionType, ModuleType, type, *_WRAPPERS)):
        return True
    is_plain = isinstance(value, dict | list | set | tuple | str | int | float)
    return not is_plain and _is_users_module(type(value).__module__) and hasattr(value, "__dict__")


def code_of(function: object) -> list[CodeType]:
    """The code of the user's functions that it leads to, starting with its own."""
    functions = (each.holder for each in variables_of(function).values() if isinstance(each.holder, FunctionType))
    return list(dict.fromkeys(code for each in functions for code in _nested_code(each.__code__)))


def _nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested_code(constant)


def _scopes(thing: Any, names: list[str]) -> Iterator[Scope]:
    if isinstance(thing, FunctionType):
        if is_users_file(thing.__code__.co_filename):
            yield _named(thing.__globals__, names)
            yield _attributes(thing, lambda: {name: getattr(thing, name) for name in _DEFAULTS})
            yield _attributes(thing, lambda: vars(thing))
            for name, cell in zip(thing.__code__.co_freevars, thing.__closure__ or (), strict=True):
                yield _cell(name, cell)
    elif isinstance(thing, ModuleType):
        if _is_users_module(thing.__name__):
            yield _named(vars(thing), names)
    elif isinstance(thing, type):
        if _is_users_module(thing.__module__):
            yield _attributes(thing, functools.partial(_members, thing))
    elif isinstance(thing, functools.partial):
        yield Scope(thing, lambda: thing.keywords, thing.keywords.__setitem__)
        yield Scope(thing, lambda: {"args": thing.args}, functools.partial(_set_arguments, thing))
    elif is_structure(thing) and not isinstance(thing, _WRAPPERS):
        yield Scope(thing, lambda: dict(sorted(vars(thing).items())), vars(thing).__setitem__)


def _named(holder: dict[str, Any], names: list[str]) -> Scope:
    return Scope(holder, lambda: {name: holder[name] for name in names if name in holder}, holder.__setitem__)


def _attributes(holder: object, read: Callable[[], Mapping[str, Any]]) -> Scope:
    return Scope(holder, read, functools.partial(setattr, holder))


def _members(cls: type) -> dict[str, Any]:
    return {name: value for name, value in sorted(vars(cls).items()) if name[:2] != "__" or callable(value)}


def _cell(name: str, cell: Any) -> Scope:
    def read() -> dict[str, Any]:
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            return {name: cell.cell_contents}
        return {}

    return Scope(cell, read, lambda _, value: setattr(cell, "cell_contents", value))


def _set_arguments(partial: Any, _: str, arguments: tuple[Any, ...]) -> None:
    partial.__setstate__((partial.func, arguments, partial.keywords, vars(partial)))


def _links(thing: Any) -> list[Any]:
    """The code that it leads to, other than through a variable."""
    if isinstance(thing, _WRAPPERS):
        return [getattr(thing, name, None) for name in _WRAPPED]
    if isinstance(thing, type):
        return list(thing.__bases__) if _is_users_module(thing.__module__) else []
    if type(thing) in (dict, list, tuple):
        entries = thing.values() if isinstance(thing, dict) else thing
        return list(filter(callable, entries)) if len(thing) <= _SMALL_TABLE else []
    links = [type(thing)] if _is_users_module(type(thing).__module__) else []
    return [*links, getattr(thing, "__dict__", {}).get("__wrapped__")] if callable(thing) else links


def _is_users_module(name: str) -> bool:
    """A module that has not been imported is one whose classes were pickled by value."""
    if name == "__main__" or name not in sys.modules:
        return True
    module = getattr(sys.modules[name], "__dict__", {})
    file = module.get("__file__")
    return is_users_file(file) if isinstance(file, str) else "__path__" in module  # A plain folder has no file.
