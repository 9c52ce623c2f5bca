"""The service's half of being an embedded sidecar. trainer_client.sidecar.embedded explains the files."""

import asyncio
import contextlib
import dataclasses
import fcntl
import os
import re
import sys
import time
from pathlib import Path
from typing import IO

from trainer_client.contract.errors import RewarddError
from trainer_client.process import clock
from trainer_client.sidecar.launching import LAUNCHER_VARIABLE
from trainer_client.sidecar.places import is_in_place, restore_folder

from ..settings import Settings, usable_cpus

_MOST_WORKERS = 16  # A sidecar shares its node with the training ranks.
_LINGER_SECONDS = 1.0  # A script may be about to open another client.
_LOOK_SECONDS = 0.1


class Embedding:
    """The sidecar's files, and its watch on the clients' locks."""

    def __init__(self, stem: Path) -> None:
        self.report = stem.with_suffix(".json")
        self._stem = stem
        self._owner: IO[str] | None = None
        # The last is the current file. The others have been removed, but a client may still have its lock there.
        self._clients: list[IO[str]] = []
        self._unwanted = False

    def adapted(self, settings: Settings) -> Settings:
        """The settings, with a sidecar's own defaults."""
        return dataclasses.replace(
            settings,
            listen=f"unix:{self._stem.with_suffix('.sock')}",
            http=settings.http or "127.0.0.1:0",
            workers=settings.workers or min(usable_cpus(), _MOST_WORKERS),
            failures=settings.failures or self._stem.with_suffix(".failures.jsonl"),
        )

    def claim(self) -> bool:
        """False if there is a sidecar already, as when the rank that was starting it died and another tried."""
        if not (claimed := self._take_files()):
            time.sleep(0.5)  # The rank that started this one would otherwise start the next at once.
        return claimed

    @property
    def owns_files(self) -> bool:
        """It is False after a cleaner has removed them, until they are back. Another sidecar may get there first."""
        return bool(self._owner and is_in_place(self._owner, self._stem.with_suffix(".owner")))

    async def wait_for_last_client(self) -> None:
        """Keeps the files in place meanwhile. It returns with the lock held, so a new client waits for the exit."""
        wanted_at = clock.now()
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            with contextlib.suppress(OSError, RewarddError):  # The folder may be read-only for a while.
                self._take_files()
            *removed, current = self._clients
            for file in filter(_try_lock, removed):
                file.close()
                self._clients.remove(file)
            if len(self._clients) > 1 or not _try_lock(current):
                wanted_at = clock.now()
            elif clock.now() - wanted_at < _LINGER_SECONDS:
                fcntl.lockf(current, fcntl.LOCK_UN)
            else:
                self._unwanted = True
                return

    def clear_up(self) -> None:
        """Leaves the log, which a rank has pointed its user to."""
        if self._unwanted and self.owns_files:
            for suffix in (".json", ".start", ".owner", ".clients"):
                with contextlib.suppress(OSError):
                    self._stem.with_suffix(suffix).unlink()

    def _take_files(self) -> bool:
        """Makes those that are missing. False means that they are another sidecar's."""
        if not self.owns_files:
            restore_folder(self._stem.parent)
            if not _try_lock(owner := self._stem.with_suffix(".owner").open("a")):
                owner.close()
                return False
            if self._owner:
                self._owner.close()
            self._owner = owner
        if not (self._clients and is_in_place(self._clients[-1], self._stem.with_suffix(".clients"))):
            self._clients.append(self._stem.with_suffix(".clients").open("a+"))
        if not is_in_place(sys.stderr, log := self._stem.with_suffix(".log")):
            with log.open("ab") as file:
                os.dup2(file.fileno(), sys.stderr.fileno())
        return True


def use_the_jobs_cores() -> None:
    """A launcher may bind each rank to a few cores, but the sidecar scores for all ranks. Call it before any thread."""
    with contextlib.suppress(KeyError, OSError, AttributeError):  # The launcher has ended, or this is not Linux.
        cores = cores_of_slurm_tasks() or os.sched_getaffinity(int(os.environ[LAUNCHER_VARIABLE]))
        os.sched_setaffinity(0, os.sched_getaffinity(0) | cores)  # The kernel leaves out those beyond its cgroup.


def cores_of_slurm_tasks() -> set[int]:
    """Those of the job's tasks on this node, if Slurm has bound them."""
    listed = os.environ.get("SLURM_CPU_BIND_LIST", "")
    masks = [int(mask, 16) for mask in re.findall("0x[0-9A-Fa-f]+", listed)]
    return {core for mask in masks for core in range(mask.bit_length()) if mask >> core & 1}


def _try_lock(file: IO[str]) -> bool:
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
