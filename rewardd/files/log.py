"""The log: every scored item as a row of a scored file, in a folder of bounded size.

A service writes files named `verdicts-START-HOST-PID.NUMBER.jsonl`, so that several services can share a folder.
"""

from __future__ import annotations

import contextlib
import json
import logging
import os
import re
import socket
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import msgspec

from trainer_client.contract.batches import Value
from trainer_client.contract.descriptions import Description
from trainer_client.contract.errors import RewarddError
from trainer_client.contract.limits import MIB
from trainer_client.contract.requests import Request
from trainer_client.contract.results import Result

from .scored import column_names, completion_at, stored

log = logging.getLogger(__name__)

FILE_NAME = re.compile(r"(?P<service>verdicts-\d{8}T\d{6}-.+-\d+)\.\d+\.jsonl")
VALUE_CHARS = MIB  # A longer value, such as a program's tests, would soon push all else out.

_OWN_KEYS = ("step", "group", "time", "rewards", "left_out")
_FILES = 16  # The oldest file goes as a whole, so the folder is always nearly full.
_WAITING_BYTES = 256 * MIB
_LINGER_SECONDS = 0.25  # The call's answer goes out first, since the two threads cannot run at once.
_STOP_SECONDS = 5.0
_PIECE_BYTES = MIB // 4

_encode = msgspec.json.Encoder().encode
_checked = msgspec.json.Decoder(msgspec.Raw).decode


@dataclass(frozen=True)
class _Entry:
    descriptions: Sequence[Description]
    request: Request
    columns: Sequence[Sequence[Result]]
    size: int
    time: datetime = field(default_factory=lambda: datetime.now(timezone.utc))


class VerdictLog:
    """Takes calls from the event loop, and writes them in a thread. What the disk cannot take is dropped."""

    def __init__(self, folder: Path, most_bytes: int, on_drop: Callable[[int], None]) -> None:
        self.folder = folder.absolute()
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            why = "" if os.access(self.folder, os.W_OK | os.X_OK) else "it is not writable"
        except OSError as error:
            why = error.strerror or str(error)
        if why:
            raise RewarddError(f"Cannot keep the log in {folder}: {why}. Give --log a writable folder.")
        self._most_bytes, self._on_drop = most_bytes, on_drop
        self._stem = f"verdicts-{datetime.now(timezone.utc):%Y%m%dT%H%M%S}-{socket.gethostname()}-{os.getpid()}"
        self._number = self._room = 0
        self._waiting: deque[_Entry] = deque()
        self._taken_bytes = self._done_bytes = 0  # Each is changed by one thread only.
        self._complained = False
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="rewardd-log", daemon=True)
        self._thread.start()

    def add(self, descriptions: Sequence[Description], request: Request, columns: Sequence[Sequence[Result]]) -> None:
        if self._taken_bytes - self._done_bytes > _WAITING_BYTES:
            self._drop(len(request.batch), "the disk is too slow")
            return
        size = request.batch.size + 512 * len(request.batch) * len(columns)
        self._taken_bytes += size
        self._waiting.append(_Entry(descriptions, request, columns, size))

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(_STOP_SECONDS)

    def _run(self) -> None:
        while not self._stopping.wait(_LINGER_SECONDS):
            self._write_waiting()
        self._write_waiting()

    def _write_waiting(self) -> None:
        piece: list[bytes] = []
        size, most = 0, min(_PIECE_BYTES, self._most_bytes // _FILES)
        while self._waiting:
            entry = self._waiting.popleft()
            for line in _lines(entry):
                if piece and size + len(line) > most:
                    self._write(piece)
                    piece, size = [], 0
                piece.append(line)
                size += len(line)
            self._done_bytes += entry.size
        if piece:
            self._write(piece)

    def _write(self, lines: list[bytes]) -> None:
        data = b"".join(lines)
        try:
            if len(data) > self._most_bytes:
                raise OSError("an item is larger than --log-mb")
            if len(data) > self._room:
                self._begin_file(max(len(data), self._most_bytes // _FILES))
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # A cleaner may have taken it.
            append_whole(self.folder / f"{self._stem}.{self._number:06}.jsonl", data)
            self._room -= len(data)
        except OSError as error:
            self._drop(len(lines), str(error))

    def _begin_file(self, room: int) -> None:
        """Removes the oldest files, whichever service wrote them, until one of this size fits."""
        files = []
        for path in self.folder.glob("verdicts-*.jsonl"):
            with contextlib.suppress(FileNotFoundError):
                if FILE_NAME.fullmatch(path.name):
                    files.append(((info := path.stat()).st_mtime, path, info.st_size))
        excess = sum(size for *_, size in files) + room - self._most_bytes
        for _, path, size in sorted(files):
            if excess > 0:
                path.unlink(missing_ok=True)
                excess -= size
        self._number, self._room = self._number + 1, room

    def _drop(self, items: int, why: str) -> None:
        self._on_drop(items)
        if not self._complained:
            self._complained = True
            log.error("The log in %s is losing items: %s. Scoring goes on.", self.folder, why)


def append_whole(path: Path, data: bytes) -> None:
    """Appends to a private file. If the disk fills, nothing is appended, since half a line would spoil the file."""
    with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        size = file.tell()
        if file.write(data) < len(data):
            file.truncate(size)
            raise OSError("the disk is full")


def _lines(entry: _Entry) -> Iterator[bytes]:
    """A column's values are JSON text already, so they are copied and not decoded."""
    batch, step = entry.request.batch, entry.request.step
    completion_column = entry.descriptions[0].completion_column
    columns = {
        f"input_{name}" if name in _OWN_KEYS else name: _as_json(batch.columns[source])
        for source, name in column_names(batch, completion_column).items()
    }
    rewards = [(d.spec.portable, d, results) for d, results in zip(entry.descriptions, entry.columns, strict=True)]
    time = entry.time.isoformat(timespec="milliseconds")
    for place, group in enumerate(batch.groups):
        row: dict[str, Any] = {"step": step, "group": group or None, "time": time}
        row[completion_column] = completion_at(batch, place)
        for name, values in columns.items():
            if value := values[place]:
                row[name] = value
            elif value is not None and name != completion_column:
                row.setdefault("left_out", []).append(name)
        row["rewards"] = {spec: stored(description, results[place]) for spec, description, results in rewards}
        try:
            yield _encode(row) + b"\n"
        except UnicodeError:  # A function's extras hold a lone surrogate, which only an escape can spell.
            row["rewards"] = msgspec.Raw(json.dumps(msgspec.to_builtins(row["rewards"])))
            yield _encode(row) + b"\n"


def _as_json(column: Sequence[Value | None]) -> list[msgspec.Raw | None]:
    """A column's values, fit to be copied into a line. One that is too long or is not JSON becomes empty."""
    fit: dict[Value | None, msgspec.Raw | None] = {None: None}
    for value in column:
        if value not in fit:
            fit[value] = _fit(value) if isinstance(value, str) and len(value) <= VALUE_CHARS else msgspec.Raw()
    return [fit[value] for value in column]


def _fit(text: str) -> msgspec.Raw:
    """A caller need not be rewardd's client, and must not be able to spoil the file or forge a row."""
    text = text.replace("\n", "\t").replace("\r", "\t")
    try:
        return _checked(text)
    except (ValueError, RecursionError):
        with contextlib.suppress(ValueError, RecursionError):
            return msgspec.Raw(json.dumps(json.loads(text)))  # Python's own JSON has NaN and lone surrogates.
        return msgspec.Raw()
