"""Keeps a program loaded: starts its fork server process, and another when that one dies."""

import asyncio
import contextlib
import copy
import functools
import itertools
import logging
import multiprocessing
import os
import pickle
import socket
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from typing import Any

import msgspec
import pebble.concurrent

from trainer_client.process import clock

from ...kernel.processes import KILLED_FROM_OUTSIDE, describe_exit, kill_orphans, resident_bytes
from .. import fork_server
from ..messages import LENGTH, Assignment, Exited, Forked, LoadError, Ready, Restart, framed
from ..modules import new_store
from .children import Children

log = logging.getLogger(__name__)

_LOAD_SECONDS = 120.0
_FAILED_STARTS = 10
_RELOAD_SECONDS = 30.0  # A program that has loaded before gets at least this long, however often it is killed.
_RETRY_SECONDS = 0.3

# It is spawned because a process that has started gRPC must not fork. A daemon could not start processes of its own.
_spawn = functools.partial(pebble.concurrent.process, daemon=False, context=multiprocessing.get_context("spawn"))
_decode_event = msgspec.msgpack.Decoder(Ready | Forked | Exited).decode
_numbers = itertools.count()


class ForkServer:
    """Keeps a fork server process running for one program."""

    def __init__(self, assignment: Assignment, spares: int, on_restart: Callable[[Restart], None]) -> None:
        self.rules, self.on_restart = assignment.rules, on_restart
        self.loaded: Ready | None = None  # It stays through a restart, so that describing the program never waits.
        self.failure: LoadError | None = None  # Why the latest load failed. It stays until one succeeds.
        self._assignment, self._spares, self._store = assignment, spares, new_store()
        self._process: BaseProcess | None = None
        self._children: Children | None = None  # It is None until the current process has loaded.
        self._changed = asyncio.Event()
        self._closed = False
        self._task = asyncio.create_task(self._supervise())

    async def ready(self) -> Children:
        """Waits for the program to load. After a failure, the next caller tries again."""
        self.try_again()
        task = self._task
        while not (self._children and self._children.is_open):
            if task.done():
                raise copy.copy(self.failure) if self.failure else LoadError("it was unloaded")
            self._changed.clear()
            await self._changed.wait()
        return self._children

    def try_again(self) -> None:
        """Starts another load, if the latest has failed."""
        if self._task.done() and not self._closed:
            self._task = asyncio.create_task(self._supervise())

    def abandon(self) -> None:
        """Ends a process that has loaded, and does not answer. Another takes its place."""
        if self._process and self._children:
            self._process.kill()

    async def close(self) -> None:
        self._closed = True
        self._task.cancel()
        await asyncio.wait([self._task])
        self._changed.set()
        os.close(self._store)

    async def _supervise(self) -> None:
        try:
            await self._restart_until_it_fails()
        except Exception as error:
            self.failure = error if isinstance(error, LoadError) else LoadError(repr(error))
            if self.loaded:  # The first load's failure is an answer to whoever asked for it.
                log.error("A fork server could not load its code again: %s", self.failure)
        finally:
            self._changed.set()

    async def _restart_until_it_fails(self) -> None:
        failed_starts, patient_until = 0, 0.0
        while True:
            self._children = None
            try:
                code = await self._run_process()
                how = "ended" if code is None else describe_exit(code)
            except OSError as error:  # The node is out of processes or descriptors, which may pass.
                code, how = None, f"could not be started ({error})"
                await asyncio.sleep(_RETRY_SECONDS)
            if self._children:
                failed_starts, patient_until = 0, clock.now() + _RELOAD_SECONDS
            else:
                failed_starts += 1
                given_up = failed_starts >= _FAILED_STARTS and clock.now() > patient_until
                if given_up or code not in (None, *KILLED_FROM_OUTSIDE):
                    raise LoadError(f"its process {how} while loading")
            log.warning("A fork server %s. Starting another.", how)
            self.on_restart(Restart.FORK_SERVER)

    async def _run_process(self) -> int | None:
        """Lasts as long as one process, and returns its exit code if that is known. It raises if the load fails."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                socket.send_fds(ours, [b"."], [self._store])
                start: Any = _spawn(name=(name := f"fork-server-{next(_numbers)}"))(fork_server.main)
                ended = asyncio.wrap_future(start(theirs))
            self._process = next((each for each in multiprocessing.active_children() if each.name == name), None)
            talking, deadline = asyncio.create_task(self._talk(ours)), clock.now() + _LOAD_SECONDS
            try:
                while not (ended.done() or talking.done()):
                    seconds = None if self._children else deadline - clock.now()
                    if seconds is not None and seconds <= 0:
                        raise LoadError(f"it took more than {_LOAD_SECONDS:g} s to load")
                    await asyncio.wait([ended, talking], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
                talking.cancel()
                await asyncio.wait([ended], timeout=1)  # It is about to say why it ended.
            finally:
                talking.cancel()
                if self._process and not ended.done():
                    self._process.kill()
                await asyncio.wait([ended, talking], timeout=5)
                error = ended.exception() if ended.done() else None
                self._process = None  # It holds two pipes, which must not wait for the garbage collector.
                await asyncio.to_thread(_clear_up, self._children)
        if isinstance(error, LoadError):
            raise error
        return getattr(error, "exitcode", None)

    async def _talk(self, control: socket.socket) -> None:
        reader, writer = await asyncio.open_unix_connection(sock=control.dup())
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError), contextlib.ExitStack() as stack:
            stack.callback(writer.transport.abort)
            # As an argument to `spawn`, a large assignment would block for good if the process were killed.
            writer.write(framed(pickle.dumps(self._assignment)))
            while True:
                event = _decode_event(await reader.readexactly(*LENGTH.unpack(await reader.readexactly(LENGTH.size))))
                if isinstance(event, Ready):
                    self.loaded, self.failure = event, None
                    size = resident_bytes(self._process.pid if self._process else None)
                    self._children = Children(control, self.abandon, size, self._spares, self.rules.users_code)
                    stack.callback(self._children.close)
                    self._changed.set()
                elif self._children:
                    self._children.note(event)


def _clear_up(children: Children | None) -> None:
    kill_orphans(lambda: [process.pid or 0 for process in multiprocessing.active_children()])
    if children:
        children.remove_folders()
