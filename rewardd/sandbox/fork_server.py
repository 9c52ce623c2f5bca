"""What a fork server runs: it loads a program, then forks, kills and reaps children as the server asks."""

import contextlib
import faulthandler
import gc
import io
import os
import pickle
import select
import signal
import socket
import struct
import sys
import traceback
from dataclasses import dataclass

import msgspec

from ..kernel.libc import adopt_orphans, die_with_parent
from ..kernel.processes import kill_group, kill_orphans
from ..throttle import Throttle
from . import child
from .arbiter import Ward
from .confine import Confinement
from .leftovers import cancel_alarms
from .messages import (
    COMMAND,
    FORK,
    Assignment,
    Edited,
    Exited,
    Forked,
    LoadError,
    NotForked,
    Ready,
    Unconfined,
    framed,
    receive,
)
from .modules import KeptModules
from .scratch import remove_scratch
from .watch import TaskWatch

_REHEARSALS = 10  # The interpreter specialises code that has run this often, and every child inherits that.


def main(control: socket.socket) -> None:
    _detach()
    control.setblocking(True)
    [store] = socket.recv_fds(control, 1, 1)[1]
    os.set_inheritable(store, False)
    output, childrens_output = os.pipe()
    inheritance = _load(pickle.loads(receive(control)), store, childrens_output)  # The server is trusted.
    gc.freeze()  # Otherwise a child's collector would touch, and so copy, every page.
    die_with_parent(False)  # From here on the closed socket tells of the server's end, and there is clearing up to do.
    adopt_orphans()
    loop = _Loop(control, inheritance, output)
    try:
        with contextlib.suppress(ConnectionError):
            loop.tell(Ready(inheritance.program.info, inheritance.confinement.layers))
            loop.serve()
    except BaseException:
        traceback.print_exc()
    finally:
        loop.end_children()
        os._exit(0)  # Threads that the program has started must not keep this process alive.


def _detach() -> None:
    os.setsid()
    die_with_parent()  # While the program loads, nothing here would notice that the server has gone.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # pebble ignores it, and children would inherit that.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Children share one pipe, so they write whole lines, even under PYTHONUNBUFFERED.
            stream.reconfigure(line_buffering=True, write_through=False, errors="backslashreplace")
    faulthandler.enable()


def _load(assignment: Assignment, store: int, output: int) -> child.Inheritance:
    rules, modules = assignment.rules, None
    os.environ.update(rules.grants.env)
    confinement = Confinement(rules)
    if rules.users_code and confinement.why_files_are_open and not rules.allow_unconfined:
        raise Unconfined(
            f"nothing here can keep it from changing or deleting your files ({confinement.why_files_are_open}). "
            "Use Linux 5.13 or later with Landlock, or allow user namespaces. To run it all the same, give "
            "--allow-unconfined or set REWARDD_ALLOW_UNCONFINED=1"
        )
    try:
        if rules.users_code:
            from .forking import adapt_multiprocessing  # Its imports would slow the start of every service.

            adapt_multiprocessing()
            modules = KeptModules(store, assignment.baseline, rules.grants.writable)
        program = assignment.load()
        cancel_alarms()  # A module may have set one to limit its own import.
        for _ in range(_REHEARSALS):
            child.rehearse(program)
        if modules and modules.refused:
            raise Edited(modules.refused)
    except BaseException as error:
        if modules and modules.refused:
            raise Edited(modules.refused) from None
        if not isinstance(error, LoadError):
            traceback.print_exc()
        # It travels as plain text, because the server must not import a user's exception class to unpickle it.
        raise LoadError(str(error) if isinstance(error, LoadError) else f"{type(error).__name__}: {error}") from None
    return child.Inheritance(program, confinement, output, TaskWatch(confinement, modules) if modules else None)


def _unpacked(data: bytes) -> tuple[bytes, int, str]:
    command, number, scratch = COMMAND.unpack(data)
    return command, number, os.fsdecode(scratch.rstrip(b"\0"))


@dataclass
class _Child:
    number: int
    scratch: str
    listener: int | None = None


