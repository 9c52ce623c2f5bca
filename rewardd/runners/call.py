"""One call, as its runners see it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from trainer_client.contract.errors import RewarddError
from trainer_client.contract.results import Result
from trainer_client.process import clock

from .failures import Ranges
from .workers import Workers, WorkerTurn

T = TypeVar("T")


class Broken(RewarddError):
    """The service cannot score until something is mended. The rank raises with this message, and HTTP answers 503."""


@dataclass(kw_only=True, eq=False)
class Call:
    """What the runners of one call share."""

    caller: str
    deadline: float  # On `process.clock`.
    workers: Workers
    began: float = field(default_factory=clock.now)
    ranges: Ranges = field(default_factory=Ranges)
    in_pieces: bool = False  # Other batches of this call may come to the same runner.
    dry: bool = False  # The completions are empty, to learn only whether the rows can be graded. Ask no model.
    shared_json: str = ""
    on_first_turn: Callable[[], None] | None = None
    remotes: dict[str, str] = field(default_factory=dict)
    in_progress: list[list[Result | None]] = field(default_factory=list)  # The results that runners are filling in.
    shared_results: dict[Hashable, asyncio.Future[Any]] = field(default_factory=dict)

    @contextlib.asynccontextmanager
    async def worker(self, owner: object = None, *, long: bool | None = None) -> AsyncIterator[WorkerTurn]:
        """A turn at the CPU. Pass the same `owner` for all the turns of one batch. Short work passes a `long` turn."""
        async with self.workers.turn(self.caller, owner, long=long) as turn:
            if self.on_first_turn:
                self.on_first_turn()
                self.on_first_turn = None
            yield turn

    async def once(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        """What the work gives. All the batches of this call share it, so it is done once for each key."""
        shared: asyncio.Future[T] | None = self.shared_results.get(key)
        if shared:
            return await asyncio.shield(shared)
        shared = self.shared_results[key] = asyncio.get_running_loop().create_future()
        shared.set_result(await work())
        return shared.result()

    def asked(self, remote: str, failure: str = "") -> None:
        """Notes a request to a remote service. A call in which all of them fail counts as an outage in the client."""
        self.remotes[remote] = failure if self.remotes.get(remote, failure) else ""


async def until(deadline: float, work: Coroutine[Any, Any, T]) -> T | None:
    """What the work returns, or None if it was cancelled at the deadline, which is on `process.clock`."""
    task = asyncio.create_task(work)
    try:
        while not task.done() and (left := deadline - clock.now()) > 0:
            await asyncio.wait([task], timeout=left)
    finally:
        await cancelled([task])
    return None if task.cancelled() else task.result()


async def all_of(works: Iterable[Awaitable[T]]) -> list[T]:
    """Like `asyncio.gather`, but if one raises, the others have ended before the error is passed on."""
    listed = list(works)
    if len(listed) == 1:
        return [await listed[0]]
    tasks = [asyncio.ensure_future(work) for work in listed]
    try:
        return await asyncio.gather(*tasks)
    finally:
        await cancelled(tasks)


async def cancelled(tasks: Iterable[asyncio.Future[Any]]) -> None:
    """Cancels the tasks, and waits until they have ended."""
    if unfinished := [task for task in tasks if task.cancel()]:
        await asyncio.wait(unfinished)
