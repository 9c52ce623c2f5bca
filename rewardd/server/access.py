"""Who may score, and who may ship code."""

from __future__ import annotations

import contextlib
import hmac
import os
from pathlib import Path

NEEDS_TOKEN = "The token is missing or wrong. Set REWARDD_TOKEN to the one that the service was started with."


class Access:
    """`socket` is where gRPC listens, if that is a Unix socket."""

    def __init__(self, token: str, socket: Path | None) -> None:
        self.token, self._socket = token, socket
        self._was_private = False

    def accepts(self, offered: str) -> bool:
        return not self.token or hmac.compare_digest(offered.encode(errors="replace"), self.token.encode())

    def is_private(self) -> bool:
        """Whether only this user can connect. It looks each time, since an operator may open the socket up.

        While a cleaner has the socket removed, those who are connected came in under the last answer, so that stands.
        """
        with contextlib.suppress(OSError):
            guards = [self._socket.stat(), self._socket.parent.stat()] if self._socket else []
            self._was_private = any(guard.st_uid == os.getuid() and not guard.st_mode & 0o077 for guard in guards)
        return self._was_private
