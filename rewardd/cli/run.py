"""`rewardd run`: serves for as long as a command runs."""

import contextlib
import os
import signal
import subprocess
import sys

from trainer_client.process.credentials import find_token

from ..hosting.launch import running
from ..settings import Settings

_PASSED_ON = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)


def run_with_service(settings: Settings, command: list[str], cluster: tuple[str, int] | None) -> int:
    """Returns the exit code, as a shell would give it."""
    if cluster:
        from ..hosting.cluster import on_ray

        with on_ray(settings, *cluster, own_token=True) as (addresses, token):
            return _run(command, addresses, token)
    with running(settings, quiet=False) as service:
        return _run(command, service.address, find_token(file=settings.token_file))


def _run(command: list[str], address: str, token: str) -> int:
    environment = os.environ | {"REWARDD_ADDRESS": address} | ({"REWARDD_TOKEN": token} if token else {})
    try:
        # Launchers hand descriptors down, as MPI and Slurm's PMI do.
        process = subprocess.Popen(command, env=environment, close_fds=False)
    except OSError as error:
        print(f"Error: Cannot run {command[0]!r}: {error.strerror}. Check the command after --.", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126

    def pass_on(number: int, _: object) -> None:
        # A terminal has already sent Ctrl-C to the whole group, and a second one makes launchers give up clearing up.
        if number != signal.SIGINT or not _in_foreground():
            process.send_signal(number)

    for number in _PASSED_ON:
        signal.signal(number, pass_on)
    code = process.wait()
    return code if code >= 0 else 128 - code


def _in_foreground() -> bool:
    with contextlib.suppress(OSError):
        return os.tcgetpgrp(0) == os.getpgrp()
    return False
