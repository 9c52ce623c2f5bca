"""Two ways to keep a child from writing outside its own folders: Landlock, and read-only mounts where it is missing."""

import contextlib
import ctypes
import errno
import os
from pathlib import Path

from ..kernel import landlock, mounts
from .messages import LoadError, SandboxRules

_LOG_SUFFIXES = (".txt", ".log", ".jsonl", ".csv")


def make_granted(rules: SandboxRules) -> None:
    """Only what exists can be granted. A path that is missing becomes a folder, unless it is named like a log."""
    for path in map(Path, rules.grants.writable):
        try:
            if not path.exists():
                is_log = path.suffix in _LOG_SUFFIXES
                os.makedirs(path.parent if is_log else path, exist_ok=True)
                if is_log:
                    path.touch()
        except OSError as error:
            raise LoadError(f"{path}, which is granted with writable, cannot be made: {error.strerror}") from None


class LandlockRules:
    """They also hide the service's secrets."""

    def __init__(self, rules: SandboxRules) -> None:
        from landlock import FSAccess

        ctypes.set_errno(0)  # The package takes a stale errno for a failure.
        handled = FSAccess.all() & ~(FSAccess.EXECUTE | FSAccess.READ_DIR | FSAccess.IOCTL_DEV)
        if not rules.secrets:
            handled &= ~FSAccess.READ_FILE
        self._granted, self._secrets = rules.grants.writable, set(map(os.path.realpath, rules.secrets))
        self._handled, self._reading = int(handled), int(FSAccess.READ_FILE)
        self._for_files = int(handled & FSAccess.all_file())

    def apply(self, scratch: str) -> None:
        ruleset = landlock.new_ruleset(self._handled)
        landlock.allow(ruleset, os.devnull, self._for_files)
        if scratch:
            landlock.allow(ruleset, scratch, self._handled)
        for path in self._granted:
            landlock.allow(ruleset, path, self._handled if os.path.isdir(path) else self._for_files)
        for readable in landlock.around("/", self._secrets) if self._secrets else ():
            with contextlib.suppress(OSError):
                landlock.allow(ruleset, readable, self._reading)
        landlock.restrict_self(ruleset)


def mount_read_only(rules: SandboxRules, scratch: str) -> None:
    """Gives this process the same files as before, in a mount namespace where only its own folders can be written."""
    mounts.unshare_mounts()
    writable = [os.path.realpath(path) for path in (scratch, *rules.grants.writable) if path]
    for path in writable:
        mounts.mount(path, path, mounts.BIND | mounts.RECURSIVE)
    for secret in filter(os.path.isfile, rules.secrets):
        mounts.mount(os.devnull, secret, mounts.BIND)
        mounts.make_read_only(secret)  # That closes the device, so reading fails as it does under Landlock.
    open_below = tuple(os.path.join(path, "") for path in writable)
    # In a chroot the root is not listed, and cannot be made read-only.
    for target, flags in ({"/": 0} | mounts.mount_points()).items():
        try:
            if not os.path.join(target, "").startswith(open_below):
                mounts.mount(None, target, mounts.REMOUNT | mounts.BIND | mounts.READ_ONLY | flags)
        except OSError as error:  # Any other error means that the mount is covered, or out of this user's reach.
            if target == "/" or error.errno in (errno.EPERM, errno.EBUSY):
                raise
    with contextlib.suppress(OSError):
        os.chdir(os.getcwd())  # The working folder may lie under one of the new mounts.
