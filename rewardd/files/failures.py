"""Failure records: the items that timed out, crashed or raised, as JSON Lines that `rewardd score` reads as they are.

A record is the item's own columns, and two more keys:

    "format_version": 1, "failure": {"time": ..., "reward": SPEC, "status": ..., "detail": ..., "seconds": ...}
"""

from __future__ import annotations

import contextlib
import json
import logging
import os
from collections.abc import Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from trainer_client.contract import limits
from trainer_client.contract.batches import Batch
from trainer_client.contract.descriptions import Description
from trainer_client.contract.errors import RewarddError
from trainer_client.contract.results import Result
from trainer_client.sidecar.places import restore_folder

from .log import append_whole
from .scored import row_at

log = logging.getLogger(__name__)

VERSION = 1


class FailureLog:
    """Keeps the newest records within `most_bytes`: half in the file, and half in its predecessor, NAME.1."""

    def __init__(self, path: Path, most_bytes: int) -> None:
        self.path = path.absolute()
        self._file_bytes = most_bytes // 2
        self._complained = False
        if most_bytes and (self.path.is_dir() or not os.access(self.path.parent, os.W_OK)):
            raise RewarddError(f"Cannot keep failure records in {path}. Give --failures a file in a writable folder.")

    def write(self, description: Description, batch: Batch, place: int, result: Result) -> None:
        if place in batch.rejections or not self._file_bytes:
            return  # A rejected item's text never arrived.
        line = (json.dumps(_record(description, batch, place, result)) + "\n").encode()
        if len(line) > self._file_bytes:
            return
        try:
            with contextlib.suppress(FileNotFoundError):
                if self.path.stat().st_size + len(line) > self._file_bytes:
                    self.path.replace(f"{self.path}.1")
            restore_folder(self.path.parent)
            append_whole(self.path, line)
        except (OSError, RewarddError) as error:  # A full disk must not cost a score.
            if not self._complained:
                log.error("Cannot write a failure record: %s", error)
            self._complained = True


def spec_of(row: Mapping[str, Any]) -> str | None:
    """The spec that a failure record failed under, or None for any other row."""
    failure = row.get("failure")
    if "format_version" not in row or not isinstance(failure, Mapping):
        return None
    if row["format_version"] != VERSION:
        raise RewarddError(f"This failure record has format {row['format_version']!r}. Upgrade rewardd to read it.")
    return str(failure.get("reward"))


def _record(description: Description, batch: Batch, place: int, result: Result) -> dict[str, Any]:
    failure = {
        "time": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "reward": description.spec.portable,
        "status": result.status.value,
        "detail": result.detail,
        "seconds": result.seconds,
    }
    row = row_at(batch, place, description.completion_column, limits.COLUMNS_BYTES)
    return {**row, "format_version": VERSION, "failure": failure}
