"""Writes a command's output, so that no good file is lost by it, and no private row becomes public."""

import base64
import codecs
import contextlib
import csv
import gzip
import json
import os
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .log_files import COMPANION, log_stem
from .reading import FileError, format_of

Write = Callable[[Mapping[str, Any]], object]

_PARQUET_ROWS = 256


@contextlib.contextmanager
def row_writer(path: Path | None, flag: str, inputs: Sequence[Path], *, like_input: bool = False) -> Iterator[Write]:
    """Writes rows as JSON Lines to an `output_file`. `-` is standard output, and None drops them.

    With `like_input` the rows are those of the inputs, so they can keep the format of a Parquet, CSV or TSV file.
    """
    if path is None or str(path) == "-":
        yield _json_lines(sys.stdout.buffer) if path else lambda row: None
        sys.stdout.flush()
        return
    suffix = format_of(path)
    if suffix in (".csv", ".tsv", ".parquet") and not (like_input and set(map(format_of, inputs)) == {suffix}):
        raise FileError(f"The output is JSON Lines. Give {flag} a name that ends in .jsonl, not {suffix}.")
    with (
        output_file(path, flag, inputs) as draft,
        gzip.open(draft, "wb", 5) if path.suffix.lower() == ".gz" else draft.open("wb") as stream,
    ):
        if suffix == ".parquet":
            yield from _parquet(stream, inputs)
        else:
            yield _delimited(stream, suffix) if suffix in (".csv", ".tsv") else _json_lines(stream)


def _parquet(stream: Any, inputs: Sequence[Path]) -> Iterator[Write]:
    import pyarrow
    import pyarrow.parquet

    rows: list[Mapping[str, Any]] = []

    def flush() -> None:
        file.write_table(pyarrow.Table.from_pylist(rows, schema))
        rows.clear()

    def write(row: Mapping[str, Any]) -> None:
        rows.append(row)
        if len(rows) == _PARQUET_ROWS:
            flush()

    try:
        schema = pyarrow.unify_schemas(map(pyarrow.parquet.read_schema, inputs), promote_options="permissive")
        with pyarrow.parquet.ParquetWriter(stream, schema) as file:
            yield write
            flush()
    except pyarrow.ArrowException as error:
        raise FileError(f"Cannot write these rows as Parquet: {error}. Give a name that ends in .jsonl.") from None


def _delimited(stream: Any, suffix: str) -> Write:
    header: list[str] = []

    def write(row: Mapping[str, Any]) -> None:
        if not header:
            header.extend(row)
            table.writeheader()
        if row.keys() - header:
            raise FileError("These rows do not all have the same columns. Give a name that ends in .jsonl.")
        table.writerow(row)

    table = csv.DictWriter(codecs.getwriter("utf-8")(stream), header, delimiter="\t" if suffix == ".tsv" else ",")
    return write


@contextlib.contextmanager
def output_file(path: Path, flag: str, inputs: Sequence[Path]) -> Iterator[Path]:
    """Gives the path of a draft, which replaces `path` once it is whole. `inputs` are the files that it is made from.

    It refuses to replace an input, and lets nobody read the output who cannot read them all.
    """
    try:
        if path.exists() and not path.is_file():  # It is a device or a pipe.
            yield path
            return
        target = path.resolve()
        if target.exists() and any(_holds(file, target) for file in inputs):
            raise FileError(f"{flag} {path} would replace a file that is being read. Give it another name.")
        # The draft's folder is private, so its mode does not matter until it is whole.
        with tempfile.TemporaryDirectory(".partial", ".", target.parent) as folder:
            yield (draft := Path(folder, path.name))
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            mode = (target if target.exists() else draft).stat().st_mode & 0o777
            for source in inputs:
                mode &= _readers(source, target, draft.stat().st_gid)
            draft.chmod(mode)
            draft.replace(target)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror}. Give {flag} a file in a writable folder.") from None


def _holds(source: Path, target: Path) -> bool:
    """Whether an input is the target, under any name, or is a log file whose companion is."""
    if (stem := log_stem(source)) and target.name.removesuffix(".gz") == stem.name + COMPANION:
        return True
    with contextlib.suppress(OSError):
        return os.path.samestat(os.fstat(0) if str(source) == "-" else source.stat(), target.stat())
    return False


def _readers(source: Path, target: Path, group: int) -> int:
    """The permissions that a copy of a file may have. A file in a private folder is private, and so is a pipe."""
    source = source.resolve()
    if not source.is_file():
        return stat.S_IRWXU
    allowed = 0o777
    for path in (source, *(folder for folder in source.parents if folder not in target.parents)):
        info = path.stat()
        mode = info.st_mode if path is source else info.st_mode << 2  # A folder must let them pass, not read.
        if not mode & stat.S_IROTH:
            allowed &= 0o770 if mode & stat.S_IRGRP and info.st_gid == group else stat.S_IRWXU
    return allowed


def _json_lines(stream: Any) -> Write:
    # A lone surrogate cannot be UTF-8, and backslashreplace spells it just as JSON does.
    return lambda row: stream.write((_encode(row) + "\n").encode(errors="backslashreplace"))


def _plain(value: Any) -> str:
    """Parquet has images, dates and decimals."""
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


_encode = json.JSONEncoder(ensure_ascii=False, default=_plain).encode
