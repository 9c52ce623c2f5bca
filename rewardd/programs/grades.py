"""What passes between the server and a child for each item."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from trainer_client import limits
from trainer_client.columns import ABSENT, lookup
from trainer_client.results import Field, Status

Sent = tuple[str, str, str | None]  # an item's completion, fields_json and reasoning
Payload = tuple[int, list[Sent]]  # which of the job's bindings, and one item, or with batch=true all of them


class Grade(msgspec.Struct, array_like=True, gc=False):
    status: Status
    reward: float | None = None
    answer: str = ""
    detail: str = ""
    extras_json: str = ""


class BadInput(Exception):
    """The dataset is at fault."""


def clip(text: str) -> str:
    text = text if len(text) <= limits.TEXT_CHARS else text[: limits.TEXT_CHARS - 1] + "…"
    return text if text.isascii() else text.encode(errors="replace").decode()


def read_columns(fields_json: str) -> dict[str, Any]:
    try:
        columns = json.loads(fields_json) if fields_json else {}
    except ValueError as error:
        raise BadInput(f"fields_json is not JSON: {error}") from None
    if not isinstance(columns, dict):
        raise BadInput("fields_json must be a JSON object")
    return columns


def read_fields(columns: Mapping[str, Any], fields: tuple[Field, ...], *, allow_null: bool = False) -> dict[str, Any]:
    """The arguments that an item's columns give."""
    values = {}
    for field in fields:
        value = lookup(columns, field.column)
        if not field.optional and (value is ABSENT or (value is None and not allow_null)):
            raise BadInput(f"the column {field.column!r} is {'null' if value is None else 'missing or not plain data'}")
        if value is not ABSENT:
            values[field.name] = value
    return values
