"""Turns a trainer's rows into requests: each completion, and only the columns that the rewards need."""

import hashlib
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import limits
from .batches import WITHHELD, Batch, Value
from .columns import ABSENT, GROUP, MESSAGES, Row, lookup, plain_prompt, split_completion, without_media
from .descriptions import Description
from .errors import ColumnError, SpecError
from .framing import Framing
from .results import Result, Status
from .selection import plain_entries, select_columns

_SURROGATE = re.compile("[\ud800-\udfff]")
_TOO_LONG = "the completion is too long"
_ITEM_BYTES = 128  # What an item takes on the wire besides its text, at most.
_PLACE_BYTES = 16  # What a column takes for an item besides its value, at most.
_PROCESS = uuid.uuid4().hex  # Process ids repeat between nodes, and when a container is started again.


@dataclass(frozen=True)
class Request:
    """What one message asks for. rewardd.proto explains the attributes."""

    specs: Sequence[str]
    batch: Batch
    shared_json: str = ""
    trial: bool = False
    step: int | None = None
    split: str = ""
    framing: Framing = field(default_factory=Framing)
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


def require_columns(rows: Sequence[Row], descriptions: Iterable[Description]) -> None:
    """Raises if a column that a reward needs is in none of the rows."""
    for description in descriptions if rows else ():
        needed = {f.name: f.column for f in description.fields if not (f.optional or description.optional)}
        for name, column in {"completion": description.completion_column, **needed}.items():
            if all(lookup(row, column) is ABSENT for row in rows):
                present = ", ".join(sorted({str(key) for row in rows[:100] for key in row} - {GROUP}))
                remedy = f"with the option {name}=COLUMN, as in '{description.name}:{name}=COLUMN'"
                first, *others = map(repr, column.split("|"))
                wanted = f"{first} (or {', '.join(others)})" if others else first
                raise ColumnError(
                    f"{description.name} needs the column {wanted}, which no item has. The columns are: {present}. "
                    f"Name the right one {'in the configuration' if description.parts else remedy}."
                )


def plan(
    rows: Sequence[Row],
    descriptions: Sequence[Description],
    *,
    shared: Row | None = None,
    trial: bool = False,
    step: int | None = None,
    split: str = "",
    framing: Framing | None = None,
) -> list[Request]:
    """Which specs and items go in each request of a call. A mistake raises here, before anything is sent."""
    together: dict[tuple[str, bool], list[Description]] = {}
    for description in descriptions if rows else ():
        together.setdefault((description.completion_column, description.needs_whole_batch), []).append(description)
    requests = []
    for (_, whole), rewards in together.items():
        batch = _batch_of(rows, rewards)
        batch.ids.extend(item_ids(batch, step, split))
        parts = list(_split(batch, 1 if whole else 4))
        if whole and len(parts) > 1:
            raise SpecError(
                f"With batch=true a call cannot be split, and this one is over {limits.REQUEST_ITEMS:,} items "
                "or 64 MiB. Use smaller batches."
            )
        wants_shared = any(each.takes_lists for reward in rewards for each in (reward, *reward.descendants()))
        shared_json = plain_entries(shared) if shared and wants_shared else ""
        specs = [description.spec.text for description in rewards]
        requests += [Request(specs, part, shared_json, trial, step, split, framing or Framing()) for part in parts]
    return requests


def item_ids(batch: Batch, step: int | None, split: str) -> list[str]:
    """An identity of each item. TRL makes a call for each reward, and an item has the same one in all of them."""
    call = _PROCESS, os.getpid(), step, split
    # It need hold only within this process, so Python's own hash will do, which a text remembers.
    items = enumerate(zip(batch.groups, batch.reasonings, batch.completions, strict=True))
    return [f"{hash((call, item)) % 2**64:016x}" for item in items]


def groups_of(rows: Sequence[Row]) -> list[str]:
    """An identity of each row's prompt, which is the same on every rank. It is empty for a row without one."""
    groups, last, identity = [], None, ""
    for row in rows:
        prompt = row.get(GROUP, row.get("prompt"))
        if not isinstance(prompt, str):
            prompt = None if prompt is None else repr(plain_prompt(prompt))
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
        return Result(None, Status.ERROR, detail=detail, reason=_TOO_LONG)
    return None


def _batch_of(rows: Sequence[Row], descriptions: Sequence[Description]) -> Batch:
    """The batch for rewards that all read their completion from one column."""
    source = descriptions[0].completion_column
    read = [_read_completion(lookup(row, source), source) for row in rows]
    parts = [("", None, ABSENT) if isinstance(each, Result) else each for each in read]
    texts, reasonings, conversations = map(list, zip(*parts, strict=True))
    batch = Batch(texts, reasonings, groups_of(rows), select_columns(rows, conversations, descriptions))
    for place, each in enumerate(read):
        if isinstance(each, Result):
            _reject(batch, place, each)
    # As bad input, a conversation that is too long would escape the floor.
    if any(d.takes_lists or any(f.column == MESSAGES for f in d.fields) for d in descriptions):
        for place, messages in enumerate(batch.columns.get(MESSAGES, ())):
            if messages == WITHHELD:
                detail = "the completion's messages take over 16 MiB"
                _reject(batch, place, Result(None, Status.ERROR, detail=detail, reason=_TOO_LONG))
    return batch


def _read_completion(completion: Any, source: str) -> tuple[str, str | None, Any] | Result:
    """Its text, its think block if that is kept apart, and its messages or ABSENT. Or else why it cannot be scored."""
    if isinstance(completion, str):
        return oversized(text := _sendable(completion), None) or (text, None, ABSENT)
    try:
        messages = without_media(completion) if isinstance(completion, list | tuple | Mapping) else ABSENT
    except RecursionError as error:
        detail = f"the completion cannot be sent: {error}"
        return Result(None, Status.ERROR, detail=detail, reason="the completion is nested too deeply")
    if not (texts := split_completion(completion if messages is ABSENT else messages)):
        found = "missing" if completion is ABSENT or completion is None else f"a {type(completion).__name__}"
        detail = f"{source!r} is {found}: it must be text or a list of messages"
        return Result(None, Status.BAD_INPUT, detail=detail, reason="the completion is not text")
    text, reasoning = _sendable(texts[0]), texts[1] and _sendable(texts[1])
    return oversized(text, reasoning) or (text, reasoning, messages)


def _split(batch: Batch, fraction: int) -> Iterator[Batch]:
    """Cuts a batch into parts that take at most one `fraction` of a request's limits, or are one item."""
    most_items, most_bytes = limits.REQUEST_ITEMS // fraction, (limits.REQUEST_BYTES - limits.MIB) // fraction
    overhead = _ITEM_BYTES + _PLACE_BYTES * len(batch.columns)
    sizes = [
        len(text) * (1 if text.isascii() else 4) + 4 * len(reasoning or "") + overhead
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
        more, more_large = _bytes_of([value for value in values if id(value) not in seen])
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
    try:
        text.encode()  # This is many times quicker than a search.
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text
