"""Writes one service's files in a log's folder. It compresses them, and keeps the folder and the disk from filling."""

import contextlib
import gzip
import logging
import os
import shutil
import socket
import zlib
from collections import defaultdict
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from trainer_client.contract.limits import MIB

from .log_files import COMPANION, LOSSES, RECORDS, Losses, log_stem, opened, private

log = logging.getLogger(__name__)

_FILE_BYTES = 32 * MIB
_FILES = 16  # Under --log-mb. The oldest file goes as a whole, so the folder is always nearly full.
_PIECE_BYTES = MIB // 4
_PLAIN_BYTES = MIB  # A last file that is smaller than this is not worth compressing.
# The log leaves this share of its disk free, or this much if that is less. Checkpoints may go to the same disk.
_SPARE_SHARE, _SPARE_BYTES = 0.05, 20 * 2**30

Notes = dict[str | bytes, bytes]  # Lines for a companion. One with a value goes by its hash, and any other by itself.


class LogWriter:
    """Only the log's thread uses it. The files are named `verdicts-START-HOST-PID`, so services can share a folder."""

    def __init__(self, folder: Path, most_bytes: int | None) -> None:
        self._folder, self._most_bytes = folder, most_bytes
        self._file_bytes = min(_FILE_BYTES, most_bytes // _FILES) if most_bytes else _FILE_BYTES
        self.piece_bytes = min(_PIECE_BYTES, self._file_bytes // 2)
        self._service = f"verdicts-{datetime.now(timezone.utc):%Y%m%dT%H%M%S}-{socket.gethostname()}-{os.getpid()}"
        self._number = 1
        self._noted: set[bytes | str] = set()  # What the open file's companion has.
        self._record_bytes = self._companion_bytes = 0
        self._room = 0  # How much may be written before the folder is measured again.
        self._losses = Losses()
        self._losses_written: Losses | None = None

    def write(self, records: bytes, notes: Notes) -> None:
        """Appends the records, after those of their notes that the companion lacks. Raises OSError if it cannot."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # A cleaner may have taken it.
        self._make_room(len(records) + sum(map(len, notes.values())))
        # A file is not closed for the size of a value that it has already, or each record would repeat that value.
        more = sum(len(line) for key, line in notes.items() if key not in self._noted)
        size = max(self._record_bytes + len(records), self._companion_bytes + more if more else 0)
        if self._noted and (size > self._file_bytes or not self._path(COMPANION).exists()):
            self._close_file()
        if added := b"".join(line for key, line in notes.items() if key not in self._noted):
            self._companion_bytes += self._append(COMPANION, added)
            self._noted.update(notes)
        self._record_bytes += self._append(RECORDS, records)

    def note_losses(self, dropped: int) -> None:
        """The file is made with the first record, while the disk still has room for it."""
        self._losses.dropped = dropped
        if self._losses != self._losses_written and (dropped or self._noted):
            with contextlib.suppress(OSError):
                self._losses.write(self._folder / f"{self._service}{LOSSES}")
                self._losses_written = replace(self._losses)

    def close(self) -> None:
        if self._record_bytes > _PLAIN_BYTES:
            self._close_file()

    def _path(self, ending: str) -> Path:
        return self._folder / f"{self._service}.{self._number:06}{ending}"

    def _append(self, ending: str, data: bytes) -> int:
        """If the disk fills, nothing is appended, since half a line would spoil the next."""
        with open(self._path(ending), "ab", buffering=0, opener=private) as file:
            size = file.tell()
            if file.write(data) < len(data):
                file.truncate(size)
                raise OSError("the disk is full")
        self._room -= len(data)
        return len(data)

    def _close_file(self) -> None:
        for path in (self._path(COMPANION), self._path(RECORDS)):
            draft = path.with_name(f".{path.name}.partial")
            with contextlib.suppress(OSError):  # The file then stays as it is, and can still be read.
                try:
                    with path.open("rb") as plain, open(draft, "wb", opener=private) as file:
                        with gzip.GzipFile(path.name, "wb", 1, file) as packed:
                            shutil.copyfileobj(plain, packed, MIB)
                        file.flush()
                        os.fsync(file.fileno())
                    draft.replace(f"{path}.gz")
                    path.unlink()
                finally:
                    draft.unlink(missing_ok=True)
        self._number += 1
        self._noted.clear()
        self._record_bytes = self._companion_bytes = 0

    def _make_room(self, size: int) -> None:
        disk = shutil.disk_usage(self._folder)
        if disk.free - size < min(disk.total * _SPARE_SHARE, _SPARE_BYTES) and disk.total:
            raise OSError(f"its disk has only {disk.free // MIB:,} MiB left")
        if self._most_bytes and size > self._room:
            if size > self._most_bytes:
                raise OSError("an item is larger than --log-mb")
            self._room = max(size, self._file_bytes)
            self._delete_oldest(self._most_bytes - self._room)

    def _delete_oldest(self, most_bytes: int) -> None:
        """Deletes files with their companions, whichever service wrote them, until the rest take `most_bytes`."""
        files: defaultdict[str, dict[Path, os.stat_result]] = defaultdict(dict)
        for path in self._folder.glob("verdicts-*"):
            stem = path.name.removesuffix(".gz").removesuffix(COMPANION).removesuffix(RECORDS)
            with contextlib.suppress(FileNotFoundError):
                if log_stem(Path(stem + RECORDS)):
                    files[stem][path] = path.stat()
        excess = sum(info.st_size for pair in files.values() for info in pair.values()) - most_bytes
        for stem in sorted(files, key=lambda stem: (max(info.st_mtime for info in files[stem].values()), stem)):
            if excess <= 0:
                return
            if not self._losses.deleted:
                log.warning("The log in %s has reached --log-mb, so its oldest items are being deleted.", self._folder)
            self._losses.deleted += _count_lines(self._folder / f"{stem}{RECORDS}")
            for path, info in files[stem].items():
                path.unlink(missing_ok=True)
                excess -= info.st_size


def _count_lines(path: Path) -> int:
    count = 0
    with contextlib.suppress(OSError, EOFError, zlib.error), opened(path) as file:
        while block := file.read(MIB):
            count += block.count(b"\n")
    return count
