"""The tasks of one call for one program, and how far they have come."""

import asyncio
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic

import msgspec

from trainer_client.contract.results import OUT_OF_TIME, Status

from .handles.supervisor import ForkServer
from .messages import Entry, T

_SLICE_TASKS = 512
_SLICE_BYTES = 2**20
_FEW = 16  # So few tasks are not worth a second process, unless they prove slow.
_PUT_OFF_PER_WORKER = 16
_OK = Status.OK


@dataclass(kw_only=True)
class Job(Generic[T]):
    """Tasks are handed out in slices, each of which goes to one child in one message."""

    fork_server: ForkServer
    setup: object  # The program turns it into the function that takes each payload.
    payloads: Sequence[object]
    sizes: Sequence[int]  # Each payload's bytes, roughly.
    timeout: float
    decoder: msgspec.json.Decoder[Entry[T]]  # It checks that a child's values have the type that the owner expects.
    on_entry: Callable[[int, Entry[T]], None]  # It gets each task's index and ending.
    most_children: int
    waits: bool = False  # The tasks mostly wait, so each runs beside the others, and there are more children than CPUs.
    child_per_task: bool = False
    shares_children: bool = False  # The tasks leave nothing behind, so their children may serve other such jobs too.

    def __post_init__(self) -> None:
        self.pending = deque(range(len(self.payloads)))
        self.put_off: deque[int] = deque()  # These tasks proved slow, and start again once none is pending.
        self.slow: dict[int, float] = {}  # The unfinished tasks that have run for long, with their seconds.
        self.reruns: Counter[int] = Counter()  # By task: how often something outside it has spoilt its run.
        self.false_starts = 0  # Since a task last ended.
        self.unfinished = len(self.payloads)
        self.changed = asyncio.Event()  # It is set when tasks are handed back, and when the last one ends.
        self._one_by_one = self.waits or self.child_per_task
        # An even share at first, and later about as many as fit into a slice's time.
        self.slice_tasks = 1 if self._one_by_one else max(_FEW, -(-len(self.payloads) // self.most_children))

    def take(self) -> list[int]:
        """The next slice. Slices shrink as the queue does, so that the children finish at about the same time."""
        taken, size = [], 0
        share = max(2 * _FEW, len(self.pending) // (2 * self.most_children))
        for _ in range(min(self.slice_tasks, share, _SLICE_TASKS, len(self.pending))):
            taken.append(index := self.pending.popleft())
            if (size := size + self.sizes[index]) >= _SLICE_BYTES:
                break
        return taken

    def hand_back(self, indexes: Sequence[int], done: int | None = None) -> None:
        """Returns tasks to the queue. `done` is how many of their slice were done in its time."""
        if done is not None and not self._one_by_one:
            self.slice_tasks = max(1, done) if indexes else max(self.slice_tasks, 2 * done)
        if indexes:
            self.pending.extendleft(reversed(indexes))
            self.changed.set()

    @property
    def may_put_off(self) -> bool:
        """Whether starting a slow task again later would help. It does not if no task turns out to be quick."""
        room = _PUT_OFF_PER_WORKER * self.most_children + len(self.payloads) - self.unfinished
        return bool(self.pending) and not self.fork_server.rules.users_code and len(self.put_off) < room

    def time_out_slow_tasks(self) -> None:
        """Ends a job that was cut short. A task that has proved slow is a timeout, so that a hang cannot earn None."""
        for index, seconds in list(self.slow.items()):
            self.finish(
                index, Entry(0, Status.TIMEOUT, seconds, None, f"{OUT_OF_TIME} after it had run {seconds:.1f} s")
            )

    def finish(self, index: int, entry: Entry[T]) -> None:
        if self.slow:
            self.slow.pop(index, None)
        if entry.status is not _OK:  # A fault may have left something behind.
            self.shares_children = False
        self.on_entry(index, entry)
        self.unfinished -= 1
        self.false_starts = 0
        if not self.unfinished:
            self.changed.set()
