"""Shares a number of turns fairly between callers: the CPU workers, or the items that one reward may have in flight."""

from __future__ import annotations

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from trainer_client.process import clock

_TURN_SECONDS = 0.1  # A turn lasts at least this long, because the next one needs a new process.
_HALF_LIFE_SECONDS = 20.0
_FORGOTTEN_SECONDS = 1.0


@dataclass(eq=False)
class _Wish:
    """A request for one turn."""

    owner: object
    granted: asyncio.Future[None]
    began: float = 0.0


@dataclass
class _Caller:
    """One rank's or host's claim on the turns."""

    served: float  # When its latest turn ended, or when it first asked.
    waiting: deque[_Wish] = field(default_factory=deque)
    running: list[_Wish] = field(default_factory=list)
    _used: float = 0.0

    def debt(self, now: float) -> float:
        """The time that it has had lately. Counting turns would be unfair, since one that hangs lasts far longer."""
        waited = 0 if self.running else now - self.served
        return self._decayed(now) + sum(now - wish.began for wish in self.running) - waited / 10

    def charge(self, wish: _Wish) -> None:
        now = clock.now()
        self.running.remove(wish)
        self._used, self.served = self._decayed(now) + now - wish.began, now

    def _decayed(self, now: float) -> float:
        return float(self._used * 0.5 ** ((now - self.served) / _HALF_LIFE_SECONDS))


class Workers:
    """The next free turn goes to the waiting caller that has had the least time lately."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.busy = 0
        self._callers: dict[str, _Caller] = {}

    @contextlib.asynccontextmanager
    async def turn(self, name: str, owner: object) -> AsyncIterator[Turn]:
        """Waits for a turn. Turns with one `owner` do the same work, so none makes way for another."""
        self._forget_idle_callers()
        caller = self._callers.setdefault(name, _Caller(clock.now()))
        wish = _Wish(owner, asyncio.get_running_loop().create_future())
        caller.waiting.append(wish)
        self._grant()
        try:
            await asyncio.shield(wish.granted)
            yield Turn(self, caller, wish)
        finally:
            if wish.granted.done():
                caller.charge(wish)
                self.busy -= 1
                self._grant()
            else:
                caller.waiting.remove(wish)

    def has_better_claim(self, holder: _Caller, wish: _Wish) -> bool:
        now = clock.now()
        if now - wish.began < _TURN_SECONDS:
            return False
        others = [caller for caller in self._callers.values() if caller.waiting and caller is not holder]
        debt = holder.debt(now) if others else 0.0
        return any(other.debt(now) < debt for other in others) or any(
            waiting.owner is not wish.owner for waiting in holder.waiting
        )

    def _grant(self) -> None:
        while self.busy < self.count and (waiting := [caller for caller in self._callers.values() if caller.waiting]):
            now = clock.now()
            caller = waiting[0] if len(waiting) == 1 else min(waiting, key=lambda caller: caller.debt(now))
            caller.running.append(wish := caller.waiting.popleft())
            wish.began = now
            wish.granted.set_result(None)
            self.busy += 1

    def _forget_idle_callers(self) -> None:
        long_ago = clock.now() - _FORGOTTEN_SECONDS
        self._callers = {n: c for n, c in self._callers.items() if c.waiting or c.running or c.served > long_ago}


@dataclass(frozen=True)
class Turn:
    """A worker, for as long as its `async with` lasts."""

    _workers: Workers
    _caller: _Caller
    _wish: _Wish

    @property
    def wanted(self) -> bool:
        """Whether other work has a better claim. Long work asks between items, and then waits for a new turn."""
        return self._workers.has_better_claim(self._caller, self._wish)
