"""Reads several files, and the files in folders, as one run of rows."""

import bisect
import heapq
import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from .companions import Companion
from .log_files import Losses, log_stem, read_losses
from .reading import SUFFIXES, FileError, Row, Table, format_of
from .records import call_of, is_record
from .replay import ReplaySettings

_BATCH_ROWS = 512
_BATCH_SIZE = 8 * 2**20
_CALL_BATCHES = 32  # A batch may grow this many times as large, so that it ends where a logged call does.


class Tables:
    """The files at some paths, in the order given. A folder's files come in natural order: 2.jsonl, then 10.jsonl.

    A log's files come last. The rows of services that shared a run are merged by time, which puts groups together.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self._name = ", ".join(map(str, paths))
        self._tables: list[Table] = []
        self._logs: defaultdict[Path, list[Table]] = defaultdict(list)
        self.files = list(dict.fromkeys(file for path in paths for file in files_at(path)))
        for file in self.files:
            stem = log_stem(file)  # A service's files differ only in their last suffix, which is their number.
            (self._logs[stem.with_suffix("")] if stem else self._tables).append(Table(file))
        self._all = [*self._tables, *itertools.chain(*self._logs.values())]
        self._starts: list[int] = []  # The number of each file's first row, and then of the logs'.

    def batches(self, columns: Collection[str] = ()) -> Iterator[list[Row]]:
        """`columns` are those that the caller will look for. It raises if there is no row at all."""
        services = [itertools.chain(*map(Table.rows, tables)) for tables in self._logs.values()]
        logs = heapq.merge(*services, key=lambda sized: str(sized[0].get("time")))
        batch: list[Row] = []
        count = batch_size = 0
        for rows in (*(table.rows(columns) for table in self._tables), logs):
            self._starts.append(count)
            for row, size in rows:
                fullness = max(len(batch) / _BATCH_ROWS, batch_size / _BATCH_SIZE)
                if fullness >= 1 and (
                    fullness >= _CALL_BATCHES or not call_of(row) or call_of(row) != call_of(batch[-1])
                ):
                    yield batch
                    batch, batch_size = [], 0
                batch.append(row)
                count, batch_size = count + 1, batch_size + size
        if batch:
            yield batch
        if not count:
            why = " ".join(self.losses().sentences()) or "Check that it is the file that you meant."
            raise FileError(f"{self._name} has no rows. {why}")

    def losses(self) -> Losses:
        """What the services have lost, and what was found damaged in the rows that have been read."""
        folders = {service.parent for service in self._logs}
        return sum([*map(read_losses, folders), *(table.losses for table in self._all)], Losses())

    def settings(self) -> ReplaySettings:
        """The settings under which the first file's first row was scored, if it is a record."""
        if log_stem(path := self._all[0].path):
            return Companion(path).settings
        if path.is_file() and "json" in format_of(path):  # A pipe can be read only once.
            for row, _ in Table(path).rows():
                return ReplaySettings.read(row.get("settings") if is_record(row) else None)
        return ReplaySettings()

    def origin(self, row: int) -> tuple[Path, int] | None:
        """Which of several files a row that has been read came from, and its number there."""
        index = bisect.bisect_right(self._starts, row) - 1
        if len(self._all) > 1 and 0 <= index < len(self._tables):
            return self._tables[index].path, row - self._starts[index]
        return None

    def place(self, row: int) -> str:
        origin = self.origin(row)
        return f"row {row} (row {origin[1]} of {origin[0]})" if origin else f"row {row}"


def files_at(path: Path) -> list[Path]:
    """The file itself, or a folder's files of rows. A log's file that is being compressed is listed once."""
    if not path.is_dir():
        return [path]
    files = {
        log_stem(file) or file: file
        for file in sorted(path.rglob("*"))
        if format_of(file) in SUFFIXES and not any(part.startswith(".") for part in file.relative_to(path).parts)
        if file.is_file()
    }.values()
    if not files:
        raise FileError(f"The folder {path} has no file that ends in one of {', '.join(SUFFIXES)}. Check the path.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))
