"""A real viewer, for the tests and the benchmark."""

import contextlib
import re
import subprocess

from tests.harness import REWARDD


@contextlib.contextmanager
def viewing(*arguments, **options):
    """Gives the process of `rewardd view`, with its address as `url`."""
    command = [*REWARDD, "view", *map(str, arguments), "--http=127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            process.url = re.search(r"http://\S+", process.stdout.readline())[0]
            yield process
        finally:
            process.terminate()
