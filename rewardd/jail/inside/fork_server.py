"""The fork server: it confines itself, and then forks one child at a time for its owner.

It is given descriptors and the name of a function, and never any data. So a child's memory holds nothing of its
owner's, and nothing of an earlier child's.
"""

import _signal
import _socket
import ctypes
import gc
import marshal
import os
import resource
import sys

from . import confine, imports
from .kernel import PR_SET_PDEATHSIG, PR_SET_SECCOMP, SIGKILL, Filter, libc, prctl

_DESCRIPTORS = 64  # the most that a child may have open
_CONTROL = confine.FIRST_KEPT - 1
_THREAD_STACK_BYTES = 8 * 2**20


def main() -> None:
    """The owner's socket comes as standard output. Its first message has the plan, and Landlock's rules if any."""
    control = _socket.socket(fileno=os.dup2(1, _CONTROL))
    os.dup2(2, 1)
    plan_descriptor, *ruleset = _receive(control)[1]
    with open(plan_descriptor, "rb") as file:
        plan = marshal.load(file)
    finder = imports.PackageFinder(plan["packages"])
    sys.meta_path.append(finder)
    os.environ.clear()
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):  # only C code sees these, such as numpy's
        os.putenv(name, "1")
    for module in plan["modules"]:
        __import__(module)
    del sys.path[-1]  # the folder that this package came from
    _set_defaults()
    with open("/proc/self/statm", "rb") as file:
        loaded_bytes = int(file.read().split()[0]) * resource.getpagesize()

    missing = confine.hide_files(plan["shown"], plan["hidden"], ruleset[0] if ruleset else None, finder)
    prctl(PR_SET_PDEATHSIG, SIGKILL)  # only now, because a change of credentials clears it
    listener = None
    try:
        listener = confine.filter_calls(plan["seccomp_call"], plan["asking_filter"], plan["plain_filter"])
    except OSError as error:
        missing["seccomp"] = str(error)
    rights = [] if listener is None else [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, bytes(ctypes.c_int(listener)))]
    control.sendmsg([marshal.dumps((missing, imports.unreadable(finder)))], rights)
    if listener is not None:
        os.close(listener)
    if "seccomp" not in missing:
        _serve(control, loaded_bytes, Filter(plan["child_filter"]))


def _receive(control: _socket.socket) -> tuple[bytes, list[int]]:
    message, rights, _, _ = control.recvmsg(400, 256)
    return message, memoryview(rights[0][2]).cast("i").tolist() if rights else []


def _set_defaults() -> None:
    # A limit of one byte also stops the dumps that are piped to a crash reporter.
    core_bytes = min(1, abs(resource.getrlimit(resource.RLIMIT_CORE)[1]))
    resource.setrlimit(resource.RLIMIT_CORE, (core_bytes, core_bytes))
    resource.setrlimit(resource.RLIMIT_NOFILE, (_DESCRIPTORS, _DESCRIPTORS))
    for number in _signal.valid_signals() - {_signal.SIGKILL, _signal.SIGSTOP}:
        _signal.signal(number, _signal.SIG_IGN if number == _signal.SIGPIPE else _signal.SIG_DFL)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, ())
    # By default each thread's stack would be as large as the main thread's may grow, and use up the address space.
    attributes = ctypes.create_string_buffer(128)
    libc.pthread_attr_init(attributes)
    libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(_THREAD_STACK_BYTES))
    libc.pthread_setattr_default_np(attributes)
    try:  # if the node runs out of memory, a program goes before any rank
        with open("/proc/self/oom_score_adj", "wb", buffering=0) as file:
            file.write(b"1000")
    except OSError:
        pass


def _serve(control: _socket.socket, loaded_bytes: int, child_filter: Filter) -> None:
    # Each page that a child writes to is copied, so all that can be is prepared here, down to the arguments.
    on_parent_death = (PR_SET_PDEATHSIG, ctypes.c_ulong(SIGKILL), None, None, None)
    load_filter = (PR_SET_SECCOMP, ctypes.c_ulong(confine.SECCOMP_MODE_FILTER), ctypes.byref(child_filter), None, None)
    # This process has one thread, so it can skip os.fork's hooks, which would reset locks and reseed `random`.
    fork, raw_prctl, server = libc.fork, libc.prctl, os.getpid()
    most_memory, most_output = (_hard_limit(kind) for kind in (resource.RLIMIT_AS, resource.RLIMIT_FSIZE))
    gc.collect()
    gc.freeze()
    while True:
        request, descriptors = _receive(control)
        if not request:
            return
        module, name, memory_bytes, output_bytes = marshal.loads(request)
        function = getattr(sys.modules[module], name)
        memory = (min(loaded_bytes + memory_bytes, most_memory),) * 2
        output = (min(output_bytes, most_output),) * 2
        if (pid := fork()) == 0:
            try:
                for number, descriptor in enumerate(descriptors):  # they ascend from 3, so none is overwritten early
                    os.dup2(descriptor, number)
                os.closerange(len(descriptors), confine.FIRST_KEPT)
                resource.setrlimit(resource.RLIMIT_AS, memory)
                resource.setrlimit(resource.RLIMIT_FSIZE, output)
                if raw_prctl(*on_parent_death) == 0 and os.getppid() == server and raw_prctl(*load_filter) == 0:
                    try:
                        os._exit(function() or 0)
                    finally:
                        os._exit(1)
            finally:
                _die_as_if_killed()
        for descriptor in descriptors:
            os.close(descriptor)
        if pid < 0:
            raise OSError(ctypes.get_errno(), "fork failed")
        os.write(_CONTROL, b"%d" % pid)
        ending = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        assert ending is not None
        os.write(_CONTROL, b"%d" % (ending.si_status if ending.si_code == os.CLD_EXITED else -ending.si_status))
        # The child is not reaped until the owner is done with its pid, so that the pid cannot have been reused.
        os.read(_CONTROL, 1)
        os.waitpid(pid, 0)


def _die_as_if_killed() -> None:
    """Ends a child that could not confine itself, in a way that no confined function can, so that none is blamed."""
    try:
        resource.setrlimit(resource.RLIMIT_CPU, (0, 0))
        while True:
            pass
    finally:
        os._exit(1)


def _hard_limit(kind: int) -> int:
    limit = resource.getrlimit(kind)[1]
    return sys.maxsize if limit == resource.RLIM_INFINITY else limit
