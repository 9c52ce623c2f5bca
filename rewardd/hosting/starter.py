"""The service's ties to what started it: what it must load, where to say that it is ready, and when to stop."""

import asyncio
import json
import logging
import os
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from trainer_client.contract.errors import RewarddError
from trainer_client.sidecar.configuration import COPY_VARIABLE, LoadedConfiguration
from trainer_client.sidecar.places import restore_folder

from ..settings import SettingsError
from .embedding import Embedding

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.2


@dataclass
class Starter:
    """A command or a rank. A service that was started by hand has none of these."""

    report: Path | None = None  # It gets the service's addresses.
    parent_pipe: int | None = None  # It closes when the command ends, even by SIGKILL.
    embedding: Embedding | None = None
    in_use_since: float = 0.0  # When this service's first predecessor in the same run was ready, or 0.
    _configuration: LoadedConfiguration | None = None
    _ready_at: float = 0.0

    @property
    def is_for_one_job(self) -> bool:
        return bool(self.embedding) or self.parent_pipe is not None

    def configuration_source(self, path: Path | None) -> bytes | None:
        """What the run's first service loaded, or else what the file holds. It is None if that cannot be read."""
        if path and (descriptor := os.environ.pop(COPY_VARIABLE, None)):
            with open(int(descriptor), "rb") as copy:
                copy.seek(0)
                self._configuration = LoadedConfiguration(path.absolute(), copy.read())
        elif path:
            self._configuration = LoadedConfiguration.read(path)
            # Without /proc, a rank that joined after the edit has no copy.
            if self._configuration and 0 < self.in_use_since < path.stat().st_mtime <= time.time():
                raise SettingsError(
                    f"{path} was edited during this run, which would change its scores. Start it again."
                )
        return self._configuration.source if self._configuration else None

    def tell(self, address: str | None, url: str) -> None:
        """Writes the report. The address is None until the service can score."""
        if not self.report:
            return
        self._ready_at = self._ready_at or time.time()
        facts = {"address": address, "http": url, "pid": os.getpid(), "since": self.in_use_since or self._ready_at}
        if loaded := self._configuration:
            copy = f"/proc/{os.getpid()}/fd/{loaded.descriptor}"  # A rank that joins after an edit reads this.
            facts |= {"config": str(loaded.path), "config_digest": loaded.digest, "config_copy": copy}
        restore_folder(self.report.parent)
        draft = self.report.with_suffix(".draft")
        draft.write_text(json.dumps(facts))
        draft.replace(self.report)

    async def keep_watch(self, address: str, url: str, restore_socket: Callable[[], Awaitable[None]]) -> None:
        """Makes the socket and the report again if a cleaner removes them, and reports an edited configuration."""
        failing = False
        while True:
            try:
                if not self.embedding or self.embedding.owns_files:
                    if self.report and not self.report.exists():
                        self.tell(address, url)
                    await restore_socket()
                failing = False
            except (OSError, RuntimeError, RewarddError) as error:
                if not failing:
                    log.error("The service's files were removed, and cannot be made again yet: %s", error)
                failing = True
            # The file may be on a network's disk, which must not hold up the event loop.
            if self._configuration and (notice := await asyncio.to_thread(self._configuration.edit_notice)):
                log.warning("%s", notice)
            await asyncio.sleep(_LOOK_SECONDS)

    async def wait_until_gone(self) -> None:
        if self.embedding:
            return await self.embedding.wait_for_last_client()
        closed, loop = asyncio.Event(), asyncio.get_running_loop()
        if self.parent_pipe is not None:
            os.set_inheritable(self.parent_pipe, False)
            loop.add_reader(self.parent_pipe, closed.set)
        await closed.wait()
        if self.parent_pipe is not None:
            loop.remove_reader(self.parent_pipe)
