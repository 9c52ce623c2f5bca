"""Reads the calls that a gold asks for, and tells whether a call meets one."""

import contextlib
from typing import NamedTuple

from ..definition import Unusable
from ..json_values import Json, NotJson, stored
from .calls import NotACall, ToolCall, Untyped, call_of, given_members
from .notation import Notation


class WantedCall(NamedTuple):
    """One call of the gold. In BFCL's shape, each of its arguments is a list of the values that are accepted."""

    call: ToolCall
    lists_values: bool = False

    def is_met_by(self, call: ToolCall) -> bool:
        meets = _is_accepted if self.lists_values else _is_same
        return call.name == self.call.name and meets(self.call.arguments, call.arguments)

    def example(self) -> ToolCall:
        if not self.lists_values:
            return self.call
        options = {key: values for key, values in self.call.arguments.items() if isinstance(values, list)}
        return ToolCall(self.call.name, {key: values[0] for key, values in options.items() if "" not in values})


def wanted_calls(solution: Json) -> list[WantedCall]:
    """Raises Unusable unless all of the gold is understood."""
    gold = stored(solution, "the gold")
    try:
        return [_wanted(stored(entry, "a call of the gold")) for entry in (gold if isinstance(gold, list) else [gold])]
    except NotACall as error:
        shapes = '{"name": NAME, "arguments": {...}} or BFCL\'s {NAME: {ARGUMENT: [accepted values]}}'
        raise Unusable(f"a call of the gold cannot be read: {error}. Write a list of {shapes}") from None


def _wanted(entry: Json) -> WantedCall:
    match list(given_members(entry).items()):
        case [(name, dict() as arguments)] if name != "arguments" and _lists_values(arguments):
            return WantedCall(ToolCall(name, arguments), lists_values=True)
    return WantedCall(call_of(entry))


def _lists_values(arguments: dict[str, Json]) -> bool:
    return all(values is None or (isinstance(values, list) and values) for values in arguments.values())


def _is_same(gold: Json, value: Json) -> bool:
    """A key that is null in the gold may be left out, because Parquet pads each object with other rows' keys."""
    if isinstance(value, Untyped) and not isinstance(gold, str):
        value = _typed(value)
    if isinstance(gold, dict) and isinstance(value, dict):
        return value.keys() <= gold.keys() and all(_is_same(inner, value.get(key)) for key, inner in gold.items())
    if isinstance(gold, list) and isinstance(value, list):
        return len(gold) == len(value) and all(map(_is_same, gold, value))
    return gold == value and isinstance(gold, bool) == isinstance(value, bool)


def _is_accepted(gold: Json, value: Json) -> bool:
    """BFCL lists the accepted values of each key, also in an object inside an argument. "" makes a key optional."""
    if not isinstance(gold, list | dict):
        return _is_same(gold, value)
    value = _typed(value) if isinstance(value, Untyped) else value
    if isinstance(gold, list) and isinstance(value, list):
        return len(gold) == len(value) and all(map(_is_accepted, gold, value))
    if not (isinstance(gold, dict) and isinstance(value, dict) and _lists_values(gold)):
        return False
    listed = {key: values for key, values in gold.items() if isinstance(values, list)}
    return value.keys() <= listed.keys() and all(
        any(_is_same(one, value[key]) or _is_accepted(one, value[key]) for one in values if one != "" or values == [""])
        if key in value
        else "" in values
        for key, values in listed.items()
    )


def _typed(text: Untyped) -> Json:
    """The value that all of the text spells, or else the text."""
    notation = Notation(text)
    with contextlib.suppress(NotACall, NotJson):
        if not isinstance(value := notation.value(), str) and not text[notation.at :].strip():
            return value
    return str(text)
