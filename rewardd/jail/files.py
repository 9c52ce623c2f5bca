"""Works out what a jailed process may read: Python's library, the named packages and the system's libraries."""

from __future__ import annotations

import contextlib
import ctypes
import importlib.util
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

_SYSTEM_FOLDERS = ("/lib", "/lib64", "/usr/lib", "/usr/lib64")


@dataclass(frozen=True)
class View:
    """The part of the file system that a jail shows. Where entries nest, the innermost one decides."""

    library: tuple[Path, ...]  # the folders of Python's library
    shown: tuple[Path, ...]
    hidden: tuple[Path, ...]
    packages: dict[str, Path]  # each package's folder, or its only file

    @classmethod
    def of(cls, package_names: Iterable[str]) -> View:
        """Packages that are not installed are left out."""
        packages = {name: path for name in package_names if (path := _locate(name))}
        stdlib = Path(os.__file__).parent
        library = [stdlib, *(Path(entry) for entry in sys.path if entry.endswith("lib-dynload"))]
        system = [Path(folder) for folder in _SYSTEM_FOLDERS]
        # These folders may hold anything, so only the shared libraries in them are shown.
        mixed = [f"{sys.base_prefix}/lib", "/usr/local/lib", *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
        shown = [
            *library,
            *system,
            Path("/etc/ld.so.cache"),
            *(file for folder in map(Path, mixed) if folder.is_absolute() for file in folder.glob("lib*.so*")),
            *packages.values(),
            *(path.with_name(f"{name}.libs") for name, path in packages.items()),  # a wheel's own shared libraries
        ]
        hidden = [
            *stdlib.glob("*-packages"),
            *(found for folder in system for found in folder.glob("python*/*-packages")),
            *(Path(sysconfig.get_path(name)) for name in ("purelib", "platlib")),
        ]
        return cls(_existing(library), _existing(shown), _existing(hidden), packages)

    def landlock_ruleset(self) -> int:
        """A descriptor of Landlock rules that allow reading this view and nothing else. The caller closes it."""
        from landlock import FSAccess, Ruleset

        ctypes.set_errno(0)  # the package takes a stale errno for a failure
        ruleset = Ruleset(FSAccess.all())
        hidden = {path.resolve() for path in self.hidden}
        for path in {found for shown in self.shown for found in _around(shown.resolve(), hidden)}:
            with contextlib.suppress(OSError):
                ctypes.set_errno(0)
                ruleset.allow(path, rules=FSAccess.READ_FILE)
        for path in (*self.library, *self.packages.values()):  # the importer lists these
            if path.is_dir():
                ctypes.set_errno(0)
                ruleset.allow(path, rules=FSAccess.READ_DIR)
        return int(ruleset._fd)


def _locate(name: str) -> Path | None:
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None or not spec.has_location:
        return None
    return Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)


def _existing(paths: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(path for path in dict.fromkeys(paths) if os.path.exists(path))


def _around(path: Path, hidden: set[Path]) -> Iterator[Path]:
    """Landlock can only allow, so a folder is hidden by allowing all that lies beside the way to it."""
    if path in hidden:
        return
    if not any(folder.is_relative_to(path) for folder in hidden):
        yield path
        return
    for entry in path.iterdir():
        if not entry.is_symlink():
            yield from _around(entry, hidden)
