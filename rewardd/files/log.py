"""The log: a record of every scored item, which a thread writes into a folder."""

from __future__ import annotations

import functools
import logging
import os
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path

from trainer_client.contract.errors import RewarddError
from trainer_client.contract.limits import MIB

from .companions import call_lines, first_line, hash_of
from .log_writer import LogWriter, Piece
from .recording import ScoredCall, as_line
from .records import found_in
from .replay import ReplaySettings

log = logging.getLogger(__name__)

VALUE_CHARS = MIB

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
        self._writer = LogWriter(self.folder, most_mb and most_mb * MIB, first_line(settings))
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
        piece = Piece()
        while self._waiting:
            call, size = self._waiting.popleft()
            piece = self._add_records(call, piece)
            self._done_bytes += size
        self._write(piece)
        self._writer.note_losses(self._dropped)

    def _add_records(self, call: ScoredCall, piece: Piece) -> Piece:
        """Writes each piece that fills up, and returns the last, which the next call may add to."""
        left, digest = len(call.request.batch), functools.cache(hash_of)
        try:
            needed = dict.fromkeys(call_lines(call.descriptions, found_in(call.request.framing)))
            piece.notes |= needed
            for record, aside in call.drafts(_INLINE_CHARS):
                if piece.size > self._writer.piece_bytes:
                    self._write(piece)
                    piece = Piece(notes=dict(needed))
                if aside:
                    record["stored"] = {key: digest(value) for key, value in aside.items()}
                piece.add(as_line(record), {digest(value): value for value in aside.values()})
                left -= 1
        except Exception as error:  # The thread must live, to write the calls that follow.
            self._drop(left, f"a record could not be made ({error!r})")
        return piece

    def _write(self, piece: Piece) -> None:
        try:
            if piece.lines:
                self._writer.write(piece)
        except OSError as error:
            self._drop(len(piece.lines), error.strerror or str(error))

    def _drop(self, items: int, why: str) -> None:
        with self._dropping:
            if not self._dropped:
                log.error("The log in %s is losing items: %s. Scoring goes on.", self.folder, why)
            self._dropped += items
        self._on_drop(items)
