"""Keeps a precompiled header in the user's cache, where every worker and every later service finds it."""

import contextlib
import fcntl
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import IO

from trainer_client.sidecar.places import is_in_place, runtime_folder

from .errors import CompileError


class HeaderCache:
    """A folder to put on the include path. GCC uses what it finds there only if that is valid for the program."""

    folder: Path

    def __init__(self, header: str, command: list[str]) -> None:
        compiler = os.stat(command[0])
        key = hashlib.sha256(repr((command, compiler.st_size, compiler.st_mtime_ns)).encode()).hexdigest()[:16]
        self._header, self._name = header, f"header-{key}"
        self._marker: IO[bytes] | None = None  # The folder's lock file. A folder that replaces it has another.
        self._given_up = False

    def renew(self) -> bool:
        """Makes sure that `folder` exists, and says whether it is another than before."""
        if self._marker and is_in_place(self._marker, self.folder / "lock"):
            return False
        try:
            cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "rewardd")
            self.folder = self._make(cache.resolve())
        except (OSError, RuntimeError):
            self.folder = self._make(runtime_folder().resolve())
        self._given_up = False
        return True

    def ensure(self, precompile: Callable[[], bytes]) -> None:
        """If it cannot be made or kept, programs compile as they would without it."""
        made = self.folder / f"{self._header}.gch"
        if self._given_up or made.exists():
            return
        draft = self.folder / "draft"
        try:
            with open(self.folder / "lock", "r+") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not made.exists():
                    content = precompile()
                    made.parent.mkdir(exist_ok=True)
                    # GCC looks for this one if the header is included a second time.
                    made.with_suffix("").write_text(f"#include_next <{self._header}>\n")
                    with open(draft, "wb") as file:
                        file.write(content)
                        os.fsync(file)
                    draft.rename(made)
        except (OSError, CompileError):
            self._given_up = True
            with contextlib.suppress(OSError):
                draft.unlink()

    def _make(self, parent: Path) -> Path:
        """Whoever can write there decides what every program is compiled with, so it must be this user's alone."""
        for folder in (parent, parent / self._name):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            if (found := folder.lstat()).st_uid != os.getuid() or found.st_mode & 0o022:
                raise PermissionError(f"{folder} is not private")
        # The compiler has no capabilities, so root cannot use a cache in another user's closed home.
        if any(above.stat().st_uid != os.getuid() and not above.stat().st_mode & 0o001 for above in parent.parents):
            raise PermissionError(f"{parent} is out of the compiler's reach")
        self._marker = os.fdopen(os.open(folder / "lock", os.O_CREAT | os.O_RDWR, 0o600), "rb")
        return folder
