"""The fork server's loop. Each request brings a socket, on which the owner hears the child's pid and then its end."""

import _signal
import _socket
import ctypes
import fcntl
import gc
import marshal
import os
import resource
import select
import sys

from ...kernel.libc import PR_SET_PDEATHSIG, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, SIGKILL, Filter, checked, libc
from .confine import FIRST_KEPT

_DESCRIPTORS = 64  # The most that a child may have open. The fork server keeps its own above this number.
_LANDLOCK_RESTRICT_SELF = 446
_VARIABLES = vars(os.environ)["_data"]
_ENDED = os.WEXITED | os.WNOHANG | os.WNOWAIT


def set_aside(descriptor: int) -> int:
    """Moves a descriptor to where children do not keep it."""
    moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD, _DESCRIPTORS)
    os.close(descriptor)
    return moved


def receive(control: _socket.socket) -> tuple[bytes, list[int]]:
    try:
        message, rights, _, _ = control.recvmsg(400, 256)
    except ConnectionError:
        return b"", []
    return message, memoryview(rights[0][2]).cast("i").tolist() if rights else []


class Forker:
    """Each page that a child writes to is copied, so all that can be is prepared here, down to the arguments."""

    def __init__(self, control: _socket.socket, folder: str, landlock: bool, loaded_bytes: int, bpf: bytes) -> None:
        self._control, self._landlock, self._loaded_bytes = control, landlock, loaded_bytes
        self._folder = os.fsencode(f"{folder}/")
        self._pids: dict[int, int] = {}  # Each child that has not been reaped, by its socket.
        self._running: dict[int, int] = {}  # The socket of each child whose end has not been reported, by its pid.
        self._pid = os.getpid()
        self._on_parent_death = (PR_SET_PDEATHSIG, ctypes.c_ulong(SIGKILL), None, None, None)
        self._load_filter = (PR_SET_SECCOMP, ctypes.c_ulong(SECCOMP_MODE_FILTER), ctypes.byref(Filter(bpf)), None, None)
        self._most_memory, self._most_output = map(_hard_limit, (resource.RLIMIT_AS, resource.RLIMIT_FSIZE))
        self._highest = 2 * _DESCRIPTORS
        signals = ctypes.create_string_buffer(128)
        libc.sigaddset(signals, _signal.SIGCHLD)
        self._endings = set_aside(checked(libc.signalfd(-1, signals, 0), "signalfd"))
        with select.epoll() as events:
            self._events = select.epoll.fromfd(set_aside(os.dup(events.fileno())))
        for descriptor in (control.fileno(), self._endings):
            self._events.register(descriptor, select.EPOLLIN)
        # This process has one thread, so it can skip os.fork's hooks, which would reset locks and reseed `random`.
        self._fork, self._prctl, self._syscall = libc.fork, libc.prctl, libc.syscall

    def serve(self) -> None:
        """Returns when the owner has gone and every child has been ended."""
        gc.collect()
        gc.freeze()
        try:
            while True:
                for descriptor, _ in self._events.poll(maxevents=16):
                    if descriptor == self._endings:
                        self._report_endings()
                    elif descriptor in self._pids:  # The owner has closed it, so it is done with the pid.
                        self._events.unregister(descriptor)
                        self._end([descriptor])
                    elif not self._start(*receive(self._control)):
                        return
        finally:
            self._end(list(self._pids))

    def _start(self, request: bytes, descriptors: list[int]) -> bool:
        if not request:
            return False
        module, name, scratch, memory_bytes, output_bytes = marshal.loads(request)
        function, scratch = getattr(sys.modules[module], name), self._folder + scratch
        report = set_aside(descriptors.pop(0))
        self._highest = max(self._highest, report)
        memory = (min(self._loaded_bytes + memory_bytes, self._most_memory),) * 2
        output = (min(output_bytes, self._most_output),) * 2
        ruleset = descriptors.pop() if self._landlock else None
        if (pid := self._fork()) == 0:
            try:
                if ruleset is not None and self._syscall(_LANDLOCK_RESTRICT_SELF, ruleset, 0):
                    raise PermissionError
                os.chdir(scratch)
                for variable in (b"HOME", b"TMPDIR"):  # Going through os.environ would copy a dozen more pages.
                    os.putenv(variable, scratch)
                    _VARIABLES[variable] = scratch
                for number, descriptor in enumerate(descriptors):  # They ascend from 3, so none is overwritten early.
                    os.dup2(descriptor, number)
                os.closerange(len(descriptors), FIRST_KEPT)
                os.closerange(_DESCRIPTORS, self._highest + 1)
                resource.setrlimit(resource.RLIMIT_NOFILE, (_DESCRIPTORS, _DESCRIPTORS))
                resource.setrlimit(resource.RLIMIT_AS, memory)
                resource.setrlimit(resource.RLIMIT_FSIZE, output)
                tied = self._prctl(*self._on_parent_death) == 0 and os.getppid() == self._pid
                if tied and self._prctl(*self._load_filter) == 0:
                    try:
                        os._exit(function() or 0)
                    finally:
                        os._exit(1)
            finally:
                _die_as_if_killed()
        self._pids[report], self._running[pid] = checked(pid, "fork"), report
        self._events.register(report, select.EPOLLIN)
        _tell(report, pid)
        for descriptor in descriptors if ruleset is None else (*descriptors, ruleset):
            os.close(descriptor)
        return True

    def _report_endings(self) -> None:
        """Signals merge, so every child is asked, unless the signal was only for a pause."""
        os.read(self._endings, 128)
        if self._running and os.waitid(os.P_ALL, 0, _ENDED):
            for pid in list(self._running):
                if ending := os.waitid(os.P_PID, pid, _ENDED):
                    code = ending.si_status if ending.si_code == os.CLD_EXITED else -ending.si_status
                    _tell(self._running.pop(pid), code)

    def _end(self, reports: list[int]) -> None:
        for report in reports:
            if self._running.pop(self._pids[report], None):
                os.kill(self._pids[report], SIGKILL)
        for report in reports:
            os.waitpid(self._pids.pop(report), 0)
            os.close(report)


def _tell(report: int, number: int) -> None:
    try:
        os.write(report, b"%d" % number)
    except ConnectionError:
        return  # The owner has gone, which the loop will see next.


def _die_as_if_killed() -> None:
    """Ends a child that could not confine itself, in a way that no confined function can, so that none is blamed."""
    try:
        resource.setrlimit(resource.RLIMIT_CPU, (0, 0))
        while True:
            pass
    finally:
        os._exit(1)


def _hard_limit(kind: int) -> int:
    limit = resource.getrlimit(kind)[1]
    return sys.maxsize if limit == resource.RLIM_INFINITY else limit
