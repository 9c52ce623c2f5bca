"""Scratch folders. The server makes one for each child that runs a user's code, for its temporary files."""

import functools
import os
import time
from pathlib import Path

from trainer_client.contract.errors import RewarddError
from trainer_client.sidecar.places import runtime_folder

from ..kernel.folders import remove_unheld

_PREFIX = "scratch-"
_NEW_SECONDS = 5
_MOMENT_SECONDS = 0.02


def make_scratch() -> str:
    """It raises OSError, with the cause and the remedy, if there is no place for one."""
    name = f"{_PREFIX}{os.urandom(8).hex()}"
    try:
        try:
            os.mkdir(path := f"{_folder_at(time.monotonic() // _MOMENT_SECONDS)}/{name}", 0o700)
        except OSError:  # A cleaner may be at work this very moment.
            time.sleep(0.05)
            os.mkdir(path := f"{runtime_folder()}/{name}", 0o700)
    except RewarddError as error:
        raise OSError(f"it needs a scratch folder. {error}") from None
    return path


@functools.lru_cache(1)
def _folder_at(moment: float) -> Path:
    """Children are often forked by the dozen, and one look at the temporary folder serves them all."""
    return runtime_folder()


def why_no_scratch() -> str | None:
    try:
        runtime_folder()
    except RewarddError as error:
        return str(error)
    return None


def remove_stale_scratch() -> None:
    """Clears up after services that were killed together with their fork servers."""
    if not why_no_scratch():
        remove_unheld(runtime_folder().glob(f"{_PREFIX}*"), _NEW_SECONDS)
