"""Runs one program to its end or its limit. All of this blocks, so the executor calls it in threads."""

import contextlib
import marshal
import os
import select
import signal
import socket
import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from trainer_client.contract.execution import Execution, ExecutionStatus, joined_ends
from trainer_client.contract.limits import MIB

from ..jail.jail import Jail
from ..jail.languages import PYTHON, ProgramLanguage
from ..jail.memory_files import MemoryFile
from ..jail.watch import Budget, FolderFull, OnTick, OutOfTime, OverLimit, Watch
from . import cells

_OUTPUT_BYTES = 64 * MIB  # A program that prints this much is stopped.
_KEPT_BYTES = MIB - 100  # The rest of the mebibyte is for the words that say what was left out.
_GRACE_SECONDS = 0.5  # An interrupted cell has this long to unwind.


@dataclass(frozen=True)
class Submission:
    """Code to run, and its limits."""

    code: str
    stdin: bytes
    cpu_seconds: float
    sleep_seconds: float
    memory_bytes: int
    language: ProgramLanguage = PYTHON
    is_script: bool = True

    def budgets(self) -> tuple[Budget, Budget]:
        cpu, sleep = self.cpu_seconds, self.sleep_seconds
        return Budget("CPU time", cpu, cpu), Budget("sleep", sleep, sleep)


class Interpreter:
    """A jailed Python that keeps its variables and its folder. It is paused between cells, so it needs no watching."""

    def __init__(self, jail: Jail, memory_bytes: int) -> None:
        self.life = uuid.uuid4().hex
        self._answered = False
        with contextlib.ExitStack() as stack:
            self._files = [stack.enter_context(MemoryFile()) for _ in ("stdin", "stdout", "stderr", "job")]
            self._channel, theirs = socket.socketpair()
            stack.enter_context(self._channel).setblocking(False)
            with theirs:
                self.child = jail.start(cells.serve, [*self._files, theirs], memory_bytes, _OUTPUT_BYTES)
            stack.enter_context(self.child)
            self.close = stack.pop_all().close

    def run(self, submission: Submission, on_tick: OnTick) -> Execution:
        given, stdout, stderr, job = self._files
        given.replace(submission.stdin)
        job.replace(marshal.dumps((submission.code, submission.is_script)))
        self.child.resume()
        with contextlib.suppress(OSError):  # The watch reports a child that has ended.
            self._channel.send(b"!")
        (cpu, sleep), answer, limit = submission.budgets(), b"", None
        watch = Watch({self.child: cpu}, sleep, on_tick)
        try:
            answer = self._answer(watch)
            watch.end_step()
        except OverLimit as error:
            limit = error
        if isinstance(limit, OutOfTime) and not answer and self.child.exit_code is None:
            self.child.send_signal(cells.INTERRUPT)
            grace = [Budget("grace", _GRACE_SECONDS, _GRACE_SECONDS) for _ in ("CPU", "sleep")]
            with contextlib.suppress(OverLimit):
                answer = self._answer(Watch({self.child: grace[0]}, grace[1], on_tick))
        self._answered = bool(answer)
        exit_code, out_of_memory = answer[:2] if answer else (self.child.exit_code, False)
        return _execution((stdout, stderr), exit_code, cpu.spent, limit, bool(out_of_memory))

    def rest(self) -> bool:
        """Pauses it until its next cell, and says whether it can take one."""
        self.child.pause()
        for file in self._files:
            file.replace(b"")
        # The count at the end of a cell leaves out files that have lost their names, and an idle child may hold some.
        return self._answered and not self.child.folder_excess(in_depth=True)

    def _answer(self, watch: Watch) -> bytes:
        """It is empty if the child has ended."""
        watch.wait_until_ready(self._channel.fileno(), select.POLLIN)
        with contextlib.suppress(ConnectionError):
            if len(answer := self._channel.recv(2**16)) >= 2:
                return answer
        watch.wait_for_end(self.child)
        return b""


def run_native(jail: Jail, executable: bytes, submission: Submission, on_tick: OnTick) -> Execution:
    with contextlib.ExitStack() as stack:
        program, *files = (stack.enter_context(MemoryFile(data)) for data in (executable, submission.stdin, None, None))
        child = stack.enter_context(jail.start(program, files, submission.memory_bytes, _OUTPUT_BYTES))
        (cpu, sleep), limit = submission.budgets(), None
        try:
            Watch({child: cpu}, sleep, on_tick).finish(child)
        except OverLimit as error:
            limit = error
        out_of_memory = child.exit_code == -signal.SIGABRT and "std::bad_alloc" in files[2].last_line()
        return _execution(files[1:], child.exit_code, cpu.spent, limit, out_of_memory)


def _execution(
    streams: Sequence[MemoryFile], exit_code: int | None, seconds: float, limit: OverLimit | None, out_of_memory: bool
) -> Execution:
    stdout, stderr = map(_both_ends, streams)
    if limit and not isinstance(limit, OutOfTime):
        stderr += f"\nThe program was stopped: it had {limit}.\n"
    flooded = max(stream.size() for stream in streams) >= _OUTPUT_BYTES or exit_code == -signal.SIGXFSZ
    if flooded or isinstance(limit, FolderFull):
        status = ExecutionStatus.OUTPUT
    elif isinstance(limit, OutOfTime):
        status = ExecutionStatus.TIMEOUT
    elif out_of_memory:
        status = ExecutionStatus.MEMORY
    else:
        status = ExecutionStatus.ERROR if limit or exit_code else ExecutionStatus.OK
    return Execution(status, stdout, stderr, None if limit else exit_code, seconds)


def _both_ends(file: MemoryFile) -> str:
    size, half = file.size(), _KEPT_BYTES // 2
    if size <= MIB:
        return os.pread(file.fileno(), size, 0).decode(errors="replace")
    start, end = (os.pread(file.fileno(), half, at).decode(errors="replace") for at in (0, size - half))
    return joined_ends(start, end, size - 2 * half, "bytes")
