"""What a child does around each task of a user's code, so that the sandbox never changes its numbers in silence."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import tempfile
import threading
from collections.abc import Callable
from time import monotonic
from typing import Any

from trainer_client.sidecar.places import why_unwritable

from ..kernel import folders
from .confine import Confinement
from .connections import Connections
from .descriptors import files_being_written, shed_descriptors
from .leftovers import Threads, cancel_alarms
from .messages import SCRATCH_LOST, Entry
from .modules import KeptModules
from .refusals import Refusals

_FILES_FOR_A_SLICE = 16


class TaskWatch:
    """Checks the scratch folder, clears up after each task, and notes refusals, failed connections and slow imports.

    It is made in the fork server, once the code has loaded.
    """

    def __init__(self, confinement: Confinement, modules: KeptModules) -> None:
        self._confinement, self._modules = confinement, modules
        self._refusals, self._files = Refusals(confinement), files_being_written()

    def confine(self, scratch: str, keep: set[int], note: Callable[[Entry[Any]], None]) -> None:
        """Confines a new child, which keeps the descriptors in `keep`, and starts to watch it."""
        self._scratch, self._note, self._threads = scratch, note, Threads()
        keep = {*keep, folders.hold(scratch), self._modules.store}
        os.environ["TMPDIR"] = tempfile.tempdir = scratch
        self._confinement.apply(scratch)
        self._refusals.watch(scratch, lambda refusal: note(Entry(monotonic(), refusal=refusal)))
        self._stand_ins = shed_descriptors(keep, self._refusals.may_write)
        self._connections = Connections() if self._confinement.rules.grants.network else None
        self._time_imports()

    def before_slice(self) -> None:
        if why_unwritable(self._scratch, _FILES_FOR_A_SLICE):
            os._exit(SCRATCH_LOST)
        self._modules.begin(lambda message: self._note(Entry(monotonic(), edited=message)))

    def after_task(self, entry: Entry[Any]) -> None:
        cancel_alarms()
        entry.lost_scratch = bool(why_unwritable(self._scratch, 1))
        entry.unreached = self._connections.end_task() if self._connections else ""
        for file in self._files:
            with contextlib.suppress(OSError, ValueError):
                file.flush()
        for descriptor, path in self._stand_ins.items():
            with contextlib.suppress(OSError):  # The task may have closed it.
                if os.lseek(descriptor, 0, os.SEEK_CUR):
                    os.lseek(descriptor, 0, os.SEEK_SET)
                    self._refusals.note_write(path)
        self._refusals.end_task()
        entry.last = entry.last or entry.lost_scratch or self._threads.any_at_work()

    def _time_imports(self) -> None:
        """Notes each outermost import, so that a timeout can name the module that `preload` would help with."""
        machinery = vars(importlib)["_bootstrap"]  # An audit event would mark only the start of an import.
        usual, nested = machinery._find_and_load, threading.local()

        def find_and_load(name: str, importer: object) -> object:
            if name in sys.modules or getattr(nested, "is_set", False):
                return usual(name, importer)
            nested.is_set, began = True, monotonic()
            self._note(Entry(began, importing=name))
            try:
                return usual(name, importer)
            finally:
                nested.is_set = False
                self._note(Entry(began, seconds=monotonic() - began, importing=name))

        machinery._find_and_load = find_and_load
