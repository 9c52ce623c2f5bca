"""Proves that a jail holds, against a file, a socket and a process that are made for the purpose."""

import contextlib
import marshal
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from .child import Child
from .errors import JailUnavailable
from .memory_files import MemoryFile


def prove(start_attempts: Callable[[list[int]], Child], closed_folder: str) -> None:
    """The file is made in `closed_folder`, which is the nearest one that a child must not be able to reach."""
    with contextlib.ExitStack() as stack:
        waiting = [sys.executable, "-S", "-c", "open(0).read()"]  # It ends when its input is closed.
        process = stack.enter_context(subprocess.Popen(waiting, stdin=subprocess.PIPE))
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind("")  # The kernel picks a name, which is no file.
        listener.listen()
        descriptor, path = tempfile.mkstemp(prefix="proof-", dir=closed_folder)
        os.close(descriptor)
        stack.callback(Path(path).unlink, missing_ok=True)
        files = [os.path.abspath(__file__), f"/proc/{process.pid}/status", path]

        targets = stack.enter_context(MemoryFile(marshal.dumps((files, listener.getsockname(), process.pid))))
        done, errors = stack.enter_context(MemoryFile()), stack.enter_context(MemoryFile())
        with start_attempts([file.fileno() for file in (targets, done, errors)]) as child:
            child.collect()
            visible = bool(child.threads())
        if child.exit_code:
            cause = errors.last_line() or f"exit code {child.exit_code}"
            raise JailUnavailable(f"the jail's proof did not finish ({cause}), so the jail cannot be trusted.")
        if escapes := done.read().decode(errors="replace").splitlines():
            raise JailUnavailable(
                f"the jail failed its proof: a program could {escapes[0]}. Keep the service and its temporary folder"
                " out of Python's library and the system's, and use a kernel that enforces seccomp."
            )
        if not visible:
            raise JailUnavailable("/proc does not show the service's own processes. Mount it in the container.")
