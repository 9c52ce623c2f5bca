"""The graders' processes, as the server sees them. The server only spawns them, and never blocks on one."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import pickle
import signal
import socket
import sys
from collections.abc import Iterator, Sequence

from trainer_client.contract.batches import anonymous_file
from trainer_client.contract.errors import SpecError

from ...jail.errors import Disturbed
from ...jail.scratch import remove_abandoned
from ...kernel.processes import describe_exit
from . import messages

log = logging.getLogger(__name__)

_PARKED_BYTES_PER_WORKER = 512 * 2**20
_PROOF_ATTEMPTS = 3
_OWN_DEATHS = (-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS)
# The path is the server's, without the working folder that -c puts first, where a user's file could shadow a module.
# The client's package is entered without its __init__, whose import of gRPC would double a grader's memory.
_START = f"""
import sys
packages, *sys.path[:] = sys.argv[1:]
import importlib.util
sys.modules["trainer_client"] = importlib.util.module_from_spec(importlib.util.find_spec("trainer_client"))
from {__package__}.serving import main
main(packages)"""


class Parking:
    """Bounds the memory that is held by work which has no worker."""

    def __init__(self) -> None:
        self._sizes: dict[object, int] = {}

    def admit(self, holder: object, size: int, workers: int) -> bool:
        self.leave(holder)
        if fits := sum(self._sizes.values()) + size <= _PARKED_BYTES_PER_WORKER * workers:
            self._sizes[holder] = size
        return fits

    def leave(self, holder: object) -> None:
        self._sizes.pop(holder, None)


class Graders:
    """Starts a process whenever all are busy, so there are about as many as CPU workers. None starts until needed."""

    def __init__(self, packages: Sequence[str] = ()) -> None:
        self.programs, self.problems = Parking(), Parking()
        self._packages = ",".join(packages)
        self._processes: list[_GraderProcess] = []
        self._proved = False
        self._proving = asyncio.Lock()

    async def prove(self) -> None:
        """Raises SpecError, with the cure, unless programs can be confined here."""
        async with self._proving:
            if self._proved:
                return
            if sys.platform != "linux":
                raise SpecError("code needs Linux to confine programs. Run the service there, or in a virtual machine.")
            for _ in range(_PROOF_ATTEMPTS):
                with self.assigned(messages.Prove(), ()) as task:
                    if not isinstance(answer := await task.progress(), Disturbed):
                        break
            if not isinstance(answer, dict):
                await self.close()
                raise SpecError(f"code will not run programs unconfined, and {answer}")
            self._proved = True
            for layer, cause in answer.items():
                log.info("The jail for code has passed its proof without %s: %s.", layer, cause)

    @contextlib.contextmanager
    def assigned(self, request: messages.Request, descriptors: Sequence[int]) -> Iterator[GraderTask]:
        """Gives the request to a process that has only parked ones. Leaving the block ends the work."""
        self._processes = [each for each in self._processes if not (each.ending and each.ending.done())]
        process = next((each for each in self._processes if each.is_free), None)
        if process is None:
            self._processes.append(process := _GraderProcess(self._packages))
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with ours, theirs, open(anonymous_file("request"), "r+b") as file:
            pickle.dump(request, file)
            file.flush()
            with contextlib.suppress(ConnectionError):  # The task finds that the process has died.
                socket.send_fds(process.socket, [b"?"], [theirs.fileno(), file.fileno(), *descriptors])
            theirs.close()
            process.tasks.add(task := GraderTask(ours, file.fileno(), process))
            try:
                yield task
            finally:
                process.tasks.remove(task)

    async def close(self) -> None:
        await asyncio.gather(*(process.end() for process in self._processes))


class GraderTask:
    """One request in a grader's process."""

    def __init__(self, connection: socket.socket, file: int, process: _GraderProcess) -> None:
        self._connection, self._file, self._process = connection, file, process
        self.has_worker = True
        connection.setblocking(False)

    async def progress(self) -> messages.Progress | messages.Answer:
        message = b""
        with contextlib.suppress(ConnectionError):
            message = await asyncio.get_running_loop().sock_recv(self._connection, 256)
        if not message:
            code = await asyncio.shield(self._process.end())
            kind = messages.Crashed if code >= 0 or code in _OWN_DEATHS else Disturbed
            return kind(f"the grader's process {describe_exit(code)}. See the service's log.")
        if message == messages.ANSWERED:
            message = os.pread(self._file, os.fstat(self._file).st_size, 0)
        said: messages.Progress | messages.Answer = pickle.loads(message)
        return said

    def order(self, order: bytes) -> None:
        with contextlib.suppress(ConnectionError):  # `progress` reports it.
            self._connection.send(order)


class _GraderProcess:
    """One grader. It leads a process group, which holds its jails too."""

    def __init__(self, packages: str) -> None:
        self.tasks: set[GraderTask] = set()
        self.ending: asyncio.Task[int] | None = None
        self.socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._pid = os.posix_spawn(
                sys.executable,
                [sys.executable, "-c", _START, packages, *filter(None, sys.path)],
                # With these, the memory of each large test goes back to the system, and a thread reserves none.
                {**os.environ, "MALLOC_MMAP_THRESHOLD_": str(2**17), "MALLOC_ARENA_MAX": "1"},
                file_actions=[(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0), (os.POSIX_SPAWN_DUP2, 2, 1)],
                setpgroup=0,
                setsigmask=(),
                setsigdef=(signal.SIGCHLD,),
            )
        self.socket.setblocking(False)

    @property
    def is_free(self) -> bool:
        return not (self.ending or any(task.has_worker for task in self.tasks))

    def end(self) -> asyncio.Task[int]:
        """The task gives the exit code."""
        self.ending = self.ending or asyncio.create_task(self._kill())
        return self.ending

    async def _kill(self) -> int:
        """The leader has not been reaped, so its group's id cannot have been reused."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._pid, signal.SIGKILL)
        self.socket.close()
        code = -signal.SIGKILL
        with contextlib.suppress(ChildProcessError):
            while True:  # The server adopts orphans, so the jails' processes are its to reap too.
                pid, status = os.waitpid(-self._pid, os.WNOHANG)
                if pid == self._pid:
                    code = os.waitstatus_to_exitcode(status)
                elif not pid:
                    await asyncio.sleep(0.005)
        await asyncio.to_thread(remove_abandoned)
        return code
