"""One fork server, as its owner sees it."""

import contextlib
import marshal
import os
import secrets
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from trainer_client.sidecar.places import why_unwritable

from . import calls, proof, rulings
from .child import Child, killed_from_outside
from .errors import Disturbed, JailUnavailable
from .files import View, ruleset
from .inside import attempts, native
from .memory_files import MemoryFile
from .packages import Packages
from .scratch import ScratchFolder, make_jail_folder

_CLOSING_SECONDS = 10
# The kernel lays out the address space at exec, so the interpreter starts again once it has raised the stack's limit.
# The gigabyte is only a ceiling: the stack that is in use counts as memory.
_START = """
import posix, resource, sys
soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
if soft != (wanted := 2**30 if hard < 0 else min(hard, 2**30)):
    resource.setrlimit(resource.RLIMIT_STACK, (wanted, hard))
    posix.execv(sys.executable, sys.orig_argv)
sys.path[:] = [*sys.path[1:], sys.argv.pop()]
from rewardd.jail.inside.fork_server import main
main()"""
# The fork server clears these once they have had their effect. Each malloc arena would reserve 64 MiB of addresses.
_START_VARIABLES = {"PYTHONHASHSEED": "0", "MALLOC_ARENA_MAX": "1"}
_NEEDED_TO_START = ("LD_LIBRARY_PATH", "PYTHONHOME")

Entry = Callable[[], int | None]  # What a child runs. Its result is the exit code.


@dataclass(frozen=True)
class Layout:
    """What a fork server holds, and what its children may do."""

    packages: Packages
    modules: tuple[str, ...] = ()  # The owner's own, which children cannot read again.
    preloads: tuple[str, ...] = ()  # The granted packages that are imported before any fork.
    folders: tuple[Path, ...] = ()  # More that may be read.
    native: bool = False  # Whether a child may become a native program.
    own_group: bool = False  # Whether it leaves its owner's process group.


