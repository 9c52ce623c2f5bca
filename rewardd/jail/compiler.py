"""Builds native programs from hostile text.

GCC's driver never sees a program. It is only asked which commands it would run. The compiler proper, the assembler and
the linker then run one after another, each as a jailed child that can start no process of its own.
"""

import contextlib
import dataclasses
import os
import shlex
import shutil
import subprocess
import threading
from pathlib import Path

from ..kernel.processes import describe_exit
from .errors import CompileError, CompileTimeout, NoCompiler
from .header import HeaderCache
from .jail import Jail
from .languages import ProgramLanguage
from .memory_files import MemoryFile
from .process import Layout
from .watch import Budget, OnTick, OutOfTime, OverLimit, Watch

_MEMORY_BYTES, _FILE_BYTES = 2 * 2**30, 256 * 2**20
_SLEEP_SECONDS, _OWN_WORK_SECONDS = 10, 120
_ERROR_BYTES = 2000
_ONLY_FIRST_ERRORS = ("-w", "-fmax-errors=5")


class Compiler:
    """One language's toolchain, which has proved that it can build a program that runs."""

    def __init__(self, language: ProgramLanguage, layout: Layout, programs: Jail) -> None:
        assert language.toolchain
        self._tools = tools = language.toolchain
        self._lock = threading.Lock()
        self._jail: Jail | None = None
        driver = tools.command[0]
        try:
            self._stages = [
                (self._planned(*_ONLY_FIRST_ERRORS, "-S", tools.source_name, "-o", "solution.s"), "solution.s"),
                (self._planned("-c", "solution.s", "-o", "solution.o"), "solution.o"),
                (self._planned("-fno-use-linker-plugin", "-s", "solution.o", "-o", "solution"), "solution"),
            ]
            linking = self._stages[-1][0]
            linking[0] = self._ask("-print-prog-name=ld").strip()  # The plan names a wrapper that would start it.
            for command, _ in self._stages:
                command[0] = os.path.realpath(shutil.which(command[0]) or command[0], strict=True)
            folders = [word[2:] for word in linking if word.startswith("-L")]
            listing = self._ask("-E", "-v", "-x", tools.dialect, os.devnull)
            folders += listing.partition("<...> search starts here:")[2].partition("End of search list")[0].split()
            shown = {Path(os.path.normpath(path)) for path in (*folders, *(stage[0][0] for stage in self._stages))}
            self._layout = dataclasses.replace(layout, folders=tuple(shown))
            self._header = HeaderCache(tools.header, self._stages[0][0])
            with self.compile(tools.probe, _OWN_WORK_SECONDS, None) as probe:
                _run(programs, probe, {}, _own_budget(), None)
        except (OSError, subprocess.SubprocessError, IndexError, CompileError) as error:
            self.close()
            fault = f"does not work in the jail ({error})" if shutil.which(driver) else "is not on the service's PATH"
            raise NoCompiler(
                f"{language.name} needs {driver}, which {fault}. Install the system's (apt-get install {driver})."
            ) from None

    def compile(self, source: str, seconds: float, on_tick: OnTick | None) -> MemoryFile:
        jail, cpu = self._current_jail(), Budget("CPU time", seconds, seconds)
        if self._tools.header in source:
            self._header.ensure(lambda: self._precompile(jail))
        name, content = self._tools.source_name, source.encode(errors="replace")
        for command, made in self._stages:
            headers = ["-I", str(self._header.folder)] if name == self._tools.source_name else []
            name, content = made, _run(jail, [*command, *headers], {name: content}, cpu, on_tick, made)
        return MemoryFile(content)

    def close(self) -> None:
        if self._jail:
            self._jail.close()

    def _current_jail(self) -> Jail:
        """A jail shows the folder that it was given, and not a new one of that name that replaces a deleted cache."""
        with self._lock:
            if self._header.renew() or not self._jail:
                self.close()
                folders = (*self._layout.folders, self._header.folder)
                self._jail = Jail(dataclasses.replace(self._layout, folders=folders))
            return self._jail

    def _precompile(self, jail: Jail) -> bytes:
        command = self._planned("-x", f"{self._tools.dialect}-header", "all.h", "-o", "all.gch")
        command[0], command[command.index("-o") + 1] = self._stages[0][0][0], "unused.s"
        given = {"all.h": f"#include <{self._tools.header}>\n".encode()}
        return _run(jail, command, given, _own_budget(), None, "all.gch")

    def _planned(self, *arguments: str) -> list[str]:
        """The first command that the driver would run."""
        return shlex.split(self._ask("-###", *arguments).partition("\n ")[2].partition("\n")[0])

    def _ask(self, *arguments: str) -> str:
        variables = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
        command = [*self._tools.command, *arguments]
        return subprocess.check_output(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT, env=variables, text=True
        )


def _own_budget() -> Budget:
    """For work that is the service's own, and is charged to no program."""
    return Budget("CPU time", _OWN_WORK_SECONDS, _OWN_WORK_SECONDS)


def _run(
    jail: Jail,
    program: MemoryFile | list[str],
    given: dict[str, bytes],
    cpu: Budget,
    on_tick: OnTick | None,
    made: str = "",
) -> bytes:
    with contextlib.ExitStack() as stack:
        nothing, said = stack.enter_context(MemoryFile(b"")), stack.enter_context(MemoryFile())
        child = stack.enter_context(jail.start(program, [nothing, said, said], _MEMORY_BYTES, _FILE_BYTES, given))
        try:
            Watch({child: cpu}, Budget("sleep", _SLEEP_SECONDS, _SLEEP_SECONDS), on_tick).finish(child)
        except OverLimit as limit:
            kind = CompileTimeout if isinstance(limit, OutOfTime) else CompileError
            raise kind(f"the compiler took {limit}") from None
        if child.exit_code:
            first_lines = os.pread(said.fileno(), _ERROR_BYTES, 0).decode(errors="replace").strip()
            raise CompileError(first_lines or f"the compiler {describe_exit(child.exit_code)}")
        return child.read_file(made) or b""
