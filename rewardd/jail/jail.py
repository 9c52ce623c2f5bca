"""Starts children of one kind, and keeps the fork servers that this takes."""

import contextlib
import marshal
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from .child import Child
from .inside import native
from .memory_files import MemoryFile
from .process import JailProcess, Layout

_SPARE_PROCESSES = 4


class HasDescriptor(Protocol):
    def fileno(self) -> int: ...


class Jail:
    """Runs any number of children at once, none of which can reach another. Any thread may use it.

    With Landlock, one fork server has them all. Without, each child that is alive takes a fork server to itself. One
    starts when it is first needed, or has died, and raises JailUnavailable if this machine cannot confine a program.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._processes: list[JailProcess] = []
        self._lock = threading.Lock()

    def prove(self) -> dict[str, str]:
        """Returns the reason for each layer that the jail does without."""
        with self._lock:
            return self._free_process().missing

    def start(
        self,
        program: Callable[[], int | None] | MemoryFile | list[str],
        files: Sequence[HasDescriptor],
        memory_bytes: int,
        output_bytes: int,
        given: Mapping[str, bytes] | None = None,
    ) -> Child:
        """Runs a function from one of the jail's modules, whose result is the exit code, or else a native program.

        A native program is an executable in memory, or a command whose first word is the path of a file that is shown.

        `files` become descriptors 0, 1, 2 and so on, and there must be at least three. A write that would take one of
        them, or a file in the scratch folder, past `output_bytes` ends the child with SIGXFSZ. `memory_bytes` caps the
        address space that it may add. `given` has the files that the scratch folder starts with.
        """
        with contextlib.ExitStack() as stack:
            if not callable(program):
                arguments, executable = (["solution"], [program]) if isinstance(program, MemoryFile) else (program, [])
                job = stack.enter_context(MemoryFile(marshal.dumps((arguments, os.environ.get("LD_LIBRARY_PATH")))))
                files, program = [*files[:3], job, *executable], native.become
            with self._lock:
                descriptors = [file.fileno() for file in files]
                return self._free_process().start(program, descriptors, memory_bytes, output_bytes, given or {})

    def close(self) -> None:
        """Ends its children too."""
        with self._lock:
            while self._processes:
                self._processes.pop().close()

    def _free_process(self) -> JailProcess:
        idle = [process for process in self._processes if not process.children]
        for process in {*filter(JailProcess.is_spoilt, self._processes), *idle[_SPARE_PROCESSES:]}:
            self._processes.remove(process)
            process.close()
        if not (free := [process for process in self._processes if process.shared or not process.children]):
            self._processes += (free := [JailProcess(self._layout)])
        return free[0]
