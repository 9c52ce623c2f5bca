"""Rules on the system calls that a seccomp filter cannot decide from their numbers alone. It runs in the fork server.

A child may signal and limit its own subprocesses, and change the mode and times of its own files, as `shutil.copy`
does. The kernel stops such a call, and asks here. Like all of the sandbox, this contains accidents: a hostile
program could change a path between the ruling and the call.
"""

import contextlib
import ctypes
import errno
import os
import resource
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..kernel import seccomp
from ..kernel.processes import descends_from, field_of
from .filters import SIGNAL_CALLS, Target, attribute_calls, is_within_reach

_AT_FDCWD = -100
_PATH_BYTES = 4096


@dataclass(frozen=True)
class Ward:
    """A child, and the folders that are its own."""

    pid: int
    folders: Sequence[str]


class Arbiter:
    """Answers the questions of any child's filter."""

    def __init__(self) -> None:
        self._attribute_calls = attribute_calls()
        self._calls_with_pid = set(map(seccomp.number_of, (*SIGNAL_CALLS, "prlimit64")))
        self._pidfd_call = seccomp.number_of("pidfd_send_signal")

    def answer(self, listener: int, ward: Ward) -> None:
        """Answers one question. Call it when the listener is readable."""

        def rule(call: seccomp.StoppedCall) -> int:
            try:
                return 0 if self._allows(ward, *call) else errno.EPERM
            except ProcessLookupError:
                return errno.ESRCH
            except (OSError, OverflowError, ValueError, IndexError):
                return errno.EPERM

        seccomp.answer(listener, rule)

    def _allows(self, ward: Ward, thread: int, call: int, arguments: list[int]) -> bool:
        if call in self._calls_with_pid:
            return is_within_reach(ctypes.c_int(arguments[0]).value, ward.pid)
        if call == self._pidfd_call:
            pid = field_of(Path(f"/proc/{thread}/fdinfo/{ctypes.c_int(arguments[0]).value}").read_bytes(), b"Pid")
            return pid < 0 or descends_from(pid, ward.pid)  # It is negative for a process that has ended.
        if target := self._attribute_calls.get(call):
            path = _file_of(thread, target, arguments) + os.sep
            return path.startswith(tuple(os.path.realpath(folder) + os.sep for folder in ward.folders))
        _make_room_for_stack(thread, arguments[1])
        return True


def _file_of(thread: int, target: Target, arguments: list[int]) -> str:
    """The real path of the file that a thread's call names."""
    descriptor = _AT_FDCWD if target.descriptor is None else ctypes.c_int(arguments[target.descriptor]).value
    start = f"/proc/{thread}/" + ("cwd" if descriptor == _AT_FDCWD else f"fd/{descriptor}")
    if target.path is None or not arguments[target.path]:
        return os.path.realpath(start)
    with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
        path = os.fsdecode(os.pread(memory.fileno(), _PATH_BYTES, arguments[target.path]).partition(b"\0")[0])
    for own in ("/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/"):  # Here they would mean this process's.
        if path.startswith(own):
            path = f"/proc/{thread}/fd/{path.removeprefix(own)}"
    return os.path.realpath(os.path.join(start, path))


def _make_room_for_stack(thread: int, size: int) -> None:
    """The rlimit counts the whole of a new stack, used or not. What is used still counts, as resident memory."""
    with contextlib.suppress(OSError):
        soft, hard = resource.prlimit(thread, resource.RLIMIT_DATA)
        if soft != resource.RLIM_INFINITY:
            raised = soft + size if hard == resource.RLIM_INFINITY else min(soft + size, hard)
            resource.prlimit(thread, resource.RLIMIT_DATA, (raised, hard))
