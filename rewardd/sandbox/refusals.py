"""Notes what a reward asks for that its confinement refuses, since it may catch the error and return 0.

This only reports, through Python's audit events. The refusing is the kernel's.
"""

import contextlib
import functools
import os
import socket
import sys
from collections.abc import Callable
from typing import Any

from trainer_client.contract.results import REFUSED

from .confine import Confinement
from .filters import is_within_reach

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_ALWAYS_OPEN = (os.devnull, "/proc")  # /dev/stdout leads into /proc.
_REFUSAL_EVENT = "rewardd.refused"


def report_refusal(what: str) -> None:
    """Reports something that the task in hand lacks, and that the kernel knows nothing of. Give the remedy too."""
    sys.audit(_REFUSAL_EVENT, what)


class Refusals:
    """It is made in the fork server, and each child calls `watch` once it is set up."""

    def __init__(self, confinement: Confinement) -> None:
        rules, self._scratch = confinement.rules, ""
        self._noted = False
        self._report: Callable[[str], None] = lambda refusal: None
        self._child = 0
        self._granted, self._files_are_open = rules.grants.writable, bool(confinement.why_files_are_open)
        handlers: dict[str, Callable[..., None]] = {_REFUSAL_EVENT: self._note}
        if not self._files_are_open:
            handlers |= {
                "open": self._opening,
                "os.mkdir": self._making_folder,
                "os.remove": self._removing,
                "os.rmdir": self._removing,
                "os.rename": self._moving,
                "os.link": self._moving,
                "os.symlink": lambda _, link, folder: self._writing(link, folder),
                "sqlite3.connect": self._opening_database,
            }
        if not confinement.layers["seccomp"]:
            changing = self._changing if confinement.arbiter else self._changing_without_arbiter
            handlers |= dict.fromkeys(("os.chmod", "os.chown", "os.utime"), changing)
            handlers["os.truncate"] = lambda file, _: self._writing(file)
            handlers["resource.prlimit"] = functools.partial(self._limiting, bool(confinement.arbiter))
            handlers["socket.__new__"] = functools.partial(self._making_socket, rules.grants.network)
            if not rules.grants.network:
                handlers["socket.getaddrinfo"] = lambda *_: self._note_network()
        if not confinement.layers["no signals"]:
            handlers["os.kill"] = self._signalling
            handlers["os.killpg"] = lambda group, number: self._signalling(-group, number)
        self._handlers = handlers

    def watch(self, scratch: str, report: Callable[[str], None]) -> None:
        """Reports each task's first refusal, with its remedy, as it happens. The task's forks report theirs too."""
        self._scratch, self._child, self._report = scratch, os.getpid(), report
        sys.addaudithook(self._audit)

    def end_task(self) -> None:
        self._noted = False

    def may_write(self, path: str) -> bool:
        return self._files_are_open or (os.path.realpath(path) + os.sep).startswith(self._writable)

    def note_write(self, path: str) -> None:
        self._note(f"a write to {path[-80:]!a}: grant its folder with writable, or use tempfile")

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in self._handlers and not self._noted:
            # The call itself will say what is wrong with its arguments.
            with contextlib.suppress(OSError, TypeError, ValueError):
                self._handlers[event](*arguments)

    @functools.cached_property
    def _writable(self) -> tuple[str, ...]:
        return tuple(
            os.path.join(os.path.realpath(path), "") for path in (self._scratch, *_ALWAYS_OPEN, *self._granted)
        )

    def _opening(self, file: Any, mode: object, flags: int) -> None:
        if flags & _WRITING:
            self._writing(file)

    def _writing(self, file: Any, folder: int | None = None, follow: bool = True) -> None:
        if isinstance(file, int):
            return
        path = os.path.join(f"/proc/self/fd/{folder}" if folder and folder > 0 else "", os.fsdecode(file))
        path = os.path.realpath(path if follow else os.path.dirname(path))
        if "__pycache__" not in path and not (path + os.sep).startswith(self._writable):
            self.note_write(path)

    def _making_folder(self, path: Any, mode: int, folder: int) -> None:
        if not os.path.exists(path):
            self._writing(path, folder)

    def _removing(self, path: Any, folder: int) -> None:
        if folder > 0 or os.path.lexists(path):
            self._writing(path, folder, follow=False)

    def _moving(self, source: Any, target: Any, source_folder: int, target_folder: int) -> None:
        self._writing(source, source_folder, follow=False)
        self._writing(target, target_folder, follow=False)

    def _opening_database(self, database: Any) -> None:
        """SQLite opens its files itself. One that exists may only be read, so just a new one is sure to be refused."""
        if not os.fsdecode(database).startswith((":", "file:")) and not os.path.exists(database):
            self._writing(database)

    def _changing(self, file: Any, *arguments: Any) -> None:
        self._writing(file, arguments[-1])

    def _changing_without_arbiter(self, *_: object) -> None:
        self._note("a change to a file's mode or times, which needs Linux 5.5: copy files with shutil.copyfile")

    def _making_socket(self, network: bool, _: object, family: int, *__: object) -> None:
        if family == socket.AF_UNIX:
            # A socket pair is allowed. Its ends raise this event too, as objects are made for their descriptors.
            if sys._getframe(2).f_locals.get("fileno") is None:
                self._note("a Unix socket, which cannot be granted: use a pipe, or TCP with network=true")
        elif family == socket.AF_INET and not network:  # Libraries open an IPv6 socket just to learn whether they can.
            self._note_network()

    def _signalling(self, target: int, number: int) -> None:
        if not is_within_reach(target, self._child):
            self._note("a signal to a process that it did not start for this call: start that inside the function")

    def _limiting(self, has_arbiter: bool, pid: int, *_: object) -> None:
        if pid and not (has_arbiter and is_within_reach(pid, self._child)):
            self._note("another process's limits: call resource.setrlimit in that process")

    def _note_network(self) -> None:
        self._note("the network: grant it with network=true")

    def _note(self, what: str) -> None:
        if not self._noted:
            self._noted = True
            self._report(f"{REFUSED} {what}")
