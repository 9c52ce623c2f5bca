"""Rules on the system calls that a seccomp filter cannot decide from their numbers alone. It runs in the fork server.

A child may signal and limit its own subprocesses, and change the mode and times of its own files, as `shutil.copy`
does. The kernel stops such a call, and asks here. Like all of the sandbox, this contains accidents: a hostile
program could change a path between the ruling and the call.
"""

import contextlib
import errno
import functools
import os
import resource
import select
import socket
import struct
from collections.abc import Mapping
from pathlib import Path

from ..kernel import seccomp
from ..kernel.processes import descends_from, field_of
from .filters import SIGNAL_CALLS, call_filter, is_within_reach
from .messages import Grants

_NUMBER = struct.Struct("i")


class Arbiter:
    """Each child sends it a listener, on which that child's filter asks. `signals` is as for `call_filter`."""

    def __init__(self, grants: Grants, signals: bool) -> None:
        self._filter, self._granted = call_filter(network=grants.network, asks=True, signals=signals), grants.writable
        self._attribute_calls = seccomp.attribute_calls()
        self._calls_with_pid = set(map(seccomp.number_of, (*SIGNAL_CALLS, "prlimit64")))
        self._pidfd_call, self._seccomp_call = map(seccomp.number_of, ("pidfd_send_signal", "seccomp"))
        self._pids: dict[int, int] = {}  # By listener.
        self._inbox, self._outbox = socket.socketpair()
        self._events = select.epoll()
        self._events.register(self._inbox, select.EPOLLIN)

    def fileno(self) -> int:
        """It is readable when there is something to `serve`."""
        return self._events.fileno()

    def submit(self, scratch: str) -> None:
        """Runs in a child, and puts it under the arbiter."""
        for siblings_listener in self._pids:
            os.close(siblings_listener)
        listener = self._filter.load_asking(self._seccomp_call)
        rights = socket.SOL_SOCKET, socket.SCM_RIGHTS, _NUMBER.pack(listener)
        self._outbox.sendmsg([_NUMBER.pack(os.getpid())], [rights])
        os.close(listener)

    def serve(self, children: Mapping[int, str]) -> None:
        """Answers what has been asked. `children` has the scratch folder of each that has not been reaped, by pid."""
        for source, event in self._events.poll(0):
            if source == self._inbox.fileno():
                data, listeners, _, _ = socket.recv_fds(self._inbox, _NUMBER.size, 1)
                for listener in listeners:
                    [self._pids[listener]] = _NUMBER.unpack(data)
                    self._events.register(listener, select.EPOLLIN)
                    if self._pids[listener] not in children:
                        self._close(listener)
            elif event & select.EPOLLIN:
                pid = self._pids[source]
                seccomp.answer(source, functools.partial(self._rule, pid, children[pid]))
            else:  # The child has ended.
                self._close(source)

    def forget(self, pid: int) -> None:
        """Call it when a child is reaped. Before Linux 5.8, a listener does not show that its child has ended."""
        for listener in [listener for listener, asking in self._pids.items() if asking == pid]:
            self._close(listener)

    def _close(self, listener: int) -> None:
        del self._pids[listener]
        self._events.unregister(listener)
        os.close(listener)

    def _rule(self, child: int, scratch: str, call: seccomp.StoppedCall) -> int:
        allowed = True
        if call.number in self._calls_with_pid:
            allowed = is_within_reach(call.integer(0), child)
        elif call.number == self._pidfd_call:
            pid = field_of(Path(f"/proc/{call.thread}/fdinfo/{call.integer(0)}").read_bytes(), b"Pid")
            allowed = pid < 0 or descends_from(pid, child)  # It is negative for a process that has ended.
        elif target := self._attribute_calls.get(call.number):
            own = tuple(os.path.realpath(folder) + os.sep for folder in (scratch, *self._granted) if folder)
            allowed = (_real_path(call, target) + os.sep).startswith(own)
        else:
            _make_room_for_stack(call.thread, call.arguments[1])
        return 0 if allowed else errno.EPERM


def _real_path(call: seccomp.StoppedCall, target: seccomp.Target) -> str:
    start, path = call.file(target)
    for own in ("/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/"):  # Here they would mean this process's.
        if path.startswith(own):
            path = f"/proc/{call.thread}/fd/{path.removeprefix(own)}"
    return os.path.realpath(os.path.join(start, path))


def _make_room_for_stack(thread: int, size: int) -> None:
    """The rlimit counts the whole of a new stack, used or not. What is used still counts, as resident memory."""
    with contextlib.suppress(OSError):
        soft, hard = resource.prlimit(thread, resource.RLIMIT_DATA)
        if soft != resource.RLIM_INFINITY:
            raised = soft + size if hard == resource.RLIM_INFINITY else min(soft + size, hard)
            resource.prlimit(thread, resource.RLIMIT_DATA, (raised, hard))
