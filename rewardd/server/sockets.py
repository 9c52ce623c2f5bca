"""Takes the addresses to listen on, and says why when one cannot be had."""

import contextlib
import itertools
import os
import socket
from pathlib import Path

import grpc

from trainer_client.sidecar.places import is_listening, restore_folder

from ..settings import Endpoint, SettingsError


class SocketFile:
    """A Unix socket's path, which one gRPC server after another may have.

    A server that stops removes the path that it bound, whoever has it by then. So each binds a name of its own, which
    is then moved into place.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._drafts = (f"{path}~{number % 10_000}" for number in itertools.count())
        self._ours: os.stat_result | None = None

    async def serve(self, server: grpc.aio.Server) -> None:
        """Starts the server at the path."""
        restore_folder(self.path.parent)
        draft = next(self._drafts)
        mask = os.umask(0o177)  # The socket is private from its first moment.
        try:
            server.add_insecure_port(f"unix:{draft}")
        finally:
            os.umask(mask)
        await server.start()
        with contextlib.suppress(FileNotFoundError):  # A cleaner has taken it already, and it will be made again.
            self._ours = os.stat(draft)
            os.replace(draft, self.path)

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            if self._ours and os.path.samestat(self._ours, self.path.stat()):
                self.path.unlink()


def check_free(where: Endpoint | Path) -> None:
    """gRPC would take over a live socket's path, and does not say why a port cannot be had."""
    remedy = "Stop what uses it, or choose another address with --listen."
    if isinstance(where, Endpoint):
        bind(where, "--listen").close()
    elif len(os.fsencode(where)) > 100 or not where.parent.is_dir():
        raise SettingsError(
            f"Cannot listen on {where}. Give --listen a path of up to 100 bytes, in a folder that exists."
        )
    elif where.exists() and (not where.is_socket() or is_listening(where)):
        raise SettingsError(f"{where} is already in use. {remedy}")


def bind(where: Endpoint, flag: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in where.host else socket.AF_INET
        return socket.create_server((where.host, where.port), family=family, backlog=4096)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise SettingsError(
            f"Cannot listen on {where}: {reason}. Stop what uses it, or choose another address with {flag}."
        ) from None
