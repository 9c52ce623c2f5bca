"""Notices that a user's function looks for an environment variable that is set outside the sandbox, and not in it."""

import os
import sys
from collections.abc import Collection
from types import FrameType
from typing import Any

from trainer_client.contract.shipment import is_users_file
from trainer_client.process.variables import is_credential

from ...sandbox.refusals import report_refusal

_LOOKING_UP = ("os", "collections.abc", "_collections_abc")


class WithheldVariables:
    """It is made in the fork server, before the function is loaded.

    Libraries look for many variables and do well without them. So theirs count only if they are credentials, and the
    function has the network to use them on.
    """

    def __init__(self, names: Collection[str], network: bool) -> None:
        self._names, self._network = frozenset(names), network
        self._read_at_import: list[tuple[str, str]] = []  # Each name, with the file that read it.
        self._lacked_from_the_start: str | None = None  # It is None while the function loads.
        usual = type(os.environ).__getitem__

        def look_up(environ: Any, name: str) -> Any:
            try:
                return usual(environ, name)
            except KeyError:
                if name in self._names:
                    self._notice(name, sys._getframe(1))  # noqa: SLF001
                raise

        type(os.environ).__getitem__ = look_up  # type: ignore[method-assign]

    def end_loading(self, own_files: Collection[str]) -> None:
        """What the function's own module lacked at its import may change every score."""
        lacked = (name for name, file in self._read_at_import if file in own_files or self._is_needed(name))
        self._lacked_from_the_start = next(lacked, "")

    def begin_task(self) -> None:
        if self._lacked_from_the_start:
            _report(self._lacked_from_the_start)

    def _is_needed(self, name: str) -> bool:
        return self._network and is_credential(name)

    def _notice(self, name: str, frame: FrameType) -> None:
        while frame.f_back and frame.f_globals.get("__name__") in _LOOKING_UP:
            frame = frame.f_back
        by_user = is_users_file(file := frame.f_code.co_filename)
        if self._lacked_from_the_start is None:
            self._read_at_import += [(name, file)] if by_user else []
        elif by_user or self._is_needed(name):
            _report(name)


def _report(name: str) -> None:
    report_refusal(f"the variable {name}: grant it with env={name!r}")