class _Loop:
    """Waits for the server's commands, and for the children's output, questions and exits."""

    def __init__(self, control: socket.socket, inheritance: child.Inheritance, output: int) -> None:
        self._control, self._inheritance, self._output = control, inheritance, output
        # These children have not been reaped, so their pids cannot have been reused.
        self._children: dict[int, _Child] = {}  # By pid.
        self._pids: dict[int, int] = {}  # By number.
        self._wards: dict[int, Ward] = {}  # By listener.
        self._poller = select.poll()  # `select.select` would fail on a descriptor above 1023.
        self._log = Throttle(lambda line: print(f"reward output: {line}", file=sys.stderr))

    def tell(self, event: Ready | Forked | NotForked | Exited) -> None:
        self._control.sendall(framed(msgspec.msgpack.encode(event)))

    def serve(self) -> None:
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        control, confinement = self._control.fileno(), self._inheritance.confinement
        for source in (control, woken, self._output, confinement.fileno()):
            self._poller.register(source, select.POLLIN)
        while True:
            events = dict(self._poller.poll())
            for listener in events.keys() & self._wards.keys():
                if confinement.arbiter and events[listener] & select.POLLIN:
                    confinement.arbiter.answer(listener, self._wards[listener])
                elif events[listener] & select.POLLHUP:  # The child has ended, and will be reaped shortly.
                    self._poller.unregister(listener)
            if confinement.fileno() in events:
                self._listen_to(*confinement.receive_listener())
            if self._output in events:
                self._relay_output()
            if woken in events:
                os.read(woken, 4096)
                self._reap()
            if control in events and not self._obey():
                return

    def end_children(self) -> None:
        for pid in self._children:
            kill_group(pid)
        for pid in self._children:
            os.waitpid(pid, 0)
        kill_orphans(tuple)
        for ended in self._children.values():
            if ended.scratch:
                remove_scratch(ended.scratch)
        # The server makes a child's folder before it asks for the child, and may have died with such commands unread.
        with contextlib.suppress(OSError, struct.error):
            while True:
                if scratch := _unpacked(self._control.recv(COMMAND.size, socket.MSG_DONTWAIT))[2]:
                    remove_scratch(scratch)

    def _obey(self) -> bool:
        """Carries out one command. False means that the server has gone."""
        data, descriptors, _, _ = socket.recv_fds(self._control, COMMAND.size, 2)
        if not data:
            return False
        command, number, scratch = _unpacked(data)
        if command == FORK:
            self._fork(number, scratch, *descriptors)
        elif number in self._pids:
            kill_group(self._pids[number])
        return True

    def _fork(self, number: int, scratch: str, link: int, journal: int) -> None:
        try:
            pid = os.fork()
        except OSError as error:
            self.tell(NotForked(number, f"fork failed ({error.strerror}). Raise the limit on processes or memory"))
        else:
            if not pid:
                for listener in self._wards:
                    os.close(listener)
                child.main(self._inheritance, scratch, link, journal)
            self._children[pid], self._pids[number] = _Child(number, scratch), pid
            self.tell(Forked(number, pid))
        os.close(link)
        os.close(journal)

    def _listen_to(self, pid: int, listeners: list[int]) -> None:
        for listener in listeners:
            if asking := self._children.get(pid):
                asking.listener = listener
                folders = (
                    (asking.scratch, *self._inheritance.confinement.rules.grants.writable) if asking.scratch else ()
                )
                self._wards[listener] = Ward(pid, folders)
                self._poller.register(listener, select.POLLIN)
            else:
                os.close(listener)

    def _reap(self) -> None:
        codes = {}
        with contextlib.suppress(ChildProcessError):
            while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
                if (pid := reaped[0]) in self._children:
                    codes[pid] = os.waitstatus_to_exitcode(reaped[1])
                    # While a group has members, its id is not given to another process.
                    with contextlib.suppress(ProcessLookupError, PermissionError):
                        os.killpg(pid, signal.SIGKILL)
        ended = [(self._children.pop(pid), code) for pid, code in codes.items()]
        if ended:
            kill_orphans(self._children.keys)
        for gone, _ in ended:
            self._clear_up_after(gone)
        for gone, code in ended:
            self.tell(Exited(gone.number, code))

    def _clear_up_after(self, gone: _Child) -> None:
        del self._pids[gone.number]
        if gone.listener is not None:
            with contextlib.suppress(KeyError):
                self._poller.unregister(gone.listener)
            del self._wards[gone.listener]
            os.close(gone.listener)
        if gone.scratch:
            remove_scratch(gone.scratch)

    def _relay_output(self) -> None:
        data = os.read(self._output, 2**16)
        if self._log.open:
            for line in data.decode(errors="replace").splitlines():
                self._log.line(line)
