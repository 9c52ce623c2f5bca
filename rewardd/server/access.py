"""Who may score, and who may ship code."""

from __future__ import annotations

import hmac
import os
from dataclasses import dataclass
from pathlib import Path

NEEDS_TOKEN = "The token is missing or wrong. Set REWARDD_TOKEN to the one that the service was started with."


@dataclass(frozen=True)
class Access:
    token: str
    socket: Path | None  # where gRPC listens, if on a Unix socket

    def accepts(self, offered: str) -> bool:
        return not self.token or hmac.compare_digest(offered.encode(errors="replace"), self.token.encode())

    @property
    def is_private(self) -> bool:
        """Whether only this user can connect. Asked each time, since an operator may open the socket up."""
        if not self.socket:
            return False
        try:
            guards = [self.socket.stat(), self.socket.parent.stat()]
        except OSError:
            return False
        return any(guard.st_uid == os.getuid() and not guard.st_mode & 0o077 for guard in guards)
