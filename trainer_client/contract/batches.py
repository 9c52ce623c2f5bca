"""The items of a request, held by column. A value that several items share is one object."""

from __future__ import annotations

import json
import os
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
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
    ids: list[str] = field(default_factory=list)  # 16 hex digits each. A batch that no request brought may have none.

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
            [self.ids[place] for place in places] if self.ids else [],
        )

    def column(self, name: str) -> list[Value | None]:
        """A field's values. Dots lead into nested objects, and "a|b" is the first of the two that is not null."""
        return self._resolved(name)[0]

    def sources(self, name: str) -> list[str]:
        """For each item, which of the alternatives "a|b" gives its value. It is empty for an item without one."""
        return self._resolved(name)[1]

    def _resolved(self, name: str) -> tuple[list[Value | None], list[str]]:
        values: list[Value | None] = [None] * len(self)
        sources = [""] * len(self)
        for choice in [name] if name in self.columns else name.split("|"):
            column = self._nested(choice)
            if column and not any(sources) and None not in column and NULL not in column:
                return column, [choice] * len(self)
            for place, value in enumerate(column):
                if value is not None and (values[place] is None or values[place] == NULL != value):
                    values[place], sources[place] = value, choice
        return values, sources

    def _nested(self, name: str) -> list[Value | None]:
        """The client sends a nested value under its dotted name, but other callers may send the object around it."""
        column, head = self.columns.get(name, []), name.partition(".")[0]
        if head == name or head not in self.columns or (column and None not in column):
            return column

        def inside(outer: Value | None) -> Value | None:
            return None if (inner := lookup({head: decode(outer)}, name)) is ABSENT else to_json(inner)

        pairs = zip_longest(column, self.columns[head])
        return [inside(outer) if value is None else value for value, outer in pairs]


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
