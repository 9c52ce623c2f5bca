"""One jailed process, as its owner sees it."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import time
from collections.abc import Callable
from pathlib import Path

from ..kernel.processes import field_of, resident_bytes
from .errors import Disturbed
from .scratch import ScratchFolder

# A child can send no signal, but it can bring these on itself. Any other came from outside.
_OWN_SIGNALS = {
    getattr(signal, f"SIG{name}") for name in "SEGV BUS FPE ILL ABRT TRAP SYS XFSZ ALRM VTALRM PROF PIPE".split()
}


def killed_from_outside(exit_code: int) -> bool:
    return exit_code < 0 and -exit_code not in _OWN_SIGNALS


class Child:
    """A process in a jail. Leaving its `with` block ends it, and removes its scratch folder.

    The fork server sends its pid and then its exit code on `control`, and does not reap it until that is closed. So the
    pid cannot pass to another process while this object is in use.
    """

    def __init__(self, control: socket.socket, scratch: ScratchFolder, release: Callable[[Child], None]) -> None:
        self.control, self.scratch, self._release = control, scratch, release
        self.exit_code: int | None = None  # It is negative for a signal.
        self.pid = self._receive()
        self._clock = (~self.pid << 3) | 2  # This is how clock_getcpuclockid makes it.
        self._charged = 0.0

    def cpu_seconds(self) -> float:
        """The CPU time of all its threads. It can be read after the child has ended, too."""
        try:
            return time.clock_gettime(self._clock)
        except OSError:
            raise Disturbed("the jail's fork server was killed") from None

    def new_cpu_seconds(self) -> float:
        """The CPU time since this was last asked."""
        before, self._charged = self._charged, self.cpu_seconds()
        return self._charged - before

    def resident_bytes(self) -> int:
        """It includes what the child shares with its fork server."""
        return resident_bytes(self.pid)

    def held_bytes(self) -> int:
        """What ending it would free: its own pages, and its files as they were last counted."""
        own = self.resident_bytes()
        if not self.scratch.alone:  # Otherwise it has a fork server to itself.
            with contextlib.suppress(OSError, IndexError):
                own = field_of(Path(f"/proc/{self.pid}/smaps_rollup").read_bytes(), b"Private_Dirty") * 1024
        return own + self.scratch.used_bytes

    def folder_excess(self, in_depth: bool) -> str | None:
        """The cap that its folder is over. `in_depth` also counts the files that it has removed and still holds."""
        threads = self.threads() if in_depth else []  # The first thread may have ended before the others.
        return self.scratch.excess(f"/proc/{self.pid}/task/{threads[-1]}" if threads else None)

    def asleep(self) -> bool:
        """Whether no thread runs, waits for a core, or is stopped."""
        for thread in self.threads():
            with contextlib.suppress(OSError), open(f"/proc/{self.pid}/task/{thread}/stat", "rb", 0) as stat:
                if stat.read().rpartition(b") ")[2][:1] not in b"SZ":
                    return False
        return True

    def threads(self) -> list[str]:
        try:
            return os.listdir(f"/proc/{self.pid}/task")
        except OSError:
            return []

    def read_file(self, name: str) -> bytes | None:
        """A file in its scratch folder, or None if there is none."""
        file = self.scratch.file(name)
        return file.read_bytes() if file.is_file() else None

    def pause(self) -> None:
        self.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self.send_signal(signal.SIGCONT)

    def send_signal(self, number: int) -> None:
        if self.exit_code is None:
            try:
                self.control.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
            except BlockingIOError:  # There is no news, so the child and its fork server both live.
                os.kill(self.pid, number)
            except ConnectionError:
                pass

    def collect(self) -> None:
        """Waits for the news that the child has ended."""
        code = self._receive()
        self.exit_code = -signal.SIGABRT if code == -signal.SIGSYS else code  # The filter ends a child that aborts.
        if killed_from_outside(code):
            raise Disturbed(f"a jailed process was killed from outside, by signal {-code}")

    def close(self) -> None:
        with contextlib.suppress(OSError, Disturbed):  # Without its fork server, the child is dead already.
            if self.exit_code is None:
                self.send_signal(signal.SIGKILL)
                self.exit_code = self._receive()
        self._release(self)
        self.control.close()

    def _receive(self) -> int:
        with contextlib.suppress(OSError):
            if message := self.control.recv(32):
                return int(message)
        raise Disturbed("the jail's fork server was killed")

    def __enter__(self) -> Child:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
