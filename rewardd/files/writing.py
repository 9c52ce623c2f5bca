"""Writes JSON Lines so that an interrupted run never leaves a damaged file in place of a good one."""

from __future__ import annotations

import base64
import contextlib
import gzip
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from trainer_client.contract.results import Result

from .reading import FileError

Write = Callable[[Mapping[str, Any]], object]


def as_stored(result: Result) -> dict[str, Any]:
    """A result as a scored file holds it. Only a combination's has `parts` and `case`."""
    stored = vars(result) | {"parts": {spec: as_stored(part) for spec, part in result.parts.items()}}
    return {key: value for key, value in stored.items() if value or key not in ("parts", "case")}


@contextlib.contextmanager
def json_lines(path: Path | None) -> Iterator[Write]:
    """`-` is standard output, and None nowhere. A file takes its name only once it is whole."""
    if path is None:
        yield lambda row: None
    elif str(path) == "-":
        yield _writer(sys.stdout.buffer)
        sys.stdout.buffer.flush()
    else:
        if path.suffix.lower() in (".csv", ".tsv", ".parquet"):
            raise FileError(f"The output is JSON Lines. Give --output a name that ends in .jsonl, not {path.suffix}.")
        try:
            with (
                _replacing(path) as file,
                gzip.open(file, "wb", 5) if path.suffix == ".gz" else contextlib.nullcontext(file) as stream,
            ):
                yield _writer(stream)
        except OSError as error:
            raise FileError(
                f"Cannot write {path}: {error.strerror}. Give --output a file in a writable folder."
            ) from None


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not path.is_file():  # a device or a pipe
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with draft.open("wb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _writer(stream: Any) -> Write:
    # A lone surrogate cannot be UTF-8, and backslashreplace spells it just as JSON does.
    return lambda row: stream.write((_encode(row) + "\n").encode(errors="backslashreplace"))


def _plain(value: Any) -> str:
    """Parquet has images, dates and decimals."""
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


_encode = json.JSONEncoder(ensure_ascii=False, default=_plain).encode
