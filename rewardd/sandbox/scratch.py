"""Scratch folders. Each child that runs a user's code has one for its temporary files."""

import contextlib
import fcntl
import functools
import os
import shutil
import tempfile
import time
from pathlib import Path

from trainer_client.contract.errors import RewarddError
from trainer_client.sidecar.places import runtime_folder, why_unwritable

_PREFIX = "scratch-"
_NEW_SECONDS = 5
_MOMENT_SECONDS = 0.02


def make_scratch() -> str:
    """Runs in the server. It raises OSError, with the cause and the remedy, if there is no place for one."""
    try:
        try:
            return _make_in(_folder_at(time.monotonic() // _MOMENT_SECONDS))
        except OSError:  # A cleaner may be at work this very moment.
            time.sleep(0.05)
            return _make_in(runtime_folder())
    except RewarddError as error:
        raise OSError(f"it needs a scratch folder. {error}") from None


@functools.lru_cache(1)
def _folder_at(moment: float) -> Path:
    """Children are often forked by the dozen, and one look at the temporary folder serves them all."""
    return runtime_folder()


def _make_in(folder: Path) -> str:
    os.mkdir(path := f"{folder}/{_PREFIX}{os.urandom(8).hex()}", 0o700)
    return path


def why_no_scratch() -> str | None:
    try:
        runtime_folder()
    except RewarddError as error:
        return str(error)
    return None


def remove_scratch(path: str | Path) -> None:
    with contextlib.suppress(OSError):  # Most are empty.
        return os.rmdir(path)
    shutil.rmtree(path, ignore_errors=True)
    if os.path.lexists(path):  # A reward has made a folder that its owner cannot enter.
        with contextlib.suppress(OSError):
            os.chmod(path, 0o700)
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                with contextlib.suppress(OSError):
                    if not folder.is_symlink():
                        folder.chmod(0o700)
        shutil.rmtree(path, ignore_errors=True)


def remove_stale_scratch() -> None:
    """Clears up after services that were killed together with their fork servers."""
    for folder in () if why_no_scratch() else runtime_folder().glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                if time.time() - os.fstat(descriptor).st_mtime > _NEW_SECONDS:  # A new one may not be locked yet.
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove_scratch(folder)
            finally:
                os.close(descriptor)


class Scratch:
    """Makes a folder this child's temporary one. Its lock tells other services, and systemd, that it is in use."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.descriptor = os.open(path, os.O_RDONLY)
        with contextlib.suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(self.descriptor, fcntl.LOCK_SH)
        os.environ["TMPDIR"] = tempfile.tempdir = path

    def has_room(self, files: int) -> bool:
        return not why_unwritable(self.path, files)
