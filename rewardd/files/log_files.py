"""The names of a log's files, and the count of the records that it has lost."""

from __future__ import annotations

import contextlib
import gzip
import io
import os
import re
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import cast

import msgspec

RECORDS, COMPANION, LOSSES = ".jsonl", ".meta", ".losses"

_NAME = re.compile(r"(verdicts-\d{8}T\d{6}-.+-\d+\.\d+)\.jsonl(\.gz)?")
_LOSSES_BYTES = 80


def log_stem(path: Path) -> Path | None:
    """A log file's path without its ending, which compression does not change. It is None for any other file."""
    return path.with_name(match[1]) if (match := _NAME.fullmatch(path.name)) else None


def opened(path: Path) -> io.BufferedReader:
    """Opens a file for reading, gzipped or not. A log's file may have been compressed since it was listed."""
    if str(path) == "-":
        return open(0, "rb", closefd=False)
    if path.suffix.lower() != ".gz":
        with contextlib.suppress(FileNotFoundError):
            return path.open("rb")
        path = Path(f"{path}.gz")
    return cast("io.BufferedReader", gzip.open(path))


def private(path: str, flags: int) -> int:
    """An opener that makes files for their owner alone."""
    return os.open(path, flags, 0o600)


@dataclass
class Losses:
    """The records that are missing from some files. The service counts the first two kinds, and a reader the rest."""

    dropped: int = 0
    deleted: int = 0
    damaged: int = 0
    cut_files: int = 0

    def __add__(self, other: Losses) -> Losses:
        return Losses(*(one + two for one, two in zip(astuple(self), astuple(other), strict=True)))

    def sentences(self) -> list[str]:
        causes = (
            "Rows that the log dropped, because its disk was full or too slow",
            "Rows that were deleted from the log's start, to keep it within --log-mb",
            "Rows that are missing because their lines are damaged",
            "Compressed files that are damaged, and whose last rows are missing",
        )
        return [f"{cause}: {count:,}." for cause, count in zip(causes, astuple(self), strict=True) if count]

    def write(self, path: Path) -> None:
        """The file is overwritten in place, at one length, so this works on a full disk too."""
        with open(private(str(path), os.O_WRONLY | os.O_CREAT), "wb") as file:
            file.write(msgspec.json.encode({"dropped": self.dropped, "deleted": self.deleted}).ljust(_LOSSES_BYTES))


def read_losses(folder: Path) -> Losses:
    """What all the services that wrote to a log's folder have lost."""
    total = Losses()
    for path in folder.glob(f"verdicts-*{LOSSES}"):
        with contextlib.suppress(OSError, ValueError):
            total += msgspec.json.decode(path.read_bytes(), type=Losses)
    return total