class JailProcess:
    """A confined fork server, which has proved that it is. When its owner dies, it ends its children and clears up."""

    def __init__(self, layout: Layout) -> None:
        if sys.platform != "linux":
            raise JailUnavailable("the jail needs Linux. Run the service on Linux, or in a Linux virtual machine.")
        self.missing: dict[str, str] = {}  # The reason for each layer that this machine lacks.
        self.children: dict[int, Child] = {}  # By pid.
        self._lock = threading.RLock()
        with contextlib.ExitStack() as self._cleanup, MemoryFile() as errors:
            self._folder = make_jail_folder(self._cleanup)
            self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            self._cleanup.enter_context(self._control)
            with theirs:
                self._process = _spawn(theirs, errors)
            self._cleanup.callback(self._end)
            try:
                self._confine(layout, errors)
                closed_folder = self._folder if self.shared else os.path.dirname(self._folder)
                proof.prove(lambda files: self.start(attempts.attempt_all, files, 2**26, 2**20, {}), closed_folder)
            except (OSError, JailUnavailable) as error:
                if isinstance(error, FileNotFoundError) or not os.path.isdir(self._folder):
                    raise Disturbed(f"the jail lost its folder or its process as it started ({error})") from None
                raise
            self._cleanup = self._cleanup.pop_all()

    @property
    def shared(self) -> bool:
        """Whether it can have several children at once. Only Landlock keeps them out of each other's folders."""
        return "Landlock" not in self.missing

    def start(
        self, function: Entry, files: list[int], memory_bytes: int, output_bytes: int, given: Mapping[str, bytes]
    ) -> Child:
        with contextlib.ExitStack() as on_failure:
            scratch = ScratchFolder(self._folder, not self.shared, output_bytes, given)
            on_failure.callback(scratch.remove)
            control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            on_failure.enter_context(control)
            request = marshal.dumps(
                (function.__module__, function.__name__, scratch.name.encode(), memory_bytes, output_bytes)
            )
            layer = ruleset(self._child_rules, scratch.path) if self.shared else contextlib.nullcontext()
            with self._lock:
                # If the fork server has died, the child's constructor says so.
                with theirs, contextlib.suppress(OSError), layer as rules:
                    descriptors = [theirs.fileno(), *files] + ([] if rules is None else [rules])
                    socket.send_fds(self._control, [request], descriptors)
                child = Child(control, scratch, self._release)
                self.children[child.pid] = child
            on_failure.pop_all()
        return child

    def is_spoilt(self) -> bool:
        return self._process.poll() is not None or bool(why_unwritable(self._folder, files=1))

    def close(self) -> None:
        with self._lock:
            self._cleanup.close()

    def _release(self, child: Child) -> None:
        if child.exit_code is None:  # No news of its end came, so the fork server is gone.
            self.close()
        child.scratch.remove()
        self.children.pop(child.pid, None)

    def _scratch_of(self, pid: int) -> str:
        with self._lock:  # A child may ask its first question before `start` has noted it.
            return self.children[pid].scratch.path

    def _end(self) -> None:
        self._control.shutdown(socket.SHUT_RDWR)
        try:
            self._process.wait(_CLOSING_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
        if self._process.wait():  # It was killed, so its children have been too, and the owner may have adopted them.
            for pid in list(self.children):
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(pid, 0)

    def _confine(self, layout: Layout, errors: MemoryFile) -> None:
        view, descriptors = View.of(layout.packages, layout.folders), []
        with contextlib.ExitStack() as stack:
            try:
                descriptors.append(stack.enter_context(ruleset(view.fork_server_rules(self._folder), self._folder)))
            except Exception as error:  # The package raises errors of its own.
                self.missing["Landlock"] = str(error).splitlines()[0].partition(": 'Error")[0]
            plan = {
                "modules": [attempts.__name__, *([native.__name__] if layout.native else []), *layout.modules],
                "preloads": layout.preloads,
                "packages": {name: str(place) for name, place in layout.packages.places.items()},
                "metadata": [str(path) for path in layout.packages.companions if path.suffix != ".libs"],
                "shown": view.shown,
                "hidden": view.hidden,
                "inner_mounts": view.inner_mounts(),
                "folder": self._folder,
                "own_group": layout.own_group,
                **calls.compile_filters(self.shared, secrets.randbits(63) if layout.native else None),
            }
            descriptors.insert(0, stack.enter_context(MemoryFile(marshal.dumps(plan))).fileno())
            try:
                socket.send_fds(self._control, [b"plan"], descriptors)
                report, listeners, _, _ = socket.recv_fds(self._control, 2**16, 1)
            except ConnectionError:
                report = b""
        if not report:
            if killed_from_outside(self._process.wait()) or not os.path.isdir(self._folder):
                raise Disturbed("the jail's fork server was killed, or lost its folder, as it started")
            cause = errors.last_line() or f"exit code {self._process.returncode}"
            raise JailUnavailable(f"the jail's fork server failed to start ({cause}).")
        for listener in listeners:
            os.set_inheritable(listener, False)
            arguments = (listener, self._control.dup(), self._scratch_of)
            threading.Thread(target=rulings.rule_until_closed, args=arguments, name="rulings", daemon=True).start()
        no_namespace, no_seccomp, unreadable = marshal.loads(report)
        self.missing |= {"a mount namespace": no_namespace} if no_namespace else {}
        new_root = None if no_namespace else f"/proc/{self._process.pid}/root"
        self._child_rules = view.child_rules(self._folder, new_root)
        if no_seccomp:
            raise calls.no_seccomp(no_seccomp)
        if no_namespace and not self.shared:
            causes = " nor ".join(f"{way} ({why})" for way, why in self.missing.items())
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
    command = [sys.executable, "-S", "-s", "-X", "utf8", "-c", _START, str(Path(__file__).parents[2])]
    variables = {name: os.environ[name] for name in _NEEDED_TO_START if name in os.environ}
    variables |= _START_VARIABLES
    return subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=control.fileno(), stderr=errors.fileno(), env=variables, cwd="/"
    )
