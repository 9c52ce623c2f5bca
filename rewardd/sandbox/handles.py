"""The server's handles on a fork server and on its children."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import itertools
import logging
import math
import multiprocessing
import os
import pickle
import signal
import socket
from collections import deque
from collections.abc import Callable, Iterator
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import msgspec
import pebble.concurrent
import psutil

from trainer_client.contract.batches import anonymous_file

from . import fork_server
from .messages import COMMAND, FORK, KILL, LENGTH, Exited, Forked, LoadError, Program, Ready, Restart, Rules, framed
from .processes import KILLED_FROM_OUTSIDE, ScratchRoot, describe_exit, kill_orphans

log = logging.getLogger(__name__)

LOAD_SECONDS = 120.0
_FAILED_STARTS = 10
_FORKS_UNDER_WAY = 8
# A fork competes for the CPU, so a spare is replaced just after its work ends, unless that work is long.
_REFILL_AFTER_DISCARD, _REFILL_AFTER_TAKE = 0.002, 0.1

# Spawned, since a process that has started gRPC must not fork. Not a daemon, since a reward may start processes.
_spawn = functools.partial(pebble.concurrent.process, daemon=False, context=multiprocessing.get_context("spawn"))
_decode_event = msgspec.msgpack.Decoder(Ready | Forked | Exited).decode


class Child:
    def __init__(self, link: socket.socket, journal: int, kill: Callable[[], None]) -> None:
        self.pid: int | None = None
        self.exit_code: int | None = None
        self.rang = False
        self.tasks_done = 0
        self._link, self._journal, self._kill = link, journal, kill
        self._offset = 0
        self._news = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        link.setblocking(False)
        self._loop.add_reader(link.fileno(), self._on_doorbell)

    async def send(self, data: bytes, seconds: float) -> None:
        """A child that is dead or stopped shows in what `wait` brings, so it is no error here."""
        self.rang = False
        data = framed(data)
        with contextlib.suppress(OSError, asyncio.TimeoutError):
            if (sent := self._link.send(data)) < len(data):
                await asyncio.wait_for(self._loop.sock_sendall(self._link, memoryview(data)[sent:]), seconds)

    async def wait(self, seconds: float) -> None:
        """Returns when the child rings or has exited, or after `seconds`."""
        timer = self._loop.call_later(seconds, self._news.set)
        await self._news.wait()
        self._news.clear()
        timer.cancel()

    def read(self) -> bytes:
        """The journal's new, whole lines."""
        data = os.pread(self._journal, max(os.fstat(self._journal).st_size - self._offset, 0), self._offset)
        data = data[: data.rfind(b"\n") + 1]
        self._offset += len(data)
        return data

    def resident_bytes(self) -> int:
        return _resident_bytes(self.pid)

    def starved_seconds(self) -> float:
        """How long it has been ready to run and without a CPU, in all. It is 0 where the kernel does not say."""
        try:
            return int(Path(f"/proc/{self.pid}/schedstat").read_bytes().split()[1]) / 1e9
        except OSError:
            return 0.0

    def exited(self, code: int) -> None:
        self.exit_code = code
        self._news.set()

    def discard(self) -> None:
        if self.exit_code is None:
            self._kill()
        self._loop.remove_reader(self._link.fileno())
        self._link.close()
        os.close(self._journal)

    def _on_doorbell(self) -> None:
        with contextlib.suppress(OSError):
            if self._link.recv(4096):
                self.rang = True
                self._news.set()
                return
        self._loop.remove_reader(self._link.fileno())  # closed: the fork server will say how the child ended


