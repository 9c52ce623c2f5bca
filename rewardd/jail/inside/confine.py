"""The layers that the fork server puts on itself, once. Its children inherit them, and none can be undone."""

import fcntl
import os
import sys

from ...kernel import landlock
from ...kernel.libc import Filter, drop_capabilities
from . import imports, mounts

FIRST_KEPT = 32  # A child keeps the fork server's descriptors from this number to the most that it may have.


def hide_files(
    view: tuple[list[str], list[str], list[str]], folder: str, ruleset: int | None, finder: imports.PackageFinder
) -> tuple[str, str]:
    """Applies both ways to hide files, and drops all capabilities.

    It returns the reason if a mount namespace failed, and the path by which the jail's folder can now be reached.
    """
    needed = {folder, *(os.path.dirname(path) for path in (os.__file__, *finder.packages.values()))}
    descriptors = {path: os.open(path, os.O_PATH) for path in sorted(needed)}
    no_namespace = ""
    try:
        mounts.enter_new_root(*view, folder)
    except OSError as error:
        no_namespace = str(error)
        os.chdir("/")
    drop_capabilities()
    for path, descriptor in descriptors.items():
        # In a new root, a descriptor of the old one would be a way out.
        if no_namespace and not os.access(path, os.X_OK):
            imports.reroute(path, kept := fcntl.fcntl(descriptor, fcntl.F_DUPFD, FIRST_KEPT), finder)
            folder = f"/proc/self/fd/{kept}" if path == folder else folder
        os.close(descriptor)
    if ruleset is not None:
        landlock.restrict_self(ruleset)
    sys.dont_write_bytecode = True
    return no_namespace, folder


def filter_calls(seccomp_call: int, asking_filter: bytes | None, plain_filter: bytes) -> int | None:
    """Loads the allow list. Returns the descriptor on which the kernel asks for rulings, if it can ask."""
    if asking_filter:
        try:
            return Filter(asking_filter).load_asking(seccomp_call)
        except OSError:  # It fails where the container's runtime listens already.
            pass
    Filter(plain_filter).load()
    return None
