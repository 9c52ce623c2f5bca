"""Reads a file's rows one at a time: JSON Lines, JSON arrays, CSV, TSV and Parquet, each of them gzipped or not."""

from __future__ import annotations

import contextlib
import csv
import gzip
import io
import itertools
import json
import sys
import zlib
from collections.abc import Collection, Iterator
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import ijson
import msgspec

from trainer_client.contract.columns import label_columns
from trainer_client.contract.errors import RewarddError

Row = dict[str, Any]
Sized = tuple[Row, int]  # A row, and roughly its size in the file.

SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")
_DELIMITERS = ",;\t"
_HEADER_LINES = 30  # A header is looked for this far down.
_CHUNK_CHARS = 2**16
_PARQUET_ROWS, _PARQUET_BYTES = 256, 2**24
_VERL_DUMP = {"output": "completion", "gts": "solution", "input": "prompt"}


class FileError(RewarddError):
    """A file cannot be read or written."""


def has_known_suffix(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(SUFFIXES)


class Table:
    """One file of rows. A `growing` one is a log's: its last line may be unfinished, and it may be removed."""

    def __init__(self, path: Path, *, growing: bool = False) -> None:
        self.path, self._growing = path, growing
        name = path.name.lower()
        self._gzipped = name.endswith(".gz")
        self._suffix = Path(name.removesuffix(".gz")).suffix
        if str(path) == "-":
            self._suffix, self.size = ".jsonl", None
        elif not path.exists() or path.is_dir():
            raise FileError(f"There is no file {path}. Check the path.")
        else:
            self.size = path.stat().st_size or None
        if self._suffix in (".xlsx", ".xls", ".ods", ".zip", ".bz2", ".xz", ".zst", ".arrow"):
            raise FileError(f"Cannot read a {self._suffix} file. Save {path} as one of {', '.join(SUFFIXES)}.")
        self._raw: IO[bytes] | None = None
        self._parquet_share = 0.0

    @property
    def share_read(self) -> float:
        if self._suffix == ".parquet":
            return self._parquet_share
        if not (self._raw and self.size):
            return 0.0
        return 1.0 if self._raw.closed else self._raw.tell() / self.size

    def rows(self, columns: Collection[str] = ()) -> Iterator[Sized]:
        """`columns` are those that the caller will look for. They tell a CSV file's header from a title above it."""
        sys.set_int_max_str_digits(0)  # Tests for programs hold integers of over 4,300 digits.
        try:
            with contextlib.ExitStack() as stack:
                self._raw = sys.stdin.buffer if str(self.path) == "-" else stack.enter_context(self.path.open("rb"))
                data: Any = gzip.GzipFile(fileobj=self._raw) if self._gzipped else self._raw
                if self._suffix == ".parquet":
                    yield from self._parquet(data)
                    return
                delimited = self._suffix in (".csv", ".tsv")
                errors = "replace" if self._growing else "strict"  # Its end may be half a character.
                text = io.TextIOWrapper(data, encoding="utf-8-sig", errors=errors, newline="" if delimited else None)
                yield from self._csv(text, columns) if delimited else self._json(text)
        except UnicodeDecodeError as error:
            raise FileError(
                f"{self.path} is not UTF-8 text ({error.reason}). Save it as UTF-8. If it is gzipped or Parquet, "
                "end its name in .gz or .parquet."
            ) from None
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise FileError(
                f"{self.path} is not a whole gzip file: {error}. Copy it again, or drop .gz from its name."
            ) from None
        except OSError as error:
            if self._growing and isinstance(error, FileNotFoundError):
                return
            raise FileError(f"Cannot read {self.path}: {error.strerror or error}. Check the file.") from None

    def _json(self, text: IO[str]) -> Iterator[Sized]:
        number = 1
        while (first := text.read(1)).isspace():
            number += first == "\n"
        if first == "[":
            yield from self._json_array(text)
            return
        for number, line in enumerate(itertools.chain([first + text.readline()], text), number):  # noqa: B020
            if line and not line.isspace():
                try:
                    row = _parsed(line)
                except (ValueError, RecursionError) as error:
                    if self._growing and not line.endswith("\n"):
                        return
                    raise FileError(
                        f"{self.path}, line {number}, is not JSON: {_cause(error)}. Each line must hold one whole JSON "
                        "object, or the file one array of them. Mend or remove that line."
                    ) from None
                yield row if type(row) is dict else self._object(row, f"line {number}"), len(line)

    def _json_array(self, text: IO[str]) -> Iterator[Sized]:
        rows = ijson.sendable_list()
        parser = ijson.items_coro(rows, "item")
        number, size, chunk = 0, _CHUNK_CHARS, "["
        try:
            parser.send(chunk.encode())
            while chunk:
                chunk = text.read(size)
                parser.send(chunk.encode()) if chunk else parser.close()
                for number, row in enumerate(rows, number + 1):  # noqa: B020
                    yield self._object(_with_floats(row), f"element {number}"), size // len(rows)
                # The parser reads an unfinished text again for each chunk, so a long row gets growing chunks.
                size = _CHUNK_CHARS if rows else 2 * size
                rows.clear()
        except ijson.JSONError as error:
            raise FileError(
                f"{self.path} is not a JSON array, after element {number + len(rows)}: {_cause(error)}. Mend it there. "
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
        skipped, delimiter = self._find_header(head, {column.casefold() for column in columns})
        reader = csv.reader(itertools.chain(head[skipped:], text), delimiter=delimiter, strict=True)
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
        """Chooses the header's line and the delimiter: those that yield the most wanted names, or else cells."""
        known = wanted | _VERL_DUMP.keys()
        delimiters = sorted(_DELIMITERS, key=lambda delimiter: (delimiter == "\t") != (self._suffix == ".tsv"))

        def merit(candidate: tuple[int, str]) -> tuple[int, bool]:
            cells = next(csv.reader([head[candidate[0]].replace("\0", "")], delimiter=candidate[1]), [])
            names = {cell.strip().casefold() for cell in cells} - {""}
            return len(names & known), len(names) > 1 and not names & known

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
                self._parquet_share += batch.num_rows / file.metadata.num_rows
                yield from zip(batch.to_pylist(), itertools.repeat(batch.nbytes // (batch.num_rows or 1)))
        except pyarrow.ArrowException as error:
            raise FileError(f"{self.path} is not a whole Parquet file: {_cause(error)}. Copy it again.") from None


def as_item(row: Row, columns: Collection[str]) -> Row:
    """Adds each wanted column that the row has only in another letter case, or under verl's name for it."""
    if all(column in row for column in columns):
        return row
    folded = {str(name).strip().casefold(): value for name, value in row.items()}
    if "output" in folded and "gts" in folded:
        folded = (
            {ours: folded.get(theirs) for theirs, ours in _VERL_DUMP.items()} | label_columns(folded["gts"]) | folded
        )
    heads = {name for column in columns for choice in column.split("|") for name in (choice, choice.partition(".")[0])}
    return {name: folded[name.casefold()] for name in heads if name.casefold() in folded} | row


def _parsed(line: str) -> Any:
    try:
        return _decode(line)
    except ValueError:  # Python's parser is slower, but takes what Python writes: NaN and lone surrogates.
        return json.loads(line)


_decode = msgspec.json.Decoder().decode


def _with_floats(value: Any) -> Any:
    """ijson's own option for this refuses integers past 64 bits, which golds can be."""
    if isinstance(value, dict):
        return {key: _with_floats(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_with_floats(entry) for entry in value]
    return float(value) if isinstance(value, Decimal) else value


def _cause(error: BaseException) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return (str(error).splitlines() or [type(error).__name__])[0].rstrip(". ")
