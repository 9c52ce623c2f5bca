"""Lets a reward use `multiprocessing`, as many do to put a time limit on sympy or on a program.

Its locks and shared memory are files in /dev/shm, which must stay closed, since ranks keep their tensors there. Its
managers listen on Unix sockets, which are closed too. Such rewards tend to catch every exception and return 0, so a
refusal would change their numbers without a word.
"""

from __future__ import annotations

import _multiprocessing
import contextlib
import ctypes
import mmap
import multiprocessing
import os
import tempfile
from multiprocessing import connection, context, heap, managers, shared_memory
from types import SimpleNamespace
from typing import Any

from ..kernel.libc import LINUX, libc

_SEMAPHORE_BYTES = 64  # A sem_t has 32.
_NAME_CHARS = 32


def adapt_multiprocessing() -> None:
    """Locks move to memory without a name, and shared memory and managers to the scratch folder.

    Memory without a name reaches another process only through a fork, so every start method now forks. That also
    spares each call the import of the reward's modules in a new interpreter.
    """
    if not LINUX:
        return
    vars(_multiprocessing)["SemLock"] = _Semaphore
    heap.Arena._dir_candidates = []  # type: ignore[attr-defined]  # It then falls back on the scratch folder.
    starters: tuple[Any, ...] = (context.SpawnContext, context.ForkServerContext)
    for starter in starters:
        starter._name, starter.Process = "fork", context.ForkProcess
    # The fork server's own start has set the method, and a reward's module may want to.
    multiprocessing.set_start_method(None, force=True)
    vars(managers)["listener_client"]["pickle"] = _listen, _connect
    # The scratch folder goes with the child, so nothing has to track what is in it.
    untracked = SimpleNamespace(register=lambda *_: None, unregister=lambda *_: None)
    files = SimpleNamespace(shm_open=_open_shared, shm_unlink=lambda name: os.unlink(_shared_path(name)))
    vars(shared_memory).update(resource_tracker=untracked, _posixshmem=files)


class _Semaphore(_multiprocessing.SemLock):
    def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> Any:
        memory = (ctypes.c_char * _SEMAPHORE_BYTES).from_buffer(mmap.mmap(-1, _SEMAPHORE_BYTES))
        if libc.sem_init(memory, True, value):
            raise OSError(ctypes.get_errno(), "sem_init failed")
        semaphore = cls._rebuild(ctypes.addressof(memory), kind, maxvalue, None)
        semaphore.memory = memory  # The memory must last as long as the semaphore.
        return semaphore


def _shared_path(name: str) -> str:
    """A block that was made outside the sandbox stays where it is, so that opening it is reported as a refusal."""
    outside = f"/dev/shm{name}"
    return outside if os.path.exists(outside) else os.path.join(tempfile.gettempdir(), f"shm-{name.lstrip('/')}")


def _open_shared(name: str, flags: int, mode: int) -> int:
    return os.open(_shared_path(name), flags, mode)


class _PipePair:
    """A manager's connection, over two named pipes."""

    def __init__(self, reading: int, writing: int) -> None:
        self._ends = connection.Connection(reading, writable=False), connection.Connection(writing, readable=False)
        self.recv, self.recv_bytes, self.poll = self._ends[0].recv, self._ends[0].recv_bytes, self._ends[0].poll
        self.send, self.send_bytes = self._ends[1].send, self._ends[1].send_bytes

    def __enter__(self) -> _PipePair:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for end in self._ends:
            end.close()


class _PipeListener:
    """Listens on a named pipe. A client makes two more beside it, and writes their name to this one."""

    def __init__(self) -> None:
        self.address = os.path.join(tempfile.gettempdir(), f"manager-{os.urandom(8).hex()}")
        os.mkfifo(self.address, 0o600)
        self._names = os.open(self.address, os.O_RDWR)

    def accept(self) -> _PipePair:
        stem = f"{self.address}.{os.read(self._names, _NAME_CHARS).decode()}"
        # Neither call may wait for the client, which may have been killed by now.
        reading = os.open(f"{stem}.up", os.O_RDONLY | os.O_NONBLOCK)
        writing = os.open(f"{stem}.down", os.O_RDWR)
        os.set_blocking(reading, True)
        return _PipePair(reading, writing)

    def close(self) -> None:
        os.close(self._names)


def _listen(address: Any, backlog: int) -> Any:
    return connection.Listener(address, backlog=backlog) if address else _PipeListener()


def _connect(address: Any, authkey: bytes) -> Any:
    if not (isinstance(address, str) and os.path.basename(address).startswith("manager-")):
        return connection.Client(address, authkey=authkey)
    name = os.urandom(_NAME_CHARS // 2).hex()
    with contextlib.ExitStack() as stack:
        names = os.open(address, os.O_WRONLY | os.O_NONBLOCK)  # This fails if the manager has gone.
        stack.callback(os.close, names)
        for path in (up := f"{address}.{name}.up", down := f"{address}.{name}.down"):
            os.mkfifo(path, 0o600)
            stack.callback(os.unlink, path)
        writing = os.open(up, os.O_RDWR)
        os.write(names, name.encode())
        pair: Any = _PipePair(os.open(down, os.O_RDONLY), writing)
        connection.answer_challenge(pair, authkey)
    connection.deliver_challenge(pair, authkey)
    return pair
