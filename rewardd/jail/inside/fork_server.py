"""The fork server's life: it confines itself, forks children until its owner has gone, and clears up.

It is given descriptors and the name of a function, and never any data. So a child's memory holds nothing of its
owner's, and nothing of another child's.
"""

import _signal
import _socket
import contextlib
import ctypes
import marshal
import os
import resource
import sys

from ...kernel import folders
from ...kernel.libc import die_first_if_memory_runs_out, libc
from . import confine, imports, preloads
from .forking import Forker, receive, set_aside

_THREAD_STACK_BYTES = 8 * 2**20
# Only C code sees these. A library's own threads would not survive a fork, and each would reserve memory.
_ONE_THREAD = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")
_FOR_PACKAGES = {
    "matplotlib": {"MPLBACKEND": "Agg"},
    "joblib": {"JOBLIB_MULTIPROCESSING": "0", "LOKY_MAX_CPU_COUNT": "1"},
    "pyarrow": {"ARROW_DEFAULT_MEMORY_POOL": "system"},  # Its own allocator reserves a gigabyte of addresses.
}


def main() -> None:
    """The owner's socket comes as standard output. Its first message has the plan, and Landlock's rules if any."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    control = _socket.socket(fileno=set_aside(1))
    os.dup2(2, 1)
    plan_descriptor, *rulesets = receive(control)[1]
    with open(plan_descriptor, "rb") as file:
        plan = marshal.load(file)
    if plan["own_group"]:
        os.setpgid(0, 0)
    finder = imports.PackageFinder(plan["packages"], plan["metadata"])
    sys.meta_path.append(finder)
    _set_defaults(plan["packages"])
    for module in plan["modules"]:
        __import__(module)
    del sys.path[-1]  # That is the folder that this package came from.
    if native := sys.modules.get(f"{__package__}.native"):
        vars(native)["exec_call"] = plan["exec_call"]

    above, name = os.path.split(plan["folder"])
    outside, memory = (set_aside(os.open(path, os.O_RDONLY)) for path in (above, "/proc/self/statm"))
    view = plan["shown"], plan["hidden"], plan["inner_mounts"]
    no_namespace, folder = confine.hide_files(view, plan["folder"], rulesets[0] if rulesets else None, finder)
    try:
        _preload(plan["preloads"], folder)
        loaded_bytes = int(os.pread(memory, 256, 0).split()[0]) * resource.getpagesize()
        forker = Forker(control, folder, bool(rulesets), loaded_bytes, plan["child_filter"])
        listener, no_seccomp = None, ""
        try:
            listener = confine.filter_calls(plan["seccomp_call"], plan["asking_filter"], plan["plain_filter"])
        except OSError as error:
            no_seccomp = str(error)
        rights = [] if listener is None else [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, bytes(ctypes.c_int(listener)))]
        control.sendmsg([marshal.dumps((no_namespace, no_seccomp, imports.unreadable(finder)))], rights)
        if listener is not None:
            os.close(listener)
        if not no_seccomp:
            forker.serve()
    finally:
        with contextlib.suppress(OSError):  # A cleaner may have been quicker.
            folders.empty(folder)
            os.rmdir(name, dir_fd=outside)
    os._exit(0)


def _set_defaults(packages: dict[str, str]) -> None:
    os.environ.clear()
    for name in _ONE_THREAD:
        os.putenv(name, "1")
    for package in _FOR_PACKAGES.keys() & packages:
        os.environ.update(_FOR_PACKAGES[package])
    os.umask(0o022)
    # A limit of one byte also stops the dumps that are piped to a crash reporter.
    core_bytes = min(1, abs(resource.getrlimit(resource.RLIMIT_CORE)[1]))
    resource.setrlimit(resource.RLIMIT_CORE, (core_bytes, core_bytes))
    # The kernel sends SIGHUP to a group with a paused member when its owner dies, and there is clearing up to do then.
    for number in _signal.valid_signals() - {_signal.SIGKILL, _signal.SIGSTOP}:
        _signal.signal(number, _signal.SIG_IGN if number in (_signal.SIGPIPE, _signal.SIGHUP) else _signal.SIG_DFL)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, [_signal.SIGCHLD])  # The forker reads it from a descriptor.
    # By default each thread's stack would be as large as the main thread's may grow, and use up the address space.
    attributes = ctypes.create_string_buffer(128)
    libc.pthread_attr_init(attributes)
    libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(_THREAD_STACK_BYTES))
    libc.pthread_setattr_default_np(attributes)
    die_first_if_memory_runs_out()


def _preload(names: list[str], folder: str) -> None:
    os.environ.update(HOME=folder, TMPDIR=folder)
    for name in names:
        preloads.preload(name)
    sys.stdout.flush()  # Otherwise every child would print what an import has left in the buffer.
    sys.stderr.flush()
    folders.empty(folder)
    if tempfile := sys.modules.get("tempfile"):
        vars(tempfile)["tempdir"] = None
