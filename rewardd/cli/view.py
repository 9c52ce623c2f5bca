"""`rewardd view`: serves logs and scored files to a browser."""

import contextlib
import signal
from dataclasses import replace
from pathlib import Path

from aiohttp import web

from trainer_client.process.credentials import find_token

from ..observing.viewer.app import Viewer
from ..server.access import Access
from ..server.sockets import bind
from ..settings import Endpoint, SettingsError
from .report import read_with_progress

_USUAL = Endpoint("127.0.0.1", 7435)


def view_files(paths: list[Path], http: str | None, by: str | None, token_file: Path | None) -> None:
    where, token = Endpoint.parse("--http", http) if http else _USUAL, find_token(file=token_file)
    if not (where.is_loopback or token):
        raise SettingsError(
            f"Without a token, the viewer serves only this host, so it cannot use {where}. Give it --token-file, or "
            f"forward its port: ssh -L {_USUAL.port}:localhost:{_USUAL.port} HOST"
        )
    try:
        socket = bind(where, "--http")
    except SettingsError:
        if http:
            raise
        socket = bind(replace(where, port=0), "--http")  # Another viewer has the usual port.
    # A closed terminal must not leave the copy of the rows behind.
    if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    with socket, contextlib.closing(Viewer(paths, by, read_with_progress)) as viewer:
        viewer.refresh()
        print(f"The viewer is at http://{replace(where, port=socket.getsockname()[1])}/ (Ctrl-C stops it)", flush=True)
        application = viewer.application(Access(token, http_host=where.host).middleware())
        # There is no access log, because an address may hold the token.
        web.run_app(application, sock=socket, print=None, access_log=None, shutdown_timeout=1)
