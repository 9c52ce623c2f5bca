"""Turns a trainer's rows into what is sent: the completion, and only the columns that the rewards need."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from . import limits
from .columns import ABSENT, MESSAGES, lookup, split_completion, to_json
from .errors import ColumnError, SpecError
from .results import Description, Part, Result, Status
from .spec import as_flag

Row = Mapping[str, Any]

_TAIL_CHARS = 200
_SURROGATE = re.compile("[\ud800-\udfff]")
_UNSENDABLE = (TypeError, ValueError, RecursionError)


class Item(NamedTuple):
    completion: str
    fields_json: str = ""
    reasoning: str | None = None
    refusal: Result | None = None

    @property
    def size(self) -> int:
        """Bytes on the wire, at most."""
        text = len(self.completion) * (1 if self.completion.isascii() else 4) + 4 * len(self.reasoning or "")
        return text + len(self.fields_json) + 64


class Request(NamedTuple):
    specs: Sequence[str]
    items: list[Item]
    shared_json: str = ""
    trial: bool = False


def plan(rows: Sequence[Row], descriptions: Sequence[Description], shared: Row | None, trial: bool) -> list[Request]:
    """Which specs and items go in each request of a call. A mistake raises here, before anything is sent."""
    groups: dict[tuple[str, bool], list[Description]] = {}
    for description in descriptions if rows else ():
        whole = description.takes_lists and as_flag("batch", description.spec.options.get("batch", "false"))
        groups.setdefault((description.completion_column, whole), []).append(description)
    requests = []
    for (_, whole), group in groups.items():
        items = prepare(rows, group)
        if whole and (len(items) > limits.REQUEST_ITEMS or sum(item.size for item in items) > limits.REQUEST_BYTES):
            raise SpecError(
                f"With batch=true a call cannot be split, and this one is over {limits.REQUEST_ITEMS:,} items "
                "or 64 MiB. Use smaller batches."
            )
        specs = [description.spec.text for description in group]
        shared_json = _encode(dict(shared), {}) if shared and any(d.takes_lists for d in group) else ""
        requests += [Request(specs, part, shared_json, trial) for part in ([items] if whole else _split(items))]
    return requests


def require_columns(rows: Sequence[Row], descriptions: Iterable[Description]) -> None:
    """Raises if a column that a reward needs is in none of the rows."""
    for description in descriptions if rows else ():
        needed = {field.name: field.column for field in description.fields if not field.optional}
        for name, column in {"completion": description.completion_column, **needed}.items():
            if all(lookup(row, column) is ABSENT for row in rows):
                present = ", ".join(sorted({str(key) for row in rows[:100] for key in row}))
                raise ColumnError(
                    f"{description.name} needs the column {column!r}, which no item has. The columns are: {present}. "
                    f"Name the right one with the option {name}=COLUMN, as in '{description.name}:{name}=COLUMN'."
                )


def prepare(rows: Sequence[Row], descriptions: Sequence[Description]) -> list[Item]:
    """The items for rewards that read their completion from one column."""
    source = descriptions[0].completion_column
    parts: dict[str, Part] = {}
    for field in (field for description in descriptions for field in description.fields):
        parts[field.column] = field.part if parts.get(field.column, field.part) is field.part else Part.WHOLE
    open_ended = any(description.open_ended for description in descriptions)
    if open_ended:
        parts = dict.fromkeys(parts, Part.WHOLE)
    keep_messages = any(description.takes_lists for description in descriptions)
    strict = {field.column: d.name for d in descriptions if not d.builtin for field in d.fields}

    items = []
    for row in rows:
        completion = lookup(row, source)
        if (texts := split_completion(completion)) is None:
            found = "missing" if completion is ABSENT or completion is None else f"a {type(completion).__name__}"
            items.append(_refused(Status.BAD_INPUT, f"{source!r} is {found}: it must be text or a list of messages"))
            continue
        fields = {
            column: _cut(value, part) for column, part in parts.items() if (value := lookup(row, column)) is not ABSENT
        }
        if open_ended:
            fields = {key: value for key, value in row.items() if key != source} | fields
        if keep_messages and not isinstance(completion, str):
            fields[MESSAGES] = completion
        text, reasoning = _sendable(texts[0]), texts[1] and _sendable(texts[1])
        items.append(within_limits(Item(text, _encode(fields, strict) if fields else "", reasoning)))
    return items


def within_limits(item: Item) -> Item:
    """The item, or a refusal in its place."""
    text = item.completion + item.reasoning if item.reasoning else item.completion
    # A character takes at most 4 bytes, so most texts need not be encoded to be measured.
    if 4 * len(text) > limits.COMPLETION_BYTES and (size := len(text.encode())) > limits.COMPLETION_BYTES:
        return _refused(Status.ERROR, f"the completion has {size:,} bytes, and the limit is 4 MiB")
    if len(item.fields_json) > limits.FIELDS_BYTES:
        return _refused(Status.BAD_INPUT, f"the item's columns take {len(item.fields_json):,} bytes, over 16 MiB")
    return item


def _split(items: list[Item]) -> Iterator[list[Item]]:
    """Cuts a batch into requests that are well within the limits."""
    start = size = 0
    for index, item in enumerate(items):
        if size > limits.REQUEST_BYTES // 4 or index - start == limits.REQUEST_ITEMS // 4:
            yield items[start:index]
            start, size = index, 0
        size += item.size
    yield items[start:]


def _sendable(text: str) -> str:
    """Decoded tokens can hold lone surrogates, which are not UTF-8."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _refused(status: Status, detail: str) -> Item:
    return Item("", refusal=Result(None, status, detail=detail))


def _cut(value: Any, part: Part) -> Any:
    if part is Part.TAIL:
        return value[-_TAIL_CHARS:] if isinstance(value, str) else None
    if part is Part.LENGTH and hasattr(value, "__len__") and not isinstance(value, str):
        return len(value)
    return value


def _encode(fields: dict[str, Any], strict: Mapping[str, str]) -> str:
    """Leaves out what is not plain data, unless a user's function asks for it by name."""
    try:
        return to_json(fields)
    except _UNSENDABLE:
        pass
    plain = {}
    for column, value in fields.items():
        try:
            to_json({column: value})
        except _UNSENDABLE as error:
            if column in strict:
                raise ColumnError(
                    f"{strict[column]} takes the column {column!r}, which cannot be sent to the sandbox: {error}. "
                    "Remove that parameter, or give it a column of plain data, such as a file's path."
                ) from None
        else:
            plain[column] = value
    return to_json(plain)
