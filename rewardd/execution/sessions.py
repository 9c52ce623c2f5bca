"""The sessions that a service keeps, and the rules by which it lets them go."""

import asyncio
import contextlib
import resource
from collections import OrderedDict
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from cachetools import LRUCache

from trainer_client.process import clock

from .metrics import Eviction, ToolMetrics
from .programs import Interpreter

IDLE_SECONDS = 600.0
_REMEMBERED = 100_000
_DESCRIPTORS_EACH = 12  # A session holds six, and half of the service's are left for other work.


@dataclass(eq=False)
class CellSession:
    """One session. Its cells hold `order` one after another."""

    interpreter: Interpreter | None = None
    used: bool = False  # It has run a cell, so it was lost if it has no interpreter.
    held_bytes: int = 0
    users: int = 0
    used_at: float = 0.0
    order: asyncio.Lock = field(default_factory=asyncio.Lock)


class SessionTable:
    """It lives on the event loop. Sessions are kept in the order of their last use."""

    def __init__(self, budget_bytes: int, metrics: ToolMetrics) -> None:
        self._budget_bytes, self._metrics = budget_bytes, metrics
        self._most = resource.getrlimit(resource.RLIMIT_NOFILE)[0] // _DESCRIPTORS_EACH
        self._sessions: OrderedDict[str, CellSession] = OrderedDict()
        self._lost: LRUCache[int, bool] = LRUCache(_REMEMBERED)  # By the hash of each name.
        self._held_bytes = 0
        metrics.sessions.set_function(lambda: len(self._sessions))
        metrics.session_bytes.set_function(lambda: self._held_bytes)

    @contextlib.asynccontextmanager
    async def in_turn(self, name: str) -> AsyncIterator[CellSession]:
        """Waits for the session's earlier cells. The caller sets `held_bytes`, or takes the interpreter away."""
        session = self._sessions.setdefault(name, CellSession(used=self._lost.pop(hash(name), False)))
        session.users += 1
        try:
            async with session.order:
                before = session.held_bytes
                try:
                    yield session
                finally:
                    session.held_bytes *= session.interpreter is not None
                    self._held_bytes += session.held_bytes - before
        finally:
            session.users -= 1
            session.used_at = clock.now()
            self._sessions.move_to_end(name)
            if not (session.users or session.interpreter):
                self._drop(name)
            self.evict()

    async def end(self, name: str) -> None:
        async with self.in_turn(name) as session:
            interpreter, session.interpreter, session.used = session.interpreter, None, False
        if interpreter:
            await asyncio.to_thread(interpreter.close)

    def evict(self) -> None:
        """Ends the sessions that have been idle too long, and then the longest idle until the rest fit."""
        long_ago = clock.now() - IDLE_SECONDS
        while (name := next((name for name, session in self._sessions.items() if not session.users), None)) is not None:
            crowded = self._held_bytes > self._budget_bytes or len(self._sessions) > self._most
            if not crowded and self._sessions[name].used_at > long_ago:
                return
            self._metrics.count_eviction(Eviction.MEMORY if crowded else Eviction.IDLE)
            self._drop(name)

    def _drop(self, name: str) -> None:
        session = self._sessions.pop(name)
        self._held_bytes -= session.held_bytes
        if session.used:
            self._lost[hash(name)] = True
        if session.interpreter:
            asyncio.get_running_loop().run_in_executor(None, session.interpreter.close)
