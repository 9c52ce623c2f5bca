"""Proves that a jail holds, against a file, a socket and a process that are made for the purpose."""

from __future__ import annotations

import contextlib
import marshal
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from .child import Child
from .errors import JailUnavailable
from .memory_files import MemoryFile


def prove(start_attempts: Callable[[Sequence[MemoryFile]], Child]) -> None:
    with contextlib.ExitStack() as stack:
        waiting = [sys.executable, "-S", "-c", "open(0).read()"]  # it ends when its input is closed
        process = stack.enter_context(subprocess.Popen(waiting, stdin=subprocess.PIPE))
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind("")  # the kernel picks a name, which is no file
        listener.listen()
        # Where the temporary folder is read-only, these two are proof enough.
        files = [os.path.abspath(__file__), f"/proc/{process.pid}/status"]
        with contextlib.suppress(OSError):
            descriptor, path = tempfile.mkstemp(prefix="rewardd-proof-")
            os.close(descriptor)
            stack.callback(Path(path).unlink, missing_ok=True)
            files.append(path)

        targets = stack.enter_context(MemoryFile(marshal.dumps((files, listener.getsockname(), process.pid))))
        done, errors = stack.enter_context(MemoryFile()), stack.enter_context(MemoryFile())
        with start_attempts([targets, done, errors]) as child:
            child.collect()
            visible = bool(child.threads())
        if child.exit_code:
            raise JailUnavailable(f"the jail's proof ended with code {child.exit_code}, so the jail cannot be trusted.")
        if escapes := done.read().decode(errors="replace").splitlines():
            raise JailUnavailable(
                f"the jail failed its proof: a program could {escapes[0]}. Keep the service and its temporary folder"
                " out of Python's library and the system's, and use a kernel that enforces seccomp."
            )
        if not visible:
            raise JailUnavailable("/proc does not show the service's own processes. Mount it in the container.")
