"""Keeps a program loaded: when its fork server process dies, another takes its place."""

import asyncio
import contextlib
import copy
import logging
import os
from collections import deque
from collections.abc import Callable

from trainer_client.process import clock

from ...kernel.processes import KILLED_FROM_OUTSIDE, describe_exit
from ..messages import Assignment, LoadError, Ready, Restart
from ..modules import new_store
from .child import ChildHandle
from .process import ForkServerProcess

log = logging.getLogger(__name__)

_FAILED_STARTS = 10
_RELOAD_SECONDS = 30.0  # A program that has loaded before gets at least this long, however often it is killed.
_RETRY_SECONDS = 0.3
# Ending a child and forking a spare compete for the CPU, so they wait until a quick call has been answered.
_ANSWER_SECONDS, _QUICK_CALL_SECONDS = 0.002, 0.1
# A child's journal and caches only grow, so it is kept for further calls only below these.
_KEPT_TASKS, _KEPT_BYTES = 20_000, 32 * 2**20


class ForkServer:
    """Keeps a fork server process running for one program, and spare children forked ahead of need."""

    def __init__(self, assignment: Assignment, spares: int, on_restart: Callable[[Restart], None]) -> None:
        self.rules, self.on_restart = assignment.rules, on_restart
        self.failure: LoadError | None = None  # Why the latest load failed. It stays until one succeeds.
        self._assignment, self._wanted_spares = assignment, spares
        self._store = new_store()
        self._spares: deque[ChildHandle] = deque()
        self._kept: deque[ChildHandle] = deque()  # These have worked before. Each takes the place of a spare.
        self._process: ForkServerProcess | None = None
        self._loaded: Ready | None = None
        self._changed = asyncio.Event()
        self._closed = False
        self._task = asyncio.create_task(self._supervise())

    async def ready(self) -> Ready:
        """Waits for the program to load. After a failure, the next caller tries again."""
        self.try_again()
        task = self._task
        while not (self._loaded and self._process and self._process.takes_commands):
            if task.done():
                raise copy.copy(self.failure) if self.failure else LoadError("it was unloaded")
            self._changed.clear()
            await self._changed.wait()
        return self._loaded

    def try_again(self) -> None:
        """Starts another load, if the latest has failed."""
        if self._task.done() and not self._closed:
            self._task = asyncio.create_task(self._supervise())

    async def has_room(self) -> bool:
        """Waits until a child can be had quickly. False means that the program must load again first."""
        if (process := self._process) and not self._spares:
            await process.wait_for_room()
        return bool(process and process.takes_commands)

    def take(self, *, fresh: bool) -> ChildHandle:
        """A child, for the caller to `keep` or `give_back`. Call it straight after `has_room`."""
        assert self._process
        if fresh:
            asyncio.get_running_loop().call_later(_QUICK_CALL_SECONDS, self._refill)
        for idle in (self._spares,) if fresh else (self._kept, self._spares):
            while idle:
                if (child := idle.popleft()).exit_code is None:
                    return child
                child.discard()
        return self._process.fork()

    def keep(self, child: ChildHandle) -> None:
        """Keeps an idle child whose journal has been read. Warming up a new one costs as much as a hundred items."""
        is_worn = child.tasks_done >= _KEPT_TASKS or child.resident_bytes() - child.loaded_bytes >= _KEPT_BYTES
        if is_worn or child.exit_code is not None or len(self._kept) >= self._wanted_spares:
            return self.give_back(child)
        self._kept.append(child)
        if self._idle > self._wanted_spares:
            self._spares.pop().discard()

    def give_back(self, child: ChildHandle) -> None:
        """Ends a child, and has a spare forked in its place. One that may still be at work is killed at once."""
        loop = asyncio.get_running_loop()
        if child.rang:
            loop.call_later(_ANSWER_SECONDS, child.discard)
        else:
            child.discard()
        loop.call_later(_ANSWER_SECONDS, self._refill)

    def abandon(self) -> None:
        """Ends a fork server process that does not answer. Another takes its place."""
        if self._process and self._process.takes_commands:
            self._process.kill()

    async def close(self) -> None:
        self._closed = True
        self._task.cancel()
        await asyncio.wait([self._task])
        self._changed.set()
        os.close(self._store)

    @property
    def _idle(self) -> int:
        return len(self._spares) + len(self._kept)

    async def _supervise(self) -> None:
        try:
            await self._restart_until_it_fails()
        except Exception as error:
            self.failure = error if isinstance(error, LoadError) else LoadError(repr(error))
            if self._loaded:  # The first load's failure is an answer to whoever asked for it.
                log.error("A fork server could not load its code again: %s", self.failure)
        finally:
            self._changed.set()

    async def _restart_until_it_fails(self) -> None:
        failed_starts, patient_until = 0, 0.0
        while True:
            process = self._process = ForkServerProcess(self._assignment, self._store, self._on_ready)
            try:
                code = await process.run()
                how = "ended" if code is None else describe_exit(code)
            except OSError as error:  # The node is out of processes or descriptors, which may pass.
                code, how = None, f"could not be started ({error})"
                await asyncio.sleep(_RETRY_SECONDS)
            finally:
                for idle in (self._spares, self._kept):
                    while idle:
                        idle.pop().discard()
            if process.has_loaded:
                failed_starts, patient_until = 0, clock.now() + _RELOAD_SECONDS
            else:
                failed_starts += 1
                given_up = failed_starts >= _FAILED_STARTS and clock.now() > patient_until
                if given_up or code not in (None, *KILLED_FROM_OUTSIDE):
                    raise LoadError(f"its process {how} while loading")
            log.warning("A fork server %s. Starting another.", how)
            self.on_restart(Restart.FORK_SERVER)

    def _on_ready(self, loaded: Ready) -> None:
        self._loaded, self.failure = loaded, None
        self._refill()
        self._changed.set()

    def _refill(self) -> None:
        with contextlib.suppress(OSError):  # `take` will meet the same error, and report it.
            while self._process and self._process.takes_commands and self._idle < self._wanted_spares:
                self._spares.append(self._process.fork())
