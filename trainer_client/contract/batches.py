"""The items of a request, held by column. A value that several items share is one object."""

from __future__ import annotations

import json
import os
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from .columns import ABSENT, NOT_PLAIN, lookup, to_json
from .results import Result

_PIECE = 2**20


class LargeValue:
    """A column's value of over 16 MiB. It is in a file without a name, so processes can share it by descriptor."""

    def __init__(self, *, is_text: bool) -> None:
        self.is_text = is_text  # The file holds the text itself, in UTF-8. Otherwise it holds JSON.
        self.descriptor = anonymous_file("value")
        self._size = 0
        weakref.finalize(self, os.close, self.descriptor)

    @classmethod
    def of(cls, text: str, *, is_text: bool) -> LargeValue:
        value = cls(is_text=is_text)
        for start in range(0, len(text), _PIECE):
            value.append(text[start : start + _PIECE].encode(errors="replace"))
        return value

    def append(self, data: bytes) -> None:
        with open(self.descriptor, "ab", closefd=False) as file:
            self._size += file.write(data)

    def pieces(self) -> Iterator[bytes]:
        return (os.pread(self.descriptor, _PIECE, start) for start in range(0, self._size, _PIECE))

    def __len__(self) -> int:
        return self._size


Value = str | LargeValue  # A str is JSON text.
NULL = "null"
WITHHELD = ""  # It stands for a value that was too large to send.


@dataclass(frozen=True)
class Batch:
    """Each list has one entry for each item. In a column, None means that the item has no such value."""

    completions: list[str]
    reasonings: list[str | None]  # The think block, where a chat template's parser took it out of the completion.
    groups: list[str]
    columns: dict[str, list[Value | None]]
    rejections: dict[int, Result] = field(default_factory=dict)  # By place: the items that cannot be scored, and why.

    def __len__(self) -> int:
        return len(self.completions)

    @property
    def size(self) -> int:
        """Its bytes, roughly."""
        values = {id(value): value for column in self.columns.values() for value in column if value}
        return sum(map(len, self.completions)) + sum(map(len, values.values()))

    def take(self, places: Sequence[int]) -> Batch:
        """The items at these places, in that order."""
        return Batch(
            [self.completions[place] for place in places],
            [self.reasonings[place] for place in places],
            [self.groups[place] for place in places],
            {name: [column[place] for place in places] for name, column in self.columns.items()},
            {new: self.rejections[old] for new, old in enumerate(places) if old in self.rejections},
        )

    def column(self, name: str) -> list[Value | None]:
        """A field's column. The client sends it under that very name, but other callers may send what it leads into."""
        found = self.columns.get(name) or [None] * len(self)
        if None in found:
            heads = {head for choice in name.split("|") for head in (choice, choice.partition(".")[0])}
            if sources := (heads - {name}) & self.columns.keys():
                return [self._look_up(name, sources, at) if value is None else value for at, value in enumerate(found)]
        return found

    def row(self, place: int) -> dict[str, Any]:
        """One item's columns as plain data, without those that are large or are not JSON."""
        decoded = {name: decode(column[place]) for name, column in self.columns.items()}
        return {name: value for name, value in decoded.items() if value is not ABSENT}

    def _look_up(self, name: str, sources: set[str], place: int) -> Value | None:
        for choice in name.split("|"):
            if choice in sources and (value := self.columns[choice][place]) is not None:
                return value
            if (head := choice.partition(".")[0]) in sources:
                inner = lookup({head: decode(self.columns[head][place])}, choice)
                if inner is not ABSENT:
                    return to_json(inner)
        return None


def decode(value: Value | None) -> Any:
    """The value as plain data, or ABSENT if there is none, or it is large or is not JSON."""
    try:
        return json.loads(value) if isinstance(value, str) else ABSENT
    except NOT_PLAIN:
        return ABSENT


def anonymous_file(name: str) -> int:
    """The descriptor of a new file without a name. On Linux it is in memory, and needs no temporary folder."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create(name)
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
