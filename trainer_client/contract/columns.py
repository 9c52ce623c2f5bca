"""Reading a dataset's columns as plain data."""

import contextlib
import dataclasses
import json
import math
import sys
import threading
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from .limits import NESTING

Row = Mapping[str, Any]

ABSENT: Any = object()
NOT_PLAIN = (TypeError, ValueError, RecursionError)
MESSAGES = "$messages"  # The column that carries a conversational completion to the rewards that want it whole.
ARGUMENTS = "$arguments"  # Among what a call's items share: the names of the arguments that the trainer passed.
ATTRIBUTES = "$attributes"  # The one key of a value that stands for an object with these attributes.
LEFT_OUT = "$left_out"  # Among those, the names of the attributes that are not plain data.
GROUP = "$group"  # What identifies an item's prompt, for a trainer that does not pass the prompt itself.
# Where every reward looks for a gold, unless its spec names a column. The first that a row has is used.
GOLD_COLUMNS = ("solution", "ground_truth", "reward_model.ground_truth")
THOUGHT_KEYS = ("reasoning_content", "reasoning", "thinking")  # Where parsers put a message's think block.
_TOO_MANY_DIGITS = 10**4300


@dataclasses.dataclass(frozen=True)
class Attributes:
    """An object, such as one of TRL's environments, that travels as {"$attributes": {...}} if a function takes it."""

    of: object


def lookup(item: Mapping[str, Any], column: str) -> Any:
    """The value of a column, or ABSENT. Dots lead into nested mappings: `reward_model.ground_truth`."""
    value = item.get(column, ABSENT)
    if value is not ABSENT:
        return value
    if "|" in column:  # Of these alternatives, a null comes last: tables pad a row with the other rows' columns.
        present = [found for name in column.split("|") if (found := lookup(item, name)) is not ABSENT]
        return next((found for found in present if found is not None), None if present else ABSENT)
    head, dot, rest = column.partition(".")
    inner = item.get(head, ABSENT) if dot else ABSENT
    if inner is None:
        return None
    return lookup(inner, rest) if isinstance(inner, Mapping) else ABSENT


def source_of(item: Mapping[str, Any], column: str) -> str:
    """Which of the alternatives "a|b" gives an item its value. It is empty if the item has none of them."""
    present = {name: found for name in column.split("|") if (found := lookup(item, name)) is not ABSENT}
    return next((name for name, found in present.items() if found is not None), next(iter(present), ""))


def _plain_attributes(value: object) -> dict[str, Any]:
    public = [name for name in dir(type(value)) if not name.startswith("_")]  # These may be properties or slots.
    names = {*getattr(value, "__dict__", ()), *public}
    plain = {}
    for name in sorted(names):
        with contextlib.suppress(Exception):  # It is not plain data, or it is a property that raises.
            plain[name] = json.loads(_encode(getattr(value, name)))
    return {**plain, LEFT_OUT: sorted(names - plain.keys())}


def _plain(value: Any) -> Any:
    if isinstance(value, Attributes):
        return {ATTRIBUTES: _plain_attributes(value.of)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Decimal):
        return str(value)
    if hasattr(value, "tolist"):  # numpy and torch
        return value.tolist()
    if dataclasses.is_dataclass(value):
        return vars(value)
    raise TypeError(f"a value of type {type(value).__name__} is not plain data")


_encode = json.JSONEncoder(default=_plain, separators=(",", ":")).encode
_digits_lock = threading.Lock()


def to_json(value: Any) -> str:
    """Raises one of NOT_PLAIN for a value that is not plain data."""
    try:
        return _encode(value)
    except ValueError:
        # Tests for programs hold integers of over 4,300 digits, which Python refuses to print unless it is told to.
        with _digits_lock:
            limit = sys.get_int_max_str_digits()
            sys.set_int_max_str_digits(0)
            try:
                return _encode(value)
            finally:
                sys.set_int_max_str_digits(limit)


def without_media(messages: Any) -> Any:
    """Messages as plain data, without the images that trainers and tools put among the parts of their content.

    Raises RecursionError if they are nested deeper than the limit, as a policy's tool call can be.
    """
    plain = _copied(messages, NESTING)
    for message in plain if isinstance(plain, list) else [plain]:
        content = message.get("content") if isinstance(message, dict) else None
        for part in content if isinstance(content, list) else ():
            if isinstance(part, dict) and part.get("type") in ("image", "video", "audio"):
                part.pop(part["type"], None)
    return plain


def plain_prompt(prompt: Any) -> Any:
    """A prompt as it is sent. One that is nested too deeply counts as null."""
    with contextlib.suppress(RecursionError):
        return prompt if prompt is ABSENT else without_media(prompt)
    return None


def _copied(value: Any, levels: int) -> Any:
    """A copy in which all that is not plain data is None."""
    if value is None or isinstance(value, str | float):
        return value
    if isinstance(value, int):  # JSON's reader refuses over 4,300 digits, and as bad input it would escape the floor.
        return value if abs(value) < _TOO_MANY_DIGITS else math.inf if value > 0 else -math.inf
    if not levels:
        raise RecursionError(f"it is nested over {NESTING} levels deep")
    if isinstance(value, list | tuple):
        return [_copied(entry, levels - 1) for entry in value]
    if isinstance(value, Mapping):
        return {key: _copied(entry, levels - 1) for key, entry in value.items() if isinstance(key, str | int | float)}
    return _copied(value.tolist(), levels - 1) if getattr(value, "ndim", 2) < 2 else None


def split_completion(completion: Any) -> tuple[str, str | None] | None:
    """The text of a plain or conversational completion, and its think block if that is kept apart."""
    if isinstance(completion, str):
        return completion, None
    messages = [completion] if isinstance(completion, Mapping) else completion
    if not isinstance(messages, list | tuple) or not all(isinstance(message, Mapping) for message in messages):
        return None
    last: Mapping[str, Any] = next(filter(_is_assistants, reversed(messages)), {})
    content, thoughts = last.get("content"), [last.get(key) for key in THOUGHT_KEYS]
    if content is None or isinstance(content, list):
        parts = [part for part in content or () if isinstance(part, Mapping)]
        content = "".join(text for part in parts if isinstance(text := part.get("text"), str))
        thoughts += [part.get("thinking") for part in parts]
    # An empty think block is kept apart from none, since it shows that the thinking has ended.
    found = [thought for thought in thoughts if isinstance(thought, str)]
    return (content, next(filter(None, found), "") if found else None) if isinstance(content, str) else None


def is_one_plain_reply(messages: Any) -> bool:
    """Whether `split_completion` gives all that these messages say."""
    if not (isinstance(messages, list) and len(messages) == 1 and _is_assistants(messages[0])):
        return False
    said = {key for key, value in messages[0].items() if value}
    return said <= {"role", "content", *THOUGHT_KEYS} and isinstance(messages[0].get("content"), str)


def _is_assistants(message: Mapping[str, Any]) -> bool:
    return bool(message.get("role", "assistant") == "assistant" and message.get("type") != "function_call_output")


def label_columns(label: Any) -> dict[str, Any]:
    """The columns that a trainer's one label stands for. A countdown task's label holds its numbers and target."""
    task = label
    if isinstance(label, str) and label.lstrip().startswith("{"):
        with contextlib.suppress(ValueError, RecursionError):
            task = json.loads(label)
    columns = dict(task) if isinstance(task, Mapping) else {}
    if "numbers" in columns:
        columns.setdefault("nums", columns["numbers"])
    return {"solution": label, "label": label, "ground_truth": label, **columns}
