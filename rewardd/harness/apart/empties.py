"""Makes an empty array equal only an empty one. To numpy it is close to any number, as no item of it differs."""

import functools
import importlib
import re
import sys
from collections.abc import Callable
from typing import Any

_COMPARING = re.compile(r"assert_\w*(close|equal|less|ulp)|allclose|isclose|array_equiv")


def guard_numpy(testing: bool) -> None:
    """Call it before tests that use numpy have imported anything from it. `numpy.testing` is slow to import."""
    for module in map(importlib.import_module, ("numpy", "numpy.testing") if testing else ("numpy",)):
        for name in filter(_COMPARING.fullmatch, list(vars(module))):
            setattr(module, name, _guarded(getattr(module, name), name))


def strict(array: Any) -> Any:
    """The program's empty array, as a view whose operators are guarded too."""
    return array.view(_strict_class())


@functools.cache
def _strict_class() -> type:
    numpy = importlib.import_module("numpy")
    if pytest := sys.modules.get("pytest"):
        scalar = type(pytest.approx(0))
        scalar.__eq__ = _guarded(scalar.__eq__, "approx")

    def operator(name: str, otherwise: object) -> Callable[..., object]:
        inherited = getattr(numpy.ndarray, name)
        # A sum or another result of the array has this class too, and need not be empty.
        return lambda self, other: inherited(self, other) if self.size or _is_empty(other) else otherwise

    # Tests measure a distance by subtracting, and NaN is under no bound.
    results = {"__eq__": numpy.False_, "__ne__": numpy.True_, "__sub__": numpy.nan, "__rsub__": numpy.nan}
    members = {name: operator(name, result) for name, result in results.items()}
    return type("ndarray", (numpy.ndarray,), {**members, "__module__": "numpy"})


def _guarded(compare: Callable[..., Any], name: str) -> Callable[..., Any]:
    numpy = sys.modules["numpy"]

    @functools.wraps(compare)
    def guarded(*args: object, **keywords: object) -> object:
        if "array" in name or name.endswith("close"):  # Any sequence may be empty, and a handle is asked only once.
            pair = (x if numpy.isscalar(x) or hasattr(type(x), "size") else numpy.asarray(x) for x in args[:2])
            args = (*pair, *args[2:])
        if len(set(map(_is_empty, [*args, *keywords.values()][:2]))) < 2:
            return compare(*args, **keywords)
        if name.startswith("assert"):
            raise AssertionError("only one of the two is empty")
        return numpy.False_

    return guarded


def _is_empty(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_empty, value))
    if type(value).__module__.startswith("_pytest"):  # It is an `approx`.
        return _is_empty(value.expected)
    return bool(value.size == 0) if hasattr(type(value), "size") else value == range(0)
