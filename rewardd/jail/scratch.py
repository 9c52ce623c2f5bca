"""The folders that programs write in. Each fork server has one, which holds a scratch folder for each child."""

import contextlib
import errno
import os
import stat
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from trainer_client.contract.errors import RewarddError
from trainer_client.sidecar.places import runtime_folder, why_unwritable

from ..kernel import folders
from .errors import Disturbed, JailUnavailable

MOST_BYTES, MOST_FILES, _LITTLE_BYTES = 64 * 2**20, 1024, 2**18
_PREFIX = "jail-"


def make_jail_folder(cleanup: contextlib.ExitStack) -> str:
    """A fork server's folder, which lasts until the cleanup."""
    remove_abandoned()
    try:
        while True:
            path = os.path.realpath(tempfile.mkdtemp(prefix=_PREFIX, dir=runtime_folder()))
            with contextlib.suppress(FileNotFoundError):  # Until it is held, another may take it for abandoned.
                cleanup.callback(os.close, folders.hold(path))
                if os.path.isdir(path):
                    cleanup.callback(folders.remove, path)
                    return path
    except (OSError, RewarddError) as error:
        raise JailUnavailable(f"programs need a scratch folder. {error}") from None


class ScratchFolder:
    """One child's folder."""

    def __init__(self, jail_folder: str, alone: bool, file_bytes: int, given: Mapping[str, bytes]) -> None:
        """A child that is `alone` in its jail can write anywhere in the jail's folder, so all of that counts."""
        self.name = os.urandom(8).hex()
        self.path = f"{jail_folder}/{self.name}"
        self.alone, self._jail_folder, self._file_bytes = alone, jail_folder, file_bytes
        self.used_bytes = 0  # As it was last counted.
        self._most_bytes = max(MOST_BYTES, file_bytes) + sum(map(len, given.values()))
        try:
            os.mkdir(self.path, 0o700)
            for name, content in given.items():
                self.file(name).write_bytes(content)
        except OSError as error:
            self.remove()
            raise Disturbed(f"a scratch folder could not be made ({error.strerror})") from None

    def file(self, name: str) -> Path:
        """A dataset may choose the name, so it cannot lead out."""
        return Path(self.path, os.path.basename(name))

    def excess(self, process: str | None) -> str | None:
        """The cap that it is over. `process` is a thread's folder in /proc, or None if the child has ended."""
        sizes: dict[int, int] = {}
        try:
            for inode, size in self._entries():
                sizes[inode] = size
                if len(sizes) > MOST_FILES + self.alone:
                    return f"over {MOST_FILES:,} files"
        except OSError as error:
            if error.errno != errno.ENAMETOOLONG:
                raise
            return "folders that are nested too deeply"
        if process:
            sizes = dict(self._removed_but_held(process)) | sizes
        self.used_bytes = sum(sizes.values())
        if self.used_bytes > self._most_bytes:
            return f"over {self._most_bytes // 2**20} MiB of files"
        # A program must not take the blame for a lost folder, or for a disk that something else has filled.
        if self.used_bytes < _LITTLE_BYTES and (reason := why_unwritable(self._jail_folder, files=1)):
            raise Disturbed(f"the folder of scratch folders, {self._jail_folder}, {reason}")
        return None

    def remove(self) -> None:
        if self.alone:
            with contextlib.suppress(OSError):
                folders.empty(self._jail_folder)
        else:
            folders.remove(self.path)

    def _entries(self) -> Iterator[tuple[int, int]]:
        pending = [self._jail_folder if self.alone else self.path]
        while pending:
            with contextlib.suppress(FileNotFoundError, NotADirectoryError), os.scandir(pending.pop()) as entries:
                for entry in entries:
                    with contextlib.suppress(FileNotFoundError):
                        found = entry.stat()
                        pending += [entry.path] if stat.S_ISDIR(found.st_mode) else []
                        yield found.st_ino, found.st_size

    def _removed_but_held(self, process: str) -> Iterator[tuple[int, int]]:
        """A file that has lost its name still takes room while it is mapped or open."""
        with contextlib.suppress(OSError):  # The child has ended meanwhile.
            for line in Path(process, "maps").read_bytes().split(b" (deleted)\n")[:-1]:
                if os.fsencode(self._jail_folder) in (mapping := line.rpartition(b"\n")[2]):
                    yield int(mapping.split()[4]), self._file_bytes  # Its true size shows only if it is open too.
            for descriptor in os.listdir(f"{process}/fd"):
                with contextlib.suppress(OSError):
                    # Where the jail could only chroot, the path starts with that of its new root.
                    if self._jail_folder in os.readlink(link := f"{process}/fd/{descriptor}"):
                        found = os.stat(link)
                        yield found.st_ino, found.st_size


def remove_abandoned() -> None:
    """Clears up after owners that were killed together with their fork servers."""
    with contextlib.suppress(RewarddError):
        folders.remove_unheld(runtime_folder().glob(f"{_PREFIX}*"))
