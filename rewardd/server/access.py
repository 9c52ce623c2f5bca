"""Who may use the service, over HTTP and gRPC alike.

With a token, whoever sends it is served. Without one, only the user who runs the service is, unless it is `anonymous`.
A web page runs as the user of its browser, so HTTP also refuses what a page of another site can send.
"""

import contextlib
import hmac
import os
import socket
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from aiohttp import BasicAuth, web
from aiohttp.typedefs import Handler, Middleware

from .peers import TcpEnd, user_at

NEEDS_TOKEN = "The token is missing or wrong. Set REWARDD_TOKEN to the one that the service was started with."
ONLY_OWNER = (
    "Without a token, only the user who started rewardd is served, and only on its host. "
    "Start it with REWARDD_TOKEN or --token-file and send that token, or start it with --allow-anonymous."
)
_HOW_TO_SEND = "Send it as 'Authorization: Bearer TOKEN', as the password, or as token=TOKEN in the URL."


@dataclass
class Access:
    """The rule of one service, or of one viewer."""

    token: str = ""
    socket: Path | None = None  # Where gRPC listens, if that is a Unix socket.
    anonymous: bool = False
    http_host: str = ""  # The host in --http, which may be a name.
    _was_private: bool = False

    def accepts(self, offered: str) -> bool:
        return not self.token or _same_secret(offered, self.token)

    def is_private(self) -> bool:
        """Whether only this user can connect. It looks each time, since an operator may open the socket up.

        While a cleaner has the socket removed, those who are connected came in under the last answer, so that stands.
        """
        with contextlib.suppress(OSError):
            guards = [self.socket.stat(), self.socket.parent.stat()] if self.socket else []
            self._was_private = any(guard.st_uid == os.getuid() and not guard.st_mode & 0o077 for guard in guards)
        return self._was_private

    def middleware(self, open_paths: Collection[str] = (), key: str = "") -> Middleware:
        """Holds every route but `open_paths` to the rule. Under the path /KEY/, the `key` stands for the token."""

        @web.middleware
        async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
            refusal = None if request.path in open_paths else self._refusal(request, key)
            return await handler(request) if refusal is None else refusal

        return admit

    def _refusal(self, request: web.Request, key: str) -> web.Response | None:
        origin = request.headers.get("Origin")
        if origin is not None and origin.partition("://")[2].lower() != request.host.lower():
            return refuse(403, "A page of another site may not use rewardd. Send the request with no Origin header.")
        # A page of another site cannot know a secret, so those who know one may call the service by any name.
        if key and _same_secret(request.path[1:].partition("/")[0], key):
            return None
        if self.token:
            if self.accepts(_offered_token(request)):
                return None
            challenge = {"WWW-Authenticate": 'Basic realm="rewardd"'}
            return refuse(401, f"The token is missing or wrong. {_HOW_TO_SEND}", challenge)
        ends = [request.get_extra_info(name) for name in ("peername", "sockname")]
        if not all(ends):  # The caller has hung up.
            return refuse(403, ONLY_OWNER)
        peer, ours = (TcpEnd.of(*end[:2]) for end in ends)
        if not (self.anonymous or is_owner(peer, [ours])):
            return refuse(403, ONLY_OWNER)
        # Other hosts know an anonymous service by names that it cannot know.
        if (self.anonymous and not ours.ip.is_loopback) or self._is_our_name(request, ours):
            return None
        return refuse(403, "The Host header names another site. Use localhost, or start rewardd with a token.")

    def _is_our_name(self, request: web.Request, ours: TcpEnd) -> bool:
        """A site can point its own name at this host. The port is not compared, since a tunnel changes it."""
        try:
            name = request.url.host or ""
            if name in ("localhost", socket.gethostname().lower(), self.http_host.lower()):
                return True
            ip = ip_address(name)
        except ValueError:
            return False
        return ip.is_loopback or ip.is_unspecified or ip == ours.ip


def is_owner(peer: TcpEnd, listeners: Iterable[TcpEnd]) -> bool:
    """Whether this process's own user has connected from `peer` to one of these addresses."""
    return any(user_at(peer, ours) == os.geteuid() for ours in listeners)


def _same_secret(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), secret.encode())


def _offered_token(request: web.Request) -> str:
    """Some trainers can be given only a URL, so the token may be in it."""
    header = request.headers.get("Authorization", "")
    with contextlib.suppress(ValueError):
        return str(BasicAuth.decode(header).password)
    return header.partition(" ")[2] or request.query.get("token", "")


def refuse(status: int, message: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.json_response({"error": message}, status=status, headers=headers)
