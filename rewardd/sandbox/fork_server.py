"""What a fork server runs: it loads a program, then forks, kills and reaps children for the server."""

import contextlib
import faulthandler
import gc
import io
import os
import pickle
import select
import signal
import socket
import sys
import traceback

import msgspec

from ..kernel import folders
from ..kernel.libc import adopt_orphans, die_with_parent
from ..kernel.processes import kill_group, kill_orphans
from ..throttle import Throttle
from . import child
from .confine import Confinement
from .leftovers import cancel_alarms
from .messages import FORK, Assignment, Edited, Exited, Forked, LoadError, Ready, Unconfined, framed, receive
from .modules import KeptModules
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
    except BaseException as error:
        if not isinstance(error, LoadError):
            traceback.print_exc()
        # It travels as plain text, because the server must not import a user's exception class to unpickle it.
        raise LoadError(str(error) if isinstance(error, LoadError) else f"{type(error).__name__}: {error}") from None
    finally:
        if modules and modules.refused:
            raise Edited(modules.refused)
    return child.Inheritance(program, confinement, output, TaskWatch(confinement, modules) if modules else None)


def _scratch_in(request: bytes) -> str:
    return os.fsdecode(request.rstrip(b"\0"))


class _Loop:
    """Waits for the server's requests, and for the children's output, questions and exits.

    It keeps a copy of each child's end of its link. The server closes the other end to have that child killed.
    """

    def __init__(self, control: socket.socket, inheritance: child.Inheritance, output: int) -> None:
        self._control, self._inheritance, self._output = control, inheritance, output
        self._arbiter = inheritance.confinement.arbiter
        # These children have not been reaped, so their pids cannot have been reused.
        self._children: dict[int, str] = {}  # The scratch folder of each, by its pid.
        self._links: dict[int, int] = {}  # By pid. One that is being killed has none.
        self._poller = select.poll()  # `select.select` would fail on a descriptor above 1023.
        self._log = Throttle(lambda line: print(f"reward output: {line}", file=sys.stderr))

    def tell(self, event: Ready | Forked | Exited) -> None:
        self._control.sendall(framed(msgspec.msgpack.encode(event)))

    def serve(self) -> None:
        """Returns when the server has gone."""
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for source in (
            self._control.fileno(),
            woken,
            self._output,
            *([self._arbiter.fileno()] if self._arbiter else []),
        ):
            self._poller.register(source, select.POLLIN)
        while True:
            events = dict(self._poller.poll())
            if self._arbiter and self._arbiter.fileno() in events:
                self._arbiter.serve(self._children)
            for pid in [pid for pid, link in self._links.items() if link in events]:
                kill_group(pid)
                self._close_link(pid)
            if self._output in events:
                self._relay_output()
            if woken in events:
                os.read(woken, 4096)
                self._reap()
            if self._control.fileno() in events:
                request, descriptors, _, _ = socket.recv_fds(self._control, FORK.size, 2)
                if not request:
                    return
                self._fork(_scratch_in(request), *descriptors)

    def end_children(self) -> None:
        for pid in self._children:
            kill_group(pid)
        for pid in self._children:
            os.waitpid(pid, 0)
        kill_orphans(tuple)
        for scratch in self._children.values():
            folders.remove(scratch)
        # The server makes a child's folder before it asks for the child, and may have died with such requests unread.
        with contextlib.suppress(OSError):
            while request := self._control.recv(FORK.size, socket.MSG_DONTWAIT):
                folders.remove(_scratch_in(request))

    def _fork(self, scratch: str, link: int, journal: int) -> None:
        try:
            pid = os.fork()
        except OSError as error:
            os.close(link)
            folders.remove(scratch)
            self.tell(Forked(None, f"fork failed ({error.strerror}). Raise the limit on processes or memory"))
        else:
            if not pid:
                for siblings_link in self._links.values():
                    os.close(siblings_link)
                child.main(self._inheritance, scratch, link, journal)
            self._children[pid], self._links[pid] = scratch, link
            self._poller.register(link, select.POLLHUP)
            self.tell(Forked(pid))
        os.close(journal)

    def _close_link(self, pid: int) -> None:
        if pid in self._links:
            self._poller.unregister(self._links[pid])
            os.close(self._links.pop(pid))

    def _reap(self) -> None:
        ended = []
        with contextlib.suppress(ChildProcessError):
            while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
                if (pid := reaped[0]) in self._children:
                    ended.append((Exited(pid, os.waitstatus_to_exitcode(reaped[1])), self._children.pop(pid)))
                    # While a group has members, its id is not given to another process.
                    with contextlib.suppress(ProcessLookupError, PermissionError):
                        os.killpg(pid, signal.SIGKILL)
        if ended:
            kill_orphans(self._children.keys)
        for event, scratch in ended:
            self._close_link(event.pid)
            if self._arbiter:
                self._arbiter.forget(event.pid)
            folders.remove(scratch)
        for event, _ in ended:
            self.tell(event)

    def _relay_output(self) -> None:
        data = os.read(self._output, 2**16)
        if self._log.open:
            for line in data.decode(errors="replace").splitlines():
                self._log.line(line)
