"""What a child runs: it confines itself, then works through slices until it is killed."""

from __future__ import annotations

import contextlib
import errno
import os
import select
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import Any, NoReturn

import msgspec

from trainer_client.contract.results import Status

from ..kernel.libc import adopt_orphans, die_with_parent
from .confine import Confinement
from .descriptors import shed_descriptors
from .messages import SCRATCH_LOST, Entry, Program, Slice, receive
from .watch import TaskWatch

_encode = msgspec.json.Encoder().encode
_decode = msgspec.msgpack.Decoder(Slice).decode


@dataclass(frozen=True)
class Inheritance:
    """What a fork server has made ready for all its children."""

    program: Program
    confinement: Confinement
    output: int  # The pipe for stdout and stderr.
    watch: TaskWatch | None  # Only a user's code has one.


def main(given: Inheritance, scratch_path: str, link: int, journal: int) -> NoReturn:
    def note(entry: Entry[Any]) -> None:
        os.write(journal, _encode(entry) + b"\n")

    try:
        _detach(given.output)
        keep = {0, 1, 2, link, journal}
        if given.watch:
            given.watch.confine(scratch_path, keep, note)
        else:
            given.confinement.apply("")
            shed_descriptors(keep, None)
        _work(given.program, socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, link), note, given.watch)
    except (BrokenPipeError, ConnectionResetError):
        pass  # The server is done with this child.
    except BaseException:
        if scratch_path and not os.path.exists(scratch_path):
            os._exit(SCRATCH_LOST)
        traceback.print_exc()
    finally:
        os._exit(1)


def _detach(output: int) -> None:
    os.setsid()
    die_with_parent()
    adopt_orphans()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.dup2(output, 1)
    os.dup2(output, 2)
    if "numpy.random" in sys.modules:  # Otherwise every call would draw the same numbers.
        sys.modules["numpy.random"].seed()


def _work(program: Program, link: socket.socket, note: Callable[[Entry[Any]], None], watch: TaskWatch | None) -> None:
    pid = os.getpid()
    (poller := select.poll()).register(link, select.POLLIN)
    rehearse(program, until=lambda: bool(poller.poll(0)))
    function = None
    while data := receive(link):
        work = _decode(data)
        del data
        if watch:
            watch.before_slice()
        if not (watch and function):  # A user's code serves one job and starts once. Any other may serve several.
            function = program.start(work.setup)
        note(Entry(began := monotonic()))
        ends = began + work.seconds
        for payload in work.payloads:
            entry = _attempt(function, payload)
            if os.getpid() != pid:  # The task has forked, and its fork has come back here.
                os._exit(0)
            if watch:
                watch.after_task(entry)
            note(entry)
            if entry.at >= ends or entry.last:
                break
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        link.sendall(b".")


def rehearse(program: Program, until: Callable[[], bool] = bool) -> None:
    """Takes the program's rehearsals the way that real slices go, and drops their results."""
    for rehearsal in program.rehearsals:
        if until():
            return
        work = _decode(msgspec.msgpack.encode(rehearsal))
        function = program.start(work.setup)
        for payload in work.payloads:
            _encode(_attempt(function, payload))


def _attempt(function: Callable[[object], object], payload: object) -> Entry[Any]:
    started = monotonic()
    try:
        value = function(payload)
    except BaseException as error:
        exhausted = isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM)
        traceback.clear_frames(error.__traceback__)  # The frames may hold the memory that ran out.
        now = monotonic()
        status = Status.MEMORY if exhausted else Status.ERROR
        return Entry(now, status, now - started, None, _name(error), last=exhausted)
    now = monotonic()
    return Entry(now, Status.OK, now - started, value)


def _name(error: BaseException) -> str:
    """The exception and where it was raised."""
    text = type(error).__name__
    with contextlib.suppress(BaseException):  # Its __str__ is the reward's code too, and may raise.
        text += f": {message[:150]}" if (message := str(error)) else ""
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    return f"{text} ({os.path.basename(frame.f_code.co_filename)}:{line})".encode(errors="replace").decode()
