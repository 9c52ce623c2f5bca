"""Decides when a shipped function's fork server can go. Its client would load the function again if it had to."""

import contextlib
import socket
from collections import Counter
from collections.abc import Iterator, Mapping

import psutil

from trainer_client.process import clock

GONE_SECONDS = 5.0  # A function outlives its last client by this long, since the next may be about to use it.
PER_CLIENT = 64  # This bounds a script that makes a new function for every step.
_FEW, _STALE_SECONDS = 32, 3600.0  # Of more than a few functions, those that no call has used for so long go.


class Usage:
    """Which clients have used one function, and when."""

    def __init__(self) -> None:
        self.calls = 0
        self.last_used = clock.now()
        # By host and pid. The process is None if it cannot be seen from here, as in another container.
        self.clients: dict[str, psutil.Process | None] = {}
        self.had_clients = False

    @contextlib.contextmanager
    def by(self, caller: str) -> Iterator[None]:
        """Lasts for a call. `trainer_client` names a caller HOST/PID/CONNECTION."""
        if (client := caller.rpartition("/")[0]) not in self.clients:
            self.clients[client], self.had_clients = _process_of(client), True
        self.calls += 1
        try:
            yield
        finally:
            self.calls -= 1
            self.last_used = clock.now()


def unwanted(usages: Mapping[str, Usage]) -> list[str]:
    """The handles of the functions that no live client is using."""
    handles: list[str] = []
    kept: Counter[str] = Counter()  # By client.
    for place, (handle, usage) in enumerate(sorted(usages.items(), key=lambda entry: -entry[1].last_used)):
        usage.clients = {name: process for name, process in usage.clients.items() if not process or _is_alive(process)}
        idle = clock.now() - usage.last_used
        clients = list(usage.clients) or [""]
        abandoned = usage.had_clients and not usage.clients and idle > GONE_SECONDS
        stale = place >= _FEW and idle > _STALE_SECONDS
        if not usage.calls and (abandoned or stale or all(kept[client] >= PER_CLIENT for client in clients)):
            handles.append(handle)
        else:
            kept.update(clients)
    return handles


def _process_of(client: str) -> psutil.Process | None:
    host, _, pid = client.partition("/")
    with contextlib.suppress(psutil.Error, ValueError):
        return psutil.Process(int(pid)) if host == socket.gethostname() else None
    return None


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
