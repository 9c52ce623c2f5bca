"""A second real user, who calls a server that a test has started."""

import contextlib
import os
import subprocess
import sys

import pytest

needs_a_second_user = pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")

_RELAY = """
import contextlib, encodings.idna, os, socket, sys, threading

def pump(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)

os.setgroups([]); os.setgid(65534); os.setuid(65534)
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
while True:
    ends = listener.accept()[0], socket.create_connection((sys.argv[1], int(sys.argv[2])))
    for pair in (ends, ends[::-1]):
        threading.Thread(target=pump, args=pair).start()
"""


@contextlib.contextmanager
def relayed_by_nobody(address):
    """Gives a HOST:PORT whose connections the user `nobody` makes again to `address`."""
    command = [sys.executable, "-IS", "-c", _RELAY, *address.rsplit(":", 1)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as relay:
        try:
            yield f"127.0.0.1:{int(relay.stdout.readline())}"
        finally:
            relay.kill()
