"""A log file's companion, which holds what its records share: settings, descriptions and long values."""

from __future__ import annotations

import codecs
import contextlib
import hashlib
import importlib.metadata
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from trainer_client.contract.batches import LargeValue, Value
from trainer_client.contract.descriptions import Description, Form, Role
from trainer_client.contract.errors import SpecError
from trainer_client.contract.spec import parse_spec

from .log_files import COMPANION, log_stem, opened
from .records import VERSION
from .replay import ReplaySettings

_VALUE = re.compile(rb'\{"hash":"(\w+)","value":')


class _StoredDescription(msgspec.Struct):
    spec: str
    name: str
    form: Form | None
    range: tuple[float, float]
    role: Role
    floor: float
    builtin: bool
    completion_column: str
    route: str
    cases: tuple[str, ...]
    parts: tuple[_StoredDescription, ...]

    @classmethod
    def of(cls, description: Description) -> _StoredDescription:
        shared = {name: getattr(description, name) for name in _COPIED}
        parts = tuple(map(cls.of, description.parts))
        return cls(description.spec.portable, range=(description.floor, description.top), parts=parts, **shared)

    def description(self) -> Description:
        shared = {name: getattr(self, name) for name in _COPIED}
        whole = Description(parse_spec(self.spec), top=self.range[1], **shared)
        return replace(whole, parts=tuple(part.description() for part in self.parts))


_COPIED = [name for name in _StoredDescription.__struct_fields__ if name not in ("spec", "range", "parts")]


def first_line(settings: ReplaySettings) -> bytes:
    return _line(record=VERSION, rewardd=importlib.metadata.version("rewardd"), settings=settings)


def call_lines(descriptions: Iterable[Description], found: object) -> list[bytes]:
    """The lines that the records of one call need."""
    lines = [_line(description=_StoredDescription.of(description)) for description in descriptions]
    return [*lines, _line(found=found)] if found else lines


def _line(**entries: object) -> bytes:
    return msgspec.json.encode(entries) + b"\n"


def hash_of(value: Value) -> str:
    digest = hashlib.sha256(b"text" if isinstance(value, LargeValue) and value.is_text else b"json")
    for piece in value.pieces() if isinstance(value, LargeValue) else [value.encode()]:
        digest.update(piece)
    return digest.hexdigest()[:32]


def value_line(digest: str, value: Value) -> Iterator[bytes]:
    """The line comes in pieces, since a value may take 256 MiB."""
    yield f'{{"hash":"{digest}","value":'.encode()
    if isinstance(value, LargeValue) and value.is_text:
        yield b'"'
        yield from (msgspec.json.encode(text)[1:-1] for text in codecs.iterdecode(value.pieces(), "utf-8", "replace"))
        yield b'"'
    else:
        pieces = value.pieces() if isinstance(value, LargeValue) else [value.encode()]
        yield from (piece.replace(b"\n", b"\t") for piece in pieces)
    yield b"}\n"


class Companion:
    """What a log file's companion holds. A line that is damaged is passed over, and a file of version 0.2 has none."""

    def __init__(self, log_file: Path) -> None:
        self.settings = ReplaySettings()
        self.descriptions: dict[str, Description] = {}
        self._path = Path(f"{log_stem(log_file) or log_file}{COMPANION}")
        self._lines: dict[str, bytes] = {}
        self._values: dict[str, Any] = {}
        self._read_bytes = 0
        self._read_on()

    def size_of(self, record: dict[str, Any]) -> int:
        """The bytes of the values that a record has here."""
        return sum(len(self._line_of(digest)) for digest in _hashes(record).values())

    def restore(self, record: dict[str, Any]) -> dict[str, Any]:
        """Puts a record's stored values back into it. One that is not here is named under `left_out`."""
        if not (hashes := _hashes(record)):
            return record
        record = {key: value for key, value in record.items() if key != "stored"}
        for name, digest in hashes.items():
            try:
                if digest not in self._values:
                    self._values[digest] = json.loads(self._line_of(digest))["value"]
                record[name] = self._values[digest]
            except (ValueError, RecursionError):
                record["left_out"] = [*record.get("left_out", ()), name]
        return record

    def _line_of(self, digest: str) -> bytes:
        if digest not in self._lines:
            self._read_on()  # A live run may have added it.
        return self._lines.setdefault(digest, b"")

    def _read_on(self) -> None:
        with contextlib.suppress(OSError, EOFError, zlib.error), opened(self._path) as file:
            file.seek(self._read_bytes)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self._read_bytes += len(line)
                if match := _VALUE.match(line):
                    self._lines[match[1].decode()] = line
                else:
                    with contextlib.suppress(ValueError, SpecError):
                        self._take(msgspec.json.decode(line, type=dict))

    def _take(self, entries: dict[str, object]) -> None:
        if "settings" in entries:
            self.settings = ReplaySettings.read(entries["settings"])
        if "description" in entries:
            kept = msgspec.convert(entries["description"], _StoredDescription)
            self.descriptions[kept.spec] = kept.description()


def _hashes(record: dict[str, Any]) -> dict[str, str]:
    hashes = record.get("stored") if "record" in record else None
    return {name: str(digest) for name, digest in hashes.items()} if isinstance(hashes, dict) else {}
