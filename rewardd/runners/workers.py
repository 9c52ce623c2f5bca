"""Shares a number of turns between callers: the CPU workers, or the items that one reward may have in flight."""

from __future__ import annotations

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from trainer_client.process import clock

_TURN_SECONDS = 0.1  # A turn lasts at least this long, because the next one needs a new process.
_LONG_SECONDS = 0.5  # Unmarked work is long once it keeps a worker for this long without offering it back.
_HALF_LIFE_SECONDS = 20.0
_FORGOTTEN_SECONDS = 1.0
_LEAD_SECONDS = 10.0  # Short work may have each worker for this long while long work waits.
_LEAD_PER_SECOND = 3.0  # After that, it gets three seconds for each one that long work gets.


@dataclass
class _Caller:
    """One rank's or host's claim on the workers."""

    served: float  # When its latest turn ended, or when it first asked.
    short: deque[WorkerTurn] = field(default_factory=deque)
    long: deque[WorkerTurn] = field(default_factory=deque)
    running: list[WorkerTurn] = field(default_factory=list)
    overran: WorkerTurn | None = None  # Its latest turn, if that was unmarked and proved long.
    _used: float = 0.0

    @property
    def idle(self) -> bool:
        return not (self.short or self.long or self.running)

    @property
    def has_short_work(self) -> bool:
        """After a turn that proved long, the caller's other waiting work is probably of the same kind."""
        return bool(self.short) and not self.overran

    def debt(self, now: float) -> float:
        """The time that it has had lately. Counting turns would be unfair, since one that hangs lasts far longer."""
        waited = 0 if self.running else now - self.served
        return self._decayed(now) + sum(now - turn.began for turn in self.running) - waited / 10

    def charge(self, turn: WorkerTurn, now: float) -> None:
        self.running.remove(turn)
        self._used, self.served = self._decayed(now) + now - turn.began, now

    def _decayed(self, now: float) -> float:
        return float(self._used * 0.5 ** ((now - self.served) / _HALF_LIFE_SECONDS))


@dataclass(eq=False)
class WorkerTurn:
    """A claim on one worker, which ends with its `async with`."""

    workers: Workers
    name: str
    owner: object
    marked: bool  # Its owner said whether it is long. Otherwise that is measured.
    long: bool = False
    began: float = 0.0
    offered: float = 0.0  # When it began, or last asked whether it is wanted.
    granted: asyncio.Future[None] | None = None  # None while it neither holds a worker nor waits for one.

    @property
    def wanted(self) -> bool:
        """Whether other work has a better claim. Work that can pause asks often, and then gives the worker back."""
        return self.workers.has_better_claim(self)

    def release(self) -> None:
        """Gives the worker back early, as for a program that sleeps. A second call does nothing."""
        self.workers.take_back(self)

    async def resume(self, *, long: bool) -> None:
        """Gives the worker back, if the turn still has it, and waits for one again."""
        self.release()
        self.marked, self.long = True, long
        await self.workers.wait_for(self)


class Workers:
    """Short work goes before long work. Within each kind, the caller that has had the least time lately goes first."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.busy = 0
        self._callers: dict[str, _Caller] = {}
        self._lead = _LEAD_SECONDS * count  # The seconds that short work may still have before long work gets a turn.

    @contextlib.asynccontextmanager
    async def turn(self, name: str, owner: object = None, *, long: bool | None = None) -> AsyncIterator[WorkerTurn]:
        """Waits for a worker for the caller `name`. Turns with one `owner` do the same work, and keep their order.

        Without `long`, a turn is long if its owner's latest one proved to be.
        """
        turn = WorkerTurn(self, name, owner, marked=long is not None, long=bool(long))
        try:
            await self.wait_for(turn)
            yield turn
        finally:
            turn.release()

    async def wait_for(self, turn: WorkerTurn) -> None:
        now = clock.now()
        self._callers = {n: c for n, c in self._callers.items() if not c.idle or c.served > now - _FORGOTTEN_SECONDS}
        caller = self._callers.setdefault(turn.name, _Caller(now))
        if caller.overran and caller.overran.owner is turn.owner and not turn.marked:
            turn.long = True
        elif caller.idle:
            caller.overran = None
        turn.granted = asyncio.get_running_loop().create_future()
        (caller.long if turn.long else caller.short).append(turn)
        self._grant()
        try:
            await asyncio.shield(turn.granted)
        except asyncio.CancelledError:
            turn.release()
            raise

    def take_back(self, turn: WorkerTurn) -> None:
        granted, turn.granted = turn.granted, None
        if granted is None:
            return
        caller = self._callers[turn.name]
        if not granted.done():
            (caller.long if turn.long else caller.short).remove(turn)
            return
        # A turn that has just been told to end was measured then.
        if (now := clock.now()) - turn.offered > _TURN_SECONDS or turn.offered == turn.began:
            self._measure(turn, now)
        caller.charge(turn, now)
        self.busy -= 1
        self._grant()

    def has_better_claim(self, turn: WorkerTurn) -> bool:
        if not (turn.granted and turn.granted.done()):
            return False
        self._measure(turn, now := clock.now())
        if now - turn.began < _TURN_SECONDS:
            return False
        holder = self._callers[turn.name]
        short, long = self._waiting()
        if (turn.long and (short or holder.short)) or (not turn.long and long and self._lead <= 0):
            return True
        equals, own = (long, holder.long) if turn.long else (short, holder.short)
        if any(other.owner is not turn.owner for other in own):
            return True
        return any(other.debt(now) < holder.debt(now) for other in equals if other is not holder)

    def _measure(self, turn: WorkerTurn, now: float) -> None:
        """Accounts for the time since the turn last offered its worker back."""
        seconds, turn.offered = now - turn.offered, now
        if not turn.marked:
            turn.long = seconds > _LONG_SECONDS
        if not (turn.marked and turn.long):
            self._callers[turn.name].overran = turn if turn.long else None
        most = _LEAD_SECONDS * self.count
        change = seconds * _LEAD_PER_SECOND if turn.long else -seconds
        self._lead = min(self._lead + change, most) if self._waiting()[1] else most

    def _waiting(self) -> tuple[list[_Caller], list[_Caller]]:
        """The callers with short work waiting, and those with long work."""
        callers = self._callers.values()
        return [c for c in callers if c.has_short_work], [c for c in callers if c.long or (c.short and c.overran)]

    def _grant(self) -> None:
        while self.busy < self.count and any(waiting := self._waiting()):
            short, long = waiting
            overdue = bool(long) and self._lead <= 0
            now = clock.now()
            caller = min(long if overdue or not short else short, key=lambda caller: caller.debt(now))
            turn = (caller.long if caller.long and (overdue or not caller.short) else caller.short).popleft()
            if overdue:  # Part of its time is counted at once, or else every worker that comes free would follow it.
                self._lead += _LONG_SECONDS * _LEAD_PER_SECOND
            caller.running.append(turn)
            turn.began = turn.offered = now
            assert turn.granted
            turn.granted.set_result(None)
            self.busy += 1
