"""Calls into the C library that Python's own modules do not offer."""

import ctypes
import os
import sys

LINUX = sys.platform == "linux"
libc = ctypes.PyDLL(None, use_errno=True)  # Its calls keep the interpreter's lock, as `fork` must.

PR_SET_PDEATHSIG, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, SIGKILL = 1, 22, 2, 9
_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 36, 38
_SET_MODE_FILTER, _NEW_LISTENER = 1, 8
_NO_CAPABILITIES = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()

if LINUX:
    _prctl, _syscall = libc["prctl"], libc["syscall"]  # These are copies, so `libc.prctl` still takes any argument.
    _prctl.argtypes, _syscall.argtypes = (ctypes.c_int, *[ctypes.c_ulong] * 4), [ctypes.c_long] * 7


def checked(result: int, what: str) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{what}: {os.strerror(ctypes.get_errno())}")
    return result


def syscall(name: str, number: int, *arguments: int) -> int:
    """Makes a system call that the C library has no function for. The name is for the error."""
    return checked(_syscall(number, *arguments, *(0,) * (6 - len(arguments))), name)


def prctl(option: int, value: int) -> None:
    """A kernel that lacks the option is no error: what depends on the option fails in its turn."""
    if LINUX:
        _prctl(option, value, 0, 0, 0)


def die_with_parent(wanted: bool = True) -> None:
    """A change of credentials undoes this."""
    prctl(PR_SET_PDEATHSIG, SIGKILL if wanted else 0)


def adopt_orphans() -> None:
    """Descendants that lose their parent become this process's children, even those that left its group."""
    prctl(_PR_SET_CHILD_SUBREAPER, 1)


def forbid_new_privileges() -> None:
    prctl(_PR_SET_NO_NEW_PRIVS, 1)


def drop_capabilities() -> None:
    forbid_new_privileges()  # Otherwise root would get them back by running a program.
    checked(libc.capset(*_NO_CAPABILITIES), "capset")


def die_first_if_memory_runs_out() -> None:
    """The kernel then kills this process, or its children, before any rank."""
    try:
        with open("/proc/self/oom_score_adj", "wb", buffering=0) as score:
            score.write(b"1000")
    except OSError:
        return  # Some containers do not have the file.


class Filter(ctypes.Structure):
    """A compiled seccomp filter, as the kernel takes it."""

    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))

    def __init__(self, bpf: bytes) -> None:
        super().__init__(len(bpf) // 8, bpf)

    def load(self) -> None:
        forbid_new_privileges()
        checked(_prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(self), 0, 0), "seccomp")

    def load_asking(self, seccomp_call: int) -> int:
        """Returns the descriptor on which the filter's questions arrive. It takes the number of the call `seccomp`."""
        forbid_new_privileges()
        return syscall("seccomp", seccomp_call, _SET_MODE_FILTER, _NEW_LISTENER, ctypes.addressof(self))