class ForkServer:
    """Keeps a fork server process running for one program, and children forked ahead of need."""

    def __init__(
        self,
        load: Callable[[], Program],
        rules: Rules,
        spares: int,
        folder: Path,
        on_restart: Callable[[Restart], None],
    ) -> None:
        self.rules = rules
        self.loaded_bytes = 0
        self.users = 0
        self._load, self._wanted_spares, self._folder, self.on_restart = load, spares, folder, on_restart
        self._numbers = itertools.count()
        self._children: dict[int, Child] = {}
        self._unforked: set[int] = set()
        self._forked = asyncio.Event()
        self._outbox: deque[tuple[bytes, list[int]]] = deque()  # Commands, each with descriptors that it owns.
        self._spares: deque[Child] = deque()
        self._control: socket.socket | None = None  # once the program has loaded
        self._process: BaseProcess | None = None
        self._failed_starts: float = 0
        self._state: Ready | LoadError | None = None
        self._settled = asyncio.Event()
        self._task = asyncio.create_task(self._supervise())

    async def ready(self) -> Ready:
        """Waits for the program to load. After a failure, the next caller tries again."""
        if self._task.done() and not self._task.cancelled():
            self._settled.clear()
            self._state, self._task = None, asyncio.create_task(self._supervise())
        while self._state is None:
            await self._settled.wait()
        if isinstance(self._state, LoadError):
            raise LoadError(*self._state.args)
        return self._state

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        self.users += 1
        try:
            yield
        finally:
            self.users -= 1

    async def has_room(self) -> bool:
        """Waits until few forks are under way, so that each is quick. False means that it must load again first."""
        while self._control and not self._spares and len(self._unforked) >= _FORKS_UNDER_WAY:
            self._forked.clear()
            await self._forked.wait()
        return self._control is not None

    def take(self) -> Child:
        """A fresh child, for the caller to discard."""
        asyncio.get_running_loop().call_later(_REFILL_AFTER_TAKE, self._refill)
        while self._spares:
            if (child := self._spares.popleft()).exit_code is None:
                return child
            child.discard()
        return self._fork()

    def abandon(self) -> None:
        """Ends a fork server process that does not answer. Another takes its place."""
        if self._control and self._process:
            self._process.kill()

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        self._state = LoadError("it was unloaded")
        self._settled.set()

    async def _supervise(self) -> None:
        while True:
            try:
                await self._run_process()
            except OSError as error:  # out of processes, descriptors or disk, which may pass
                log.error("Cannot start a fork server: %s", error)
                await asyncio.sleep(1)
            except Exception as error:
                self._state = error if isinstance(error, LoadError) else LoadError(repr(error))
                self._settled.set()
                return
            self.on_restart(Restart.FORK_SERVER)

    async def _run_process(self) -> None:
        """One fork server process's life. Returns if it should have a successor."""
        async with contextlib.AsyncExitStack() as stack:
            scratch = ScratchRoot(self._folder)
            stack.callback(scratch.remove)
            ours, theirs = map(stack.enter_context, socket.socketpair())
            with theirs:
                start: Any = _spawn(name=scratch.path)(fork_server.main)
                ended = asyncio.wrap_future(start(theirs, scratch.path))
            self._process = next((p for p in multiprocessing.active_children() if p.name == scratch.path), None)
            # Through the socket, as `spawn` would block for good on a large argument if the fork server were killed.
            reader, writer = await asyncio.open_unix_connection(sock=ours.dup())
            stack.callback(writer.transport.abort)
            writer.write(framed(pickle.dumps((self._load, self.rules))))
            listening = asyncio.create_task(self._listen(reader, ours))
            try:
                await asyncio.wait([ended, listening], timeout=LOAD_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                if not (self._control or ended.done() or listening.done()):
                    raise LoadError(f"it took more than {LOAD_SECONDS:g} s to load")
                await asyncio.wait([ended, listening], return_when=asyncio.FIRST_COMPLETED)
                loaded = self._control is not None
                self._forget_children()
                await asyncio.wait([ended], timeout=1)
            finally:
                listening.cancel()
                self._forget_children()
                if self._process and not ended.done():
                    self._process.kill()
                await asyncio.wait([ended], timeout=5)
                error = ended.exception() if ended.done() else None
                await asyncio.to_thread(kill_orphans, lambda: [p.pid or 0 for p in multiprocessing.active_children()])
        if isinstance(error, LoadError):
            raise error
        code = getattr(error, "exitcode", None)
        how = "ended" if code is None else describe_exit(code)
        # Code that has loaded once is not what kills its fork server, however often that happens.
        self._failed_starts = -math.inf if loaded else self._failed_starts + 1
        if not loaded and (code not in (None, *KILLED_FROM_OUTSIDE) or self._failed_starts >= _FAILED_STARTS):
            raise LoadError(f"its process {how} while loading")
        log.warning("A fork server %s. Starting another.", how)

    async def _listen(self, reader: asyncio.StreamReader, control: socket.socket) -> None:
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                event = _decode_event(await reader.readexactly(*LENGTH.unpack(await reader.readexactly(LENGTH.size))))
                if isinstance(event, Ready):
                    self.loaded_bytes = _resident_bytes(self._process.pid if self._process else None)
                    self._control, self._state = control, event
                    self._refill()
                    self._settled.set()
                elif event.number not in self._children:
                    continue
                elif isinstance(event, Forked):
                    self._children[event.number].pid = event.pid
                    self._unforked.discard(event.number)
                    self._forked.set()
                else:
                    self._children.pop(event.number).exited(event.code)

    def _forget_children(self) -> None:
        if self._control:
            asyncio.get_running_loop().remove_writer(self._control)
        while self._outbox:
            self._drop_command()
        self._control = self._state = None
        self._unforked.clear()
        self._forked.set()
        self._settled.clear()
        for child in self._children.values():
            if child.pid:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)
            child.exited(-signal.SIGKILL)
        self._children.clear()
        while self._spares:
            self._spares.pop().discard()

    def _refill(self) -> None:
        with contextlib.suppress(OSError):  # `take` will try again, and report it
            while self._control and len(self._spares) < self._wanted_spares:
                self._spares.append(self._fork())

    def _fork(self) -> Child:
        number = next(self._numbers)
        ours, theirs = socket.socketpair()
        with theirs:
            ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**20)
            journal = anonymous_file("journal")
            self._command(FORK, number, [theirs.detach(), os.dup(journal)])
        self._unforked.add(number)
        child = self._children[number] = Child(ours, journal, functools.partial(self._retire, number))
        return child

    def _retire(self, number: int) -> None:
        self._command(KILL, number, [])
        asyncio.get_running_loop().call_later(_REFILL_AFTER_DISCARD, self._refill)

    def _command(self, command: bytes, number: int, descriptors: list[int]) -> None:
        if self._control:
            self._outbox.append((COMMAND.pack(command, number), descriptors))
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
                self.abandon()  # It has died, or cannot be given descriptors.
            self._drop_command()
        if waiting:
            loop.remove_writer(control)

    def _drop_command(self) -> None:
        for descriptor in self._outbox.popleft()[1]:
            os.close(descriptor)


def _resident_bytes(pid: int | None) -> int:
    try:
        return psutil.Process(pid).memory_info().rss if pid else 0
    except psutil.Error:
        return 0
