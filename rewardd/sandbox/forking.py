"""Lets a reward use `multiprocessing`, as many do to put a time limit on sympy.

Its locks and shared values are files in /dev/shm, which must stay closed, since ranks keep their tensors there. Such
rewards tend to catch every exception and return 0, so the refusal would change their numbers without a word.
"""

from __future__ import annotations

import _multiprocessing
import ctypes
import mmap
import multiprocessing
from multiprocessing import context, heap
from typing import Any

from .processes import LINUX, libc

_SEMAPHORE_BYTES = 64  # a sem_t has 32


def keep_multiprocessing_in_memory() -> None:
    """Memory without a name reaches another process only through a fork, so every start method now forks.

    That also spares each call the import of the reward's modules in a new interpreter.
    """
    if not LINUX:
        return
    vars(_multiprocessing)["SemLock"] = _Semaphore
    heap.Arena._dir_candidates = []  # type: ignore[attr-defined]  # it falls back on the scratch folder
    starters: tuple[Any, ...] = (context.SpawnContext, context.ForkServerContext)
    for starter in starters:
        starter._name, starter.Process = "fork", context.ForkProcess
    multiprocessing.set_start_method(
        None, force=True
    )  # the fork server's own start set it, and a reward's module may want to


class _Semaphore(_multiprocessing.SemLock):
    def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> Any:
        memory = (ctypes.c_char * _SEMAPHORE_BYTES).from_buffer(mmap.mmap(-1, _SEMAPHORE_BYTES))
        if libc.sem_init(memory, True, value):
            raise OSError(ctypes.get_errno(), "sem_init failed")
        semaphore = cls._rebuild(ctypes.addressof(memory), kind, maxvalue, None)
        semaphore.memory = memory  # which must last as long as it does
        return semaphore
