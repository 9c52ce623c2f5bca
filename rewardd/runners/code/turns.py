"""Takes a request through its turns at the CPU, so that short programs pass long ones and a sleeper holds no worker.

A request that gives up its worker is parked: its processes stay, paused or asleep. If there is no room for it, or a
pause could change its verdict, it is dropped after its first slice and run again later, as long work. No limit counts
the time that it waits.
"""

from collections.abc import Callable, Sequence

from trainer_client.process import clock

from ...jail.errors import Disturbed, JailUnavailable
from ..call import Call
from ..workers import WorkerTurn
from . import messages
from .processes import Graders, GraderTask

# A program can kill nothing, so only the kernel, when the node is out of memory, or an operator uses these up.
_ATTEMPTS = 20
# After this many slices a program goes behind the other long work, so that one which is merely slow passes the hangs.
_ROUNDS = (1, 4, 16)


class Errand:
    """One request, from its first turn to its answer."""

    def __init__(self, graders: Graders, call: Call, after_first_turn: Callable[[], None] = lambda: None) -> None:
        self._graders, self._call = graders, call
        self._after_first_turn = after_first_turn  # It is called after later turns too.
        self._dropped = False
        self.started = False
        self.seconds = 0.0  # The time that it ran or slept.

    async def ask(self, request: messages.Request, descriptors: Sequence[int]) -> messages.Answer:
        """Asks again if a process is killed from outside. If this is cancelled, the work is ended."""
        for attempt in range(_ATTEMPTS):
            async with self._call.worker(self._graders, long=self._dropped) as turn:
                self.started = True
                with self._graders.assigned(request, descriptors) as task:
                    try:
                        answer = await self._follow(task, turn)
                    finally:
                        self._graders.programs.leave(self)
            # A jail that has passed its proof can meet a passing trouble, and a crash may be a neighbour's doing.
            blameless = isinstance(answer, messages.Crashed) and not (attempt and task.has_worker)
            if not (blameless or isinstance(answer, Disturbed | JailUnavailable)):
                break
        self._after_first_turn()
        return answer

    async def _follow(self, task: GraderTask, turn: WorkerTurn) -> messages.Answer:
        slices = 0
        while True:
            began = clock.now()
            progress = await task.progress()
            self.seconds += clock.now() - began
            if not isinstance(progress, messages.Progress):
                return progress
            self._after_first_turn()
            if progress.asleep:
                if self._park(progress.memory_bytes, turn):
                    task.has_worker = False
                    turn.release()
                elif not self._dropped:
                    return self._drop()
                continue
            slices, turn.long = slices + 1, True
            if not task.has_worker:  # It has woken, and has used the rest of its slice without one.
                pauses = must_yield = True
                if progress.reads_clock and not self._dropped:
                    return self._drop()
            else:
                must_yield = turn.wanted
                wishes = must_yield or slices in _ROUNDS
                pauses = wishes and not progress.reads_clock and self._park(progress.memory_bytes, turn)
            if pauses:
                task.has_worker = False
                task.order(messages.PAUSE)
                await turn.resume(long=True)
                self._graders.programs.leave(self)
                task.has_worker = True
            elif must_yield and slices == 1 and not self._dropped:
                return self._drop()
            task.order(messages.GO_ON)

    def _park(self, memory_bytes: int, turn: WorkerTurn) -> bool:
        return self._graders.programs.admit(self, memory_bytes, turn.workers.count)

    def _drop(self) -> Disturbed:
        self._dropped = True
        return Disturbed("the program made way for others")
