"""Rules on the system calls that a filter cannot decide alone: new threads, and changes to a file's mode and times."""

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

THREADS = 64
ATTRIBUTE_CALLS = ("chmod", "fchmod", "fchmodat", "utimensat")
_TIMES_BYTES = 32


def rule_until_closed(listener: int, control: socket.socket, scratch_of: Callable[[int], str]) -> None:
    """Runs in a thread of the owner's, for as long as a fork server lives. It closes both descriptors."""
    targets, utimensat = seccomp.attribute_calls(), seccomp.number_of("utimensat")

    def rule(call: seccomp.StoppedCall) -> int | None:
        try:
            if call.number not in targets:
                # RLIMIT_NPROC cannot cap threads: root is exempt, and for others it counts all the user's processes.
                return 0 if len(os.listdir(f"/proc/{call.thread}/task")) < THREADS else errno.EAGAIN
            pid = field_of(Path(f"/proc/{call.thread}/status").read_bytes(), b"Tgid")
            _change_attribute(call, targets[call.number], call.number == utimensat, scratch_of(pid))
        except OSError as error:
            return error.errno or errno.EPERM
        return None

    poll = select.poll()
    poll.register(listener, select.POLLIN)
    poll.register(control, 0)
    with control, open(listener, "rb", buffering=0):
        while dict(poll.poll()) == {listener: select.POLLIN}:
            seccomp.answer(listener, rule)


def _change_attribute(call: seccomp.StoppedCall, target: seccomp.Target, of_times: bool, scratch: str) -> None:
    """Landlock does not cover these calls, and `shutil.copy` needs them.

    The owner makes the change itself. If it let the call go ahead, another thread could change the path meanwhile.
    """
    start, given = call.file(target)
    # A scratch folder holds no links, so a path that reads as if it were inside is inside.
    if not (path := os.path.normpath(os.path.join(os.readlink(start), given))).startswith(scratch + "/"):
        raise PermissionError(errno.EPERM, path)
    value = (target.path or 0) + 1  # It is the argument after those that name the file.
    if of_times:
        times = call.pointed_at(value, _TIMES_BYTES).ljust(_TIMES_BYTES) if call.arguments[value] else None
        checked(libc.utimensat(seccomp.AT_FDCWD, os.fsencode(path), times, 0), "utimensat")
        return
    file = os.open(path, os.O_PATH)
    try:  # A folder stays open to its owner, which must count and remove what is in it.
        kept = stat.S_IRWXU if stat.S_ISDIR(os.fstat(file).st_mode) else 0
        os.chmod(f"/proc/self/fd/{file}", call.arguments[value] & 0o777 | kept)
    finally:
        os.close(file)
