"""The seccomp filters. A fork server compiles each once, so that a child only has to load it."""

import contextlib
import errno
import mmap
import os
import socket

from ..kernel.libc import Filter, syscall
from ..kernel.processes import descends_from
from ..kernel.seccomp import add_rules, attribute_calls, compiled, number_of

SIGNAL_CALLS = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")  # The target is the first argument.
_WAYS_OUT = """ptrace process_vm_readv process_vm_writev pidfd_getfd io_uring_setup mount umount2 unshare setns chroot
    pivot_root bpf keyctl add_key request_key shmget msgget semget""".split()
_MAP_STACK = getattr(mmap, "MAP_STACK", 0x20000)
_USER_NOTIF = 0x7FC00000
_CHECKED = 0x72657761  # In `kill`'s unused third argument, this says that the caller has checked the target.


def call_filter(*, network: bool, asks: bool, signals: bool) -> Filter:
    """The main filter.

    If it `asks`, the arbiter rules on each change to a file's attributes or to another process's limits, and on each
    signal if `signals` is set. Otherwise those changes are refused.
    """
    import pyseccomp as seccomp

    rules, refuse = seccomp.SyscallFilter(seccomp.ALLOW), seccomp.ERRNO(errno.EPERM)
    add_rules(rules, refuse, _WAYS_OUT)
    if asks:
        seccomp.get_api()  # libseccomp accepts the action of asking only once it has looked at the kernel.
    rules.add_rule(_USER_NOTIF if asks else refuse, "prlimit64", seccomp.Arg(0, seccomp.NE, 0))
    # A pair of datagram sockets could send to any address.
    rules.add_rule(refuse, "socketpair", seccomp.Arg(1, seccomp.MASKED_EQ, 0xF, socket.SOCK_DGRAM))
    # Unix sockets stay closed even with the network, because the service's own socket accepts code.
    rules.add_rule(refuse, "socket", *([seccomp.Arg(0, seccomp.EQ, socket.AF_UNIX)] if network else []))
    if not asks:
        add_rules(rules, refuse, attribute_calls())
        return Filter(compiled(rules))
    for number in attribute_calls():
        rules.add_rule(_USER_NOTIF, number)
    rules.add_rule(_USER_NOTIF, "mmap", seccomp.Arg(3, seccomp.MASKED_EQ, _MAP_STACK, _MAP_STACK))
    if signals:
        add_rules(rules, _USER_NOTIF, [*SIGNAL_CALLS, "pidfd_send_signal"])
    return Filter(compiled(rules))


def filter_signals() -> None:
    """Allows signals to this process, and from Python's `os.kill` and `os.killpg` to its descendants.

    This is for kernels before 5.5, which have neither Landlock's scopes nor a filter that can ask the arbiter.
    """
    import pyseccomp as seccomp

    child, kill_call = os.getpid(), number_of("kill")
    rules, refuse = seccomp.SyscallFilter(seccomp.ALLOW), seccomp.ERRNO(errno.EPERM)
    for call in SIGNAL_CALLS:
        unchecked = [seccomp.Arg(2, seccomp.NE, _CHECKED)] if call == "kill" else []
        rules.add_rule(refuse, call, seccomp.Arg(0, seccomp.NE, child), *unchecked)
    add_rules(rules, seccomp.ERRNO(errno.ENOSYS), ["pidfd_send_signal"])  # Its callers then fall back on `kill`.
    rules.load()

    def kill(pid: int, number: int) -> None:
        syscall("kill", kill_call, pid, number, _CHECKED if is_within_reach(pid, child) else 0)

    vars(os).update(kill=kill, killpg=lambda group, number: kill(-group, number))


def is_within_reach(target: int, child: int) -> bool:
    """Whether the target of a signal, as `kill` takes it, is the child or below it.

    A child adopts its orphans and leads its own session, so its descendants cannot leave it, nor strangers join it.
    """
    if target == -1:
        return False
    if target >= 0:
        return not target or descends_from(target, child)
    with contextlib.suppress(ProcessLookupError):
        return descends_from(-target, child)
    # The group has outlived its leader, so another member must speak for it.
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if os.getpgid(pid) == -target:
                return descends_from(pid, child)
    raise ProcessLookupError(errno.ESRCH, os.strerror(errno.ESRCH))
