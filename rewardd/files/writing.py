"""Writes files so that an interrupted run never leaves a damaged file in place of a good one."""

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

from .reading import FileError

Write = Callable[[Mapping[str, Any]], object]


@contextlib.contextmanager
def json_lines(path: Path | None) -> Iterator[Write]:
    """Writes rows to a file, which takes its name once it is whole. `-` is standard output, and None drops them."""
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
            raise _unwritable(path, "--output", error) from None


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not path.is_file():  # It is a device or a pipe.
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


def write_whole(path: Path, text: str, flag: str) -> None:
    try:
        with _replacing(path) as file:
            file.write(text.encode(errors="replace"))
    except OSError as error:
        raise _unwritable(path, flag, error) from None


def _unwritable(path: Path, flag: str, error: OSError) -> FileError:
    return FileError(f"Cannot write {path}: {error.strerror}. Give {flag} a file in a writable folder.")


def _writer(stream: Any) -> Write:
    # A lone surrogate cannot be UTF-8, and backslashreplace spells it just as JSON does.
    return lambda row: stream.write((_encode(row) + "\n").encode(errors="backslashreplace"))


def _plain(value: Any) -> str:
    """Parquet has images, dates and decimals."""
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


_encode = json.JSONEncoder(ensure_ascii=False, default=_plain).encode
