"""The embedded sidecar: one service on a private socket, shared by the ranks of a job on a node.

Its files are in a folder private to the user, and are named by the job's key:

    KEY.sock      The service's socket.
    KEY.clients   Every client process holds a shared lock on it. The sidecar exits once it gets the exclusive one.
    KEY.start     The client that is starting the sidecar holds a lock on it, so that eight ranks start one.
    KEY.owner     The sidecar holds a lock on it, so that a second one would give up.
    KEY.json      The sidecar's HTTP address, its process id, and a digest of its configuration.
    KEY.log       The sidecar's output.

The locks are `lockf` locks: the kernel drops them when a process is killed, and forks do not inherit them. If a cleaner
removes the files, the sidecar makes them again, and each client moves its lock at its next call.
"""

import contextlib
import fcntl
import hashlib
import importlib.util
import json
import logging
import os
import socket
import sys
import threading
from pathlib import Path
from typing import IO

from ..contract.errors import RewarddError, UnavailableError
from ..process import clock
from .launching import LAUNCHER_VARIABLE, START_SECONDS, Launcher, NotStarted
from .places import is_in_place, is_listening, restore_folder, runtime_folder

# It is read now, so that a rank's forks, and a rank whose launcher has died, find the same sidecar.
_PARENT = os.getppid()

log = logging.getLogger("rewardd")


class Sidecar:
    """This process's hold on a sidecar. Closing any descriptor of a file drops its locks, so there is one per key."""

    def __init__(self, key: str) -> None:
        self.users = 0
        self._key, self._folder = key, runtime_folder()
        self._launcher = Launcher({**os.environ, LAUNCHER_VARIABLE: str(_PARENT)})
        self._starting, self._holding = threading.Lock(), threading.Lock()
        self._hold = self._new_hold()
        self._announced = False

    @property
    def address(self) -> str:
        """It changes if the sidecar has to be started again in another folder."""
        return f"unix:{self._file('sock')}"

    def keep_hold(self) -> None:
        """Moves this process's lock to a new file, if the old one has been removed."""
        with self._holding, contextlib.suppress(OSError, RewarddError):  # The old lock still counts.
            if not (self._hold.closed or is_in_place(self._hold, self._file("clients"))):
                old, self._hold = self._hold, self._new_hold()
                old.close()

    def let_go(self) -> None:
        self._hold.close()

    def detach(self) -> None:
        with _lock:
            self.users -= 1
            if not self.users:
                del _held[self._key]
                with self._holding:
                    self.let_go()

    def revive(self, deadline: float) -> bool:
        """Starts the sidecar unless it runs. Returns whether it has just come up, and raises if it cannot."""
        if self._is_up():
            return False
        with self._starting:
            self._folder = runtime_folder()
            self.keep_hold()
            try:
                with self._file("start").open("a") as turn, self._file("log").open("a+b") as output:
                    fcntl.lockf(turn, fcntl.LOCK_EX)
                    if not self._is_up():
                        flags = [f"--embedded={self._folder / self._key}"]
                        self._launcher.start(flags, output, self._is_up, min(deadline, clock.now() + START_SECONDS))
            except (NotStarted, OSError) as error:
                if clock.now() >= deadline and self._announced:
                    return False  # The call's time has run out, and the sidecar may yet come up for the next.
                if isinstance(error, FileNotFoundError) and str(error.filename).startswith(str(self._folder)):
                    return False  # A cleaner is at work this very moment.
                remedy = f"Check the REWARDD_* variables, and {self._file('log')}."
                raise UnavailableError(f"The embedded rewardd did not start. {remedy}\n{error}") from None
        return True

    def announce(self) -> None:
        """Call it when the sidecar has answered. The first time, it logs where to look."""
        if self._announced:
            return
        self._announced = True
        report = {}
        with contextlib.suppress(OSError, ValueError):
            report = json.loads(self._file("json").read_text())
        self._launcher.mark_in_use(report)
        if page := report.get("http"):
            notice = f"rewardd: status page and metrics at {page}, log in {self._file('log')}"
            # A notice is not a warning, but should be seen where logging is not set up to show it.
            if log.isEnabledFor(logging.INFO):
                log.info("%s", notice)
            else:
                print(notice, file=sys.stderr)

    def report_edit(self) -> None:
        """The sidecar reports it too, but to a log that nobody may be reading."""
        if (loaded := self._launcher.configuration) and (notice := loaded.edit_notice()):
            log.warning("rewardd: %s", notice)

    def _is_up(self) -> bool:
        self.keep_hold()
        return is_listening(self._file("sock"))

    def _new_hold(self) -> IO[str]:
        while True:
            restore_folder(self._folder)
            hold = self._file("clients").open("a+")
            fcntl.lockf(hold, fcntl.LOCK_SH)  # This waits for a sidecar that is on its way out.
            if is_in_place(hold, self._file("clients")):
                return hold
            hold.close()  # That sidecar has removed the file.

    def _file(self, suffix: str) -> Path:
        return self._folder / f"{self._key}.{suffix}"


def attach() -> Sidecar:
    """This job's sidecar, which need not be running yet. Call `detach` when done with it."""
    if not importlib.util.find_spec("rewardd"):
        raise UnavailableError(
            "Only rewardd's client is installed, so it cannot start a service. Set REWARDD_ADDRESS to a running one, "
            "or install rewardd itself, which `sandboxed` functions need on the rank's own node."
        )
    settings = {key: value for key, value in os.environ.items() if key.startswith("REWARDD_")}
    job = os.environ.get("SLURM_JOB_ID") or _PARENT
    has_paths = settings.keys() & {"REWARDD_PLUGIN", "REWARDD_CONFIG"}  # They may be relative to the working folder.
    identity = socket.gethostname(), job, sys.executable, os.getcwd() if has_paths else "", sorted(settings.items())
    key = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    with _lock:
        if key not in _held:
            _held[key] = Sidecar(key)
        _held[key].users += 1
        return _held[key]


def _forget() -> None:
    global _lock
    _lock = threading.Lock()
    for sidecar in _held.values():
        sidecar.let_go()  # Closing the file later would drop a lock that this fork may have taken by then.
    _held.clear()


_lock = threading.Lock()
_held: dict[str, Sidecar] = {}
os.register_at_fork(after_in_child=_forget)
