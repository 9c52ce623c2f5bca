"""Works out what a jailed process may read: Python's library, the granted packages and the system's libraries."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..kernel import landlock, mounts
from .packages import Packages

# These are Landlock's rights. Starting a native program executes the dynamic linker, and seccomp rules on the start.
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = 1, 2, 4, 8, 16, 32
_MAKE_DIR, _MAKE_FILE, _MOVE, _TRUNCATE = 1 << 7, 1 << 8, 1 << 13, 1 << 14
_READING = _READ_FILE | _EXECUTE
_WRITING = (
    _READ_FILE | _READ_DIR | _WRITE_FILE | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_FILE | _MOVE | _TRUNCATE
)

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
        real, points = {path: os.path.realpath(path) for path in self.shown}, mounts.mount_points()
        return [path + at[len(top) :] for path, top in real.items() for at in points if at.startswith(top + "/")]

    def fork_server_rules(self, folder: str) -> dict[str, int]:
        """Landlock's rights by path. The one on the folder above is for clearing up, and children lose it."""
        hidden = set(map(os.path.realpath, self.hidden))
        rules = {found: _READING for path in self.shown for found in landlock.around(os.path.realpath(path), hidden)}
        rules |= {os.path.join(path, ""): _READ_DIR for path in self.listed if os.path.isdir(path)}
        return rules | {os.path.dirname(folder): _REMOVE_DIR}

    def child_rules(self, folder: str, new_root: str | None) -> dict[str, int]:
        """Each child has a layer of its own, which keeps it from its siblings' folders and their /proc.

        A right must be in every layer, and the fork server's already limits what can be read. So this one has a few
        large folders, which cover the view without covering the jail's folder, and it is quick to set up.
        """
        tops = set()
        for path in self.shown if new_root else map(os.path.realpath, self.shown):
            while not folder.startswith(os.path.join(parent := os.path.dirname(path), "")):
                path = parent
            tops.add((new_root or "") + path)
        return {top: _READING | _READ_DIR * os.path.isdir(top) for top in tops if os.path.exists(top)}


@contextlib.contextmanager
def ruleset(rules: dict[str, int], writable: str) -> Iterator[int]:
    """A descriptor of Landlock rules that allow these, /dev/null and one folder, and nothing else."""
    descriptor = landlock.new_ruleset(known := _known_rights())
    try:
        for path, rights in (*rules.items(), (os.devnull, _READ_FILE | _WRITE_FILE), (writable, _WRITING & known)):
            landlock.allow(descriptor, path, rights)
        yield descriptor
    finally:
        os.close(descriptor)


@functools.cache
def _known_rights() -> int:
    from landlock import FSAccess

    ctypes.set_errno(0)  # The package takes a stale errno for a failure.
    return int(FSAccess.all())


def _existing(paths: Iterable[Path]) -> tuple[str, ...]:
    return tuple(str(path) for path in dict.fromkeys(paths) if os.path.exists(path))
