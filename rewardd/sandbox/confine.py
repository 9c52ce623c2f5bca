"""The layers that confine a child. They hold for its subprocesses too, and cannot be undone.

They contain accidents and hostile text. They are not a boundary for hostile programs.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import functools
import os
import resource
import socket
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .messages import Rules
from .processes import KILLED_FROM_OUTSIDE, LINUX, describe_exit, forbid_new_privileges, libc

_FILE_BYTES = 2**30

# Landlock covers neither a file's attributes nor, before Linux 6.2, truncation.
_ATTRIBUTES = """chmod fchmod fchmodat chown fchown lchown fchownat utime utimes futimesat utimensat truncate
    setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr"""
_NEWER_ATTRIBUTES = (452, 463, 466, 469)  # fchmodat2, setxattrat, removexattrat, file_setattr: libseccomp may lack them
_WAYS_OUT = """ptrace process_vm_readv process_vm_writev pidfd_getfd io_uring_setup mount umount2 unshare setns chroot
    pivot_root bpf keyctl add_key request_key shmget msgget semget"""


def limit_resources(rules: Rules, scratch: str) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if not rules.grants.writable:
        _lower(resource.RLIMIT_FSIZE, _FILE_BYTES)
    if LINUX:
        # Data, not address space, which libraries and threads reserve far more of than they use.
        loaded = int(Path("/proc/self/statm").read_bytes().split()[5]) * resource.getpagesize()
        _lower(resource.RLIMIT_DATA, loaded + rules.memory_mb * 2**20)
        with contextlib.suppress(OSError):  # if the node runs out of memory, this goes before any rank
            Path("/proc/self/oom_score_adj").write_bytes(b"1000")


def drop_capabilities(rules: Rules, scratch: str) -> None:
    forbid_new_privileges()  # or root would get them back by running a program
    version_3 = (ctypes.c_uint32 * 2)(0x20080522, 0)
    if libc.capset(version_3, (ctypes.c_uint32 * 6)()):
        raise OSError(ctypes.get_errno(), "capset failed")


def restrict_files(rules: Rules, scratch: str) -> None:
    from landlock import FSAccess, Ruleset

    ctypes.set_errno(0)  # the package takes a stale errno for a failure
    handled = FSAccess.all() & ~(FSAccess.EXECUTE | FSAccess.READ_DIR | FSAccess.IOCTL_DEV)
    if not rules.secrets:
        handled &= ~FSAccess.READ_FILE
    ruleset = Ruleset(handled)
    for path in (scratch, os.devnull, *rules.grants.writable):
        ruleset.allow(path, rules=handled if os.path.isdir(path) else handled & FSAccess.all_file())
    for readable in _all_but(rules.secrets):
        with contextlib.suppress(OSError):
            ctypes.set_errno(0)
            ruleset.allow(readable, rules=FSAccess.READ_FILE)
    ctypes.set_errno(0)
    ruleset.apply()


def restrict_signals(rules: Rules, scratch: str) -> None:
    """Landlock's scopes (Linux 6.12) let a reward signal its own subprocesses and nothing else."""
    from landlock import plumbing

    ctypes.set_errno(0)
    forbid_new_privileges()
    abstract_sockets_and_signals = (ctypes.c_uint64 * 3)(0, 0, 0b11)  # the package's own structure predates scopes
    attributes = ctypes.cast(abstract_sockets_and_signals, ctypes.POINTER(plumbing.RulesetAttr))
    plumbing.get_restrict_self()(plumbing.get_create_ruleset()(attributes, 24, 0), 0)


def filter_signals(rules: Rules, scratch: str) -> None:
    """On older kernels, seccomp allows signals to the child itself and to nothing else."""
    import pyseccomp as seccomp

    calls = seccomp.SyscallFilter(seccomp.ALLOW)
    for name in ("kill", "tgkill", "tkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"):
        calls.add_rule(seccomp.ERRNO(errno.EPERM), name, seccomp.Arg(0, seccomp.NE, os.getpid()))
    calls.add_rule(seccomp.ERRNO(errno.EPERM), "pidfd_send_signal")
    calls.load()


def filter_calls(rules: Rules, scratch: str) -> None:
    _call_filter(rules.grants.network).load()


@functools.cache
def _call_filter(network: bool) -> Any:
    import pyseccomp as seccomp

    calls = seccomp.SyscallFilter(seccomp.ALLOW)
    deny = functools.partial(calls.add_rule, seccomp.ERRNO(errno.EPERM))
    for call in (*_ATTRIBUTES.split(), *_NEWER_ATTRIBUTES, *_WAYS_OUT.split()):
        with contextlib.suppress(OSError):  # not on this architecture
            deny(call)
    deny("prlimit64", seccomp.Arg(0, seccomp.NE, 0))
    deny("socketpair", seccomp.Arg(1, seccomp.MASKED_EQ, 0xF, socket.SOCK_DGRAM))  # it can send to any address
    # Unix sockets stay closed even with the network: the service's own accepts code.
    deny("socket", *([seccomp.Arg(0, seccomp.EQ, socket.AF_UNIX)] if network else []))
    return calls


Layer = Callable[[Rules, str], None]

# Each layer's ways, the best first.
_LAYERS: dict[str, tuple[Layer, ...]] = {
    "rlimits": (limit_resources,),
    "no capabilities": (drop_capabilities,),
    "Landlock": (restrict_files,),
    "no signals": (restrict_signals, filter_signals),
    "seccomp": (filter_calls,),
}


def probe(rules: Rules, scratch: str) -> tuple[list[Layer], dict[str, str]]:
    """Tries each layer in a fork. Returns those that work, and by name why each is missing, or ""."""
    for path in rules.grants.writable:
        if not os.path.exists(path):
            os.makedirs(path, exist_ok=True)
    with contextlib.suppress(Exception):  # once here, and not in every child
        import landlock  # noqa: F401
    with contextlib.suppress(Exception):
        _call_filter(rules.grants.network)
    working, report = [], {}
    for name, ways in _LAYERS.items():
        for layer in ways:
            report[name] = _try_in_fork(layer, rules, scratch) if LINUX or name == "rlimits" else "needs Linux"
            if not report[name]:
                working.append(layer)
                break
    return working, report


def _try_in_fork(layer: Layer, rules: Rules, scratch: str) -> str:
    while True:
        reader, writer = os.pipe()
        if not (pid := os.fork()):
            try:
                layer(rules, scratch)
            except Exception as error:
                os.write(writer, f"{type(error).__name__}: {error}".splitlines()[0].encode()[:200])
            finally:
                os._exit(0)
        os.close(writer)
        with open(reader, "rb") as stream:
            reason = stream.read().decode(errors="replace")
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if code not in KILLED_FROM_OUTSIDE:  # which says nothing about the layer
            return describe_exit(code) if code else reason


def _lower(kind: int, limit: int) -> None:
    limit = min(value for value in (limit, *resource.getrlimit(kind)) if value != resource.RLIM_INFINITY)
    resource.setrlimit(kind, (limit, limit))


def _all_but(secrets: tuple[str, ...]) -> Iterator[Path]:
    """Landlock can only allow, so a file is hidden by allowing all that lies beside the way to it."""
    hidden = {Path(secret).resolve() for secret in secrets}
    way = {folder for secret in hidden for folder in secret.parents}
    for folder in way:
        with contextlib.suppress(OSError):
            yield from (entry for entry in folder.iterdir() if entry not in way | hidden and not entry.is_symlink())
