"""Copies the lines of logs and scored files into a private folder, where DuckDB can scan them and find one again."""

import bisect
import contextlib
import itertools
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow
import pyarrow.parquet

from ...files.folders import files_at
from ...files.log_files import log_stem, opened
from ...files.reading import Table
from ...files.records import upgraded

_BLOCK_ROWS = 64  # Showing one line means reading its block.
_PART_BYTES = 96 * 2**20  # DuckDB parses one part while the next is copied.
_SCHEMA = pyarrow.schema({"row": pyarrow.int64(), "file": pyarrow.int32(), "line": pyarrow.string()})


@dataclass
class InputFile:
    """A file that is being copied. `source` is the path that its run is named after."""

    number: int
    table: Table
    source: Path
    version: tuple[int, int] | None = None  # Its size and time when it was last read.
    keys: tuple[str, ...] = ()  # Those of its first row, which show how it spells its columns.


class Spool:
    """Numbers the lines of all the files, and writes them as Parquet. A log's files may grow between copies."""

    def __init__(self, folder: Path, paths: Sequence[Path], outputs: Iterable[Path] = ()) -> None:
        self.files: dict[Path, InputFile] = {}
        self.rows = 0
        self.folder, self._paths = folder, paths
        self._outputs = {path.resolve() for path in outputs}
        self._blocks: list[tuple[int, Path, int]] = []  # Each block's first row, its part, and its place in that.

    def changed(self) -> list[InputFile]:
        """The files that are new, or differ from what was copied."""
        found = {}
        for given in self._paths:
            for path in files_at(given):
                if path != given and path.resolve() in self._outputs and not _has_results(path):
                    continue  # An earlier report left it in the folder.
                stem = log_stem(path)
                new = InputFile(len(self.files), Table(path), path.parent if stem else given)
                file = self.files.setdefault((stem or path).resolve(), new)
                file.table.path = path
                if file.version != _version(path):
                    found[file.number] = file
        return list(found.values())

    def copy(self) -> Iterator[Path]:
        """Copies what the files have gained, and yields each part once it is whole."""
        blocks = (self._block(file, lines) for file in self.changed() for lines in _new_lines(file) if lines)
        for first in blocks:
            part, size = self.folder / f"lines-{len(self._blocks):09}.parquet", 0
            options = {"compression": "none", "use_dictionary": False, "write_statistics": ["row"]}
            with pyarrow.parquet.ParquetWriter(part, _SCHEMA, **options) as writer:
                for place, block in enumerate(itertools.chain([first], blocks)):
                    self._blocks.append((self.rows - len(block), part, place))
                    writer.write_table(block)
                    if (size := size + block.nbytes) > _PART_BYTES:
                        break
            yield part

    def lines(self, rows: Iterable[int]) -> Iterator[tuple[int, int, str]]:
        """The lines with these numbers in order, each after its number and its file's."""

        def block_of(row: int) -> tuple[int, Path, int]:
            return self._blocks[bisect.bisect_right(self._blocks, row, key=lambda block: block[0]) - 1]

        for (first, part, place), wanted in itertools.groupby(sorted(set(rows)), block_of):
            block = pyarrow.parquet.ParquetFile(part).read_row_group(place, use_threads=False)
            for row in wanted:
                yield row, block["file"][row - first].as_py(), block["line"][row - first].as_py()

    def _block(self, file: InputFile, lines: list[bytes]) -> pyarrow.Table:
        with contextlib.suppress(ValueError, RecursionError):
            if not file.keys and isinstance(first := json.loads(lines[0]), dict):
                file.keys = tuple(upgraded(first))  # It refuses a later version's record.
        try:
            texts = pyarrow.array(lines, pyarrow.binary()).cast(pyarrow.string())
        except pyarrow.ArrowInvalid:
            texts = pyarrow.array([line.decode(errors="replace") for line in lines])
        self.rows += len(lines)
        numbers = pyarrow.array(range(self.rows - len(lines), self.rows), pyarrow.int64())
        return pyarrow.table([numbers, [file.number] * len(lines), texts], schema=_SCHEMA)


def _new_lines(file: InputFile) -> Iterator[list[bytes]]:
    """Decoding in Python would take most of a report's time, so scored lines are passed on as they are."""
    table, file.version = file.table, _version(file.table.path)
    if table.is_log or _is_scored_lines(table.path):
        return table.new_lines()
    lines = (json.dumps(row, default=str).encode() for row, _ in table.rows())
    return iter(lambda: list(itertools.islice(lines, _BLOCK_ROWS)), [])


def _is_scored_lines(path: Path) -> bool:
    with contextlib.suppress(OSError, EOFError, zlib.error, ValueError, RecursionError):
        if path.is_file():
            with opened(path) as data:
                return data.peek(1).startswith(b"{") and "rewards" in json.loads(data.readline())
    return False


def _has_results(path: Path) -> bool:
    return any("rewards" in row for row, _ in itertools.islice(Table(path).rows(), 1))


def _version(path: Path) -> tuple[int, int]:
    try:
        info = path.stat()
    except OSError:  # It is standard input, or reading it will say what is wrong.
        return 0, 0
    return info.st_size, info.st_mtime_ns
