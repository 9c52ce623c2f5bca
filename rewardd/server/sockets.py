"""Takes the addresses to listen on, and says why when one cannot be had."""

from __future__ import annotations

import os
import socket
from pathlib import Path

from trainer_client.contract.places import is_listening

from ..settings import Endpoint, SettingsError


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
