"""The log: a record of every scored item, which a thread writes into a folder."""

import functools
import importlib.metadata
import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from trainer_client.contract.errors import RewarddError
from trainer_client.contract.limits import MIB

from .companions import as_stored, value_line
from .log_writer import LogWriter, Notes
from .recording import ScoredCall, as_line
from .records import VERSION, found_in
from .replay import ReplaySettings

log = logging.getLogger(__name__)

_INLINE_CHARS = 16 * 2**10  # A longer value goes into the companion, once for all the records that have it.
_WAITING_BYTES = 512 * MIB
_LINGER_SECONDS = 0.25  # The call's answer goes out first, since the two threads cannot run at once.
_STOP_SECONDS = 5.0


class VerdictLog:
    """Takes calls from the event loop, and writes them in a thread. What the disk cannot take is counted."""

    def __init__(
        self, folder: Path, most_mb: int | None, settings: ReplaySettings, on_drop: Callable[[int], None]
    ) -> None:
        self.folder = Path(os.path.abspath(folder))
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            why = "" if os.access(self.folder, os.W_OK | os.X_OK) else "it is not writable"
        except OSError as error:
            why = error.strerror or str(error)
        if why:
            raise RewarddError(f"Cannot keep the log in {folder}: {why}. Give --log a writable folder.")
        self._writer = LogWriter(self.folder, most_mb and most_mb * MIB)
        self._header = {"record": VERSION, "rewardd": importlib.metadata.version("rewardd"), "settings": settings}
        self._on_drop = on_drop
        self._waiting: deque[tuple[ScoredCall, int]] = deque()
        self._taken_bytes = self._done_bytes = 0  # Each is changed by one thread only.
        self._dropped, self._dropping = 0, threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="rewardd-log", daemon=True)
        self._thread.start()

    def add(self, call: ScoredCall) -> None:
        batch = call.request.batch
        if self._taken_bytes - self._done_bytes > _WAITING_BYTES:
            self._drop(len(batch), "the disk is too slow")
            return
        size = batch.size + 512 * len(batch) * len(call.results)
        self._taken_bytes += size
        self._waiting.append((call, size))

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(_STOP_SECONDS)

    def _run(self) -> None:
        while not self._stopping.wait(_LINGER_SECONDS):
            self._write_waiting()
        self._write_waiting()
        self._writer.close()

    def _write_waiting(self) -> None:
        """Records are written in pieces, since a trainer that posts over HTTP makes many small calls."""
        lines: list[bytes] = []
        notes: Notes = {}
        size = 0
        while self._waiting:
            call, taken = self._waiting.popleft()
            for line, needed in self._records(call):
                if size > self._writer.piece_bytes:
                    self._write(lines, notes)
                    lines, notes, size = [], {}, 0
                lines.append(line)
                size += len(line) + sum(len(note) for key, note in needed.items() if key not in notes)
                notes |= needed
            self._done_bytes += taken
        if lines:
            self._write(lines, notes)
        self._writer.note_losses(self._dropped)

    def _records(self, call: ScoredCall) -> Iterator[tuple[bytes, Notes]]:
        """Each record's line, with the lines that it needs in the companion."""
        left, line_of = len(call.request.batch), functools.cache(value_line)
        try:
            entries: list[dict[str, Any]] = [self._header]
            entries += [{"description": as_stored(each)} for each in call.descriptions]
            entries += [{"found": found}] if (found := found_in(call.request.framing)) else []
            shared: Notes = {line: line for line in map(as_line, entries)}
            for record, aside in call.drafts(_INLINE_CHARS):
                if aside:
                    record["stored"] = {key: line_of(value)[0] for key, value in aside.items()}
                yield as_line(record), shared | dict(map(line_of, aside.values()))
                left -= 1
        except Exception as error:  # The thread must live, to write the calls that follow.
            self._drop(left, f"a record could not be made ({error!r})")

    def _write(self, lines: list[bytes], notes: Notes) -> None:
        try:
            self._writer.write(b"".join(lines), notes)
        except OSError as error:
            self._drop(len(lines), error.strerror or str(error))

    def _drop(self, items: int, why: str) -> None:
        with self._dropping:
            if not self._dropped:
                log.error("The log in %s is losing items: %s. Scoring goes on.", self.folder, why)
            self._dropped += items
        self._on_drop(items)
