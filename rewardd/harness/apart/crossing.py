"""Carries values between the tests' process and the program's, as JSON that holds only plain data.

A message is `[values, entries]`. Text, numbers, booleans and None stand for themselves, and any other value is a list
that starts with a tag. Whatever can change has one entry, and values refer to it by its number. So sharing, cycles and
long linked lists survive, and a reply can say how a call changed its arguments.

Unpacking builds only the types that are named in this file, and never runs anything that the sender chose.
"""

import collections
import functools
import importlib
import json
import marshal
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from . import tables

_SCALARS = frozenset({type(None), bool, int, float, str})
_LONG = 10**300  # A longer integer crosses in hexadecimal, since decimal takes quadratic time.
_TYPES = {kind.__name__: kind for kind in (bool, int, float, complex, str, bytes, list, tuple, set, frozenset, dict)}
_CONTAINERS: dict[str, type] = {  # each comes before the classes that it derives from
    "Counter": collections.Counter,
    "OrderedDict": collections.OrderedDict,
    "defaultdict": collections.defaultdict,
    "dict": dict,
    "list": list,
    "set": set,
    "deque": collections.deque,
    "bytearray": bytearray,
}
_CONTAINER_TYPES = tuple(_CONTAINERS.values())
PLAIN_TYPES = (int, float, str, dict, set, list, tuple)  # One of the program's objects may equal a value of these.
_VIEWS: dict[type, str] = {type({}.keys()): "keys", type({}.items()): "items"}
# Values that are rebuilt from a few plain parts, by their modules and names.
_PARTS: dict[tuple[str, str], Callable[[Any], Iterable[object]]] = {
    ("builtins", "complex"): lambda value: (value.real, value.imag),
    ("builtins", "range"): lambda value: (value.start, value.stop, value.step),
    ("builtins", "slice"): lambda value: (value.start, value.stop, value.step),
    ("decimal", "Decimal"): lambda value: (str(value),),
    ("fractions", "Fraction"): lambda value: (value.numerator, value.denominator),
    ("datetime", "date"): lambda value: (value.year, value.month, value.day),
    ("datetime", "time"): lambda value: (value.hour, value.minute, value.second, value.microsecond, value.tzinfo),
    ("datetime", "datetime"): lambda value: (*value.timetuple()[:6], value.microsecond, value.tzinfo),
    ("datetime", "timedelta"): lambda value: (value.days, value.seconds, value.microseconds),
    ("datetime", "timezone"): lambda value: (value.utcoffset(None),),
    ("zoneinfo", "ZoneInfo"): lambda value: (value.key,),
    ("pathlib", "PosixPath"): lambda value: (str(value),),
    ("pathlib", "PurePosixPath"): lambda value: (str(value),),
    ("re", "Pattern"): lambda value: (value.pattern, int(value.flags)),
}
# A test that calls one of these on a result means the built-in's method, and may pass it what is expected.
BUILT_IN_METHODS: dict[str, type] = {
    **dict.fromkeys("startswith endswith find rfind".split(), str),
    **dict.fromkeys("issuperset issubset isdisjoint difference symmetric_difference intersection union".split(), set),
    **dict.fromkeys("count index equals".split(), list),
}


class Malformed(Exception):
    """A message is not one that `pack` makes."""


class Side:
    """What one of the two processes does with the objects that are not plain data."""

    def is_record(self, value: object) -> bool:
        """Whether it crosses as a copy of its attributes, as the nodes of lists and trees do."""
        raise NotImplementedError

    def new_record(self, name: str) -> object:
        raise NotImplementedError

    def takes_attribute(self, record: object, name: str) -> bool:
        return True

    def new_array(self, array: Any) -> object:
        return array

    def refer(self, value: object) -> list[object]:
        """Plain values that stand for an object which stays where it is."""
        raise NotImplementedError

    def resolve(self, reference: list[Any]) -> object:
        raise NotImplementedError


