"""The server's handle on one child."""

import asyncio
import contextlib
import os
import socket
from typing import NamedTuple

from ...kernel.processes import read_numbers, resident_bytes
from ..messages import framed

_LOW_PRIORITY = 10


class CpuTimes(NamedTuple):
    """A child's seconds so far."""

    running: float
    starved: float  # It was ready to run, and had no CPU.


class ChildHandle:
    """Slices go to it over its link, on which it rings after each. Its results are read from its journal."""

    def __init__(self, link: socket.socket, journal: int, scratch: str, loaded_bytes: int) -> None:
        self.pid: int | None = None
        self.exit_code: int | None = None
        self.why_not_forked = ""
        self.rang = False
        self.tasks_done = 0
        self.scratch = scratch
        self._link, self._journal, self._loaded_bytes = link, journal, loaded_bytes
        self._offset = 0
        self._unsent = bytearray()
        self._news = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        link.setblocking(False)
        self._loop.add_reader(link.fileno(), self._on_doorbell)

    def send(self, data: bytes) -> None:
        """A child that is dead or stopped never begins the slice, so that is no error here."""
        self.rang = False
        self._unsent += framed(data)
        self._send_more()

    async def wait(self, seconds: float) -> None:
        """Returns when the child rings or has exited, or after `seconds`."""
        timer = self._loop.call_later(seconds, self._news.set)
        await self._news.wait()
        self._news.clear()
        timer.cancel()

    def read(self) -> bytes:
        """The journal's new, whole lines."""
        data = os.pread(self._journal, max(os.fstat(self._journal).st_size - self._offset, 0), self._offset)
        data = data[: data.rfind(b"\n") + 1]
        self._offset += len(data)
        return data

    def grown_bytes(self) -> int:
        """Its resident memory beyond that of its fork server, which does not count against its cap."""
        return resident_bytes(self.pid) - self._loaded_bytes

    def cpu_times(self) -> CpuTimes:
        """They are 0 where the kernel does not say."""
        with contextlib.suppress(OSError):
            if self.pid:
                running, starved, _ = read_numbers(f"/proc/{self.pid}/schedstat")
                return CpuTimes(running / 1e9, starved / 1e9)
        return CpuTimes(0, 0)

    def lower_priority(self) -> None:
        with contextlib.suppress(OSError):
            if self.pid and self.exit_code is None:
                os.setpriority(os.PRIO_PGRP, self.pid, _LOW_PRIORITY)

    def exited(self, code: int) -> None:
        self.exit_code = code
        self._news.set()

    def discard(self) -> None:
        """Its fork server sees the link close, and kills it."""
        self._loop.remove_writer(self._link.fileno())
        self._loop.remove_reader(self._link.fileno())
        self._link.close()
        os.close(self._journal)

    def _send_more(self) -> None:
        try:
            del self._unsent[: self._link.send(self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()
        if self._unsent:
            self._loop.add_writer(self._link.fileno(), self._send_more)
        else:
            self._loop.remove_writer(self._link.fileno())

    def _on_doorbell(self) -> None:
        with contextlib.suppress(OSError):
            if self._link.recv(4096):
                self.rang = True
                self._news.set()
                return
        self._loop.remove_reader(self._link.fileno())  # The link is closed. The fork server will say how it ended.
