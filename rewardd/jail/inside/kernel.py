"""Calls into the C library that Python's own modules do not offer."""

import ctypes
import os

libc = ctypes.PyDLL(None, use_errno=True)

PR_SET_PDEATHSIG, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 1, 22, 38
SIGKILL = 9


def checked(result: int, what: str) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{what}: {os.strerror(ctypes.get_errno())}")
    return result


def prctl(option: int, value: int, pointer: object = None) -> None:
    checked(libc.prctl(option, ctypes.c_ulong(value), pointer, None, None), "prctl")


class Filter(ctypes.Structure):
    """A seccomp filter as the kernel takes it."""

    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))

    def __init__(self, bpf: bytes) -> None:
        super().__init__(len(bpf) // 8, bpf)
