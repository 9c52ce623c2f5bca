"""Keeps a user's modules as they were first loaded, so that an edit during a run does not change its scores.

The first process to import a module adds its source to an anonymous file that the server owns. A restarted fork server,
and a child that imports the module late, compile that source and not the one on disk. The file is lost with the
server, so a restarted service can only compare with a `Baseline`, and refuse a module that has changed.
"""

import contextlib
import fcntl
import importlib.util
import os
import sys
import time
from collections.abc import Callable
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType

import msgspec

from trainer_client.contract.batches import anonymous_file
from trainer_client.contract.shipment import digest_of, is_users_file

from .messages import Baseline, Edited

_COARSE_CLOCK_SECONDS = 0.02  # A file's times may lag this far behind `time.time`.


class _Source(msgspec.Struct, array_like=True):
    name: str
    path: bytes
    text: bytes


def new_store() -> int:
    store = anonymous_file("modules")
    fcntl.fcntl(store, fcntl.F_SETFL, os.O_APPEND)
    return store


class KeptModules:
    """Takes over the import of a user's modules, in a fork server and so in its children."""

    def __init__(self, store: int, baseline: Baseline, writable: tuple[str, ...]) -> None:
        self.store, self._baseline = store, baseline
        self._writable = tuple(folder + os.sep for folder in writable)
        self._sources: dict[str, _Source] = {}  # By path.
        self._offset = 0
        self.refused = ""  # The first module that was refused. The code that imports it may swallow the error.
        self.begin(lambda message: None)
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            path = os.path.abspath(loader.path)
            kept = self._kept_text(name, path) if is_users_file(path) else None
            return usual(loader, name) if kept is None else loader.source_to_code(kept, path)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
        sys.meta_path.append(self)

    def begin(self, on_refusal: Callable[[str], None]) -> None:
        """Marks the start of this process's work. A module that is written after it is the function's own product."""
        self._began, self._on_refusal = time.time() - _COARSE_CLOCK_SECONDS, on_refusal

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        """The last finder in line. It finds a module whose file has been removed since it was loaded."""
        self._catch_up()
        for path, source in self._sources.items():
            if source.name == name and not os.path.exists(path):
                return importlib.util.spec_from_file_location(name, path)
        return None

    def _kept_text(self, name: str, path: str) -> bytes | None:
        """The source to compile in place of the file, or None if the file will do."""
        self._catch_up()
        text = None
        with contextlib.suppress(OSError), open(path, "rb") as file:
            text, changed = file.read(), os.fstat(file.fileno()).st_ctime
        if source := self._sources.get(path):
            return None if source.text == text else source.text
        if text is None:
            return None
        if path in self._baseline.digests:
            edited = self._baseline.digests[path] != digest_of(text)
        elif self._began <= changed <= time.time():
            return None
        else:
            edited = 0 < self._baseline.since < changed <= time.time() and not path.startswith(self._writable)
        if edited:
            self._refuse(name, path)
        os.write(self.store, b"\n%b\n" % msgspec.json.encode(_Source(name, os.fsencode(path), text)))
        return None

    def _refuse(self, name: str, path: str) -> None:
        message = f"the module {name} ({path}) was edited during this run, which would change its scores"
        message += ". Undo the edit" if path in self._baseline.digests else ". Start the run again to use it"
        self.refused = self.refused or message
        self._on_refusal(message)
        raise Edited(message)

    def _catch_up(self) -> None:
        data = os.pread(self.store, os.fstat(self.store).st_size - self._offset, self._offset)
        data = data[: data.rfind(b"\n") + 1]
        self._offset += len(data)
        for line in filter(None, data.split(b"\n")):
            with contextlib.suppress(msgspec.DecodeError, UnicodeError):  # A reward may write to any descriptor.
                source = msgspec.json.decode(line, type=_Source)
                self._sources.setdefault(os.fsdecode(source.path), source)
