"""The service's half of being an embedded sidecar. trainer_client.sidecar explains the files."""

from __future__ import annotations

import asyncio
import fcntl
import os
import threading
import time
from pathlib import Path

_LINGER_SECONDS = 1.0


class Embedding:
    def __init__(self, stem: Path) -> None:
        self.socket = stem.with_suffix(".sock")
        self.report = stem.with_suffix(".json")
        self._stem = stem
        self._clients = stem.with_suffix(".clients").open("a+")
        self._owner = stem.with_suffix(".owner").open("a")

    def claim(self) -> bool:
        """False if there is a sidecar already, as when the rank that was starting it died and another tried."""
        try:
            fcntl.lockf(self._owner, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            time.sleep(0.5)  # the rank that started this one would start the next at once
            return False
        return True

    def watch(self, stop: asyncio.Event) -> None:
        """Sets `stop` when the last client has gone. The lock is kept, so that a new client waits for the exit."""
        loop = asyncio.get_running_loop()

        def wait() -> None:
            fcntl.lockf(self._clients, fcntl.LOCK_EX)
            fcntl.lockf(self._clients, fcntl.LOCK_UN)
            time.sleep(_LINGER_SECONDS)  # a script may be about to open another client
            fcntl.lockf(self._clients, fcntl.LOCK_EX)
            self._unwanted = True
            loop.call_soon_threadsafe(stop.set)

        self._unwanted = False
        threading.Thread(target=wait, name="clients", daemon=True).start()

    def clear_up(self) -> None:
        """Leaves the log, which a rank has pointed its user to."""
        if self._unwanted:
            for suffix in (".json", ".start", ".owner", ".clients"):
                self._stem.with_suffix(suffix).unlink(missing_ok=True)


def watch_parent(descriptor: int, stop: asyncio.Event) -> None:
    """Sets `stop` when the pipe that the starting command holds is closed, as it is even by SIGKILL."""
    loop = asyncio.get_running_loop()
    os.set_inheritable(descriptor, False)

    def closed() -> None:
        loop.remove_reader(descriptor)
        stop.set()

    loop.add_reader(descriptor, closed)
