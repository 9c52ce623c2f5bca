"""A tool call, and the shapes in which messages, models and datasets write one as JSON."""

import json
from typing import NamedTuple

from ..json_values import Json, NotJson, parse

ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "params")
_BOOKKEEPING = ("id", "call_id", "type", "index", "status")


class NotACall(Exception):
    """Some of a call cannot be read, so none of it is."""


class Untyped(str):
    """An argument from a syntax that has only text values. The gold's type says how to read it."""


class ToolCall(NamedTuple):
    """A function's name, and its arguments by name."""

    name: str
    arguments: dict[str, Json]

    def to_json(self) -> str:
        return json.dumps(self._asdict(), ensure_ascii=False)


def call_of(value: Json) -> ToolCall:
    """Reads the shapes of OpenAI, Anthropic and the chat templates. Raises NotACall, also for a key that is unknown."""
    members = given_members(value)
    if members.keys() == {"function"}:
        members = given_members(members["function"])
    members.pop("caller", None)  # Anthropic notes there what made the call.
    name = members.pop("name", None)
    if not isinstance(name, str):
        raise NotACall("it has no name")
    if unknown := [key for key in members if key not in ARGUMENT_KEYS] or list(members)[1:]:
        raise NotACall(f"its key {unknown[0]!r} is not understood")
    return named_call(name, next(iter(members.values()), {}))


def named_call(name: str, arguments: Json) -> ToolCall:
    try:
        arguments = parse(arguments) if isinstance(arguments, str) else arguments
    except NotJson as error:
        raise NotACall(f"its arguments are not JSON: {error.problem}") from None
    if not isinstance(arguments, dict):
        raise NotACall("its arguments are not an object")
    return ToolCall(name, arguments)


def given_members(value: Json) -> dict[str, Json]:
    """Without ids and the like, and without the nulls with which Parquet pads each object."""
    if not isinstance(value, dict):
        raise NotACall("it is not an object")
    return {
        key: member
        for key, member in value.items()
        if member not in (None, "") and (key not in _BOOKKEEPING or isinstance(member, dict))
    }
