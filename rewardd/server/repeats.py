"""Scores a request once, however often it is sent, so that a judge is not paid twice and no item is logged twice."""

import asyncio
from collections.abc import Callable, Coroutine, MutableMapping
from dataclasses import dataclass
from typing import Any

import cachetools

from trainer_client._proto import rewardd_pb2 as pb
from trainer_client.process import clock

_GRACE_SECONDS = 2.0  # A client whose connection broke is back within this time. After it, the work is dropped.
_KEPT_SECONDS = 120.0
_KEPT_BYTES = 8 * 2**20
_ENTRY_BYTES = 400  # What the cache itself takes for each response.

_Key = tuple[str, bool]  # A request's id, and whether it is a trial.


@dataclass
class _Flight:
    task: asyncio.Task[pb.ScoreResponse]
    waiting: int = 0
    left_at: float = 0.0


class Repeats:
    """The requests in flight and the latest responses, by the requests' ids."""

    def __init__(self) -> None:
        self._flights: dict[_Key, _Flight] = {}
        self._answered: MutableMapping[_Key, bytes] = cachetools.TTLCache(_KEPT_BYTES, _KEPT_SECONDS, clock.now, _size)

    def kept(self, key: _Key) -> pb.ScoreResponse | None:
        return None if (data := self._answered.get(key)) is None else pb.ScoreResponse.FromString(data)

    async def once(self, key: _Key, answer: Callable[[], Coroutine[Any, Any, pb.ScoreResponse]]) -> pb.ScoreResponse:
        if (kept := self.kept(key)) is not None:
            return kept
        if not (flight := self._flights.get(key)):
            flight = self._flights[key] = _Flight(asyncio.create_task(answer()))
            flight.task.add_done_callback(lambda _: self._land(key))
        flight.waiting += 1
        try:
            return await asyncio.shield(flight.task)
        finally:
            flight.waiting -= 1
            flight.left_at = clock.now()
            self._drop_if_forsaken(flight)

    def _drop_if_forsaken(self, flight: _Flight) -> None:
        if not (flight.waiting or flight.task.done()):
            if (left := flight.left_at + _GRACE_SECONDS - clock.now()) > 0:
                asyncio.get_running_loop().call_later(left, self._drop_if_forsaken, flight)
            else:
                flight.task.cancel()

    def _land(self, key: _Key) -> None:
        task = self._flights.pop(key).task
        if not task.cancelled() and not task.exception():
            self._answered[key] = task.result().SerializeToString()


def _size(response: bytes) -> int:
    """The latest response is kept, however large it is."""
    return min(len(response) + _ENTRY_BYTES, _KEPT_BYTES)
