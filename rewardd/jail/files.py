"""Works out what a jailed process may read: Python's library, the granted packages and the system's libraries."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..kernel import landlock
from .inside.rights import READ_DIR, READING, REMOVE_DIR, WRITE_FILE, WRITING
from .packages import Packages

_SYSTEM_FOLDERS = ("/lib", "/lib64", "/usr/lib", "/usr/lib64")
_SYSTEM_DATA = ("/etc/ld.so.cache", "/etc/mime.types", "/usr/share/zoneinfo")


@dataclass(frozen=True)
class View:
    """The part of the file system that a jail shows. Where entries nest, the innermost one decides."""

    shown: tuple[str, ...]
    listed: tuple[str, ...]  # The shown folders that may be listed too, as the importer must.
    hidden: tuple[str, ...]

    @classmethod
    def of(cls, packages: Packages, folders: Iterable[Path] = ()) -> View:
        stdlib = Path(os.__file__).parent
        library = [stdlib, *(Path(entry) for entry in sys.path if entry.endswith("lib-dynload"))]
        listed = [*library, *packages.places.values(), *packages.companions, *folders, *map(Path, _SYSTEM_DATA)]
        system = [Path(folder) for folder in _SYSTEM_FOLDERS]
        # These folders may hold anything, so only the shared libraries in them are shown.
        mixed = [f"{sys.base_prefix}/lib", "/usr/local/lib", *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
        libraries = [file for folder in map(Path, mixed) if folder.is_absolute() for file in folder.glob("lib*.so*")]
        hidden = [
            *stdlib.glob("*-packages"),
            *(found for folder in system for found in folder.glob("python*/*-packages")),
            *(Path(sysconfig.get_path(name)) for name in ("purelib", "platlib")),
        ]
        return cls(_existing([*listed, *system, *libraries]), _existing(listed), _existing(hidden))

    def inner_mounts(self) -> list[str]:
        """The mounts below shown folders, by their paths in the jail. Each must be made read-only by itself."""
        lines = Path("/proc/self/mountinfo").read_bytes().splitlines()
        points = [os.fsdecode(re.sub(rb"\\(\d{3})", lambda m: bytes([int(m[1], 8)]), n.split()[4])) for n in lines]
        real = {path: os.path.realpath(path) for path in self.shown}
        return [
            path + point[len(top) :] for path, top in real.items() for point in points if point.startswith(top + "/")
        ]

    def landlock_ruleset(self, folder: str, known_rights: int) -> int:
        """Rules that allow reading this view, and writing in the jail's folder. The caller closes the descriptor."""
        hidden = set(map(os.path.realpath, self.hidden))
        readable = {found for path in self.shown for found in landlock.around(os.path.realpath(path), hidden)}
        ruleset = landlock.new_ruleset(known_rights)
        for paths, rights in ((readable, READING), (filter(os.path.isdir, self.listed), READ_DIR)):
            for path in paths:
                with contextlib.suppress(OSError):
                    landlock.allow(ruleset, path, rights)
        landlock.allow(ruleset, os.devnull, READING | WRITE_FILE)
        landlock.allow(ruleset, folder, WRITING & known_rights)
        landlock.allow(ruleset, os.path.dirname(folder), REMOVE_DIR)  # This is the fork server's: children lose it.
        return ruleset


def _existing(paths: Iterable[Path]) -> tuple[str, ...]:
    return tuple(str(path) for path in dict.fromkeys(paths) if os.path.exists(path))
