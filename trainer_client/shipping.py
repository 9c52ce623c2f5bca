"""Packs a function from a training script, with what it needs, for the sandbox, and keeps its variables in step."""

from __future__ import annotations

import base64
import contextlib
import functools
import os
import pickle
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .contract import limits
from .contract.errors import SpecError
from .contract.results import Result
from .contract.shipment import STATE, STATE_BYTES, Shipment, digest_of, is_users_file
from .process.variables import is_credential, withheld

if TYPE_CHECKING:
    from .process.state import FunctionState


def function_name(function: Callable[..., Any]) -> str:
    """The name that TRL would log."""
    while isinstance(function, functools.partial):
        function = function.func
    return getattr(function, "__name__", type(function).__name__)


@dataclass(eq=False)
class Shipper:
    """One function's way to the sandbox and back. A pickled one has only the shipment, and the changes so far."""

    function: Any
    env: Sequence[str]
    writable: Sequence[str]
    network: bool
    preload: Sequence[str]
    _shipment: Shipment | None = None
    _state: FunctionState | None = None
    # The variables that differ from the shipment's. One that cannot be sent is empty, and fails every call.
    _changed: dict[str, bytes] = field(default_factory=dict)

    @property
    def shipment(self) -> Shipment:
        """It is packed at first use, when the script has defined everything that the function refers to."""
        self._shipment = self._shipment or self._pack()
        return self._shipment

    def shared(self) -> dict[str, Any]:
        """What the next call must carry, so that the function sees its variables as they are now."""
        changes = self._state.changes() if self._state else {}
        self._keep({key: change.data or b"" for key, change in changes.items()})
        encoded = {key: base64.b64encode(data).decode() for key, data in self._changed.items()}
        return {STATE: encoded} if encoded else {}

    def take_back(self, results: Sequence[Result]) -> None:
        """Takes the variables that the function has changed out of the results' extras."""
        for extras in (result.extras for result in results):
            if isinstance(extras, dict) and (encoded := extras.pop(STATE, None)):
                changed = {key: base64.b64decode(text) for key, text in encoded.items()}
                self._keep(changed)
                if self._state:
                    self._state.take_back(changed)

    def __getstate__(self) -> dict[str, Any]:
        # The function may be a lambda or a closure, which plain pickle refuses.
        return vars(self) | {"_shipment": self.shipment, "function": None, "_state": None}

    def _keep(self, changed: dict[str, bytes]) -> None:
        self._changed |= changed
        lacking = [key for key, data in self._changed.items() if not data]
        if lacking or sum(map(len, self._changed.values())) > STATE_BYTES:
            key = lacking[0] if lacking else max(self._changed, key=lambda key: len(self._changed[key]))
            raise SpecError(
                f"sandboxed({self.shipment.handle.partition('@')[0]}) uses {key.rpartition('=')[2]!r}, which has "
                f"changed. Values that change must pickle, into {STATE_BYTES // limits.MIB} MiB in all. If only the "
                "function changes it, and no score depends on that, set batch=False."
            )

    def _pack(self) -> Shipment:
        import cloudpickle

        from .process.state import FunctionState

        name = function_name(self.function)
        try:
            function = cloudpickle.dumps(self.function)
        except Exception as error:
            raise SpecError(
                f"sandboxed({name}) cannot be pickled: {error}. Make open files, locks and clients inside the function."
            ) from error
        self._state = FunctionState(self.function, watched_bytes=limits.MIB)
        names = withheld(os.environ, self.env)
        secrets = {os.environ[name] for name in names if is_credential(name)}
        imported = self._state.imported(is_secret=lambda value: isinstance(value, str) and value in secrets)
        if len(code := pickle.dumps((function, imported, names))) > limits.REQUEST_BYTES - limits.MIB:
            raise SpecError(
                f"sandboxed({name}) holds {len(code) // limits.MIB} MiB of data, and the limit is 63 MiB. "
                "Move it to a module that loads the data when it is imported."
            )
        parts = (
            [os.path.abspath(entry) for entry in sys.path],
            os.getcwd(),
            {key: os.environ[key] for key in self.env if key in os.environ},
            [os.path.abspath(folder) for folder in self.writable],
            self.network,
            list(self.preload),
            _digests_of_modules(),
        )
        digest = digest_of(code + repr(parts).encode())
        return Shipment(f"{re.sub(r'[^A-Za-z0-9_]', '', name) or 'function'}@{digest}", code, *parts)


def _digests_of_modules() -> dict[str, str]:
    """Modules are pickled by name. Their digests let a service tell one version from another."""
    digests = {}
    for module in list(sys.modules.values()):
        with contextlib.suppress(OSError, TypeError, UnicodeError):
            path = os.path.abspath(vars(module).get("__file__") or "")
            if path.endswith(".py") and is_users_file(path) and path.encode():  # Protobuf takes only UTF-8.
                digests[path] = digest_of(Path(path).read_bytes())
    return dict(sorted(digests.items()))
