"""What the grader does for every kind of test: it starts children, talks to them, and reads how they ended."""

from __future__ import annotations

import contextlib
import marshal
import select
import socket
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...jail.child import Child
from ...jail.jail import HasDescriptor, Jail
from ...jail.memory_files import MemoryFile
from ...jail.watch import Budget, OutOfTime, TooManyThreads, Watch
from ...rewards.code.outcome import Outcome, Verdict
from ...sandbox.processes import describe_exit
from .inside import frames, program
from .messages import Rules

MIB = 2**20
OUTPUT_BYTES = 16 * MIB


class Failure(Exception):
    """A test failed."""

    def __init__(self, verdict: Verdict, detail: str) -> None:
        self.verdict, self.detail = verdict, detail


class Tally:
    """Counts one program's tests, and holds its budgets of time."""

    def __init__(self, rules: Rules, total: int) -> None:
        self.rules, self.total = rules, total
        self.passed = self.done = 0
        self._first: Failure | None = None
        self._stopped = False
        self.program_cpu = Budget("CPU time", rules.cpu_seconds, rules.total_cpu_seconds)
        # The tests' own code is not the program's work, but a program can keep it busy, as with an endless list.
        self.tests_cpu = Budget("the tests' CPU time", max(rules.cpu_seconds, 6), max(rules.total_cpu_seconds, 30))
        asleep = 2 * rules.cpu_seconds + 3
        self.sleep = Budget("sleep", asleep, max(rules.total_cpu_seconds, asleep))

    @property
    def over(self) -> bool:
        spent = any(budget.exhausted for budget in (self.program_cpu, self.tests_cpu, self.sleep))
        return self._stopped or spent or self.done >= self.total

    def record(self, failure: Failure | None, hopeless: bool = False) -> None:
        """Counts the next test. `hopeless` says that all the others would fail in the same way."""
        self.done += 1
        if failure is None:
            self.passed += 1
            return
        if self._first is None:
            where = "" if hopeless or self.total == 1 else f"test {self.done}: "
            self._first = Failure(failure.verdict, f"{where}{failure.detail}")
        self._stopped = hopeless or not self.rules.share

    def outcome(self) -> Outcome:
        if self._first is None:
            assert self.passed == self.total > 0
            return Outcome(Verdict.ACCEPTED, self.passed, self.total)
        detail = self._first.detail[:400].encode(errors="replace").decode()
        return Outcome(self._first.verdict, self.passed, self.total, detail)


@dataclass(frozen=True)
class Started:
    """A child, and the files that it prints to."""

    child: Child
    output: MemoryFile
    errors: MemoryFile
    output_bytes: int

    def overflow(self) -> Failure | None:
        if max(self.output.size(), self.errors.size()) < self.output_bytes:
            return None
        return Failure(Verdict.OUTPUT_LIMIT, f"over {self.output_bytes // MIB} MiB of output")

    def ending(self) -> Failure:
        """The failure of a child that has ended when it should not have, or with an error."""
        code = self.child.exit_code or 0
        if code == program.OUT_OF_MEMORY:
            return Failure(Verdict.MEMORY_LIMIT, "out of memory")
        explained = code in program.EXPLAINED and self.errors.last_line()
        verdict = Verdict.SYNTAX_ERROR if code == program.SYNTAX_ERROR else Verdict.RUNTIME_ERROR
        return self.overflow() or Failure(verdict, explained or f"the program {describe_exit(code)}")


@contextlib.contextmanager
def started(
    jail: Jail,
    function: Callable[[], int | None],
    job: Any,
    files: Sequence[HasDescriptor],
    memory_mb: int,
    given: MemoryFile | None = None,
    output_bytes: int = OUTPUT_BYTES,
) -> Iterator[Started]:
    """Starts a child that reads `given` as its input. The job is descriptor 3, and `files` follow it."""
    with MemoryFile() as output, MemoryFile() as errors:
        with MemoryFile(b"") as nothing, MemoryFile(marshal.dumps(job)) as job_file:
            files = [given or nothing, output, errors, job_file, *files]
            child = jail.start(function, files, memory_mb * MIB, output_bytes)
        with child:
            yield Started(child, output, errors, output_bytes)


@contextlib.contextmanager
def limits_as_failures() -> Iterator[None]:
    try:
        yield
    except OutOfTime as error:
        raise Failure(Verdict.TIME_LIMIT, str(error)) from None
    except TooManyThreads as error:
        raise Failure(Verdict.RUNTIME_ERROR, str(error)) from None


class Channel:
    """The grader's end of a stream of messages. It never blocks, so the watch goes on while it waits."""

    def __init__(self, connection: socket.socket, watch: Watch) -> None:
        self._connection, self._watch = connection, watch
        self._buffer = bytearray()
        connection.setblocking(False)

    def send(self, message: bytes) -> None:
        """Raises EOFError if the other end has gone."""
        rest = memoryview(frames.framed(message))
        while rest:
            try:
                rest = rest[self._connection.send(rest) :]
            except BlockingIOError:
                self._watch.wait_until_ready(self._connection.fileno(), select.POLLOUT)
            except ConnectionError:
                raise EOFError from None

    def receive(self, most_bytes: int) -> bytes:
        """Raises EOFError likewise, and OverflowError if the message is longer than it may be."""
        size = int.from_bytes(self._take(frames.HEAD_BYTES), "little")
        if size > most_bytes:
            raise OverflowError
        return self._take(size)

    def _take(self, size: int) -> bytes:
        while len(self._buffer) < size:
            self._watch.wait_until_ready(self._connection.fileno(), select.POLLIN)
            try:
                piece = self._connection.recv(2**16)
            except ConnectionError:
                piece = b""
            if not piece:
                raise EOFError
            self._buffer += piece
        taken = bytes(self._buffer[:size])
        del self._buffer[:size]
        return taken
