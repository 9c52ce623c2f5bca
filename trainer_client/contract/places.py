"""Where a client and a service on one machine meet: the private folder, and the sockets in it."""

from __future__ import annotations

import os
import socket
import stat
import tempfile
from pathlib import Path

from .errors import RewarddError


def runtime_folder() -> Path:
    """The user's private folder for sockets, logs and failure records."""
    base = tempfile.gettempdir()
    # A socket's path may have about 100 bytes.
    folder = Path(base if len(os.fsencode(base)) < 60 else "/tmp") / f"rewardd-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    info = folder.lstat()
    if info.st_uid != os.getuid() or not stat.S_ISDIR(info.st_mode) or info.st_mode & 0o077:
        raise RewarddError(f"{folder} is not a folder private to this user. Remove it, or set TMPDIR to another place.")
    return folder


def is_listening(path: str | Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        try:
            probe.connect(str(path))
        except (FileNotFoundError, ConnectionRefusedError):
            return False
        except (TimeoutError, BlockingIOError):
            pass  # its backlog is full
    return True
