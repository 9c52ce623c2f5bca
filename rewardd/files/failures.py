"""Failure records: the items that timed out, crashed or raised, in a file that `rewardd score` reads as it is."""

import contextlib
import logging
import os
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from trainer_client.contract import limits
from trainer_client.contract.errors import RewarddError
from trainer_client.sidecar.places import restore_folder

from .log_files import private
from .recording import ScoredCall, as_line
from .records import FAILURE_VERSION
from .replay import ReplaySettings

log = logging.getLogger(__name__)

# The handler measures a line in characters. In this encoding each is one byte of the line's UTF-8.
_BYTES = "latin-1"


class _RotatingFiles(RotatingFileHandler):
    """Its files are private, it counts the lines that it deletes, and it raises what goes wrong."""

    deleted = 0

    def _open(self) -> TextIOWrapper:
        restore_folder(Path(self.baseFilename).parent)
        return open(self.baseFilename, "a", encoding=_BYTES, opener=private)

    def doRollover(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            self.deleted += Path(f"{self.baseFilename}.1").read_bytes().count(b"\n")
        super().doRollover()

    def handleError(self, record: logging.LogRecord) -> None:
        raise


class FailureLog:
    """Keeps the newest records within `most_bytes`: half in the file, and half in its predecessor, NAME.1."""

    def __init__(self, path: Path, most_bytes: int) -> None:
        self.path = path.absolute()
        if most_bytes and (self.path.is_dir() or not os.access(self.path.parent, os.W_OK)):
            raise RewarddError(f"Cannot keep failure records in {path}. Give --failures a file in a writable folder.")
        self._files = _RotatingFiles(self.path, maxBytes=most_bytes // 2, backupCount=1, delay=True)
        self._complained = False

    def write(self, call: ScoredCall, reward: int, place: int, settings: ReplaySettings) -> int:
        """Returns how many records were lost by it: this one, or older ones that made room for it."""
        if place in call.request.batch.rejections or not self._files.maxBytes:
            return 0  # A rejected item's text never arrived.
        line = _line(call, reward, place, settings)
        self._files.deleted, unwritten, why = 0, 0, "they have filled --failures-mb, so the oldest are deleted"
        try:
            if len(line) > self._files.maxBytes:
                raise OSError("one takes over half of --failures-mb")
            with contextlib.closing(self._files):  # A cleaner may remove the file, so it is opened for each record.
                self._files.emit(logging.makeLogRecord({"msg": line[:-1].decode(_BYTES)}))
        except (OSError, RewarddError) as error:  # A full disk must not cost a score.
            unwritten, why = 1, str(error)
        if (lost := self._files.deleted + unwritten) and not self._complained:
            self._complained = True
            log.warning("Failure records are being dropped: %s. rewardd_failures_dropped_total counts them.", why)
        return lost


def _line(call: ScoredCall, reward: int, place: int, settings: ReplaySettings) -> bytes:
    record, result = call.whole_record(reward, place, limits.COLUMNS_BYTES), call.results[reward][place]
    failure = {
        "time": call.time.isoformat(timespec="seconds"),
        "reward": call.descriptions[reward].spec.portable,
        "status": result.status.value,
        "detail": result.detail,
        "seconds": result.seconds,
    }
    return as_line(record | {"settings": settings, "format_version": FAILURE_VERSION, "failure": failure})
