"""Starts a fork server, and asks it for children."""

from __future__ import annotations

import contextlib
import marshal
import os
import resource
import socket
import subprocess
import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Protocol

from . import calls, proof
from .child import Child, killed_from_outside
from .errors import Disturbed, JailUnavailable
from .files import View
from .inside import attempts
from .memory_files import MemoryFile

WAYS_TO_HIDE_FILES = ("Landlock", "a mount namespace")

_STACK_BYTES = 2**30  # it is only a ceiling: the stack that is in use counts as memory
_START = """
import sys
sys.path[:] = [*sys.path[1:], sys.argv.pop()]
from rewardd.jail.inside.fork_server import main
main()"""
# The fork server clears these once they have had their effect. Each malloc arena would reserve 64 MiB of addresses.
_START_VARIABLES = {"PYTHONHASHSEED": "0", "MALLOC_ARENA_MAX": "1"}
_NEEDED_TO_START = ("LD_LIBRARY_PATH", "PYTHONHOME")


class HasDescriptor(Protocol):
    def fileno(self) -> int: ...


class Jail:
    """A confined fork server, which has proved that it is. It runs one child at a time.

    Making one raises JailUnavailable if this machine cannot confine a program. The owner must have only one thread,
    and the jail dies with it. Children of one jail may be able to reopen each other's descriptors, so code that must
    keep a secret from a child belongs in another jail.
    """

    def __init__(self, modules: Sequence[str], packages: Collection[str] = ()) -> None:
        """`modules` are imported once, before any fork. `packages` are the installed ones that children may import."""
        if sys.platform != "linux":
            raise JailUnavailable("the jail needs Linux. Run the service on Linux, or in a Linux virtual machine.")
        self.missing: dict[str, str] = {}  # the reason for each layer that this machine lacks
        self._listener: int | None = None
        view, filters = View.of(packages), calls.compile_filters()
        plan = {
            "modules": [attempts.__name__, *modules],
            "packages": {name: str(path) for name, path in view.packages.items()},
            "shown": [str(path) for path in view.shown],
            "hidden": [str(path) for path in view.hidden],
            **filters,
        }
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with MemoryFile() as errors:
            with theirs:
                self._process = _spawn(theirs, errors)
            try:
                self._confine(view, marshal.dumps(plan), errors)
                proof.prove(lambda files: self.start(attempts.attempt_all, files, 2**26, 2**20))
            except BaseException:
                self.close()
                raise

    def start(
        self, function: Callable[[], int | None], files: Sequence[HasDescriptor], memory_bytes: int, output_bytes: int
    ) -> Child:
        """Runs a function from one of the jail's modules. What it returns is the child's exit code.

        `files` become descriptors 0, 1, 2 and so on, and there must be at least three. A write that would take one of
        them past `output_bytes` ends the child with SIGXFSZ. `memory_bytes` caps the address space that it may add.
        """
        request = marshal.dumps((function.__module__, function.__name__, memory_bytes, output_bytes))
        with contextlib.suppress(ConnectionError):  # the child's constructor reports a dead fork server
            socket.send_fds(self._control, [request], [file.fileno() for file in files])
        return Child(self._control, self._listener)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._control.close()
        if self._listener is not None:
            os.close(self._listener)
            self._listener = None

    def _confine(self, view: View, plan: bytes, errors: MemoryFile) -> None:
        with contextlib.ExitStack() as stack:
            descriptors = [stack.enter_context(MemoryFile(plan)).fileno()]
            try:
                descriptors.append(view.landlock_ruleset())
                stack.callback(os.close, descriptors[1])
            except Exception as error:  # the package raises errors of its own
                self.missing["Landlock"] = str(error).splitlines()[0].partition(": 'Error")[0]
            try:
                socket.send_fds(self._control, [b"plan"], descriptors)
                report, listeners, _, _ = socket.recv_fds(self._control, 2**16, 1)
            except ConnectionError:
                report = b""
        if not report:
            if killed_from_outside(self._process.wait()):
                raise Disturbed("the jail's fork server was killed as it started")
            cause = errors.last_line() or f"exit code {self._process.returncode}"
            raise JailUnavailable(f"the jail's fork server failed to start ({cause}).")
        self._listener = listeners[0] if listeners else None
        missing, unreadable = marshal.loads(report)
        self.missing |= missing
        self._require_layers(unreadable)

    def _require_layers(self, unreadable: list[str]) -> None:
        if "seccomp" in self.missing:
            raise calls.no_seccomp(self.missing["seccomp"])
        if all(way in self.missing for way in WAYS_TO_HIDE_FILES):
            causes = " nor ".join(f"{way} ({self.missing[way]})" for way in WAYS_TO_HIDE_FILES)
            raise JailUnavailable(
                f"neither {causes} can hide files here. Use Linux 5.13 or later with Landlock enabled (lsm=landlock),"
                " or allow user namespaces (sysctl user.max_user_namespaces; in Docker, a seccomp profile that allows"
                " unshare and mount)."
            )
        if unreadable:
            raise JailUnavailable(
                f"a program, which has no capabilities, could not read {unreadable[0]}. Let the service's user read it."
            )


def _spawn(control: socket.socket, errors: MemoryFile) -> subprocess.Popen[bytes]:
    # A new interpreter holds nothing of its owner's memory. -I would be stricter, but ignores the hash seed.
    command = [sys.executable, "-S", "-s", "-X", "utf8", "-c", _START]
    variables = {name: os.environ[name] for name in _NEEDED_TO_START if name in os.environ}
    return subprocess.Popen(
        [*command, str(Path(__file__).parents[2])],
        stdin=subprocess.DEVNULL,
        stdout=control.fileno(),
        stderr=errors.fileno(),
        env=variables | _START_VARIABLES,
        cwd="/",
        preexec_fn=_make_room_for_the_stack,
    )


def _make_room_for_the_stack() -> None:
    """The kernel lays out the address space at exec, so a limit that is raised later gives less than it says."""
    hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
    soft = _STACK_BYTES if hard == resource.RLIM_INFINITY else min(hard, _STACK_BYTES)
    resource.setrlimit(resource.RLIMIT_STACK, (soft, hard))
