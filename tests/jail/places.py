"""Imitates the kernels and users that a service meets, with seccomp filters on the service's own process.

Usage: places.py PLACE USER ARGUMENT...
"""

import ctypes
import errno
import os
import sys

import pyseccomp as seccomp

_LANDLOCK = [(errno.ENOSYS, number) for number in (444, 445, 446)]
_UNSHARE = [(errno.EPERM, "unshare")]
PLACES = {
    "this kernel": [],
    "no Landlock": _LANDLOCK,
    "no namespaces": _UNSHARE,
    "mounts fail after unshare": [(errno.EACCES, "mount")],
    "no pivot_root and no Landlock": [(errno.EINVAL, "pivot_root"), *_LANDLOCK],
    "no seccomp notifications": [(errno.EINVAL, "seccomp", seccomp.Arg(1, seccomp.MASKED_EQ, 8, 8))],
    "neither": [*_LANDLOCK, *_UNSHARE],
    "no seccomp": [(errno.ENOSYS, "seccomp"), (errno.EINVAL, "prctl", seccomp.Arg(0, seccomp.EQ, 22))],
}
USERS = ["this user", "nobody"] if os.getuid() == 0 else ["this user"]


def command(place, user="this user"):
    """What to run in place of `rewardd`."""
    return [sys.executable, __file__, place, user]


def _become_nobody(folders):
    """The interpreter may lie in root's home, so the ordinary user keeps the one capability that lets it read there."""
    libc = ctypes.CDLL(None)
    for folder in folders:
        os.chown(folder, 65534, 65534)
    libc.prctl(8, 1, 0, 0, 0)  # keep capabilities
    os.setgid(65534)
    os.setuid(65534)
    assert not libc.capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)(4, 4, 4))
    assert not libc.prctl(47, 2, 2, 0, 0)  # make CAP_DAC_READ_SEARCH ambient


if __name__ == "__main__":
    _, place, user, *arguments = sys.argv
    if user == "nobody":
        [report] = [word.partition("=")[2] for word in arguments if word.startswith("--report=")]
        _become_nobody([os.path.dirname(report), os.environ["TMPDIR"]])
        arguments.append("--allow-anonymous")  # The tests still call as root.
    calls = seccomp.SyscallFilter(seccomp.ALLOW)
    for code, *rule in PLACES[place]:
        calls.add_rule(seccomp.ERRNO(code), *rule)
    calls.load()
    os.execv(sys.executable, [sys.executable, "-m", "rewardd", *arguments])
