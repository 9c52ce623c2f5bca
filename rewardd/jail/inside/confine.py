"""The layers that the fork server puts on itself, once. Its children inherit them, and none can be undone."""

import ctypes
import fcntl
import os
import sys

from . import imports, mounts
from .kernel import PR_SET_NO_NEW_PRIVS, PR_SET_SECCOMP, Filter, checked, libc, prctl

FIRST_KEPT = 32  # a child keeps the fork server's descriptors from this number on

_LANDLOCK_RESTRICT_SELF = 446
_SET_MODE_FILTER, _NEW_LISTENER = 1, 8
SECCOMP_MODE_FILTER = 2


def hide_files(
    shown: list[str], hidden: list[str], ruleset: int | None, finder: imports.PackageFinder
) -> dict[str, str]:
    """Applies both ways to hide files, drops all capabilities, and returns the reason for each way that failed."""
    folders = {os.path.dirname(path) for path in (os.__file__, *finder.packages.values())}
    descriptors = {folder: os.open(folder, os.O_PATH) for folder in sorted(folders)}
    missing = {}
    try:
        mounts.enter_new_root(shown, hidden)
    except OSError as error:
        missing["a mount namespace"] = str(error)
        os.chdir("/")
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    version_3 = (ctypes.c_uint32 * 2)(0x20080522, 0)
    checked(libc.capset(version_3, (ctypes.c_uint32 * 6)()), "capset")
    for folder, descriptor in descriptors.items():
        # In a new root, a descriptor of the old one would be a way out.
        if missing and not os.access(folder, os.X_OK):
            imports.reroute(folder, fcntl.fcntl(descriptor, fcntl.F_DUPFD, FIRST_KEPT), finder)
        os.close(descriptor)
    if ruleset is not None:
        try:
            checked(libc.syscall(_LANDLOCK_RESTRICT_SELF, ruleset, 0), "landlock_restrict_self")
        except OSError as error:
            missing["Landlock"] = str(error)
        os.close(ruleset)
    sys.dont_write_bytecode = True
    return missing


def filter_calls(seccomp_call: int, asking_filter: bytes | None, plain_filter: bytes) -> int | None:
    """Loads the allow list. Returns the descriptor on which the kernel asks about each new thread, if it can ask."""
    if asking_filter:
        listener: int = libc.syscall(seccomp_call, _SET_MODE_FILTER, _NEW_LISTENER, ctypes.byref(Filter(asking_filter)))
        if listener >= 0:  # it fails where the container's runtime listens already
            return listener
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.byref(Filter(plain_filter)))
    return None
