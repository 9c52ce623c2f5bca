"""Ties processes and scratch folders to their owners, so that none is left behind."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import os
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Collection
from pathlib import Path

LINUX = sys.platform == "linux"
KILLED_FROM_OUTSIDE = (-signal.SIGKILL, -signal.SIGTERM)  # exit codes, where the service sent no signal
libc = ctypes.CDLL(None, use_errno=True)

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 36, 38


def die_with_parent(wanted: bool = True) -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL if wanted else 0)


def adopt_orphans() -> None:
    """Descendants that lose their parent become this process's children, even those that left its group."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def forbid_new_privileges() -> None:
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)


def _prctl(option: int, value: int) -> None:
    if LINUX:
        libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def kill_group(pid: int) -> None:
    """The process may not have made its group yet."""
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)


def kill_orphans(own: Callable[[], Collection[int]]) -> None:
    """Ends adopted processes: the children in another session, other than those that `own` gives."""
    listing = Path(f"/proc/self/task/{os.getpid()}/children")
    for _ in range(1000):  # each round uncovers one more generation
        try:
            children = [int(pid) for pid in listing.read_text().split()]
        except OSError:
            return  # without this file, only process groups are ended
        orphans = []
        for pid in children:
            with contextlib.suppress(ProcessLookupError):
                if os.getsid(pid) != os.getsid(0) and pid not in own():
                    kill_group(pid)
                    orphans.append(pid)
        if not orphans:
            return
        for pid in orphans:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, 0)


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    with contextlib.suppress(ValueError):
        return f"died of {signal.Signals(-code).name} ({signal.strsignal(-code)})"
    return f"died of signal {-code}"


def remove_folder(path: str | Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    if os.path.lexists(path):  # a reward made a folder that its owner cannot enter
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                with contextlib.suppress(OSError):
                    if not folder.is_symlink():
                        folder.chmod(0o700)
        shutil.rmtree(path, ignore_errors=True)


class ScratchRoot:
    """The folder for one fork server's scratch folders. It is locked while in use, so that stale ones can be told."""

    def __init__(self, parent: Path) -> None:
        parent.mkdir(mode=0o700, exist_ok=True)  # a cleaner of /tmp may have taken it
        self.path = tempfile.mkdtemp(prefix="scratch-", dir=parent)
        self._lock = os.open(self.path, os.O_RDONLY)
        with contextlib.suppress(OSError):  # some network file systems have no locks
            fcntl.flock(self._lock, fcntl.LOCK_SH)

    def remove(self) -> None:
        remove_folder(self.path)
        os.close(self._lock)


def remove_stale_scratch(parent: Path) -> None:
    """Clears up after services that were killed together with their fork servers."""
    for folder in parent.glob("scratch-*"):
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                if time.time() - os.fstat(descriptor).st_mtime > 5:  # a new one may not be locked yet
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove_folder(folder)
            finally:
                os.close(descriptor)
