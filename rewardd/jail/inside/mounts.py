"""Hides files with a mount namespace, whose root holds only what may be read."""

import ctypes
import os
import sys

from .kernel import checked, libc

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_READ_ONLY, _NO_SETUID, _NO_DEVICES, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1, 2, 4, 32, 4096, 16384, 1 << 18
_DETACH = 2
# The new root is built on top of this folder, which always exists. A temporary folder may be missing or read-only.
_STAGE = "/proc"


def enter_new_root(shown: list[str], hidden: list[str]) -> None:
    """If this raises, the process still sees the files that it saw before."""
    # Entering a user namespace may cost the right to walk to Python's folder, but the working folder comes along.
    os.chdir(sys.base_prefix)
    _unshare()
    _mount(None, "/", _RECURSIVE | _PRIVATE)
    _mount("tmpfs", _STAGE, 0, kind=b"tmpfs")
    try:
        _fill(shown, hidden)
        os.chdir(_STAGE)
        if libc.pivot_root(b".", b".") == 0:
            checked(libc.umount2(b".", _DETACH), "umount")
        else:  # a node that runs from its initial RAM disk cannot pivot
            os.chroot(".")
    except OSError:
        libc.umount2(_STAGE.encode(), _DETACH)
        raise
    os.chdir("/")


def _unshare() -> None:
    if libc.unshare(_CLONE_NEWNS) == 0:  # root needs no user namespace
        return
    user, group = os.geteuid(), os.getegid()
    checked(libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNS), "unshare")
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        if os.path.exists(f"/proc/self/{name}"):  # gVisor has no setgroups
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)


def _fill(shown: list[str], hidden: list[str]) -> None:
    made = [_STAGE]
    for path in sorted({*shown, *hidden}):  # a folder sorts before what is in it
        target = _STAGE + path
        if path in hidden:
            if os.path.isdir(target):
                _mount("tmpfs", target, 0, kind=b"tmpfs")
                made.append(target)
        elif not os.path.exists(target):
            below_python = path.startswith(sys.base_prefix + "/")
            _bind(os.path.relpath(path, sys.base_prefix) if below_python else path, target)
    for target in made:
        _make_read_only(target)


def _bind(source: str, target: str) -> None:
    if os.path.islink(target):  # a shown folder holds this link, which leads out of the view
        return
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if os.path.isdir(source):
        os.mkdir(target)
    else:
        os.close(os.open(target, os.O_CREAT | os.O_WRONLY))
    _mount(source, target, _BIND | _RECURSIVE)
    _make_read_only(target)


def _make_read_only(target: str) -> None:
    # A user namespace may not lift a flag that the mount came with.
    kept = os.statvfs(target).f_flag & os.ST_NOEXEC
    _mount(None, target, _REMOUNT | _BIND | _READ_ONLY | _NO_SETUID | _NO_DEVICES | kept)


def _mount(source: str | None, target: str, flags: int, kind: bytes | None = None) -> None:
    result = libc.mount(source and os.fsencode(source), os.fsencode(target), kind, ctypes.c_ulong(flags), None)
    checked(result, "mount")