class Crossing:
    """The objects of one request and its reply. Both processes give them the same numbers."""

    def __init__(self, side: Side) -> None:
        self._side = side
        self._objects: list[Any] = []
        self._kinds: list[str] = []
        self._numbers: dict[int, int] = {}
        self._as_sent: list[bytes] = []

    def pack(self, values: Iterable[object]) -> bytes:
        packed, entries = self._pack_all(values), list[Any]()
        while len(entries) < len(self._objects):  # packing one may find more
            entries.append(self._entry(self._objects[len(entries)], self._kinds[len(entries)]))
        self._as_sent = [marshal.dumps(entry, 2) for entry in entries]
        return json.dumps([packed, entries], check_circular=False).encode()

    def unpack(self, message: bytes) -> list[Any]:
        try:
            values, entries = json.loads(message)
            for kind, detail, _ in entries[len(self._objects) :]:
                self._add(self._empty(kind, detail), kind)
            # Records come first, because the hash of one that is in a set may depend on its attributes.
            for number in sorted(range(len(entries)), key=lambda number: self._kinds[number] != "record"):
                if number >= len(self._as_sent) or marshal.dumps(entries[number], 2) != self._as_sent[number]:
                    self._fill(self._objects[number], self._kinds[number], self._unpack_all(entries[number][2]))
            return self._unpack_all(values)
        except MemoryError:
            raise
        except Exception as error:
            raise Malformed(f"{type(error).__name__}: {error}") from None

    def _add(self, value: object, kind: str) -> int:
        self._numbers[id(value)] = len(self._objects)
        self._objects.append(value)
        self._kinds.append(kind)
        return len(self._objects) - 1

    def _pack_all(self, values: Iterable[object]) -> list[object]:
        values = list(values)
        kinds = set(map(type, values))
        if kinds == {int} and max(map(abs, values)) < _LONG:  # type: ignore[arg-type]
            return values
        return values if int not in kinds and kinds <= _SCALARS else [self._pack(value) for value in values]

    def _pack(self, value: Any) -> object:
        kind: Any = type(value)
        if kind in _SCALARS:
            return ["integer", hex(value)] if kind is int and abs(value) >= _LONG else value
        if (number := self._numbers.get(id(value))) is not None:
            return ["entry", number]
        if issubclass(kind, _CONTAINER_TYPES) and not _adds_methods(kind):
            name = next(name for name, base in _CONTAINERS.items() if issubclass(kind, base))
            return ["entry", self._add(value, name)]
        if issubclass(kind, tuple):
            if fields := getattr(kind, "_fields", None):
                return ["namedtuple", kind.__name__, " ".join(fields), *self._pack_all(value)]
            return ["tuple", *self._pack_all(value)]
        return self._pack_rare(value, kind)

    def _pack_rare(self, value: Any, kind: type) -> object:
        package = str(kind.__module__).partition(".")[0]
        if kind.__module__ == "numpy" and hasattr(kind, "tolist"):
            if isinstance(value, sys.modules["numpy"].ndarray):
                return ["entry", self._add(value, "array")]
            return ["scalar", value.dtype.str, self._pack(value.item())]
        if kind.__module__ == "numpy.dtypes":
            return ["dtype", value.str]
        if package == "pandas" and kind.__name__ in tables.TABLES:
            return ["entry", self._add(value, "table")]
        if package == "pandas" and (pieces := tables.value_parts(value)):
            return ["pandas", *self._pack_all(pieces)]
        # A subclass crosses as its plain value, and leaves behind its own idea of equality.
        for base, plain in ((int, int.__index__), (float, float.__float__), (str, str.__str__)):
            if issubclass(kind, base):
                return self._pack(plain(value))
        if issubclass(kind, bytes):
            return ["bytes", value.decode("latin-1")]
        if issubclass(kind, frozenset):
            return ["frozenset", *self._pack_all(value)]
        if kind in _VIEWS:
            return ["view", _VIEWS[kind], *self._pack_all(value)]
        if parts := _PARTS.get((package, kind.__name__)):
            return ["parts", package, kind.__name__, *self._pack_all(parts(value))]
        if kind is type and value in _TYPES.values():
            return ["type", value.__name__]
        if self._side.is_record(value):
            return ["entry", self._add(value, "record")]
        return ["reference", *self._pack_all(self._side.refer(value))]

    def _entry(self, value: Any, kind: str) -> list[object]:
        detail: object = None
        items = value
        if kind == "record":
            detail, items = type(value).__name__, _flat(_attributes(value))
        elif kind == "array":
            detail, items = [value.dtype.str, list(value.shape)], value.__array__().ravel().tolist()
        elif kind == "table":
            detail, items = type(value).__name__, tables.table_parts(value)
        elif isinstance(value, dict):
            factory = getattr(value, "default_factory", None)
            detail, items = factory.__name__ if isinstance(factory, type) else None, _flat(value)
        elif kind == "deque":
            detail = value.maxlen
        return [kind, detail, self._pack_all(items)]

    def _empty(self, kind: str, detail: Any) -> object:
        match kind:
            case "record":
                return self._side.new_record(str(detail))
            case "array":
                return self._side.new_array(importlib.import_module("numpy").zeros(detail[1], str(detail[0])))
            case "table":
                return tables.empty_table(detail)
            case "deque":
                return collections.deque(maxlen=detail)
            case "defaultdict":
                return collections.defaultdict(_TYPES.get(detail))
        return _CONTAINERS[kind]()

    def _fill(self, value: Any, kind: str, items: list[Any]) -> None:
        if kind == "record":
            refuse_methods(_pairs(items))
            for name, item in _pairs(items):
                if self._side.takes_attribute(value, name):
                    object.__setattr__(value, name, item)
        elif kind == "table":
            tables.fill_table(value, *items)
        elif kind == "array":
            value.flat = items
        else:
            value.clear()
            if isinstance(value, dict):
                for key, item in _pairs(items):
                    value[key] = item
            else:
                (value.update if isinstance(value, set) else value.extend)(items)

    def _unpack_all(self, values: list[Any]) -> list[Any]:
        if type(values) is not list:
            raise TypeError("a list was expected")
        return values if _SCALARS.issuperset(map(type, values)) else [self._unpack(value) for value in values]

    def _unpack(self, value: Any) -> object:
        if type(value) in _SCALARS:
            return value
        match value:
            case ["entry", int(number)]:
                return self._objects[number]
            case ["tuple", *items]:
                return tuple(self._unpack_all(items))
            case ["namedtuple", str(name), str(fields), *items]:
                made = _namedtuple(name, fields)(*self._unpack_all(items))
                refuse_methods(made._asdict().items())
                return made
            case ["scalar", str(dtype), item]:  # A process that does without numpy gets the plain value.
                numpy = sys.modules.get("numpy")
                return numpy.array(self._unpack(item), dtype)[()] if numpy else self._unpack(item)
            case ["dtype", str(dtype)]:
                return importlib.import_module("numpy").dtype(dtype)
            case ["pandas", *parts]:
                return tables.built_value(*self._unpack_all(parts))
            case ["frozenset", *items]:
                return frozenset(self._unpack_all(items))
            case ["view", "keys", *items]:
                return dict.fromkeys(self._unpack_all(items)).keys()
            case ["view", "items", *items]:
                return dict(self._unpack_all(items)).items()
            case ["integer", str(digits)]:
                return int(digits, 16)
            case ["bytes", str(text)]:
                return text.encode("latin-1")
            case ["parts", str(module), str(name), *parts] if (module, name) in _PARTS:
                build = getattr(importlib.import_module(module), "compile" if name == "Pattern" else name)
                return build(*self._unpack_all(parts))
            case ["type", str(name)]:
                return _TYPES[name]
            case ["reference", *reference]:
                return self._side.resolve(self._unpack_all(reference))
        raise ValueError("an unknown tag")


