"""Turns a trainer's rows into requests: each completion, and only the columns that the rewards need."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import limits
from .batches import WITHHELD, Batch, LargeValue, Value
from .columns import ABSENT, GROUP, MESSAGES, NOT_PLAIN, lookup, split_completion, to_json, without_media
from .descriptions import LOGGED_FIELDS, Description, Extent, Field
from .errors import ColumnError, SpecError
from .results import Result, Status

Row = Mapping[str, Any]

_TAIL_CHARS = 200
_SURROGATE = re.compile("[\ud800-\udfff]")
_ITEM_BYTES = 128  # What an item takes on the wire besides its text, at most.


@dataclass(frozen=True)
class Request:
    """What one message asks for. rewardd.proto explains the attributes."""

    specs: Sequence[str]
    batch: Batch
    shared_json: str = ""
    trial: bool = False
    step: int | None = None


def require_columns(rows: Sequence[Row], descriptions: Iterable[Description]) -> None:
    """Raises if a column that a reward needs is in none of the rows."""
    for description in descriptions if rows else ():
        needed = {f.name: f.column for f in description.fields if not (f.optional or description.optional)}
        for name, column in {"completion": description.completion_column, **needed}.items():
            if all(lookup(row, column) is ABSENT for row in rows):
                present = ", ".join(sorted({str(key) for row in rows[:100] for key in row} - {GROUP}))
                remedy = f"with the option {name}=COLUMN, as in '{description.name}:{name}=COLUMN'"
                raise ColumnError(
                    f"{description.name} needs the column {column!r}, which no item has. The columns are: {present}. "
                    f"Name the right one {'in the configuration' if description.parts else remedy}."
                )


def plan(
    rows: Sequence[Row],
    descriptions: Sequence[Description],
    *,
    shared: Row | None = None,
    trial: bool = False,
    step: int | None = None,
    shares_values: bool = True,
) -> list[Request]:
    """Which specs and items go in each request of a call. A mistake raises here, before anything is sent.

    `shares_values` says whether the server takes a value once for all the items that have it.
    """
    together: dict[tuple[str, bool], list[Description]] = {}
    for description in descriptions if rows else ():
        whole = any(each.takes_whole_batch for each in (description, *description.descendants()))
        together.setdefault((description.completion_column, whole), []).append(description)
    requests = []
    for (_, whole), rewards in together.items():
        parts = list(_split(_batch_of(rows, rewards), shares_values, 1 if whole else 4))
        if whole and len(parts) > 1:
            raise SpecError(
                f"With batch=true a call cannot be split, and this one is over {limits.REQUEST_ITEMS:,} items "
                "or 64 MiB. Use smaller batches."
            )
        wants_shared = any(each.takes_lists for reward in rewards for each in (reward, *reward.descendants()))
        shared_json = _plain_entries(shared) if shared and wants_shared else ""
        requests += [Request([d.spec.text for d in rewards], part, shared_json, trial, step) for part in parts]
    return requests


def groups_of(rows: Sequence[Row]) -> list[str]:
    """An identity of each row's prompt, which is the same on every rank. It is empty for a row without one."""
    groups, last, identity = [], None, ""
    for row in rows:
        prompt = row.get(GROUP, row.get("prompt"))
        if not isinstance(prompt, str):
            prompt = None if prompt is None else repr(without_media(prompt))
        if prompt != last:
            digest = hashlib.blake2b((prompt or "").encode(errors="replace"), digest_size=8)
            last, identity = prompt, "" if prompt is None else digest.hexdigest()
        groups.append(identity)
    return groups


def oversized(completion: str, reasoning: str | None) -> Result | None:
    """The rejection of a completion that is over the limit."""
    text = completion + reasoning if reasoning else completion
    # A character takes at most 4 bytes, so most texts need not be encoded to be measured.
    if 4 * len(text) > limits.COMPLETION_BYTES and (size := len(text.encode())) > limits.COMPLETION_BYTES:
        detail = f"the completion has {size:,} bytes, and the limit is 4 MiB"
        return Result(None, Status.ERROR, detail=detail, reason="the completion is too long")
    return None


