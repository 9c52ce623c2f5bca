"""One jailed process, as its owner sees it."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import time
from pathlib import Path

from .errors import Disturbed

# A child can send no signal, but it can bring these on itself. Any other came from outside.
_OWN_SIGNALS = {
    getattr(signal, f"SIG{name}") for name in "SEGV BUS FPE ILL ABRT TRAP SYS XFSZ ALRM VTALRM PROF PIPE".split()
}


def killed_from_outside(exit_code: int) -> bool:
    return exit_code < 0 and -exit_code not in _OWN_SIGNALS


class Child:
    """A process in a jail. Leaving its `with` block ends it, and frees the jail for the next one."""

    def __init__(self, control: socket.socket, listener: int | None) -> None:
        self.control, self.listener = control, listener
        self.exit_code: int | None = None  # negative for a signal
        self.pid = self._receive()
        self._clock = (~self.pid << 3) | 2  # as clock_getcpuclockid makes it

    def cpu_seconds(self) -> float:
        """The CPU time of all its threads. It can be read after the child has ended, too."""
        try:
            return time.clock_gettime(self._clock)
        except OSError:
            raise Disturbed("the jail's fork server was killed") from None

    def thread_states(self) -> list[str]:
        """The kernel's letter for each thread: R if it runs or waits for a core, S if it sleeps, T if it is stopped."""
        states = []
        for thread in self.threads():
            with contextlib.suppress(OSError):
                states.append(Path(f"/proc/{self.pid}/task/{thread}/stat").read_text().rpartition(")")[2][1:2])
        return states

    def threads(self) -> list[str]:
        try:
            return os.listdir(f"/proc/{self.pid}/task")
        except OSError:
            return []

    def collect(self) -> None:
        """Waits for the news that the child has ended."""
        self.exit_code = self._receive()
        if killed_from_outside(self.exit_code):
            raise Disturbed(f"a jailed process was killed from outside, by signal {-self.exit_code}")

    def _receive(self) -> int:
        with contextlib.suppress(OSError):
            if message := self.control.recv(32):
                return int(message)
        raise Disturbed("the jail's fork server was killed")

    def __enter__(self) -> Child:
        return self

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(OSError, Disturbed):  # without its fork server, the child is dead already
            if self.exit_code is None:
                try:
                    if not self.control.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT):
                        return
                except BlockingIOError:  # the fork server lives and has not reaped the child, so the pid is still ours
                    os.kill(self.pid, signal.SIGKILL)
                self.exit_code = self._receive()
            self.control.send(b"!")
