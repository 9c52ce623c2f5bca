"""The server's handle on one fork server process, from its start to its end."""

import asyncio
import contextlib
import functools
import itertools
import multiprocessing
import os
import pickle
import signal
import socket
from collections import deque
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from typing import Any

import msgspec
import pebble.concurrent

from trainer_client.contract.batches import anonymous_file
from trainer_client.process import clock

from ...kernel.processes import kill_orphans
from .. import fork_server
from ..messages import COMMAND, FORK, KILL, LENGTH, Assignment, Exited, Forked, LoadError, NotForked, Ready, framed
from ..scratch import make_scratch, remove_scratch
from .child import ChildHandle, resident_bytes

LOAD_SECONDS = 120.0
_FORKS_UNDER_WAY = 8

# It is spawned because a process that has started gRPC must not fork. A daemon could not start processes of its own.
_spawn = functools.partial(pebble.concurrent.process, daemon=False, context=multiprocessing.get_context("spawn"))
_decode_event = msgspec.msgpack.Decoder(Ready | Forked | NotForked | Exited).decode
_numbers = itertools.count()


class ForkServerProcess:
    """Sends it commands, and passes on what it says of its children."""

    def __init__(self, assignment: Assignment, store: int, on_ready: Callable[[Ready], None]) -> None:
        self._assignment, self._store, self._on_ready = assignment, store, on_ready
        self.has_loaded = False
        self._loaded_bytes = 0
        self._process: BaseProcess | None = None
        self._control: socket.socket | None = None  # It is set while the process takes commands.
        self._outbox: deque[tuple[bytes, list[int]]] = deque()  # Commands, each with descriptors that it owns.
        self._children: dict[int, ChildHandle] = {}
        self._unforked: set[int] = set()
        self._forked = asyncio.Event()
        self._line = asyncio.Lock()

    @property
    def takes_commands(self) -> bool:
        return self._control is not None

    async def run(self) -> int | None:
        """Lasts as long as the process, and returns its exit code if that is known. It raises if the load fails."""
        with contextlib.ExitStack() as stack:
            ours, theirs = map(stack.enter_context, socket.socketpair())
            socket.send_fds(ours, [b"."], [self._store])
            with theirs:
                start: Any = _spawn(name=(name := f"fork-server-{next(_numbers)}"))(fork_server.main)
                ended = asyncio.wrap_future(start(theirs))
            self._process = next((each for each in multiprocessing.active_children() if each.name == name), None)
            talking = asyncio.create_task(self._talk(ours))
            try:
                await self._wait_for_end([ended, talking])
                self._stop_commanding()
                await asyncio.wait([ended], timeout=1)  # It is about to say why it ended.
            finally:
                talking.cancel()
                self._stop_commanding()
                if not ended.done():
                    self.kill()
                await asyncio.wait([ended, talking], timeout=5)
                error = ended.exception() if ended.done() else None
                self._process = None  # It holds two pipes, which must not wait for the garbage collector.
                await asyncio.to_thread(self._clear_up)
        if isinstance(error, LoadError):
            raise error
        return getattr(error, "exitcode", None)

    def kill(self) -> None:
        if self._process:
            self._process.kill()

    async def wait_for_room(self) -> None:
        """Waits until few forks are under way, so that each is quick."""
        async with self._line:  # Hundreds may be waiting, and only the first of them needs to be woken.
            while len(self._unforked) >= _FORKS_UNDER_WAY:
                self._forked.clear()
                await self._forked.wait()

    def fork(self) -> ChildHandle:
        """Asks for a child. It can be sent work at once."""
        number = next(_numbers)
        kill = functools.partial(self._command, KILL, number, "", [])
        with contextlib.ExitStack() as undo:
            ours, theirs = map(undo.enter_context, socket.socketpair())
            ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**20)
            undo.callback(os.close, journal := anonymous_file("journal"))
            undo.callback(os.close, their_journal := os.dup(journal))
            scratch = make_scratch() if self._assignment.rules.users_code else ""
            undo.pop_all()
        self._command(FORK, number, scratch, [theirs.detach(), their_journal])
        self._unforked.add(number)
        self._children[number] = ChildHandle(ours, journal, scratch, self._loaded_bytes, kill)
        return self._children[number]

    async def _wait_for_end(self, endings: list[asyncio.Future[Any]]) -> None:
        deadline = clock.now() + LOAD_SECONDS
        while not any(ending.done() for ending in endings):
            left = None if self.has_loaded else deadline - clock.now()
            if left is not None and left <= 0:
                raise LoadError(f"it took more than {LOAD_SECONDS:g} s to load")
            await asyncio.wait(endings, timeout=left, return_when=asyncio.FIRST_COMPLETED)

    async def _talk(self, control: socket.socket) -> None:
        reader, writer = await asyncio.open_unix_connection(sock=control.dup())
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError), contextlib.ExitStack() as stack:
            stack.callback(writer.transport.abort)
            # As an argument to `spawn`, a large assignment would block for good if the process were killed.
            writer.write(framed(pickle.dumps(self._assignment)))
            while True:
                event = _decode_event(await reader.readexactly(*LENGTH.unpack(await reader.readexactly(LENGTH.size))))
                if isinstance(event, Ready):
                    self._loaded_bytes = resident_bytes(self._process.pid if self._process else None)
                    self._control, self.has_loaded = control, True
                    self._on_ready(event)
                else:
                    self._pass_on(event)

    def _pass_on(self, event: Forked | NotForked | Exited) -> None:
        child = self._children[event.number]
        if isinstance(event, Forked):
            child.pid = event.pid
        elif isinstance(event, NotForked):
            child.why_not_forked = event.reason
            self._children.pop(event.number).exited(1)
            if child.scratch:
                remove_scratch(child.scratch)
        else:
            self._children.pop(event.number).exited(event.code)
        if event.number in self._unforked:
            self._unforked.remove(event.number)
            self._forked.set()

    def _stop_commanding(self) -> None:
        """Counts all its children as killed, so that their tasks run again."""
        if not self._control:
            return
        asyncio.get_running_loop().remove_writer(self._control)
        self._control = None
        while self._outbox:
            self._drop_command()
        self._unforked.clear()
        self._forked.set()
        for child in self._children.values():
            if child.pid:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)
            child.exited(-signal.SIGKILL)

    def _clear_up(self) -> None:
        kill_orphans(lambda: [process.pid or 0 for process in multiprocessing.active_children()])
        for child in self._children.values():
            if child.scratch:
                remove_scratch(child.scratch)

    def _command(self, command: bytes, number: int, scratch: str, descriptors: list[int]) -> None:
        if self._control:
            self._outbox.append((COMMAND.pack(command, number, os.fsencode(scratch)), descriptors))
            if len(self._outbox) == 1:
                self._send_commands(self._control, waiting=False)

    def _send_commands(self, control: socket.socket, waiting: bool) -> None:
        """Hundreds of children may be discarded at once, which is more commands than the socket holds."""
        loop = asyncio.get_running_loop()
        while self._outbox:
            try:
                socket.send_fds(control, [self._outbox[0][0]], self._outbox[0][1])
            except BlockingIOError:
                loop.add_writer(control, self._send_commands, control, True)
                return
            except OSError:
                self.kill()  # It has died, or cannot be given descriptors.
            self._drop_command()
        if waiting:
            loop.remove_writer(control)

    def _drop_command(self) -> None:
        for descriptor in self._outbox.popleft()[1]:
            os.close(descriptor)
