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
import signal
import stat
import termios
from typing import TYPE_CHECKING

from ..kernel.seccomp import add_rules, compiled, number_of
from .errors import JailUnavailable
from .rulings import ATTRIBUTE_CALLS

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
    pipe pipe2 epoll_create1 epoll_ctl epoll_wait epoll_pwait arch_prctl set_tid_address
"""
# Landlock, or a read-only mount, keeps these to the scratch folder. No call makes a link, a device or a named pipe.
_ON_FILES = "pwrite64 ftruncate chdir fchdir unlink unlinkat rmdir rename renameat"
_FORK_SERVER_ONLY = "sendmsg recvmsg wait4 waitid kill prctl seccomp close_range"
_LANDLOCK = (444, 445, 446)
_IOCTLS = (termios.TCGETS, termios.TIOCGWINSZ, termios.FIONREAD, termios.FIONBIO, termios.FIOCLEX, termios.FIONCLEX)
_FCNTLS = (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC)
_LOCKS = (fcntl.F_GETLK, fcntl.F_SETLK)  # SQLite needs them.

_CLONE_THREAD, _CLONE_FILES = 0x10000, 0x400
_CLONE_NAMESPACES = 0x7E020000

_CURE = (
    "Install libseccomp (libseccomp2 on Debian), and use a Linux kernel and a container profile that let a process"
    " load a seccomp filter, as Docker's default does"
)


def no_seccomp(cause: object) -> JailUnavailable:
    return JailUnavailable(f"seccomp cannot be used ({cause}). {_CURE}.")


def compile_filters(landlock: bool, exec_key: int | None) -> dict[str, object]:
    """The filters as BPF, under the names by which the fork server takes them.

    With an `exec_key`, a child may become a native program by passing the key in an argument that the call does not
    use. The program that it becomes has none of its memory, and so cannot do that again.
    """
    try:
        import pyseccomp as seccomp

        asking = None
        # Linux 5.0 to 5.4 can ask the owner about a call, but cannot then let it go ahead.
        if [int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] >= [5, 5]:
            with contextlib.suppress(OSError):
                asking = compiled(_allow_list(seccomp.NOTIFY, seccomp.NOTIFY, exec_key))
        # gVisor has neither questions nor Landlock. There a change of mode does nothing, so that copying a file works.
        on_attribute = seccomp.ERRNO(errno.EPERM if landlock else 0)
        return {
            "seccomp_call": number_of("seccomp"),
            "exec_call": (number_of("execveat"), exec_key),
            "asking_filter": asking,
            "plain_filter": compiled(_allow_list(seccomp.ALLOW, on_attribute, exec_key)),
            "child_filter": compiled(_child_filter()),
        }
    except (ImportError, OSError, RuntimeError) as error:
        raise no_seccomp(error) from None


def _allow_list(on_thread: int, on_attribute: int, exec_key: int | None) -> SyscallFilter:
    from pyseccomp import ALLOW, EQ, ERRNO, KILL_PROCESS, MASKED_EQ, Arg, Attr, SyscallFilter

    calls = SyscallFilter(ERRNO(errno.EPERM))
    with contextlib.suppress(OSError):  # An old kernel kills only the thread that makes another architecture's call.
        calls.set_attr(Attr.ACT_BADARCH, KILL_PROCESS)
    add_rules(calls, ALLOW, [*f"{_ALLOWED} {_ON_FILES} {_FORK_SERVER_ONLY}".split(), *_LANDLOCK])
    # Before Linux 6.2, Landlock let a file be truncated by opening it for reading. A nameless file would evade the cap.
    checked = os.O_ACCMODE | os.O_TRUNC | os.O_TMPFILE & ~os.O_DIRECTORY
    for flags in (os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_WRONLY | os.O_TRUNC, os.O_RDWR | os.O_TRUNC):
        add_rules(calls, ALLOW, ["open"], Arg(1, MASKED_EQ, checked, flags))
        add_rules(calls, ALLOW, ["openat"], Arg(2, MASKED_EQ, checked, flags))
    # A folder stays open to its owner, which must count and remove what is in it.
    add_rules(calls, ALLOW, ["mkdir"], Arg(1, MASKED_EQ, stat.S_IRWXU, stat.S_IRWXU))
    add_rules(calls, ALLOW, ["mkdirat"], Arg(2, MASKED_EQ, stat.S_IRWXU, stat.S_IRWXU))
    add_rules(calls, ALLOW, ["umask"], Arg(0, MASKED_EQ, stat.S_IRWXU, 0))
    add_rules(calls, on_attribute, ATTRIBUTE_CALLS)
    add_rules(calls, ERRNO(errno.ENOTSUP), ["listxattr", "llistxattr", "flistxattr"])
    add_rules(calls, ERRNO(0), ["fsync", "fdatasync"])  # Scratch files need not last, and the disk is the job's too.
    for command in _IOCTLS:
        add_rules(calls, ALLOW, ["ioctl"], Arg(1, EQ, command))
    for command in (*_FCNTLS, *_LOCKS):
        add_rules(calls, ALLOW, ["fcntl"], Arg(1, EQ, command))
    add_rules(calls, ALLOW, ["prlimit64"], Arg(0, EQ, 0))
    add_rules(calls, KILL_PROCESS, ["tgkill"], Arg(2, EQ, signal.SIGABRT))  # So `abort` does not look like a segfault.
    if exec_key:
        add_rules(calls, ALLOW, ["execveat"], Arg(5, EQ, exec_key))
    add_rules(calls, ERRNO(errno.ENOSYS), ["clone3"])  # A filter cannot read its flags. The C library then uses clone.
    thread = _CLONE_THREAD | _CLONE_FILES
    calls.add_rule(ALLOW, "clone", Arg(0, MASKED_EQ, _CLONE_THREAD | _CLONE_NAMESPACES, 0))
    calls.add_rule(on_thread, "clone", Arg(0, MASKED_EQ, thread | _CLONE_NAMESPACES, thread))
    return calls


def _child_filter() -> SyscallFilter:
    from pyseccomp import ALLOW, ERRNO, MASKED_EQ, NE, Arg, SyscallFilter

    calls, deny = SyscallFilter(ALLOW), ERRNO(errno.EPERM)
    add_rules(calls, deny, [*_FORK_SERVER_ONLY.split(), *_LANDLOCK])  # One that is not known is not allowed either.
    calls.add_rule(deny, "clone", Arg(0, MASKED_EQ, _CLONE_THREAD, 0))
    add_rules(calls, deny, ["open"], Arg(1, MASKED_EQ, os.O_PATH, os.O_PATH))
    calls.add_rule(deny, "openat", Arg(2, MASKED_EQ, os.O_PATH, os.O_PATH))
    # Programs often enlarge their stack. With a limit on CPU time, one could have itself killed as if from outside.
    calls.add_rule(deny, "prlimit64", Arg(1, NE, resource.RLIMIT_STACK), Arg(2, NE, 0))
    return calls
