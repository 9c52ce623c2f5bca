"""What a fork server runs: it loads a program, then forks, kills and reaps children as the server asks."""

from __future__ import annotations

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

from ..throttle import Throttle
from . import child, confine
from .forking import keep_multiprocessing_in_memory
from .messages import COMMAND, FORK, Exited, Forked, LoadError, Program, Ready, Rules, framed, receive
from .processes import adopt_orphans, die_with_parent, kill_group, kill_orphans, remove_folder


def main(control: socket.socket, scratch_root: str) -> None:
    os.setsid()
    die_with_parent()  # while loading, nothing here would notice that the server has gone
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Whole lines, even under PYTHONUNBUFFERED: children share one pipe.
            stream.reconfigure(line_buffering=True, write_through=False, errors="backslashreplace")
    faulthandler.enable()

    control.setblocking(True)
    load, rules = pickle.loads(receive(control))  # from the server, which is trusted
    os.environ.update(rules.grants.env)
    keep_multiprocessing_in_memory()
    try:
        layers, report = confine.probe(rules, scratch_root)
        program: Program = load()
    except BaseException as error:
        if not isinstance(error, LoadError):
            traceback.print_exc()
        # As plain text: the server must not import a user's exception class to unpickle it.
        raise LoadError(str(error) if isinstance(error, LoadError) else f"{type(error).__name__}: {error}") from None
    gc.freeze()  # or a child's collector would touch, and so copy, every page
    die_with_parent(False)  # from here on the closed socket says so, and there is clearing up to do
    adopt_orphans()
    fork_server = _Server(control, program, rules, layers, scratch_root)
    try:
        with contextlib.suppress(ConnectionError):
            fork_server.tell(Ready(program.info, report))
            fork_server.serve()
    except BaseException:
        traceback.print_exc()
    finally:
        fork_server.end_children()
        remove_folder(scratch_root)
        os._exit(0)  # threads that the program started must not keep it


class _Server:
    def __init__(
        self, control: socket.socket, program: Program, rules: Rules, layers: list[confine.Layer], scratch_root: str
    ) -> None:
        self._control, self._program, self._rules, self._layers = control, program, rules, layers
        self._scratch_root = scratch_root
        self._pids: dict[int, int] = {}  # by number. None is reaped yet, so none can name a stranger.
        self._output, self._children_output = os.pipe()
        self._log = Throttle(lambda line: print(f"reward output: {line}", file=sys.stderr))

    def tell(self, event: Ready | Forked | Exited) -> None:
        self._control.sendall(framed(msgspec.msgpack.encode(event)))

    def serve(self) -> None:
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        while True:
            readable, _, _ = select.select([self._control.fileno(), woken, self._output], [], [])
            if self._output in readable:
                self._relay()
            if self._control.fileno() in readable:
                data, descriptors, _, _ = socket.recv_fds(self._control, COMMAND.size, 2)
                if not data:
                    return
                command, number = COMMAND.unpack(data)
                if command == FORK:
                    self._fork(number, *descriptors)
                elif number in self._pids:
                    kill_group(self._pids[number])
            if woken in readable:
                os.read(woken, 4096)
                self._reap()

    def end_children(self) -> None:
        for pid in self._pids.values():
            kill_group(pid)
        for pid in self._pids.values():
            os.waitpid(pid, 0)
        kill_orphans(tuple)

    def _fork(self, number: int, link: int, journal: int) -> None:
        scratch = self._scratch(number)
        os.makedirs(scratch, mode=0o700)
        if not (pid := os.fork()):
            child.main(self._program, self._rules, self._layers, scratch, link, journal, self._children_output)
        os.close(link)
        os.close(journal)
        self._pids[number] = pid
        self.tell(Forked(number, pid))

    def _reap(self) -> None:
        for number, pid in list(self._pids.items()):
            reaped, status = os.waitpid(pid, os.WNOHANG)
            if reaped:
                del self._pids[number]
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(pid, signal.SIGKILL)  # while a group has members, its id is not given out again
                kill_orphans(self._pids.values)
                remove_folder(self._scratch(number))
                self.tell(Exited(number, os.waitstatus_to_exitcode(status)))

    def _relay(self) -> None:
        data = os.read(self._output, 2**16)
        if self._log.open:
            for line in data.decode(errors="replace").splitlines():
                self._log.line(line)

    def _scratch(self, number: int) -> str:
        return os.path.join(self._scratch_root, str(number))
