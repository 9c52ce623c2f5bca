"""The embedded sidecar: one service on a private socket, shared by the ranks of a job on a node.

Its files are in a folder private to the user, and are named by the job's key:

    KEY.sock      the service
    KEY.clients   every client process holds a shared lock; the sidecar exits once it gets the exclusive one
    KEY.start     held by the client that is starting it, so that eight ranks start one
    KEY.json      its HTTP address and process id, written once it can score
    KEY.log       its output

The locks are `lockf` locks: the kernel drops them when a process is killed, and forks do not inherit them.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import logging
import os
import re
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

from .contract import clock
from .contract.errors import UnavailableError
from .contract.places import is_listening, runtime_folder

_PARENT = os.getppid()  # read now, so that a rank's forks, and a rank whose launcher died, find the same sidecar
_START_SECONDS = 200

log = logging.getLogger("rewardd")


class Sidecar:
    """This process's hold on a sidecar. Closing any descriptor of a file drops its locks, so there is one per key."""

    def __init__(self, stem: Path, settings: dict[str, str]) -> None:
        self._stem = stem
        self._settings = settings
        self._folder = os.getcwd()
        self._starting = threading.Lock()
        self._announced = False
        self.address = f"unix:{self._file('sock')}"
        self.users = 0

    def hold(self) -> None:
        while True:
            self._hold = self._file("clients").open("a+")
            fcntl.lockf(self._hold, fcntl.LOCK_SH)  # waits for a sidecar that is on its way out
            if os.fstat(self._hold.fileno()).st_nlink:
                return
            self._hold.close()  # which took the file with it

    def detach(self) -> None:
        with _lock:
            self.users -= 1
            if not self.users:
                del _held[self._stem]
                self._hold.close()

    def revive(self, deadline: float) -> bool:
        """Starts the sidecar unless it runs. Returns whether it has just come up."""
        if is_listening(self._file("sock")):
            return False
        with self._starting, self._file("start").open("a") as turn:
            fcntl.lockf(turn, fcntl.LOCK_EX)
            try:
                if not is_listening(self._file("sock")):
                    self._start(min(deadline, clock.now() + _START_SECONDS))
            except UnavailableError as error:
                if not self._announced:
                    raise
                log.debug("%s", error)  # it has worked before, so this is an outage and not a mistake in set-up
                return False
        return True

    def announce(self) -> None:
        """Logs where to look, once."""
        if not self._announced:
            self._announced = True
            with contextlib.suppress(OSError, ValueError):
                page = json.loads(self._file("json").read_text())["http"]
                notice = f"rewardd: status page and metrics at {page}, log in {self._file('log')}"
                # A notice is not a warning, but should be seen where logging is not set up to show it.
                if log.isEnabledFor(logging.INFO):
                    log.info("%s", notice)
                else:
                    print(notice, file=sys.stderr)

    def _start(self, deadline: float) -> None:
        environment = {key: value for key, value in os.environ.items() if not key.startswith("REWARDD_")}
        while clock.now() < deadline:
            with self._file("log").open("ab") as output:
                offset = output.tell()
                process = subprocess.Popen(
                    [sys.executable, "-m", "rewardd", "serve", "--embedded", str(self._stem)],
                    env=environment | self._settings,
                    cwd=self._folder,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,  # so that it outlives this rank's process group
                )
            threading.Thread(target=process.wait, name="rewardd-reaper", daemon=True).start()
            while process.returncode is None and clock.now() < deadline:
                if is_listening(self._file("sock")):
                    return
                time.sleep(0.02)
            said = self._file("log").read_bytes()[offset:][-2000:].decode(errors="replace").strip()
            # A rank that ignores SIGCHLD sees every exit code as 0.
            if (process.returncode or 0) > 0 or re.search("^Error: ", said, re.MULTILINE):
                raise UnavailableError(f"The embedded rewardd did not start. Check the REWARDD_* variables.\n{said}")
        raise UnavailableError(f"The embedded rewardd did not start in time. See {self._file('log')}.")

    def _file(self, suffix: str) -> Path:
        return self._stem.with_suffix(f".{suffix}")


def attach() -> Sidecar:
    settings = {key: value for key, value in os.environ.items() if key.startswith("REWARDD_")}
    job = os.environ.get("SLURM_JOB_ID") or _PARENT
    folder = (
        os.getcwd() if settings.keys() & {"REWARDD_PLUGIN", "REWARDD_CONFIG"} else ""
    )  # a plugin's path may be relative
    key = repr((socket.gethostname(), job, sys.executable, folder, sorted(settings.items())))
    stem = runtime_folder() / hashlib.sha256(key.encode()).hexdigest()[:16]
    with _lock:
        if stem not in _held:
            sidecar = Sidecar(stem, settings)
            sidecar.hold()
            _held[stem] = sidecar
        _held[stem].users += 1
        return _held[stem]


def _forget() -> None:
    global _lock
    _lock = threading.Lock()
    for sidecar in _held.values():
        sidecar._hold.close()  # now: closing it later would drop the lock that this fork may take
    _held.clear()


_lock = threading.Lock()
_held: dict[Path, Sidecar] = {}
os.register_at_fork(after_in_child=_forget)
