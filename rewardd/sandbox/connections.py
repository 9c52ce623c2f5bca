"""Notices that a task could not connect to its server, since it may catch the error and return 0."""

from __future__ import annotations

import os
import socket
from collections.abc import Callable
from typing import Any


class Connections:
    """Wraps Python's sockets in a child. An audit event comes before its call, so it cannot say how that ended."""

    def __init__(self) -> None:
        self._failure, self._connected = "", False
        connect, getsockopt = socket.socket.connect, socket.socket.getsockopt

        def asking_for_error(sock: socket.socket, *option: int) -> Any:
            answer = getsockopt(sock, *option)
            if option == (socket.SOL_SOCKET, socket.SO_ERROR):  # An event loop learns in this way how `connect` ended.
                self._failure = os.strerror(answer) if answer else self._failure
                self._connected |= not answer
            return answer

        socket.socket.connect = self._watched(connect, connects=True)  # type: ignore[method-assign]
        socket.socket.getsockopt = asking_for_error  # type: ignore[method-assign,assignment]
        socket.getaddrinfo = self._watched(socket.getaddrinfo, connects=False)

    def end_task(self) -> str:
        """Why the task could not connect, if it tried and never did."""
        failure = "" if self._connected else self._failure
        self._failure, self._connected = "", False
        return failure

    def _watched(self, function: Callable[..., Any], connects: bool) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            try:
                returned = function(*arguments, **options)
            except OSError as error:
                self._failure = "it got no answer" if isinstance(error, BlockingIOError) else str(error)
                raise
            self._connected |= connects
            return returned

        return call
