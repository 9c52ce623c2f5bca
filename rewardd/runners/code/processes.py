"""The graders' processes, as the server sees them. The server only spawns them, and never blocks on one."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import signal
import socket
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import BinaryIO

import msgspec

from trainer_client.contract.batches import anonymous_file
from trainer_client.contract.errors import SpecError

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
_decode_progress = msgspec.msgpack.Decoder(messages.Progress).decode
_decode_answer = msgspec.msgpack.Decoder(messages.Answer).decode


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
        self._ending: set[asyncio.Task[int]] = set()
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
                    if not isinstance(answer := await task.progress(), messages.Killed):
                        break
            match answer:
                case messages.Proved(missing):
                    self._proved = True
                    for layer, cause in missing.items():
                        log.info("The jail for code has passed its proof without %s: %s.", layer, cause)
                case messages.NoJail(detail) | messages.Killed(detail) | messages.Crashed(detail):
                    await self.close()
                    raise SpecError(f"code will not run programs unconfined, and {detail}")

    @contextlib.contextmanager
    def assigned(self, request: messages.Request, descriptors: Sequence[int]) -> Iterator[GraderTask]:
        """Gives the request to a process that has only parked ones. Leaving the block ends the work."""
        process = next((each for each in self._processes if not each.busy), None)
        if process is None:
            self._processes.append(process := _GraderProcess(self._packages))
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with ours, theirs, open(anonymous_file("request"), "r+b") as file:
            file.write(msgspec.msgpack.encode(request))
            file.flush()
            with contextlib.suppress(ConnectionError):  # The task finds that the process has died.
                socket.send_fds(process.socket, [b"?"], [theirs.fileno(), file.fileno(), *descriptors])
            theirs.close()
            process.tasks.add(task := GraderTask(ours, file, lambda: self._end(process)))
            try:
                yield task
            finally:
                process.tasks.remove(task)

    async def close(self) -> None:
        for process in list(self._processes):
            self._end(process)
        await asyncio.gather(*self._ending)

    def _end(self, process: _GraderProcess) -> asyncio.Task[int]:
        if process.ending is None:
            self._processes.remove(process)
            process.ending = asyncio.create_task(process.end())
            self._ending.add(process.ending)
            process.ending.add_done_callback(self._ending.discard)
        return process.ending


class GraderTask:
    """One request in a grader's process."""

    def __init__(self, connection: socket.socket, file: BinaryIO, end_process: Callable[[], Awaitable[int]]) -> None:
        self._connection, self._file, self._end_process = connection, file, end_process
        self.has_worker = True
        connection.setblocking(False)

    async def progress(self) -> messages.SliceUsed | messages.FellAsleep | messages.Answer:
        message = b""
        with contextlib.suppress(ConnectionError):
            message = await asyncio.get_running_loop().sock_recv(self._connection, 256)
        if not message:
            code = await asyncio.shield(self._end_process())
            kind = messages.Crashed if code >= 0 or code in _OWN_DEATHS else messages.Killed
            return kind(f"the grader's process {describe_exit(code)}. See the service's log.")
        progress: messages.Progress = _decode_progress(message)
        if not isinstance(progress, messages.Answered):
            return progress
        self._file.seek(0)
        answer: messages.Answer = _decode_answer(self._file.read())
        return answer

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
    def busy(self) -> bool:
        return any(task.has_worker for task in self.tasks)

    async def end(self) -> int:
        """Returns the exit code. The leader has not been reaped, so its group's id cannot have been reused."""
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