def refuse_methods(attributes: Iterable[tuple[str, object]]) -> None:
    """Raises ValueError for an attribute of a copy that a test would take for a built-in's method."""
    for name, value in attributes:
        if name in BUILT_IN_METHODS and callable(value):
            raise ValueError(f"a copy cannot have a method named {name}")


@functools.cache
def _adds_methods(kind: type) -> bool:
    """A container with methods of its own, such as a stack built on `list`, is an object and not just data."""
    own = [base for base in kind.__mro__ if base.__module__ not in ("builtins", "collections")]
    return any(callable(member) and not name.startswith("_") for base in own for name, member in vars(base).items())


def _attributes(record: object) -> dict[str, object]:
    slots = {name: getattr(record, name) for name in getattr(type(record), "__slots__", ()) if hasattr(record, name)}
    return slots | getattr(record, "__dict__", {})


def _flat(mapping: dict[Any, Any]) -> Iterator[object]:
    return (part for pair in mapping.items() for part in pair)


def _pairs(items: list[Any]) -> Iterator[tuple[Any, Any]]:
    return zip(items[::2], items[1::2], strict=True)


@functools.cache
def _namedtuple(name: str, fields: str) -> Any:
    return collections.namedtuple(name, fields, rename=True)  # it accepts only identifiers
