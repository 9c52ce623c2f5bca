"""The service's ties to what started it: when to stop, and where to say that it is ready."""

from __future__ import annotations

import asyncio
import json
import os
from dataclasses import dataclass
from pathlib import Path

from trainer_client.sidecar.places import restore_folder

from .embedding import Embedding


@dataclass(frozen=True)
class Starter:
    """A command or a rank. A service that was started by hand has none of these."""

    report: Path | None = None  # It gets the service's addresses.
    parent_pipe: int | None = None  # It closes when the command ends, even by SIGKILL.
    embedding: Embedding | None = None
    in_use_since: float = 0.0  # When this service's first predecessor in the same run was ready, or 0.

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

    def tell(self, address: str | None, url: str) -> None:
        """Writes the report. The address is None until the service can score."""
        if self.report:
            restore_folder(self.report.parent)
            draft = self.report.with_suffix(".draft")
            draft.write_text(json.dumps({"address": address, "http": url, "pid": os.getpid()}))
            draft.replace(self.report)
