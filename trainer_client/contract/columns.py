"""Reading a dataset's columns as plain data."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import sys
import threading
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

ABSENT: Any = object()
NOT_PLAIN = (TypeError, ValueError, RecursionError)
MESSAGES = "$messages"  # The column that carries a conversational completion to the rewards that want it whole.
ARGUMENTS = "$arguments"  # Among what a call's items share: the names of the arguments that the trainer passed.
GROUP = "$group"  # What identifies an item's prompt, for a trainer that does not pass the prompt itself.
# Where every reward looks for a gold, unless its spec names a column. The first that a row has is used.
GOLD_COLUMNS = ("solution", "ground_truth", "reward_model.ground_truth")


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


def _plain(value: Any) -> Any:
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
    """Trainers and tools put the images themselves into messages. The rest of each message is kept."""
    if isinstance(messages, list | tuple):
        return [without_media(entry) for entry in messages]
    if isinstance(messages, Mapping):
        media = messages.get("type") if messages.get("type") in ("image", "video", "audio") else None
        return {key: without_media(value) for key, value in messages.items() if key != media}
    if messages is None or isinstance(messages, str | int | float):
        return messages
    return without_media(messages.tolist()) if getattr(messages, "ndim", 2) < 2 else None


def split_completion(completion: Any) -> tuple[str, str | None] | None:
    """The text of a plain or conversational completion, and its think block if that is kept apart."""
    if isinstance(completion, str):
        return completion, None
    messages = [completion] if isinstance(completion, Mapping) else completion
    if not isinstance(messages, list | tuple) or not all(isinstance(message, Mapping) for message in messages):
        return None
    last: Mapping[str, Any] = next(
        (message for message in reversed(messages) if message.get("role", "assistant") == "assistant"), {}
    )
    content = last.get("content") or ""
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content if isinstance(part, Mapping))
    reasoning = last.get("reasoning_content") or last.get("thinking")
    return (content, reasoning if isinstance(reasoning, str) else None) if isinstance(content, str) else None


def label_columns(label: Any) -> dict[str, Any]:
    """The columns that a trainer's one label stands for. A countdown task's label holds its numbers and target."""
    task = label
    if isinstance(label, str) and label.startswith("{"):
        with contextlib.suppress(ValueError, RecursionError):
            task = json.loads(label)
    columns = dict(task) if isinstance(task, Mapping) else {}
    if "numbers" in columns:
        columns.setdefault("nums", columns["numbers"])
    return {"solution": label, "label": label, "ground_truth": label, **columns}
