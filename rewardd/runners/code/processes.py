"""The graders' processes, as the server sees them. The server only spawns them, and never blocks on one."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import signal
import socket
import sys
from collections.abc import Sequence

import msgspec

from trainer_client.contract.batches import anonymous_file
from trainer_client.contract.errors import SpecError

from ...sandbox.processes import describe_exit
from . import messages

log = logging.getLogger(__name__)

# A program can kill nothing, so only the kernel, when the node is out of memory, or an operator uses these up.
_ATTEMPTS = 20
_OWN_DEATHS = (-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS)
# The path is the server's, without the working folder that -c puts first, where a user's file could shadow a module.
# The client's package is entered without its __init__, whose import of gRPC would double a grader's memory.
_START = f"""
import sys
sys.path[:] = sys.argv[1:]
import importlib.util
sys.modules["trainer_client"] = importlib.util.module_from_spec(importlib.util.find_spec("trainer_client"))
from {__package__}.serving import main
main()"""
_decode = msgspec.msgpack.Decoder(messages.Answer).decode


class Graders:
    """Starts a process whenever all are busy, so there are about as many as CPU workers. None starts until needed."""

    def __init__(self) -> None:
        self._idle: list[_Process] = []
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
            match await self.ask(messages.Prove()):
                case messages.Proved(missing):
                    self._proved = True
                    for layer, cause in missing.items():
                        log.info("The jail for code has passed its proof without %s: %s.", layer, cause)
                case messages.NoJail(detail) | messages.Killed(detail) | messages.Crashed(detail):
                    raise SpecError(f"code will not run programs unconfined, and {detail}")

    async def ask(self, request: messages.Request, descriptors: Sequence[int] = ()) -> messages.Answer:
        """Asks again if a process is killed from outside. If this is cancelled, the work is ended."""
        encoded = msgspec.msgpack.encode(request)
        for _ in range(_ATTEMPTS):
            process = self._idle.pop() if self._idle else _Process()
            try:
                answer = await process.ask(encoded, descriptors)
            except ConnectionError:
                code = await asyncio.shield(self._end(process))
                kind = messages.Crashed if code >= 0 or code in _OWN_DEATHS else messages.Killed
                answer = kind(f"the grader's process {describe_exit(code)}. See the service's log.")
            except BaseException:
                self._end(process)
                raise
            else:
                if isinstance(answer, messages.NoJail):
                    self._end(process)
                else:
                    self._idle.append(process)
            # A jail that once passed its proof more likely met a passing trouble than a new kernel.
            if not isinstance(answer, messages.Killed) and not (isinstance(answer, messages.NoJail) and self._proved):
                break
        return answer

    async def close(self) -> None:
        while self._idle:
            self._end(self._idle.pop())
        await asyncio.gather(*self._ending)

    def _end(self, process: _Process) -> asyncio.Task[int]:
        task = asyncio.create_task(process.end())
        self._ending.add(task)
        task.add_done_callback(self._ending.discard)
        return task


class _Process:
    """One grader. It leads a process group, which holds its jails too."""

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self._pid = os.posix_spawn(
                sys.executable,
                [sys.executable, "-c", _START, *filter(None, sys.path)],
                # With this, the memory of each large test goes back to the system as soon as it is freed.
                {**os.environ, "MALLOC_MMAP_THRESHOLD_": str(2**17)},
                file_actions=[(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0), (os.POSIX_SPAWN_DUP2, 2, 1)],
                setpgroup=0,
                setsigmask=(),
                setsigdef=(signal.SIGCHLD,),
            )
        self._socket.setblocking(False)

    async def ask(self, request: bytes, descriptors: Sequence[int]) -> messages.Answer:
        """Raises ConnectionError if the process has died."""
        with open(anonymous_file("request"), "r+b") as file:
            file.write(request)
            file.flush()
            socket.send_fds(self._socket, [b"?"], [file.fileno(), *descriptors])
            if not await asyncio.get_running_loop().sock_recv(self._socket, 1):
                raise ConnectionResetError
            file.seek(0)
            answer: messages.Answer = _decode(file.read())
            return answer

    async def end(self) -> int:
        """Returns the exit code. The leader has not been reaped, so its group's id cannot have been reused."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._pid, signal.SIGKILL)
        self._socket.close()
        code = -signal.SIGKILL
        with contextlib.suppress(ChildProcessError):
            while True:  # The server adopts orphans, so the jails' processes are its to reap too.
                pid, status = os.waitpid(-self._pid, os.WNOHANG)
                if pid == self._pid:
                    code = os.waitstatus_to_exitcode(status)
                elif not pid:
                    await asyncio.sleep(0.005)
        return code
