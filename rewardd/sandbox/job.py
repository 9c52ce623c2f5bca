"""The tasks of one call for one program, and how far they have come."""

from __future__ import annotations

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple

import msgspec

from trainer_client.results import Status

from .handles import Keeper
from .messages import Outcome, T

_SLICE_TASKS = 512
_SLICE_BYTES = 2**20
_FEW = 16  # not worth a second process, unless they prove slow


class Task(NamedTuple):
    payload: Any
    timeout: float
    size: int  # bytes, roughly


class Job(Generic[T]):
    """`decoder` reads journal lines, and so checks that a child's values have the type that the owner expects."""

    def __init__(
        self, keeper: Keeper, setup: Any, tasks: Sequence[Task], decoder: msgspec.json.Decoder[Outcome[T]]
    ) -> None:
        self.keeper, self.setup, self.tasks, self.decoder = keeper, setup, tasks, decoder
        self.outcomes: list[Outcome[T] | None] = [None] * len(tasks)
        self.pending = deque(range(len(tasks)))
        self.size = sum(task.size for task in tasks)
        self.kills: Counter[int] = Counter()  # by task: how often its child was killed from outside
        self.false_starts = 0
        self.queued_at: float | None = time.monotonic()  # until its first slice
        self.ended = asyncio.Event()  # finished, or given up by its owner
        self.on_hand_back: Callable[[], None] = lambda: None
        self._unfinished = len(tasks)
        self._slice_tasks = 0

    def take(self, workers: int, most: int = _SLICE_TASKS) -> list[int]:
        """The next slice: an even share at first, and later about as many as fit the time."""
        self._slice_tasks = self._slice_tasks or max(_FEW, -(-len(self.tasks) // workers))
        taken: list[int] = []
        size, count = 0, min(self._slice_tasks, most, len(self.pending))
        while len(taken) < count and size < _SLICE_BYTES:
            taken.append(self.pending.popleft())
            size += self.tasks[taken[-1]].size
        return taken

    def hand_back(self, indexes: Sequence[int], done: int | None = None) -> None:
        """Returns tasks to the queue. `done` is how many of their slice were done in its time."""
        if done is not None:
            self._slice_tasks = max(1, done) if indexes else max(self._slice_tasks, 2 * done)
        if indexes and not self.ended.is_set():
            self.pending.extendleft(reversed(indexes))
            self.on_hand_back()

    def finish(self, index: int, outcome: Outcome[T]) -> None:
        self.outcomes[index] = outcome
        self._unfinished -= 1
        if not self._unfinished:
            self.ended.set()

    def fail(self, index: int, status: Status, detail: str, seconds: float = 0.0) -> None:
        self.finish(index, Outcome(time.monotonic(), status, seconds, None, detail))

    def drop(self) -> None:
        self.pending.clear()
        self.ended.set()
