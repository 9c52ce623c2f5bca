"""Locks and removes the folders that children write in. `shutil.rmtree` fails on one that is deep, or closed."""

import contextlib
import errno
import fcntl
import os
import stat
import time
from collections.abc import Iterable


def hold(path: str) -> int:
    """While this descriptor is open, its lock tells other services, and systemd's cleaner, that a folder is in use."""
    descriptor = os.open(path, os.O_RDONLY)
    with contextlib.suppress(OSError):  # Some network file systems have no locks.
        fcntl.flock(descriptor, fcntl.LOCK_SH)
    return descriptor


def remove_unheld(folders: Iterable[os.PathLike[str]], spared_seconds: float = 0) -> None:
    """Clears up after processes that were killed. A new folder, which may not be held yet, can be spared."""
    for folder in folders:
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                if not spared_seconds or time.time() - os.fstat(descriptor).st_mtime > spared_seconds:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove(os.fspath(folder))
            finally:
                os.close(descriptor)


def remove(path: str) -> None:
    """Removes a folder as far as it can. A path that is empty, or names no folder, is left alone."""
    try:
        os.rmdir(path)  # Most are empty.
    except OSError as error:
        with contextlib.suppress(OSError):
            if error.errno not in (errno.ENOENT, errno.ENOTDIR):
                empty(path)
                os.rmdir(path)


def empty(path: str) -> None:
    """No process may still be at work in it. No link below it is followed."""
    here = _open(os.path.join(path, ""), None)  # With the slash, the path itself may be a descriptor's link in /proc.
    try:
        levels = [("", os.listdir(here))]  # Each folder down to `here`, and what is left to remove in it.
        while len(levels) > 1 or levels[0][1]:
            if left := levels[-1][1]:
                with contextlib.suppress(FileNotFoundError):  # A cleaner may be quicker.
                    if stat.S_ISDIR(os.lstat(name := left.pop(), dir_fd=here).st_mode):
                        here = _step(here, name)
                        levels.append((name, os.listdir(here)))
                    else:
                        os.unlink(name, dir_fd=here)
            else:
                here = _step(here, "..")
                os.rmdir(levels.pop()[0], dir_fd=here)
    finally:
        os.close(here)


def _step(folder: int, name: str) -> int:
    entered = _open(name, folder)
    os.close(folder)
    return entered


def _open(name: str, parent: int | None) -> int:
    if ~os.lstat(name, dir_fd=parent).st_mode & stat.S_IRWXU:  # A reward may close a folder to its owner.
        os.chmod(name, stat.S_IRWXU, dir_fd=parent)
    return os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
