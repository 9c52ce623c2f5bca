"""What the grader does for every kind of test: it starts children, watches them, and reads how they ended."""

import contextlib
import marshal
import os
import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from trainer_client.contract.limits import MIB

from ...harness import program
from ...jail.child import Child
from ...jail.jail import HasDescriptor, Jail
from ...jail.jails import Jails
from ...jail.memory_files import MemoryFile
from ...jail.watch import Budget, FolderFull, OutOfTime, OverLimit, Watch
from ...kernel.processes import describe_exit
from ...rewards.code.outcome import SHOWN_CHARACTERS, FailedTest, Verdict
from .pacing import SlicePacer

OUTPUT_BYTES = 16 * MIB


@dataclass(frozen=True)
class Bench:
    """What one request's children are started in and watched with."""

    jails: Jails
    pacer: SlicePacer

    def jail(self, entries: Sequence[str], source: str, modules: Sequence[str] = ()) -> Jail:
        """A jail that has imported these modules of the harness, and the heavy packages that the source names."""
        return self.jails.python(
            [*(f"{program.__package__}.{name}" for name in ("prepared", *entries)), *modules], source
        )

    def watch(self, cpu: dict[Child, Budget], sleep: Budget) -> Watch:
        return Watch(cpu, sleep, self.pacer.on_tick)

    def wait_for_end(self, child: Child, cpu: Budget, sleep: Budget) -> None:
        self.watch({child: cpu}, sleep).finish(child)
        self.pacer.on_tick([child], False)  # Many tests that each end before their first tick make a long program too.


@dataclass(frozen=True)
class Launched:
    """A child, and the files that it prints to."""

    child: Child
    output: MemoryFile
    errors: MemoryFile
    output_bytes: int
    is_native: bool

    def overflow(self) -> FailedTest | None:
        full = max(self.output.size(), self.errors.size()) >= self.output_bytes
        if full or self.child.exit_code == -signal.SIGXFSZ:
            return FailedTest(Verdict.OUTPUT_LIMIT, f"over {self.output_bytes // MIB} MiB of output")
        return None

    def ending(self) -> FailedTest:
        """The failure of a child that has ended when it should not have, or with an error."""
        code = self.child.exit_code or 0
        if "std::bad_alloc" in self.stderr() if self.is_native else code == program.OUT_OF_MEMORY:
            return FailedTest(Verdict.MEMORY_LIMIT, "out of memory")
        explained = not self.is_native and code in program.EXPLAINED and self.errors.last_line()
        verdict = Verdict.SYNTAX_ERROR if explained and code == program.SYNTAX_ERROR else Verdict.RUNTIME_ERROR
        return self.overflow() or FailedTest(verdict, explained or f"the program {describe_exit(code)}")

    def stderr(self) -> str:
        """Its end, where the cause of a failure is."""
        start = max(self.errors.size() - 4 * SHOWN_CHARACTERS, 0)
        text = os.pread(self.errors.fileno(), 4 * SHOWN_CHARACTERS, start).decode(errors="replace")
        return text.lstrip("\n")[-SHOWN_CHARACTERS:]

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        """Turns a limit that is passed into a failed test, and adds the child's standard error to any failure."""
        try:
            yield
        except OverLimit as limit:
            verdicts = {OutOfTime: Verdict.TIME_LIMIT, FolderFull: Verdict.OUTPUT_LIMIT}
            verdict = verdicts.get(type(limit), Verdict.RUNTIME_ERROR)
            raise FailedTest(verdict, str(limit), stderr=self.stderr()) from None
        except FailedTest as failure:
            failure.show(stderr=self.stderr())
            raise


@contextlib.contextmanager
def launched(
    jail: Jail,
    entry: Callable[[], int | None] | MemoryFile,
    job: Any,
    files: Sequence[HasDescriptor],
    memory_mb: int,
    stdin: bytes = b"",
    output_bytes: int = OUTPUT_BYTES,
    given: Mapping[str, bytes] | None = None,
) -> Iterator[Launched]:
    """Starts an entry of the harness, or an executable. The job is descriptor 3, and `files` follow it."""
    with MemoryFile() as output, MemoryFile() as errors:
        with MemoryFile(stdin) as given_input, MemoryFile(marshal.dumps(job)) as job_file:
            files = [given_input, output, errors, job_file, *files]
            child = jail.start(entry, files, memory_mb * MIB, output_bytes, given)
        with child:
            yield Launched(child, output, errors, output_bytes, isinstance(entry, MemoryFile))
