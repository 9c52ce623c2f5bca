"""Files that have no name and live in memory. They carry data in and out of a jail, and need no temporary folder."""

from __future__ import annotations

import fcntl
import os


class MemoryFile:
    """One such file. It is freed when every process that holds it has closed it."""

    def __init__(self, content: bytes | None = None) -> None:
        """A file that is given its content is sealed, so that whoever receives it can only read it."""
        self._descriptor = os.memfd_create("jail", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
        if content is not None:
            self._write(content)
            fcntl.fcntl(self, fcntl.F_ADD_SEALS, fcntl.F_SEAL_WRITE | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SHRINK)

    def fileno(self) -> int:
        return self._descriptor

    def size(self) -> int:
        return os.fstat(self._descriptor).st_size

    def read(self) -> bytes:
        return os.pread(self._descriptor, self.size(), 0)

    def replace(self, content: bytes) -> None:
        """Whoever else holds the file goes back to its start too."""
        os.ftruncate(self._descriptor, 0)
        os.lseek(self._descriptor, 0, os.SEEK_SET)
        self._write(content)

    def _write(self, content: bytes) -> None:
        written = 0
        while written < len(content):
            written += os.pwrite(self._descriptor, memoryview(content)[written:], written)

    def last_line(self) -> str:
        tail = os.pread(self._descriptor, 2000, max(self.size() - 2000, 0))
        return tail.decode(errors="replace").strip().rpartition("\n")[2]

    def __enter__(self) -> MemoryFile:
        return self

    def __exit__(self, *exception: object) -> None:
        os.close(self._descriptor)
