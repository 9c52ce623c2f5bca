"""The layers that confine a child. They hold for its subprocesses too.

They contain accidents and hostile text. They are not a boundary for hostile programs.
"""

import contextlib
import functools
import os
import resource
import select
from collections.abc import Callable

from ..kernel import landlock
from ..kernel.libc import LINUX, die_first_if_memory_runs_out, drop_capabilities
from ..kernel.processes import KILLED_FROM_OUTSIDE, describe_exit, read_numbers
from .arbiter import Arbiter
from .files import LandlockRules, make_granted, mount_read_only
from .filters import call_filter, filter_signals
from .messages import SandboxRules

_FILE_BYTES = 2**30
_STACKS = 256  # Without the arbiter, the memory cap leaves room for this many threads' stacks.
_USUAL_STACK_BYTES = 8 * 2**20
_NO_FOLDER = "/proc/rewardd-probe"

Layer = Callable[[str], object]  # It confines this process, given its scratch folder or "".


class Confinement:
    """The layers that work on this machine. They are tried and prepared once, since every child pays for the rest."""

    def __init__(self, rules: SandboxRules) -> None:
        self.rules = rules
        self._layers: list[Layer] = []
        self.arbiter: Arbiter | None = None
        make_granted(rules)

        rlimits = self._add(lambda: self._limit_resources)
        files = {"Landlock": self._add(lambda: LandlockRules(rules).apply)}
        if files["Landlock"] and rules.users_code:
            mounts = self._add(lambda: functools.partial(mount_read_only, rules))
            files = {**(files if mounts else {}), "read-only mounts": mounts}
        self.why_files_are_open = "; ".join(f"{way}: {why}" for way, why in files.items() if why)
        capabilities = self._add(lambda: lambda _: drop_capabilities())
        signals = self._add(lambda: _scope_signals)
        calls = self._add(functools.partial(self._asking_filter, signals=bool(signals)), _use_arbiter)
        if calls:
            self.arbiter = None
            signals = signals and self._add(lambda: lambda _: filter_signals())
            calls = self._add(self._refusing_filter)
        else:
            signals = None  # Where Landlock cannot rule on signals, the arbiter does.
        # For each layer: why it is missing, or None.
        self.layers = {
            "rlimits": rlimits,
            "no capabilities": capabilities,
            **files,
            "no signals": signals,
            "seccomp": calls,
        }

    def apply(self, scratch: str) -> None:
        """Runs in a child."""
        make_granted(self.rules)  # A cleaner may have removed them since.
        for layer in self._layers:
            layer(scratch)

    def _add(self, prepare: Callable[[], Layer], check: Callable[[], None] = lambda: None) -> str | None:
        """Adds a layer if it works in a fork, and otherwise says why it does not."""
        if not LINUX and self._layers:  # Only the first layer works elsewhere.
            return "it needs Linux"
        try:
            layer = prepare()
        except Exception as error:
            return _first_line(error)
        while (outcome := self._try_in_fork(layer, check))[0] in KILLED_FROM_OUTSIDE:
            pass  # That says nothing about the layer.
        if code := outcome[0]:
            return outcome[1] or describe_exit(code)
        self._layers.append(layer)
        return None

    def _try_in_fork(self, layer: Layer, check: Callable[[], None]) -> tuple[int, str]:
        reader, writer = os.pipe()
        if not (pid := os.fork()):
            try:
                layer("")
                check()
                os._exit(0)
            except Exception as error:
                os.write(writer, _first_line(error).encode())
            finally:
                os._exit(1)
        os.close(writer)
        with open(reader, "rb") as stream:
            if self.arbiter:
                while reader not in select.select([reader, self.arbiter.fileno()], [], [])[0]:
                    self.arbiter.serve({pid: _NO_FOLDER})
                self.arbiter.forget(pid)
            reason = stream.read().decode(errors="replace")
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), reason

    def _asking_filter(self, signals: bool) -> Layer:
        self.arbiter = Arbiter(self.rules.grants, signals)
        return self.arbiter.submit

    def _refusing_filter(self) -> Layer:
        compiled = call_filter(network=self.rules.grants.network, asks=False, signals=False)
        return lambda _: compiled.load()

    def _limit_resources(self, scratch: str) -> None:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if not self.rules.grants.writable:
            _lower(resource.RLIMIT_FSIZE, _FILE_BYTES)
        if not LINUX:
            return
        # The cap is on data and not on address space, of which libraries reserve far more than they use.
        limit = read_numbers("/proc/self/statm")[5] * resource.getpagesize() + self.rules.memory_mb * 2**20
        if self.rules.users_code and not self.arbiter:
            limit += _STACKS * max(resource.getrlimit(resource.RLIMIT_STACK)[0], _USUAL_STACK_BYTES)
        _lower(resource.RLIMIT_DATA, limit)
        die_first_if_memory_runs_out()


def _scope_signals(scratch: str) -> None:
    """From Linux 6.12, Landlock can let a reward signal its own subprocesses and nothing else."""
    landlock.restrict_self(landlock.new_ruleset(0, landlock.SIGNALS_AND_ABSTRACT_SOCKETS))


def _use_arbiter() -> None:
    """Only a call that the arbiter has read and allowed gets far enough to find that its file is missing."""
    with contextlib.suppress(FileNotFoundError):
        os.utime(_NO_FOLDER)


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0][:200]


def _lower(kind: int, limit: int) -> None:
    """Lowers the soft limit only. The arbiter may have to raise it, and code graders set limits of their own."""
    soft, hard = resource.getrlimit(kind)
    resource.setrlimit(kind, (limit if soft == resource.RLIM_INFINITY else min(limit, soft), hard))
