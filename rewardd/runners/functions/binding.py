"""Checks a spec against what its reward takes. This runs in the server, so a mistake fails at once."""

import contextlib
import json
import types
import typing
from dataclasses import dataclass, replace
from typing import Any, Literal

import msgspec

from trainer_client.contract.descriptions import Description, Extent, Field, Role
from trainer_client.contract.errors import SpecError
from trainer_client.contract.spec import COMMON_OPTIONS, Spec, as_flag, as_number, unknown

from ...rewards.definition import Definition

MOST_CONCURRENCY = 1024

# The end of the prompt shows whether it opens the think block.
PROMPT_END = Field("prompt_end", "prompt", optional=True, extent=Extent.TAIL)

Convention = Literal["plain", "trl", "verl"]


class Option(msgspec.Struct, frozen=True):
    """How an option's text becomes a value. "number" is a whole number where the text is one, and "any" is JSON."""

    type: Literal["bool", "int", "float", "number", "str", "any"]
    choices: tuple[str, ...] = ()
    required: bool = False


class Signature(msgspec.Struct, frozen=True):
    """What a reward takes."""

    fields: tuple[Field, ...]
    options: dict[str, Option]
    convention: Convention = "plain"
    open_ended: bool = False
    is_async: bool = False


@dataclass(frozen=True)
class Binding:
    """A spec with its options read."""

    description: Description
    options: dict[str, Any]  # Those that the function gets.
    concurrency: int | None = None


# A function that has a parameter with one of these names keeps it.
_OPTIONAL = {"optional": Option("bool")}
_FOR_USERS = _OPTIONAL | {"role": Option("str", tuple(role.value for role in Role)), "concurrency": Option("int")}
_ELSEWHERE = {"memory_mb": "Use the service's --memory-mb.", "concurrency": "Use the service's --workers."}


def option_of(hint: Any, default: Any) -> Option:
    """The option for a parameter, typed by its hint or else by its default."""
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        hint = next(member for member in typing.get_args(hint) if member is not type(None))
    required = default is msgspec.NODEFAULT
    if typing.get_origin(hint) is Literal and all(isinstance(choice, str) for choice in typing.get_args(hint)):
        return Option("str", typing.get_args(hint), required)
    if hint in (bool, int, float, str):
        return Option(hint.__name__, (), required)
    # A default of 0 or 1 often stands for any number.
    by_default = {bool: Option("bool"), int: Option("number"), float: Option("float"), str: Option("str")}
    return by_default.get(type(default), Option("any"))


def bind_builtin(spec: Spec, definition: Definition[Any]) -> tuple[Binding, Any]:
    """The binding, and its options as the definition's own struct."""
    # An option that travels under another name is set by the service, and not in a spec.
    own = [field for field in msgspec.structs.fields(definition.options) if field.encode_name == field.name]
    declared = {field.name: option_of(field.type, field.default) for field in own}
    prompt = () if any(field.name == "prompt" for field in definition.fields) else (replace(PROMPT_END, name="prompt"),)
    binding = _bind(spec, definition.name, Signature((*definition.fields, *prompt), declared), _OPTIONAL)
    try:
        options = msgspec.convert(binding.options, definition.options)
        options.tags  # noqa: B018 - This raises for tags that make no pair.
    except ValueError as error:
        raise SpecError(f"{spec.text!r}: {error}") from None
    fields = [field for field in binding.description.fields if field.name not in definition.unread(options)]
    if prompt:
        fields[-1:] = [replace(fields[-1], name=PROMPT_END.name, optional=True)] if options.looks_at_prompt else []
    description = replace(
        binding.description, fields=tuple(fields), floor=definition.floor(options), builtin=True, role=definition.role
    )
    return replace(binding, description=description), options


def bind_function(spec: Spec, name: str, signature: Signature) -> Binding:
    return _bind(spec, name, signature, _FOR_USERS)


def _bind(spec: Spec, name: str, signature: Signature, shared: dict[str, Option]) -> Binding:
    columns = ["completion", *(field.name for field in signature.fields)]
    options, chosen = {}, {}
    for key, text in spec.options.items():
        if key in signature.options:
            options[key] = _convert(key, text, signature.options[key])
        elif key in columns:
            continue
        elif key in shared:
            chosen[key] = _convert(key, text, shared[key])
        elif key in _ELSEWHERE:
            raise SpecError(f"The option {key!r} is reserved for other rewards than {name}. {_ELSEWHERE[key]}")
        else:
            raise unknown(f"option of {name}", key, {*signature.options, *columns, *shared, *COMMON_OPTIONS})
    for key, option in signature.options.items():
        if option.required and key not in options:
            raise SpecError(f"{name} needs the option {key}. Write '{name}:{key}=VALUE'.")
    if not 1 <= chosen.get("concurrency", 1) <= MOST_CONCURRENCY:
        raise SpecError(f"The concurrency in {spec.text!r} must be from 1 to {MOST_CONCURRENCY}.")
    try:
        msgspec.msgpack.encode((options, dict(spec.options)))
    except (OverflowError, UnicodeError) as error:
        raise SpecError(f"An option of {name} cannot be passed on: {error}. Give it a plainer value.") from None
    completion = spec.options.get("completion", "completion")

    def placed(field: Field) -> Field:
        return replace(field, column=spec.options[field.name], optional=False) if field.name in spec.options else field

    description = Description(
        spec,
        name,
        completion,
        tuple(map(placed, signature.fields)),
        open_ended=signature.open_ended,
        takes_lists=signature.convention == "trl",
        role=Role(chosen.get("role", Role.UNSTATED)),
        optional=chosen.get("optional", False),
    )
    return Binding(description, options, chosen.get("concurrency"))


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
