"""Turns a child into a native program."""

import ctypes
import marshal
import os
import resource
from typing import Any

from ...kernel.libc import syscall

_JOB, _EXECUTABLE = 3, 4
_AT_EMPTY_PATH = 0x1000
_CANNOT_START = 126

exec_call = (0, 0)  # The fork server sets this to the number of execveat, and the key without which it is refused.


def become() -> int:
    arguments, library_path = marshal.loads(os.pread(_JOB, 2**20, 0))
    os.close(_JOB)
    if not (path := arguments[0] if os.path.isabs(arguments[0]) else ""):
        os.set_inheritable(_EXECUTABLE, False)
    variables = {**os.environ, "MALLOC_ARENA_MAX": "1", **({"LD_LIBRARY_PATH": library_path} if library_path else {})}
    pointed_at: tuple[ctypes.Array[Any], ...] = (
        ctypes.create_string_buffer(os.fsencode(path)),
        _strings(arguments),
        _strings([f"{name}={value}" for name, value in variables.items()]),
    )
    # Each new thread's stack is as large as this limit, unless there is none. The limit on memory still holds.
    resource.setrlimit(resource.RLIMIT_STACK, (resource.getrlimit(resource.RLIMIT_STACK)[1],) * 2)
    number, key = exec_call
    try:
        syscall("execveat", number, _EXECUTABLE, *map(ctypes.addressof, pointed_at), _AT_EMPTY_PATH, key)
    except OSError as error:
        os.write(2, str(error).encode())
    return _CANNOT_START


def _strings(texts: list[str]) -> "ctypes.Array[ctypes.c_char_p]":
    return (ctypes.c_char_p * (len(texts) + 1))(*map(os.fsencode, texts))
