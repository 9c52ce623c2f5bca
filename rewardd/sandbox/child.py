"""What a child runs: it confines itself, then works through slices of one job until it is killed."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import select
import signal
import socket
import stat
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from time import monotonic
from typing import Any, NoReturn

import msgspec

from trainer_client.contract.results import Status

from .confine import Layer
from .messages import Entry, Program, Rules, Slice, receive
from .processes import adopt_orphans, die_with_parent
from .refusals import Refusals

_encode = msgspec.json.Encoder().encode
_decode = msgspec.msgpack.Decoder(Slice).decode


def main(
    program: Program, rules: Rules, layers: Sequence[Layer], scratch: str, link: int, journal: int, output: int
) -> NoReturn:
    try:
        refusals = Refusals(rules, layers, scratch) if rules.notes_refusals else None
        _link_granted_folders(rules, scratch)
        _detach(scratch, output)
        for layer in layers:
            layer(rules, scratch)
        _shed_descriptors(keep={0, 1, 2, link, journal})
        if refusals:
            refusals.watch()
        _work(program, socket.socket(fileno=link), journal, refusals)
    except (BrokenPipeError, ConnectionResetError):
        pass  # the server is done with this child
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _link_granted_folders(rules: Rules, scratch: str) -> None:
    """A folder that was granted as `logs` is still at `logs` once the working folder is the scratch folder."""
    for folder in sorted(rules.grants.writable):
        with contextlib.suppress(OSError, ValueError):  # it is not below the working folder, or is linked already
            link = Path(scratch, Path(folder).relative_to(Path.cwd()))
            if not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(folder)


def _detach(scratch: str, output: int) -> None:
    os.setsid()
    die_with_parent()
    adopt_orphans()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.chdir(scratch)
    os.environ["TMPDIR"] = tempfile.tempdir = scratch
    if "numpy.random" in sys.modules:  # or every call would draw the same numbers
        sys.modules["numpy.random"].seed()


def _shed_descriptors(keep: set[int]) -> None:
    """Opens files again, as far as the confinement allows, and puts the null device in place of all else.

    Closing them would let a later file take the number that some object from the fork server still writes to.
    """
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in set(map(int, os.listdir("/dev/fd"))) - keep - {null}:
        try:
            regular = stat.S_ISREG(os.fstat(descriptor).st_mode)
        except OSError:
            continue  # the listing's own
        replacement = null
        with contextlib.suppress(OSError):
            if regular:
                flags = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_ACCMODE | os.O_APPEND)
                flags |= os.O_APPEND if flags & os.O_WRONLY else 0  # many children share a log
                replacement = os.open(f"/dev/fd/{descriptor}", flags)
                os.lseek(replacement, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
        os.dup2(replacement, descriptor, inheritable=False)
        if replacement != null:
            os.close(replacement)


def _work(program: Program, link: socket.socket, journal: int, refusals: Refusals | None) -> None:
    pid = os.getpid()
    if not select.select([link], [], [], 0)[0]:
        program.rehearse()
    function = None
    while data := receive(link):
        work = _decode(data)
        del data
        function = function or program.start(work.setup)
        began = monotonic()
        os.write(journal, _encode(Entry(began)) + b"\n")
        for payload in work.payloads:
            entry = _attempt(function, payload)
            if os.getpid() != pid:  # the task forked, and its fork came back here
                os._exit(0)
            if refusals:
                entry.refusal = refusals.take()
            os.write(journal, _encode(entry) + b"\n")
            if entry.at - began >= work.seconds or entry.status is Status.MEMORY:
                break
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        link.sendall(b".")


def _attempt(function: Callable[[Any], Any], payload: Any) -> Entry[Any]:
    started = monotonic()
    try:
        value = function(payload)
    except BaseException as error:
        exhausted = isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM)
        traceback.clear_frames(error.__traceback__)  # they may hold the memory that ran out
        now = monotonic()
        return Entry(now, Status.MEMORY if exhausted else Status.ERROR, now - started, None, _name(error))
    now = monotonic()
    return Entry(now, Status.OK, now - started, value)


def _name(error: BaseException) -> str:
    """The exception and where it was raised."""
    text = type(error).__name__
    with contextlib.suppress(BaseException):  # its __str__ is the reward's code too
        text += f": {message[:150]}" if (message := str(error)) else ""
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    return f"{text} ({os.path.basename(frame.f_code.co_filename)}:{line})".encode(errors="replace").decode()
