"""Reads a file's rows one at a time: JSON Lines, JSON arrays, CSV, TSV and Parquet, each of them gzipped or not."""

import codecs
import contextlib
import csv
import functools
import gzip
import io
import itertools
import json
import sys
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, Any

import ijson
import msgspec

from trainer_client.contract.errors import RewarddError

from .companions import Companion
from .items import header_names
from .log_files import Losses, log_stem, opened
from .records import START, is_from_service, upgraded

Row = dict[str, Any]
Sized = tuple[Row, int]  # A row, and roughly its size in the file.

SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")
_DELIMITERS = ",;\t"
_HEADER_LINES = 30  # A header is looked for this far down.
_ARRAY_BYTES = 2**22  # The parser reads an unfinished text again with each piece of an array, so they are large.
_BLOCK_BYTES = 2**20
_PARQUET_ROWS, _PARQUET_BYTES = 256, 2**24


class FileError(RewarddError):
    """A file cannot be read or written."""


def format_of(path: Path) -> str:
    """A file's suffix, in lower case and without `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


class Table:
    """One file of rows. In a file of records, a damaged line is counted in `losses`. In any other it is an error."""

    def __init__(self, path: Path) -> None:
        self.path, self.losses = path, Losses()
        self.is_log = bool(log_stem(path))  # Its last line may be unfinished, and it may be compressed or removed.
        self._suffix = format_of(path)
        self._offset = 0  # How far `new_lines` has read.
        if not (str(path) == "-" or self.is_log or path.exists()):
            raise FileError(f"There is no file {path}. Check the path.")
        if self._suffix in (".xlsx", ".xls", ".ods", ".zip", ".bz2", ".xz", ".zst", ".arrow"):
            raise FileError(f"Cannot read a {self._suffix} file. Save {path} as one of {', '.join(SUFFIXES)}.")

    def rows(self, columns: Collection[str] = ()) -> Iterator[Sized]:
        """`columns` are those that the caller will look for. They tell a CSV file's header from a title above it."""
        sys.set_int_max_str_digits(0)  # Tests for programs hold integers of over 4,300 digits.
        with self._explained(), opened(self.path) as data:
            for row, size in self._read(data, columns):
                yield upgraded(row), size

    def new_lines(self) -> Iterator[list[bytes]]:
        """The lines that the file has gained since the last call, in blocks and not decoded."""
        with self._explained(), opened(self.path) as data:
            data.seek(self._offset)
            buffered = io.BufferedReader(data, 2**17)  # gzip's own lines come far more slowly.
            is_whole = True
            while is_whole and (lines := buffered.readlines(_BLOCK_BYTES)):
                if self.is_log and not (is_whole := lines[-1].endswith(b"\n")):
                    lines.pop()  # The service is still writing it.
                self._offset += sum(map(len, lines))
                yield list(itertools.filterfalse(bytes.isspace, lines))

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        """A log that has been deleted has had its rows counted by the service, so that is no error."""
        try:
            yield
        except UnicodeDecodeError as error:
            raise FileError(
                f"{self.path} is not UTF-8 text ({error.reason}). Save it as UTF-8. If it is gzipped or Parquet, "
                "end its name in .gz or .parquet."
            ) from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            if not self.is_log:
                remedy = "Copy it again, or drop .gz from its name."
                raise FileError(f"{self.path} is not a whole gzip file: {error}. {remedy}") from None
            self.losses.cut_files = 1
        except OSError as error:
            if not (self.is_log and isinstance(error, FileNotFoundError)):
                raise FileError(f"Cannot read {self.path}: {error.strerror or error}. Check the file.") from None

    def _read(self, data: io.BufferedReader, columns: Collection[str]) -> Iterator[Sized]:
        if self._suffix == ".parquet":
            return self._parquet(data)
        if data.peek(3).startswith(codecs.BOM_UTF8):
            data.read(3)
        if self._suffix in (".csv", ".tsv"):
            return self._csv(io.TextIOWrapper(data, encoding="utf-8", newline=""), columns)
        start = data.peek(64).lstrip()
        if self.is_log or START.match(start):
            return self._records(data)
        if start.startswith(b"["):
            return self._json_array(data)
        return self._json_lines(io.TextIOWrapper(data, encoding="utf-8"))

    def _records(self, data: IO[bytes]) -> Iterator[Sized]:
        companion = functools.cache(lambda: Companion(self.path))
        for line in data:
            try:
                row = _parsed(line)
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                being_written = self.is_log and not line.endswith(b"\n")
                self.losses.damaged += not (being_written or line.isspace())
            elif isinstance(row.get("stored"), dict) and is_from_service(row):
                yield companion().restore(row), len(line) + companion().size_of(row)
            else:
                yield row, len(line)

    def _json_lines(self, text: IO[str]) -> Iterator[Sized]:
        for number, line in enumerate(text, 1):
            if not line.isspace():
                try:
                    row = _parsed(line)
                except (ValueError, RecursionError) as error:
                    raise FileError(
                        f"{self.path}, line {number}, is not JSON: {_cause(error)}. Each line must hold one whole JSON "
                        "object, or the file one array of them. Mend or remove that line."
                    ) from None
                yield self._object(row, f"line {number}"), len(line)

    def _json_array(self, data: IO[bytes]) -> Iterator[Sized]:
        number = 0
        try:
            for number, row in enumerate(ijson.items(data, "item", buf_size=_ARRAY_BYTES), 1):
                # This turns decimals into floats. ijson's own option refuses integers past 64 bits, which golds can be.
                text = _encode(self._object(row, f"element {number}"))
                yield _parsed(text), len(text)
        except ijson.JSONError as error:
            raise FileError(
                f"{self.path} is not a JSON array, after element {number}: {_cause(error)}. Mend it there. "
                "JSON Lines must hold one object a line, not an array, and may hold NaN, which an array may not."
            ) from None

    def _object(self, row: Any, place: str) -> Row:
        if not isinstance(row, dict):
            raise FileError(f'{self.path}, {place}, is not a JSON object. Write rows as {{"completion": ...}}.')
        return row

    def _csv(self, text: IO[str], columns: Collection[str]) -> Iterator[Sized]:
        """Every cell stays text, so that a gold such as 007 or 1.50 is what it was."""
        csv.field_size_limit(2**30)
        head = list(itertools.islice(text, _HEADER_LINES))
        if not "".join(head).strip():
            return
        skipped, delimiter = self._find_header(head, header_names(columns))
        lines, spaced = itertools.chain(head[skipped:], text), f"{delimiter} " in head[skipped]
        reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=spaced)
        remedy = (
            f"Put a cell in double quotes if it holds {delimiter!r}, a line break or a quote, and double its quotes."
        )
        try:
            header = [name.strip() for name in next(reader)]
            if twice := next((name for name in header if name and header.count(name) > 1), None):
                raise FileError(f"{self.path} has two columns named {twice!r}. Rename one.")
            while header and not header[-1]:
                header.pop()
            for cells in reader:
                if not "".join(cells).strip():
                    continue
                if "".join(cells[len(header) :]).strip():
                    raise FileError(
                        f"{self.path}, line {reader.line_num + skipped}, has {len(cells)} cells, and the header "
                        f"{len(header)}. {remedy}"
                    )
                pairs = enumerate(itertools.zip_longest(header, cells[: len(header)]), 1)
                row = {name or f"column {index}": cell for index, (name, cell) in pairs if name or cell}
                yield row, sum(map(len, cells))
        except csv.Error as error:
            raise FileError(f"{self.path}, line {reader.line_num + skipped}: {error}. {remedy}") from None

    def _find_header(self, head: list[str], wanted: set[str]) -> tuple[int, str]:
        """The header's line and the delimiter. It is the first line with a wanted name, or else with several cells.

        DuckDB's and Python's own sniffers go by the commas in completions, and can pass over rows without a word.
        """
        delimiters = sorted(_DELIMITERS, key=lambda delimiter: (delimiter == "\t") != (self._suffix == ".tsv"))

        def merit(candidate: tuple[int, str]) -> tuple[bool, bool]:
            cells = next(csv.reader([head[candidate[0]].replace("\0", "")], delimiter=candidate[1]), [])
            names = {cell.strip().casefold() for cell in cells} - {""}
            return bool(names & wanted), len(names) > 1

        return max(itertools.product(range(len(head)), delimiters), key=merit)

    def _parquet(self, data: IO[bytes]) -> Iterator[Sized]:
        import pyarrow
        import pyarrow.parquet

        try:
            file = pyarrow.parquet.ParquetFile(data, buffer_size=2**20, pre_buffer=False)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            row_bytes = max((group.total_byte_size // (group.num_rows or 1) for group in groups), default=0)
            at_once = min(_PARQUET_ROWS, _PARQUET_BYTES // (row_bytes + 1) + 1)
            for batch in file.iter_batches(at_once, use_threads=False):
                yield from zip(batch.to_pylist(), itertools.repeat(batch.nbytes // (batch.num_rows or 1)))
        except pyarrow.ArrowException as error:
            raise FileError(f"{self.path} is not a whole Parquet file: {_cause(error)}. Copy it again.") from None


def _parsed(line: str | bytes) -> Any:
    try:
        return _decode(line)
    except ValueError:  # Python's parser is slower, but takes what Python writes: NaN and lone surrogates.
        return json.loads(line)


_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder(decimal_format="number").encode


def _cause(error: BaseException) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at column {error.colno}"
    text = error.args[0].decode(errors="replace") if error.args and isinstance(error.args[0], bytes) else str(error)
    return (text.splitlines() or [type(error).__name__])[0].rstrip(". ")
