"""Runs a service as a subprocess, for a command that needs one while it lasts."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

from trainer_client.contract.errors import RewarddError
from trainer_client.contract.places import runtime_folder

from ..settings import Settings

_STOP_SECONDS = 10


class Service:
    """Starts `rewardd serve`, and again on the same addresses if it dies. It stops even if this process is killed."""

    def __init__(self, settings: Settings, log: IO[bytes] | None, environment: Mapping[str, str] | None = None) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="run-", dir=runtime_folder())
        self._settings = dataclasses.replace(
            settings,
            listen=settings.listen or f"unix:{self._folder.name}/socket",
            http=settings.http or "127.0.0.1:0",
        )
        self._log, self._environment = log, {**os.environ, **(environment or {})}
        self._stopping = threading.Event()
        self._lock = threading.Lock()
        self._watched, self._held = os.pipe()
        self._process: subprocess.Popen[bytes] | None = None
        self.address = self.http = ""

    def start(self) -> None:
        report = Path(self._folder.name, "ready.json")
        report.unlink(missing_ok=True)
        flags = [*self._settings.as_flags(), f"--report={report}", f"--parent-pipe={self._watched}"]
        with self._lock:
            if self._stopping.is_set():
                return
            process = self._process = subprocess.Popen(
                [sys.executable, "-m", "rewardd", "serve", *flags],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=self._log or sys.__stderr__,
                stderr=self._log,
                pass_fds=[self._watched],
                start_new_session=True,  # Ctrl-C is for the command, which may still need scores
            )
        while not (report.exists() and (ready := json.loads(report.read_text()))["address"]):
            if process.poll() is not None:
                raise RewarddError(self._last_words())
            time.sleep(0.02)
        self.address, self.http = ready["address"], ready["http"]
        self._settings = dataclasses.replace(self._settings, listen=self.address, http=self.http.partition("//")[2])
        threading.Thread(target=self._restart_after, args=(process,), daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            self._stopping.set()
        os.close(self._held)
        os.close(self._watched)
        if self._process:
            try:
                self._process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()
        self._folder.cleanup()

    def _restart_after(self, process: subprocess.Popen[bytes]) -> None:
        process.wait()
        while not self._stopping.wait(0.2):
            with contextlib.suppress(RewarddError, OSError):
                return self.start()

    def _last_words(self) -> str:
        if not self._log:
            return "The service did not start, for the reason above."
        self._log.seek(0)
        said = "\n" + self._log.read().decode(errors="replace").strip()
        return said.rpartition("\nError: ")[2][-2000:]


@contextlib.contextmanager
def running(settings: Settings, *, quiet: bool) -> Iterator[Service]:
    """With `quiet`, the service's log is shown only if it fails to start."""
    with tempfile.TemporaryFile("a+b") as log:
        service = Service(settings, log if quiet else None)
        try:
            service.start()
            yield service
        finally:
            service.stop()
