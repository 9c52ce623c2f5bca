"""Runs a service as a subprocess, for a command that needs one while it lasts."""

import contextlib
import dataclasses
import json
import logging
import os
import secrets
import subprocess
import threading
from collections.abc import Iterator, Mapping
from typing import IO

from trainer_client.contract.batches import anonymous_file
from trainer_client.contract.errors import RewarddError
from trainer_client.process import clock
from trainer_client.sidecar.configuration import LoadedConfiguration
from trainer_client.sidecar.launching import START_SECONDS, Launcher
from trainer_client.sidecar.places import restore_folder, runtime_folder

from ..settings import NO_HTTP, Settings

log = logging.getLogger(__name__)

_STOP_SECONDS = 10
_RETRY_SECONDS = 2


class Service:
    """Starts `rewardd serve`, and again on the same addresses if it dies. It stops even if this process is killed."""

    def __init__(
        self,
        settings: Settings,
        log: IO[bytes] | None,
        environment: Mapping[str, str] | None = None,
        configuration: LoadedConfiguration | None = None,
    ) -> None:
        stem = runtime_folder() / f"run-{secrets.token_hex(6)}"
        self._report, self._socket = stem.with_suffix(".json"), stem.with_suffix(".sock")
        self._settings = dataclasses.replace(
            settings, listen=settings.listen or f"unix:{self._socket}", http=settings.http or "127.0.0.1:0"
        )
        self._log = log
        self._watched, self._held = os.pipe()
        self._launcher = Launcher({**os.environ, **(environment or {})}, [self._watched])
        self._launcher.configuration = configuration
        self._stopping = threading.Event()
        self._restarter = threading.Thread(target=self._restart_whenever_it_dies, daemon=True)
        self.address = self.http = ""

    def start(self) -> None:
        self._launch()
        http = self.http.partition("//")[2] or NO_HTTP
        self._settings = dataclasses.replace(self._settings, listen=self.address, http=http)
        self._restarter.start()

    def stop(self) -> None:
        self._stopping.set()
        os.close(self._held)
        self._wait_for_exit()
        if self._restarter.is_alive():  # It may have started another a moment ago.
            self._restarter.join(1)
            self._wait_for_exit()
        os.close(self._watched)
        for path in (self._report, self._socket):
            with contextlib.suppress(OSError):
                path.unlink()

    def _launch(self) -> None:
        restore_folder(self._report.parent)
        self._report.unlink(missing_ok=True)
        flags = [*self._settings.as_flags(), f"--report={self._report}", f"--parent-pipe={self._watched}"]
        self._launcher.start(
            flags, self._log, lambda: self._stopping.is_set() or self._read_report(), clock.now() + START_SECONDS
        )

    def _read_report(self) -> bool:
        with contextlib.suppress(FileNotFoundError):
            if (report := json.loads(self._report.read_text()))["address"]:
                self.address, self.http = report["address"], report["http"]
                self._launcher.mark_in_use(report)
                return True
        return False

    def _restart_whenever_it_dies(self) -> None:
        pause = 0.1
        while self._launcher.process:
            self._launcher.process.wait()
            if self._stopping.wait(pause):
                return
            try:
                self._launch()
                pause = 0.1
            except (RewarddError, OSError) as error:
                log.error("The service has died, and nothing is scored until it can be started again: %s", error)
                pause = _RETRY_SECONDS

    def _wait_for_exit(self) -> None:
        if process := self._launcher.process:
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


@contextlib.contextmanager
def running(settings: Settings, *, quiet: bool) -> Iterator[Service]:
    """With `quiet`, the service's log is shown only if it fails to start, and it opens no port unless it is told to."""
    if quiet:
        settings = dataclasses.replace(settings, http=settings.http or NO_HTTP)
    with open(anonymous_file("log"), "a+b") as output:
        service = Service(settings, output if quiet else None)
        try:
            service.start()
            yield service
        finally:
            service.stop()
