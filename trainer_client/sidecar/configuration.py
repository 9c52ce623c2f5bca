"""The configuration file as a run began with it. A service that is started again gets this copy, and not the file."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from ..contract.batches import anonymous_file

COPY_VARIABLE = "REWARDD_CONFIG_COPY"  # It names the descriptor through which a new service gets the copy.
_MOST_BYTES = 16 * 2**20  # The service refuses a file that is far smaller.


@dataclass
class LoadedConfiguration:
    """A file, and what it held when it was loaded."""

    path: Path
    source: bytes
    _seen: tuple[int, int] | None = None  # The file's time and size when it was last compared.

    @classmethod
    def read(cls, path: Path, copy: str = "") -> LoadedConfiguration | None:
        with contextlib.suppress(OSError), open(copy or path, "rb") as file:
            return cls(path.absolute(), file.read(_MOST_BYTES))
        return None

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.source).hexdigest()

    @functools.cached_property
    def descriptor(self) -> int:
        """That of a copy, which stays open. It may hold secrets, so it is in no file that has a name."""
        with open(anonymous_file("configuration"), "wb", closefd=False) as copy:
            copy.write(self.source)
            return copy.fileno()

    def edit_notice(self) -> str | None:
        """What to tell the user, once for each edit of the file."""
        with contextlib.suppress(OSError):
            info = os.stat(self.path)
            seen, self._seen = self._seen, (info.st_mtime_ns, info.st_size)
            if seen != self._seen and info.st_size and (now := self.read(self.path)) and now.source != self.source:
                return f"{self.path} was edited. The run keeps what it had loaded, so start it again to use the edit."
        return None
