"""Mount namespaces, which an ordinary user gets inside a user namespace."""

import ctypes
import os

from .libc import checked, libc

READ_ONLY, NO_SETUID, NO_DEVICES, NO_EXEC, REMOUNT, BIND, RECURSIVE = 1, 2, 4, 8, 32, 4096, 16384
# A user namespace may not lift a flag that a mount came with.
_KEPT_FLAGS = {b"nosuid": NO_SETUID, b"nodev": NO_DEVICES, b"noexec": NO_EXEC}
_PRIVATE = 1 << 18
_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000


def unshare_mounts() -> None:
    """Gives this process mounts of its own, which it may change until it drops its capabilities."""
    if libc.unshare(_CLONE_NEWNS):  # Root needs no user namespace.
        user, group = os.geteuid(), os.getegid()
        checked(libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNS), "unshare")
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            if os.path.exists(f"/proc/self/{name}"):  # gVisor has no setgroups.
                with open(f"/proc/self/{name}", "w") as file:
                    file.write(text)
    mount(None, "/", RECURSIVE | _PRIVATE)


def mount(source: str | None, target: str, flags: int, kind: bytes | None = None, options: bytes | None = None) -> None:
    result = libc.mount(source and os.fsencode(source), os.fsencode(target), kind, ctypes.c_ulong(flags), options)
    checked(result, "mount")


def mount_points() -> dict[str, int]:
    """Each mount's path, and the flags that it must keep."""
    with open("/proc/self/mountinfo", "rb") as file:
        listed = [line.split(b" ")[4:6] for line in file]
    flags = {path: sum(_KEPT_FLAGS.get(option, 0) for option in options.split(b",")) for path, options in listed}
    # The kernel writes a space, for one, as an octal escape.
    return {os.fsdecode(path.decode("unicode_escape").encode("latin-1")): kept for path, kept in flags.items()}


def make_read_only(target: str) -> None:
    """It also closes the devices on that mount."""
    kept = os.statvfs(target).f_flag & NO_EXEC
    mount(None, target, REMOUNT | BIND | READ_ONLY | NO_SETUID | NO_DEVICES | kept)
