"""Looks at processes, ends them so that none is left behind, and says how they ended."""

import contextlib
import errno
import os
import resource
import signal
from collections.abc import Callable, Collection
from pathlib import Path

from .libc import LINUX

KILLED_FROM_OUTSIDE = (-signal.SIGKILL, -signal.SIGTERM)  # These exit codes, if the service sent no signal.


def read_numbers(path: str) -> list[int]:
    """The numbers in one of /proc's one-line files."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return [int(word) for word in os.read(descriptor, 256).split()]
    finally:
        os.close(descriptor)


def resident_bytes(pid: int | None) -> int:
    """It is 0 for a process that has ended."""
    with contextlib.suppress(OSError, IndexError):
        if LINUX:  # psutil takes ten times as long, and hundreds of children are looked at each second.
            return read_numbers(f"/proc/{pid}/statm")[1] * resource.getpagesize()
        import psutil

        with contextlib.suppress(psutil.Error):
            return psutil.Process(pid).memory_info().rss if pid else 0
    return 0


def descends_from(pid: int, ancestor: int) -> bool:
    """Whether a process or thread is the ancestor, or below it. It raises ProcessLookupError if there is none."""
    try:
        while pid > 1:
            status = Path(f"/proc/{pid}/status").read_bytes()
            if field_of(status, b"Tgid") == ancestor:
                return True
            pid = field_of(status, b"PPid")
    except FileNotFoundError:
        raise ProcessLookupError(errno.ESRCH, os.strerror(errno.ESRCH)) from None
    return False


def field_of(lines: bytes, name: bytes) -> int:
    """A number from one of /proc's files of named lines."""
    return int(lines.partition(b"\n" + name + b":")[2].split(None, 1)[0])


def kill_group(pid: int) -> None:
    """Kills a process group, and its leader too, which may not have made the group yet."""
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)


def kill_orphans(own: Callable[[], Collection[int]]) -> None:
    """Ends adopted processes: the children in another session, other than those that `own` gives."""
    listing = Path(f"/proc/self/task/{os.getpid()}/children")
    for _ in range(1000):  # Each round uncovers one more generation.
        try:
            children = set(map(int, listing.read_bytes().split())).difference(own())
        except OSError:
            return  # On a system without this file, only process groups are ended.
        orphans = []
        for pid in children:
            with contextlib.suppress(ProcessLookupError):
                # `own` is asked again, since another thread may have started this process a moment ago.
                if os.getsid(pid) != os.getsid(0) and pid not in own():
                    kill_group(pid)
                    orphans.append(pid)
        if not orphans:
            return
        for pid in orphans:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, 0)


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    with contextlib.suppress(ValueError):
        return f"died of {signal.Signals(-code).name} ({signal.strsignal(-code)})"
    return f"died of signal {-code}"


def is_asleep(pid: int) -> bool:
    """Whether all the threads of a process, and of those below it, are asleep. It is False where /proc cannot say."""
    try:
        return all(
            (thread / "stat").read_bytes().rpartition(b") ")[2][:1] in b"STZ"
            and all(is_asleep(int(child)) for child in (thread / "children").read_bytes().split())
            for thread in Path(f"/proc/{pid}/task").iterdir()
        )
    except (OSError, RecursionError):
        return False
