"""The system calls that a jailed process may make, as seccomp filters.

The fork server loads the long allow list once, and its children inherit it. Each child adds only a short filter that
takes away what the fork server needed, since loading a filter takes time in proportion to its length.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import re
import resource
import termios
from typing import TYPE_CHECKING

from .errors import JailUnavailable

if TYPE_CHECKING:
    from pyseccomp import SyscallFilter

_ALLOWED = """
    read readv pread64 write writev lseek close dup dup2 dup3 poll ppoll select pselect6
    fstat stat lstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64 getcwd
    brk mmap munmap mremap mprotect madvise
    futex set_robust_list rseq sched_yield sched_getaffinity getcpu exit exit_group restart_syscall
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend sigaltstack pause alarm setitimer getitimer
    clock_gettime clock_getres gettimeofday time times getrusage getrlimit nanosleep clock_nanosleep
    getpid getppid gettid getuid geteuid getgid getegid getrandom uname sysinfo
"""
_FORK_SERVER_ONLY = "sendmsg recvmsg wait4 waitid prctl seccomp close_range"
_IOCTLS = (termios.TCGETS, termios.TIOCGWINSZ, termios.FIONREAD, termios.FIOCLEX, termios.FIONCLEX)
_FCNTLS = (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC)

_CLONE_THREAD = 0x10000
_CLONE_NAMESPACES = 0x7E020000

_CURE = (
    "Install libseccomp (libseccomp2 on Debian), and use a Linux kernel and a container profile that let a process"
    " load a seccomp filter, as Docker's default does"
)


def no_seccomp(cause: object) -> JailUnavailable:
    return JailUnavailable(f"seccomp cannot be used ({cause}). {_CURE}.")


def compile_filters() -> dict[str, object]:
    """The filters as BPF, under the names by which `inside.confine` takes them."""
    try:
        import pyseccomp as seccomp

        asking = None
        # Linux 5.0 to 5.4 can ask the owner about a call, but cannot then let it go ahead.
        if [int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] >= [5, 5]:
            with contextlib.suppress(OSError):
                asking = _export(_allow_list(on_thread=seccomp.NOTIFY))
        return {
            "seccomp_call": seccomp.resolve_syscall(seccomp.system_arch(), "seccomp"),
            "asking_filter": asking,
            "plain_filter": _export(_allow_list(on_thread=seccomp.ALLOW)),
            "child_filter": _export(_child_filter()),
        }
    except (ImportError, OSError, RuntimeError) as error:
        raise no_seccomp(error) from None


def _allow_list(on_thread: int) -> SyscallFilter:
    from pyseccomp import ALLOW, EQ, ERRNO, KILL_PROCESS, MASKED_EQ, Arg, Attr, SyscallFilter

    calls = SyscallFilter(ERRNO(errno.EPERM))
    with contextlib.suppress(OSError):  # an old kernel kills only the thread that makes another architecture's call
        calls.set_attr(Attr.ACT_BADARCH, KILL_PROCESS)

    def rule(action: int, name: str, *conditions: Arg) -> None:
        with contextlib.suppress(OSError):  # this architecture or this libseccomp lacks the call, so it stays denied
            calls.add_rule(action, name, *conditions)

    for name in (*_ALLOWED.split(), *_FORK_SERVER_ONLY.split()):
        rule(ALLOW, name)
    # Opening is for reading only. That also covers truncation, which Landlock did not before Linux 6.2.
    changing = os.O_ACCMODE | os.O_CREAT | os.O_TRUNC | os.O_PATH
    rule(ALLOW, "open", Arg(1, MASKED_EQ, changing, 0))
    rule(ALLOW, "openat", Arg(2, MASKED_EQ, changing, 0))
    for command in _IOCTLS:
        rule(ALLOW, "ioctl", Arg(1, EQ, command))
    for command in _FCNTLS:
        rule(ALLOW, "fcntl", Arg(1, EQ, command))
    rule(ALLOW, "prlimit64", Arg(0, EQ, 0))
    # A filter cannot read clone3's flags. This answer makes the C library use clone.
    rule(ERRNO(errno.ENOSYS), "clone3")
    calls.add_rule(ALLOW, "clone", Arg(0, MASKED_EQ, _CLONE_THREAD | _CLONE_NAMESPACES, 0))
    calls.add_rule(on_thread, "clone", Arg(0, MASKED_EQ, _CLONE_THREAD | _CLONE_NAMESPACES, _CLONE_THREAD))
    return calls


def _child_filter() -> SyscallFilter:
    from pyseccomp import ALLOW, ERRNO, MASKED_EQ, NE, Arg, SyscallFilter

    calls, deny = SyscallFilter(ALLOW), ERRNO(errno.EPERM)
    for name in _FORK_SERVER_ONLY.split():
        with contextlib.suppress(OSError):  # then the allow list lacks it too
            calls.add_rule(deny, name)
    calls.add_rule(deny, "clone", Arg(0, MASKED_EQ, _CLONE_THREAD, 0))
    # Programs often enlarge their stack. With a limit on CPU time, one could have itself killed as if from outside.
    calls.add_rule(deny, "prlimit64", Arg(1, NE, resource.RLIMIT_STACK), Arg(2, NE, 0))
    return calls


def _export(calls: SyscallFilter) -> bytes:
    with open(os.memfd_create("filter"), "w+b") as file:
        calls.export_bpf(file)
        file.seek(0)
        return file.read()