def _batch_of(rows: Sequence[Row], descriptions: Sequence[Description]) -> Batch:
    """The batch for rewards that all read their completion from one column."""
    source = descriptions[0].completion_column
    given = [lookup(row, source) for row in rows]
    batch = Batch([], [], groups_of(rows), _columns(rows, given, descriptions))
    for place, completion in enumerate(given):
        if texts := split_completion(completion):
            text, reasoning = _sendable(texts[0]), texts[1] and _sendable(texts[1])
            rejection = oversized(text, reasoning)
        else:
            found = "missing" if completion is ABSENT or completion is None else f"a {type(completion).__name__}"
            detail = f"{source!r} is {found}: it must be text or a list of messages"
            rejection = Result(None, Status.BAD_INPUT, detail=detail, reason="the completion is not text")
        if rejection:
            text, reasoning = "", None
            _reject(batch, place, rejection)
        batch.completions.append(text)
        batch.reasonings.append(reasoning)
    return batch


def _columns(
    rows: Sequence[Row], completions: Sequence[Any], descriptions: Sequence[Description]
) -> dict[str, list[Value | None]]:
    wanted: dict[str, list[Field]] = {}
    keys = set().union(*rows)
    if any(description.open_ended for description in descriptions):
        names = {key for key in keys if isinstance(key, str)} - {
            descriptions[0].completion_column,
            GROUP,
        }
        wanted = {name: [Field(name, name)] for name in sorted(names)}
    for field in (field for description in descriptions for field in description.fields):
        wanted.setdefault(MESSAGES if field.column.startswith(MESSAGES) else field.column, []).append(field)
    if any(description.takes_lists for description in descriptions):
        wanted.setdefault(MESSAGES, [Field(MESSAGES, MESSAGES)])
    users = [each for reward in descriptions for each in (reward, *reward.descendants()) if not each.builtin]
    named_by = {f.column: user.name for user in users if not user.parts for f in user.fields if f not in LOGGED_FIELDS}

    columns = {}
    for name, fields in wanted.items():
        if name == MESSAGES:
            values = [without_media(c) if isinstance(c, list | tuple | Mapping) else ABSENT for c in completions]
        else:
            # A route names dozens of columns that its cases might use. Those that no row has are not looked for.
            choices = [name] if name in keys else [c for c in name.split("|") if {c, c.partition(".")[0]} & keys]
            if not (column_name := "|".join(choices)):
                continue
            extent = fields[0].extent if len({field.extent for field in fields}) == 1 else Extent.WHOLE
            values = [_cut(lookup(row, column_name), extent) for row in rows]
            if name.startswith("prompt|"):  # A judge reads the text of a prompt that also holds images.
                values = [without_media(value) if isinstance(value, list) else value for value in values]
        column = _encoded(values, name, any(field.large for field in fields), named_by.get(name))
        if column.count(None) < len(column):
            columns[name] = column
    return columns


def _encoded(values: list[Any], name: str, large: bool, named_by: str | None) -> list[Value | None]:
    """Leaves out what is not plain data, unless a user's function asks for it by name."""
    by_identity: dict[int, Value | None] = {id(ABSENT): None}
    by_content: dict[tuple[bool, str], Value] = {}
    for value in values:
        if id(value) in by_identity:
            continue
        try:
            key = _as_text(value, large)
        except NOT_PLAIN as error:
            if named_by:
                raise ColumnError(
                    f"{named_by} takes the column {name!r}, which cannot be sent to the sandbox: {error}. "
                    "Remove that parameter, or give it a column of plain data, such as a file's path."
                ) from None
            by_identity[id(value)] = None
            continue
        if key not in by_content:
            by_content[key] = _within_limit(*key, large)
        by_identity[id(value)] = by_content[key]
    return [by_identity[id(value)] for value in values]


