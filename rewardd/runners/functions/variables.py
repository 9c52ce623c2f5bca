"""The sandbox's side of keeping a function's variables as they are in its rank. `shipping.Shipper` is the other."""

import base64
import json
from collections.abc import Mapping

from trainer_client.contract.shipment import STATE
from trainer_client.process.state import FunctionState, Likeness

from ...sandbox.messages import LoadError
from .exchange import Packed

_WATCHED_BYTES = 2**16
_EVERY = 16  # A child looks after each of its first so many single items, and then once in so many.


class SandboxedState:
    """It is made in the fork server, and each child has a copy."""

    def __init__(self, function: object) -> None:
        self._state = FunctionState(function, _WATCHED_BYTES)
        self._is_shipped = False
        self._tasks = 0

    def adopt(self, imported: Mapping[str, tuple[Likeness, bytes | None]]) -> None:
        """Takes what the script has set in the function's modules since it imported them."""
        self._is_shipped = True
        if lacking := self._state.adopt(imported):
            raise LoadError(f"the script has set {lacking[0]!r} to a value that cannot be sent: make it in the module")

    def begin(self, changed: Mapping[str, str]) -> None:
        """A plugin takes no pickles, since its callers may be anywhere."""
        if self._is_shipped:
            self._state.apply({key: base64.b64decode(text) for key, text in changed.items()})

    def report_in(self, result: Packed, batch: bool | None) -> None:
        """Adds the variables that the task has changed to its extras. `batch` is that option, if the spec has it.

        After a single item only their paths are added. The rank then sends the whole batch, and gets their values.
        """
        self._tasks += 1
        if batch is False or (batch and not self._is_shipped) or (self._tasks > _EVERY and self._tasks % _EVERY):
            return
        changes = self._state.changes()
        if batch:
            kept = {key: change.data for key, change in changes.items() if change.data or not change.like_a_cache}
            state = {key: base64.b64encode(data or b"").decode() for key, data in kept.items()}
        else:
            state = {key: "" for key, change in changes.items() if not change.like_a_cache}
        if state:
            result.extras_json = json.dumps({**json.loads(result.extras_json or "{}"), STATE: state})
