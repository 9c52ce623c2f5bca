"""Starts `rewardd serve` and waits for it. The embedded sidecar, the commands and Ray's nodes all start it this way."""

import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from ..contract.errors import UnavailableError
from ..process import clock
from .configuration import COPY_VARIABLE, LoadedConfiguration

START_SECONDS = 200.0
LAUNCHER_VARIABLE = "REWARDD_LAUNCHER_PID"  # It tells a sidecar which process started the ranks.
_LAST_BYTES = 4000


class NotStarted(UnavailableError):
    """The service has said why it will not start, or has taken too long. The message has its reason."""


class Launcher:
    """Starts one service, as often as it dies, always with the same variables, folder and configuration."""

    def __init__(self, environment: Mapping[str, str], descriptors: Sequence[int] = ()) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self._environment, self._descriptors, self._folder = dict(environment), descriptors, os.getcwd()
        self._in_use_since = 0.0
        self.configuration: LoadedConfiguration | None = None

    def mark_in_use(self, report: Mapping[str, Any]) -> None:
        """From now on, a new service gets the configuration of the one that wrote this, and refuses edited plugins."""
        self._in_use_since = self._in_use_since or report.get("since") or time.time()
        for copy in ("", report["config_copy"]) if "config" in report else ():  # The file may have been edited since.
            read = LoadedConfiguration.read(Path(report["config"]), copy)
            if read and read.digest == report["config_digest"]:
                self.configuration = self.configuration or read

    def start(self, flags: Sequence[str], log: IO[bytes] | None, is_up: Callable[[], bool], deadline: float) -> None:
        """Returns once `is_up`. A service that is killed on its way up is started again.

        Its output is appended to `log`, which must be readable, or else goes to this process's standard error.
        """
        again = [f"--in-use-since={self._in_use_since}"] if self._in_use_since else []
        while clock.now() < deadline:
            offset = os.fstat(log.fileno()).st_size if log else 0
            process = self.process = self._spawn([*flags, *again], log)
            threading.Thread(target=process.wait, name="rewardd-reaper", daemon=True).start()
            while clock.now() < deadline:
                ended = process.returncode is not None
                if is_up():
                    return
                if ended:
                    _raise_if_it_refused(process, log, offset)
                    break
                time.sleep(0.02)
        raise NotStarted("The service did not start in time.")

    def _spawn(self, flags: Sequence[str], log: IO[bytes] | None) -> subprocess.Popen[bytes]:
        environment, descriptors = self._environment, self._descriptors
        if self.configuration:
            environment = environment | {COPY_VARIABLE: str(self.configuration.descriptor)}
            descriptors = [*descriptors, self.configuration.descriptor]
        return subprocess.Popen(
            [sys.executable, "-m", "rewardd", "serve", *flags],
            env=environment,
            cwd=self._folder,
            stdin=subprocess.DEVNULL,
            stdout=log or sys.__stderr__,
            stderr=log,
            pass_fds=descriptors,
            # It must outlive the process group of the rank that starts it, and Ctrl-C is not meant for it.
            start_new_session=True,
        )


def _raise_if_it_refused(process: subprocess.Popen[bytes], log: IO[bytes] | None, offset: int) -> None:
    said = ""
    if log:
        offset = max(offset, os.fstat(log.fileno()).st_size - _LAST_BYTES)
        said = os.pread(log.fileno(), _LAST_BYTES, offset).decode(errors="replace").strip()
    # The log is looked at first, because a rank that ignores SIGCHLD sees every exit code as 0.
    if len(parts := re.split("^Error: ", said, flags=re.MULTILINE)) > 1:
        raise NotStarted(parts[-1])
    if process.returncode > 0:
        raise NotStarted(said or "The service did not start, for the reason above.")