def _as_text(value: Any, large: bool) -> tuple[bool, str]:
    """Text as it is, marked True, or else JSON. Raises one of NOT_PLAIN."""
    if isinstance(value, str):
        return True, value
    try:
        return False, to_json(value)
    except TypeError:
        # A program's tests may be in several columns. If one were left out, the others alone would earn full marks.
        if large and isinstance(value, bytes | list | tuple | dict):
            return True, value.decode(errors="replace") if isinstance(value, bytes) else repr(value)
        raise


def _within_limit(is_text: bool, text: str, large: bool) -> Value:
    if len(text) <= limits.COLUMNS_BYTES and len(small := to_json(text) if is_text else text) <= limits.COLUMNS_BYTES:
        return small
    return LargeValue.of(text, is_text=is_text) if large and len(text) <= limits.LARGE_COLUMNS_BYTES else WITHHELD


def _split(batch: Batch, shares_values: bool, fraction: int) -> Iterator[Batch]:
    """Cuts a batch into parts that take at most one `fraction` of a request's limits, or are one item."""
    most_items, most_bytes = limits.REQUEST_ITEMS // fraction, (limits.REQUEST_BYTES - limits.MIB) // fraction
    sizes = [
        len(text) * (1 if text.isascii() else 4) + 4 * len(reasoning or "") + _ITEM_BYTES
        for text, reasoning in zip(batch.completions, batch.reasonings, strict=True)
    ]
    unshared = sum(sizes) + sum(len(value) for column in batch.columns.values() for value in column if value)
    if len(batch) <= most_items and unshared <= most_bytes:
        yield batch
        return
    start, sent, streamed = 0, 0, 0
    seen: set[int] = set()
    for place, size in enumerate(sizes):
        values = [value for column in batch.columns.values() if (value := column[place])]
        inline, large = _bytes_of(values)
        if size + inline > limits.REQUEST_BYTES - limits.MIB or large > limits.STREAM_BYTES:
            detail = f"the item's columns take {inline + large:,} bytes, which is more than a request holds"
            _reject(batch, place, Result(None, Status.BAD_INPUT, detail=detail, reason="a column is too large"))
            values, inline, large = [], 0, 0
        more, more_large = _bytes_of([value for value in values if not (shares_values and id(value) in seen)])
        full = sent + size + more > most_bytes or (
            more_large and streamed + more_large > limits.STREAM_BYTES // fraction
        )
        if place > start and (full or place - start == most_items):
            yield batch.take(range(start, place))
            start, sent, streamed, seen, more, more_large = place, 0, 0, set(), inline, large
        sent, streamed = sent + size + more, streamed + more_large
        seen.update(map(id, values))
    yield batch.take(range(start, len(batch)))


def _bytes_of(values: Sequence[Value]) -> tuple[int, int]:
    """The bytes that go in the request itself, and those that are streamed before it."""
    inline = sum(len(value) for value in values if isinstance(value, str))
    return inline, sum(map(len, values)) - inline


def _reject(batch: Batch, place: int, rejection: Result) -> None:
    batch.rejections[place] = rejection
    for column in batch.columns.values():
        column[place] = None


def _sendable(text: str) -> str:
    """Decoded tokens can hold lone surrogates, which are not UTF-8."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _cut(value: Any, extent: Extent) -> Any:
    if extent is Extent.TAIL and value is not ABSENT:
        return value[-_TAIL_CHARS:] if isinstance(value, str) else None
    if extent is Extent.LENGTH and hasattr(value, "__len__") and not isinstance(value, str):
        return len(value)
    return value


def _plain_entries(shared: Row) -> str:
    encoded = zip(shared, _encoded(list(shared.values()), "", False, None), strict=True)
    return "{" + ",".join(f"{to_json(name)}:{value}" for name, value in encoded if value) + "}"
