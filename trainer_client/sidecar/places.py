"""Where a client and a service on one machine meet: the private folder, and the sockets in it."""

import contextlib
import os
import socket
import stat
import tempfile
from pathlib import Path
from typing import IO, Any

from ..contract.errors import RewarddError, UnavailableError

SPARE_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")  # They stand in while the temporary folder takes no new files.
_LONGEST_BASE = 60  # A socket's whole path may have about 100 bytes.
_FILE_BYTES = 8192
_ROOMY_FILES = 64  # A folder with less room is passed over, since it would soon fail whoever is given it.


def runtime_folder() -> Path:
    """The user's private folder for sockets, logs, scratch folders and failure records.

    Ask again before each use: over days, a temporary folder may be emptied, fill up or turn read-only.
    """
    bases = list(SPARE_FOLDERS)
    with contextlib.suppress(FileNotFoundError):
        bases.insert(0, tempfile.gettempdir())
    reasons = []
    for base in dict.fromkeys(base for base in bases if len(os.fsencode(base)) < _LONGEST_BASE):
        folder = Path(base, _private_name())
        try:
            restore_folder(folder)
            if not (reason := why_unwritable(folder, files=_ROOMY_FILES)):
                with contextlib.suppress(FileNotFoundError):  # A cleaner is at work this very moment.
                    os.rmdir(tempfile.mkdtemp(dir=folder))  # A quota, for one, shows only in trying.
        except OSError as error:
            reason = f"cannot be written to ({error.strerror})"
        if not reason:
            return folder
        reasons.append(f"{folder} {reason}")
    raise UnavailableError(
        f"No temporary folder takes new files: {'; '.join(reasons)}. Mend one, or set TMPDIR to another place."
    )


def restore_folder(folder: Path) -> None:
    """Makes a folder again if a cleaner has removed it. It comes back private to this user."""
    os.makedirs(folder, mode=0o700, exist_ok=True)
    if folder.name != _private_name():
        return
    # Anyone may take the name while it is free.
    info = folder.lstat()
    if info.st_uid != os.getuid() or not stat.S_ISDIR(info.st_mode) or info.st_mode & 0o022:
        raise RewarddError(f"{folder} is not a folder private to this user. Remove it, or set TMPDIR to another place.")
    if info.st_mode & 0o077:  # Others could look but not write, so all that it holds is this user's.
        folder.chmod(0o700)


def why_unwritable(folder: str | Path, files: int) -> str | None:
    """Why that many small files cannot be made in a folder, or None if they can."""
    try:
        system = os.statvfs(folder)
    except OSError as error:
        return f"cannot be reached ({error.strerror})"
    if system.f_flag & os.ST_RDONLY or not os.access(folder, os.W_OK):
        return "is read-only"
    # A file system without a limit gives 0 as its total.
    if system.f_files and system.f_favail < files:
        return "is out of inodes"
    if system.f_blocks and system.f_bavail * system.f_frsize < files * _FILE_BYTES:
        return "is full"
    return None


def is_in_place(file: IO[Any], path: Path) -> bool:
    """Whether the path still leads to this open file."""
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except OSError:
        return False


def is_listening(path: str | Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        try:
            probe.connect(str(path))
        except (FileNotFoundError, ConnectionRefusedError):
            return False
        except (TimeoutError, BlockingIOError):
            pass  # Its backlog is full.
    return True


def _private_name() -> str:
    return f"rewardd-{os.getuid()}"
