"""Landlock's rights, and the layer of rules that keeps a child from its siblings."""

import os

from ...kernel import landlock

_EXECUTE, WRITE_FILE, _READ_FILE, READ_DIR, REMOVE_DIR, _REMOVE_FILE = 1, 2, 4, 8, 16, 32
_MAKE_DIR, _MAKE_FILE, _MOVE, _TRUNCATE = 1 << 7, 1 << 8, 1 << 13, 1 << 14

READING = _READ_FILE | _EXECUTE  # Starting a native program executes the dynamic linker. seccomp rules on the start.
WRITING = _READ_FILE | READ_DIR | WRITE_FILE | REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_FILE | _MOVE | _TRUNCATE


class SiblingRules:
    """Makes each child's own layer. Being in different layers also keeps children out of each other's /proc.

    A right must be in every layer, and the fork server's already limits what can be read. So this one allows reading
    below a few large folders that cover the view without covering the jail's folder, which is quick to set up.
    """

    def __init__(self, shown: list[str], folder: str, known_rights: int) -> None:
        self._known = known_rights
        self._readable = {}
        for path in map(os.path.realpath, shown):
            while not folder.startswith(os.path.join(parent := os.path.dirname(path), "")):
                path = parent
            if os.path.exists(path):
                self._readable[path] = READING | (READ_DIR if os.path.isdir(path) else 0)

    def ruleset(self, scratch: str) -> int:
        ruleset = landlock.new_ruleset(self._known)
        for path, rights in self._readable.items():
            landlock.allow(ruleset, path, rights)
        landlock.allow(ruleset, os.devnull, _READ_FILE | WRITE_FILE)
        landlock.allow(ruleset, scratch, WRITING & self._known)
        return ruleset
