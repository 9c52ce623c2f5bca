"""Rules on the system calls that a filter cannot decide alone: new threads, and changes to a file's mode and times."""

import ctypes
import errno
import os
import select
import socket
import stat
from collections.abc import Callable
from pathlib import Path

from ..kernel import seccomp
from ..kernel.libc import checked, libc
from ..kernel.processes import field_of
from .scratch import ScratchFolder

THREADS = 64
ATTRIBUTE_CALLS = ("chmod", "fchmod", "fchmodat", "utimensat")
_AT_FDCWD, _PATH_BYTES, _TIMES_BYTES = -100, 4096, 32


def rule_until_closed(listener: int, control: socket.socket, scratch_of: Callable[[int], ScratchFolder]) -> None:
    """Runs in a thread of the owner's, for as long as a fork server lives. It closes both descriptors."""
    names = {seccomp.number_of(name): name for name in ATTRIBUTE_CALLS}

    def rule(call: seccomp.StoppedCall) -> int | None:
        try:
            if call.number not in names:
                # RLIMIT_NPROC cannot cap threads: root is exempt, and for others it counts all the user's processes.
                return 0 if len(os.listdir(f"/proc/{call.thread}/task")) < THREADS else errno.EAGAIN
            pid = field_of(Path(f"/proc/{call.thread}/status").read_bytes(), b"Tgid")
            _change_attribute(names[call.number], call, scratch_of(pid))
        except OSError as error:
            return error.errno or errno.EPERM
        except (LookupError, ValueError, OverflowError):
            return errno.EPERM
        return None

    poll = select.poll()
    poll.register(listener, select.POLLIN)
    poll.register(control, 0)
    with control, open(listener, "rb", buffering=0):
        while dict(poll.poll()) == {listener: select.POLLIN}:
            seccomp.answer(listener, rule)


def _change_attribute(name: str, call: seccomp.StoppedCall, scratch: ScratchFolder) -> None:
    """Landlock does not cover these calls, and `shutil.copy` needs them.

    The owner makes the change itself. If it let the call go ahead, another thread could change the path meanwhile.
    """
    first, second, third = call.arguments[:3]
    start, address, value = {"chmod": (_AT_FDCWD, first, second), "fchmod": (first, 0, second)}.get(
        name, (first, second, third)
    )
    with open(f"/proc/{call.thread}/mem", "rb", buffering=0) as memory:
        given = os.pread(memory.fileno(), _PATH_BYTES, address).partition(b"\0")[0] if address else b""
        times = os.pread(memory.fileno(), _TIMES_BYTES, value) if name == "utimensat" and value else None
    start = ctypes.c_int(start).value
    base = os.readlink(f"/proc/{call.thread}/" + ("cwd" if start == _AT_FDCWD else f"fd/{start}"))
    # A scratch folder holds no links, so a path that reads as if it were inside is inside.
    if not (path := os.path.normpath(os.path.join(base, os.fsdecode(given)))).startswith(scratch.path + "/"):
        raise PermissionError(errno.EPERM, name)
    target = os.open(path, os.O_PATH)
    try:
        if name == "utimensat":
            checked(libc.utimensat(_AT_FDCWD, os.fsencode(path), times and times.ljust(_TIMES_BYTES), 0), name)
        else:  # A folder stays open to its owner, which must count and remove what is in it.
            kept = stat.S_IRWXU if stat.S_ISDIR(os.fstat(target).st_mode) else 0
            os.chmod(f"/proc/self/fd/{target}", value & 0o777 | kept)
    finally:
        os.close(target)
