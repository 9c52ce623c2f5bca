"""A log file's companion, which holds what its records share: settings, descriptions and long values."""

import contextlib
import functools
import hashlib
import json
import re
import zlib
from pathlib import Path
from typing import Any

import msgspec

from trainer_client.contract.batches import LargeValue, Value
from trainer_client.contract.descriptions import Description

from .log_files import COMPANION, log_stem, opened
from .replay import ReplaySettings

_VALUE = re.compile(rb'\{"hash":"(\w+)","value":')
_DESCRIBED = ("name", "form", "role", "floor", "builtin", "completion_column", "route", "cases")


def as_stored(description: Description) -> dict[str, object]:
    entry = {"spec": description.spec.portable} | {name: getattr(description, name) for name in _DESCRIBED}
    return {**entry, "range": (description.floor, description.top), "parts": list(map(as_stored, description.parts))}


def value_line(value: Value) -> tuple[str, bytes]:
    """A long value's hash, and the line that holds it."""
    text = b"".join(value.pieces()) if isinstance(value, LargeValue) else value.encode()
    if isinstance(value, LargeValue) and value.is_text:
        text = msgspec.json.encode(text.decode(errors="replace"))
    digest = hashlib.sha256(text).hexdigest()[:32]
    return digest, b'{"hash":"%s","value":%s}\n' % (digest.encode(), text.replace(b"\n", b"\t"))


class Companion:
    """A log file's settings and long values. A line that is damaged is passed over, and version 0.2 wrote none."""

    def __init__(self, log_file: Path) -> None:
        self.settings = ReplaySettings()
        self._path = Path(f"{log_stem(log_file) or log_file}{COMPANION}")
        self._lines: dict[str, bytes] = {}  # By their values' hashes.
        self._value = functools.cache(lambda digest: json.loads(self._lines[digest])["value"])
        self._read_bytes = 0
        self._read_on()

    def restore(self, record: dict[str, Any]) -> dict[str, Any]:
        """Puts a record's stored values back into it. One that is not here is named under `left_out`."""
        if "record" not in record or not isinstance(hashes := record.get("stored"), dict):
            return record
        record = {key: value for key, value in record.items() if key != "stored"}
        for name, digest in hashes.items():
            try:
                if digest not in self._lines:
                    self._lines[digest] = b""
                    self._read_on()  # A live run may have added it.
                record[name] = self._value(digest)
            except (ValueError, TypeError, RecursionError):
                record["left_out"] = [*record.get("left_out", ()), name]
        return record

    def size_of(self, record: dict[str, Any]) -> int:
        """The bytes of the values that have been restored to a record."""
        return sum(len(self._lines.get(str(digest), b"")) for digest in record["stored"].values())

    def _read_on(self) -> None:
        with contextlib.suppress(OSError, EOFError, zlib.error), opened(self._path) as file:
            file.seek(self._read_bytes)
            for line in file:
                if not line.endswith(b"\n"):  # It is being written.
                    return
                self._read_bytes += len(line)
                if match := _VALUE.match(line):
                    self._lines[match[1].decode()] = line
                elif line.startswith(b'{"record"'):
                    with contextlib.suppress(ValueError):
                        self.settings = ReplaySettings.read(json.loads(line).get("settings"))
