"""Checks a spec against what its reward takes. This runs in the server, so a mistake fails at once."""

from __future__ import annotations

import contextlib
import inspect
import json
import types
import typing
from typing import Any, Literal

import msgspec

from trainer_client.errors import SpecError
from trainer_client.results import Field
from trainer_client.spec import COMMON_OPTIONS, Spec, as_flag, as_number, unknown

Kind = Literal["builtin", "plain", "trl", "verl"]


class Option(msgspec.Struct, frozen=True):
    type: str  # "bool", "int", "float", "number", "str", or "any" for JSON
    choices: tuple[str, ...] = ()
    required: bool = False


class Signature(msgspec.Struct, frozen=True):
    kind: Kind
    fields: tuple[Field, ...]
    options: dict[str, Option]
    open_ended: bool = False


class Binding(msgspec.Struct, frozen=True):
    """A reward with its options read, as a child gets it."""

    reward: str
    fields: tuple[Field, ...]
    options: dict[str, Any]


def option_of(parameter: inspect.Parameter, hint: Any) -> Option:
    """The option for a parameter, typed by its hint or else by its default."""
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        hint = next(member for member in typing.get_args(hint) if member is not type(None))
    required = parameter.default is parameter.empty
    if typing.get_origin(hint) is Literal and all(isinstance(choice, str) for choice in typing.get_args(hint)):
        return Option("str", typing.get_args(hint), required)
    if hint in (bool, int, float, str):
        return Option(hint.__name__, (), required)
    # A default of 0 or 1 often stands for any number.
    return Option({bool: "bool", int: "number", float: "float", str: "str"}.get(type(parameter.default), "any"))


def bind(spec: Spec, name: str, signature: Signature) -> Binding:
    columns = ["completion", *(field.name for field in signature.fields)]
    options = {}
    for key, text in spec.options.items():
        if key in signature.options:
            options[key] = _convert(key, text, signature.options[key])
        elif key not in columns:
            raise unknown(f"option of {name}", key, {*signature.options, *columns, *COMMON_OPTIONS})
    for key, option in signature.options.items():
        if option.required and key not in options:
            raise SpecError(f"{name} needs the option {key}. Write '{name}:{key}=VALUE'.")
    try:
        msgspec.msgpack.encode((options, dict(spec.options)))
    except (OverflowError, UnicodeError) as error:
        raise SpecError(f"An option of {name} cannot be passed on: {error}. Give it a plainer value.") from None
    fields = tuple(
        Field(field.name, spec.options[field.name], False, field.part) if field.name in spec.options else field
        for field in signature.fields
    )
    return Binding(name, fields, options)


def _convert(key: str, text: str, option: Option) -> Any:
    if option.choices and text not in option.choices:
        raise unknown(f"value of {key}", text, option.choices)
    if option.type == "bool":
        return as_flag(key, text)
    if option.type == "float":
        return as_number(key, text)
    if option.type in ("int", "number"):
        if (number := as_number(key, text)).is_integer() and abs(number) < 2**63:
            return int(number)
        if option.type == "int":
            raise SpecError(f"The option {key!r} takes a whole number, not {text!r}.")
        return number
    if option.type == "any":
        with contextlib.suppress(ValueError):
            return json.loads(text)
    return text
