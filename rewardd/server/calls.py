"""What every gRPC call goes through: the access rule, and the status code for each error."""

import contextlib
import logging
import socket
from collections.abc import AsyncIterator
from urllib.parse import unquote

import grpc

from trainer_client.contract import wire
from trainer_client.contract.errors import SpecError

from ..runners.call import Broken
from ..settings import Endpoint
from .access import NEEDS_TOKEN, ONLY_OWNER, Access, is_owner
from .catalog import NotLoaded
from .peers import TcpEnd
from .scoring import Overloaded, Stopping

log = logging.getLogger(__name__)

_Code = grpc.StatusCode
_CODES: dict[type[Exception], grpc.StatusCode] = {
    SpecError: _Code.INVALID_ARGUMENT,
    NotLoaded: _Code.NOT_FOUND,
    Overloaded: _Code.RESOURCE_EXHAUSTED,
    Stopping: _Code.UNAVAILABLE,
    Broken: _Code.FAILED_PRECONDITION,
}


class CallGuard:
    """A servicer's method does its work inside `async with guard(context)`."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self._listeners: list[TcpEnd] = []

    def listen_on(self, where: Endpoint) -> None:
        """gRPC tells a call its peer's address, but not the one that the peer connected to."""
        found = socket.getaddrinfo(where.host, where.port, type=socket.SOCK_STREAM)
        self._listeners = [TcpEnd.of(str(entry[4][0]), where.port) for entry in found]

    @contextlib.asynccontextmanager
    async def __call__(
        self, context: grpc.aio.ServicerContext, *, never_anonymous: bool = False
    ) -> AsyncIterator[None]:
        """With `never_anonymous`, the method stays closed to strangers under --allow-anonymous."""
        metadata = dict(context.invocation_metadata() or ())
        context.set_trailing_metadata([(wire.VERSION_KEY, wire.VERSION)])
        if self.access.token:
            offered = metadata.get("authorization", "")
            if not self.access.accepts(offered.removeprefix("Bearer ")):
                await context.abort(_Code.UNAUTHENTICATED, NEEDS_TOKEN)
        elif (never_anonymous or not self.access.anonymous) and not self._is_owner(context.peer()):
            refusal = "Only the user who started rewardd may do this, unless it is started with a token."
            await context.abort(_Code.PERMISSION_DENIED, refusal if self.access.anonymous else ONLY_OWNER)
        try:
            wire.require_version(metadata)
            yield
        except tuple(_CODES) as error:
            code = next(code for kind, code in _CODES.items() if isinstance(error, kind))
            await context.abort(code, str(error)[:2000])  # It travels in a header.
        except grpc.aio.AbortError:
            raise
        except Exception as error:
            log.exception("A call failed")
            message = f"it has a bug, {type(error).__name__}: {str(error)[:1000]}. Its log has the traceback."
            await context.abort(_Code.INTERNAL, message)

    def _is_owner(self, peer: str) -> bool:
        """A Unix socket is made private, so its mode has let the caller in. A peer over TCP is like ipv4:HOST:PORT."""
        if self.access.socket:
            return True
        host, _, port = unquote(peer).partition(":")[2].rpartition(":")
        if not port.isdigit():
            return False
        end = TcpEnd.of(host.strip("[]"), int(port))
        # gRPC also listens on ::1 for `localhost`, and on every address for a wildcard. A local caller of such an
        # address comes from that same address.
        named = [ours for ours in self._listeners if not ours.ip.is_unspecified]
        return is_owner(end, [*named, TcpEnd(end.ip, self._listeners[0].port)])
