"""Compiles seccomp filters with pyseccomp, and answers the questions that a filter asks. `libc.Filter` loads one."""

from __future__ import annotations

import contextlib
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


class StoppedCall(NamedTuple):
    """A system call that waits for a ruling."""

    thread: int
    number: int
    arguments: list[int]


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
    """
    with contextlib.suppress(FileNotFoundError, InterruptedError):  # The caller has died, or will ask again.
        fcntl.ioctl(listener, _RECEIVE, question := bytearray(_QUESTION.size))
        key, thread, _, number, _, _, *arguments = _QUESTION.unpack(question)
        code = rule(StoppedCall(thread, number, arguments))
        try:
            fcntl.ioctl(listener, _SEND, _ANSWER.pack(key, 0, -(code or 0), _CONTINUE if code == 0 else 0))
        except OSError:  # Before Linux 5.5 a call cannot be let go ahead, so it is refused.
            fcntl.ioctl(listener, _SEND, _ANSWER.pack(key, 0, -errno.EPERM, 0))
