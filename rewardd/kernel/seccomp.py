"""Compiles seccomp filters with pyseccomp, and answers the questions that a filter asks. `libc.Filter` loads one."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import os
import struct
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pyseccomp import Arg, SyscallFilter

# These are `struct seccomp_notif` and `struct seccomp_notif_resp`, and the ioctls that carry them.
_QUESTION, _ANSWER = struct.Struct("=QIIiIQ6Q"), struct.Struct("=QqiI")
_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_CONTINUE = 1
AT_FDCWD, _PATH_BYTES = -100, 4096


class Target(NamedTuple):
    """Which of a call's arguments name its file: a descriptor, a path, or a path that starts from a descriptor."""

    descriptor: int | None = None
    path: int | None = None


# Landlock covers neither a file's attributes nor, before Linux 6.2, truncation. The newest calls go by number, since
# libseccomp may lack their names: fchmodat2, setxattrat, removexattrat and file_setattr.
_ATTRIBUTE_CALLS: dict[Target, list[str | int]] = {
    Target(path=0): [*"chmod chown lchown utime utimes truncate setxattr lsetxattr removexattr lremovexattr".split()],
    Target(descriptor=0): ["fchmod", "fchown", "fsetxattr", "fremovexattr"],
    Target(descriptor=0, path=1): ["fchmodat", "fchownat", "futimesat", "utimensat", 452, 463, 466, 469],
}


class StoppedCall(NamedTuple):
    """A system call that waits for a ruling."""

    thread: int
    number: int
    arguments: list[int]

    def integer(self, place: int) -> int:
        return ctypes.c_int(self.arguments[place]).value

    def pointed_at(self, place: int | None, size: int) -> bytes:
        """The memory that an argument points at. It is empty for a null pointer."""
        if place is None or not self.arguments[place]:
            return b""
        with open(f"/proc/{self.thread}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, self.arguments[place])

    def file(self, target: Target) -> tuple[str, str]:
        """The link in /proc that the path to its file starts from, and that path, which may be empty."""
        descriptor = AT_FDCWD if target.descriptor is None else self.integer(target.descriptor)
        start = f"/proc/{self.thread}/" + ("cwd" if descriptor == AT_FDCWD else f"fd/{descriptor}")
        return start, os.fsdecode(self.pointed_at(target.path, _PATH_BYTES).partition(b"\0")[0])


def attribute_calls() -> dict[int, Target]:
    """The calls that change a file's attributes, by their numbers here."""
    numbered = {number_of(call): target for target, calls in _ATTRIBUTE_CALLS.items() for call in calls}
    return {number: target for number, target in numbered.items() if number >= 0}


def number_of(call: str | int) -> int:
    """It is negative for a call that this architecture lacks."""
    import pyseccomp

    return call if isinstance(call, int) else int(pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, call))


def add_rules(rules: SyscallFilter, action: int, calls: Iterable[str | int], *conditions: Arg) -> None:
    """A call that this architecture or this libseccomp lacks is left to the filter's default."""
    for call in calls:
        with contextlib.suppress(OSError):
            rules.add_rule(action, call, *conditions)


def compiled(rules: SyscallFilter) -> bytes:
    with open(os.memfd_create("filter"), "w+b") as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


def answer(listener: int, rule: Callable[[StoppedCall], int | None]) -> None:
    """Answers one question, once the listener is readable.

    `rule` gives the call's errno, or 0 to let it go ahead, or None if it has done the call's work itself.
    If it fails, the call is refused.
    """
    with contextlib.suppress(FileNotFoundError, InterruptedError):  # The caller has died, or will ask again.
        fcntl.ioctl(listener, _RECEIVE, question := bytearray(_QUESTION.size))
        key, thread, _, number, _, _, *arguments = _QUESTION.unpack(question)
        try:
            code = rule(StoppedCall(thread, number, arguments))
        except (OSError, OverflowError, ValueError, LookupError) as error:
            code = errno.ESRCH if isinstance(error, ProcessLookupError) else errno.EPERM
        try:
            fcntl.ioctl(listener, _SEND, _ANSWER.pack(key, 0, -(code or 0), _CONTINUE if code == 0 else 0))
        except OSError:  # Before Linux 5.5 a call cannot be let go ahead, so it is refused.
            fcntl.ioctl(listener, _SEND, _ANSWER.pack(key, 0, -errno.EPERM, 0))
