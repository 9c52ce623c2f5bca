"""The children of one fork server process: asks for them ahead of need, hands them out, and hears how they end."""

import asyncio
import contextlib
import os
import signal
import socket
from collections import deque
from collections.abc import Callable

from trainer_client.contract.batches import anonymous_file

from ...kernel import folders
from ..messages import FORK, Exited, Forked
from ..scratch import make_scratch
from .child import ChildHandle

_FORKS_UNDER_WAY = 8
# Ending a child and forking a spare compete for the CPU, so they wait until a quick call has been answered.
_ANSWER_SECONDS, _QUICK_CALL_SECONDS = 0.002, 0.1
# A child's journal and caches only grow, so it is kept for further calls only below these.
_KEPT_TASKS, _KEPT_BYTES = 20_000, 32 * 2**20


class Children:
    """It is open from the time that the process has loaded its program until it ends. `kill` ends that process."""

    def __init__(
        self, control: socket.socket, kill: Callable[[], None], loaded_bytes: int, spares: int, with_scratch: bool
    ) -> None:
        self.is_open = True
        self._control, self._kill, self._loaded_bytes = control, kill, loaded_bytes
        self._wanted_spares, self._with_scratch = spares, with_scratch
        self._unforked: deque[ChildHandle] = deque()
        self._running: dict[int, ChildHandle] = {}  # By pid.
        self._spares: deque[ChildHandle] = deque()
        self._kept: deque[ChildHandle] = deque()  # These have worked before. Each takes the place of a spare.
        self._forked, self._line = asyncio.Event(), asyncio.Lock()
        self._call_later = asyncio.get_running_loop().call_later
        self._refill()

    async def has_room(self) -> bool:
        """Waits until a child can be had quickly. False means that the program must load again first."""
        if not self._spares:
            async with self._line:  # Hundreds may be waiting, and only the first of them needs to be woken.
                while self.is_open and len(self._unforked) >= _FORKS_UNDER_WAY:
                    self._forked.clear()
                    await self._forked.wait()
        return self.is_open

    def take(self, *, fresh: bool) -> ChildHandle:
        """A child, for the caller to `keep` or `give_back`. Call it straight after `has_room`."""
        if fresh:
            self._call_later(_QUICK_CALL_SECONDS, self._refill)
        for idle in (self._spares,) if fresh else (self._kept, self._spares):
            while idle:
                if (child := idle.popleft()).exit_code is None:
                    return child
                child.discard()
        return self._fork()

    def keep(self, child: ChildHandle) -> None:
        """Keeps an idle child whose journal has been read. Warming up a new one costs as much as a hundred items."""
        is_worn = child.tasks_done >= _KEPT_TASKS or child.grown_bytes() >= _KEPT_BYTES
        if is_worn or child.exit_code is not None or len(self._kept) >= self._wanted_spares:
            return self.give_back(child)
        self._kept.append(child)
        if len(self._spares) + len(self._kept) > self._wanted_spares:
            self._spares.pop().discard()

    def give_back(self, child: ChildHandle) -> None:
        """Ends a child, and has a spare forked in its place. One that may still be at work is killed at once."""
        if child.rang:
            self._call_later(_ANSWER_SECONDS, child.discard)
        else:
            child.discard()
        self._call_later(_ANSWER_SECONDS, self._refill)

    def note(self, event: Forked | Exited) -> None:
        if isinstance(event, Exited):
            return self._running.pop(event.pid).exited(event.code)
        child = self._unforked.popleft()
        child.pid, child.why_not_forked = event.pid, event.why_not
        if event.pid:
            self._running[event.pid] = child
        else:
            child.exited(1)
        self._forked.set()

    def close(self) -> None:
        """Counts them all as killed, so that their tasks run again."""
        self.is_open = False
        self._forked.set()
        for pid in self._running:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(pid, signal.SIGKILL)
        for child in (*self._running.values(), *self._unforked):
            child.exited(-signal.SIGKILL)
        for child in (*self._spares, *self._kept):
            child.discard()

    def remove_folders(self) -> None:
        """Call it once they have all ended."""
        for child in (*self._running.values(), *self._unforked):
            folders.remove(child.scratch)

    def _refill(self) -> None:
        with contextlib.suppress(OSError):  # `take` will meet the same error if it lasts, and report it.
            while self.is_open and len(self._spares) + len(self._kept) < self._wanted_spares:
                self._spares.append(self._fork())

    def _fork(self) -> ChildHandle:
        """Asks for a child, which can be sent work at once."""
        ours, theirs = socket.socketpair()
        with theirs, contextlib.ExitStack() as undo:
            undo.enter_context(ours).setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**20)
            undo.callback(os.close, journal := anonymous_file("journal"))
            undo.callback(folders.remove, scratch := make_scratch() if self._with_scratch else "")
            try:
                socket.send_fds(self._control, [FORK.pack(os.fsencode(scratch))], [theirs.fileno(), journal])
            except BlockingIOError:  # Hundreds of spares have been asked for at once.
                raise
            except OSError:
                self._kill()  # It has died, or cannot be given descriptors.
            undo.pop_all()
        self._unforked.append(child := ChildHandle(ours, journal, scratch, self._loaded_bytes))
        return child
