"""What the proof tries from inside the jail."""

import _socket
import marshal
import os
from collections.abc import Callable


def attempt_all() -> None:
    """Reads its targets from standard input, and prints each thing that it was able to do."""
    files, address, pid = marshal.loads(os.read(0, 2**16))
    os.close(os.open(f"{os.environ['HOME']}/own", os.O_WRONLY | os.O_CREAT))  # This one must work.
    attempts: dict[str, Callable[[], object]] = {
        **{f"read {path}": lambda path=path: os.open(path, os.O_RDONLY) for path in files},
        **{f"write to {path}": lambda path=path: os.open(path, os.O_WRONLY) for path in files},
        "connect to a socket": lambda: _socket.socket(_socket.AF_UNIX).connect(address),
        "signal a process": lambda: os.kill(pid, 0),
        "start a process": lambda: os.fork() or os._exit(0),
    }
    for name, attempt in attempts.items():
        try:
            attempt()
        except OSError:
            continue
        os.write(1, os.fsencode(f"{name}\n"))
