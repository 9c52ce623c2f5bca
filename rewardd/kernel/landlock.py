"""Landlock's three calls. The `landlock` package names the rights, but its objects would cost each child many pages."""

import ctypes
import os

from .libc import forbid_new_privileges, syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # They have these numbers on every architecture.
_PATH_BENEATH = 1
SIGNALS_AND_ABSTRACT_SOCKETS = 0b11  # These scopes came with Linux 6.12.

_Ruleset = ctypes.c_uint64 * 3  # The rights on files that it handles, those on the network, and its scopes.


class _Rule(ctypes.Structure):
    _fields_ = (("rights", ctypes.c_uint64), ("descriptor", ctypes.c_int32))


def new_ruleset(handled: int, scopes: int = 0) -> int:
    """A descriptor of rules that refuse the `handled` rights everywhere, until `allow` says otherwise."""
    ruleset = _Ruleset(handled, 0, scopes)
    return syscall("landlock_create_ruleset", _CREATE_RULESET, ctypes.addressof(ruleset), 24 if scopes else 8)


def allow(ruleset: int, path: str | os.PathLike[str], rights: int) -> None:
    """Allows the rights on a file, or on all that is below a folder."""
    rule = _Rule(rights, os.open(path, os.O_PATH))
    try:
        syscall("landlock_add_rule", _ADD_RULE, ruleset, _PATH_BENEATH, ctypes.addressof(rule))
    finally:
        os.close(rule.descriptor)


def restrict_self(ruleset: int) -> None:
    """Holds this process and its future children to the rules, and closes their descriptor."""
    try:
        forbid_new_privileges()
        syscall("landlock_restrict_self", _RESTRICT_SELF, ruleset)
    finally:
        os.close(ruleset)


def around(path: str, hidden: set[str]) -> list[str]:
    """All of a real path but the hidden ones. Landlock can only allow, so this is what lies beside the way to them."""
    if path in hidden:
        return []
    if not any(other.startswith(os.path.join(path, "")) for other in hidden):
        return [path]
    try:
        entries = [entry.path for entry in os.scandir(path) if not entry.is_symlink()]
    except OSError:
        return []
    return [found for entry in entries for found in around(entry, hidden)]
