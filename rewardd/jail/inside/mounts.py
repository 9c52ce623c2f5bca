"""Hides files with a mount namespace, whose root holds only what may be read, and the jail's folder."""

import os
import sys

from ...kernel import mounts
from ...kernel.libc import checked, libc
from ...kernel.mounts import BIND, NO_DEVICES, NO_EXEC, NO_SETUID, READ_ONLY, RECURSIVE, REMOUNT, mount

_DETACH = 2
# The new root is built on top of this folder, which always exists.
_STAGE = "/proc"


def enter_new_root(shown: list[str], hidden: list[str], inner_mounts: list[str], folder: str) -> None:
    """If this raises, the process still sees the files that it saw before."""
    # Entering a user namespace may cost the right to walk to Python's folder, but the working folder comes along.
    os.chdir(sys.base_prefix)
    mounts.unshare_mounts()
    mount("tmpfs", _STAGE, 0, kind=b"tmpfs")
    try:
        _fill(shown, hidden, inner_mounts, folder)
        os.chdir(_STAGE)
        if libc.pivot_root(b".", b".") == 0:
            checked(libc.umount2(b".", _DETACH), "umount")
        else:  # A node that runs from its initial RAM disk cannot pivot.
            os.chroot(".")
    except OSError:
        libc.umount2(_STAGE.encode(), _DETACH)
        raise
    os.chdir("/")


def _fill(shown: list[str], hidden: list[str], inner_mounts: list[str], folder: str) -> None:
    made = [_STAGE]
    for path in sorted({*shown, *hidden}):  # A folder sorts before what is in it.
        target = _STAGE + path
        if path in hidden:
            if os.path.isdir(target):
                mount("tmpfs", target, 0, kind=b"tmpfs")
                made.append(target)
        elif not os.path.lexists(target):  # Otherwise a shown folder holds it, or a link that leads out of the view.
            below_python = path.startswith(sys.base_prefix + "/")
            _bind(os.path.relpath(path, sys.base_prefix) if below_python else path, target)
            made.append(target)
    made += [_STAGE + path for path in inner_mounts if os.path.exists(_STAGE + path)]
    # A device on a read-only mount can still be written to, but its mode and times cannot be changed.
    for path, flags in ((os.devnull, READ_ONLY), (folder, NO_DEVICES)):
        _bind(path, _STAGE + path)
        mount(None, _STAGE + path, REMOUNT | BIND | NO_SETUID | NO_EXEC | flags)
    for target in made:
        mounts.make_read_only(target)


def _bind(source: str, target: str) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if os.path.isdir(source):
        os.mkdir(target)
    else:
        os.close(os.open(target, os.O_CREAT | os.O_WRONLY))
    mount(source, target, BIND | RECURSIVE)
