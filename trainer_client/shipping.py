"""Packs a function from a training script, with what it needs, for the sandbox."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import logging
import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

from .contract import limits
from .contract.errors import SpecError
from .contract.shipment import Shipment
from .contract.variables import variables_read

log = logging.getLogger("rewardd")


def function_name(function: Callable[..., Any]) -> str:
    """The name that TRL would log."""
    while isinstance(function, functools.partial):
        function = function.func
    return getattr(function, "__name__", type(function).__name__)


def pack(function: Callable[..., Any], env: Sequence[str], writable: Sequence[str], network: bool) -> Shipment:
    import cloudpickle

    name = function_name(function)
    try:
        code = cloudpickle.dumps(function)
    except Exception as error:
        raise SpecError(
            f"sandboxed({name}) cannot be pickled: {error}. Make open files, locks and clients inside the function."
        ) from error
    if len(code) > limits.REQUEST_BYTES - limits.MIB:
        raise SpecError(
            f"sandboxed({name}) holds {len(code) // limits.MIB} MiB of data, and the limit is 63 MiB. "
            "Move it to a module that loads the data when it is imported."
        )
    if withheld := sorted(variables_read(function) - set(env)):
        log.warning(
            "rewardd: %s seems to read %s, which it cannot see in the sandbox. Grant that with sandboxed(..., env=%s).",
            *(name, ", ".join(withheld), [*env, *withheld]),
        )
    parts = (
        [os.path.abspath(entry) for entry in sys.path],
        os.getcwd(),
        {key: os.environ[key] for key in env if key in os.environ},
        [os.path.abspath(folder) for folder in writable],
        network,
    )
    digest = hashlib.sha256(code + repr((parts, _last_edit())).encode()).hexdigest()[:24]
    return Shipment(f"{re.sub(r'[^A-Za-z0-9_]', '', name) or 'function'}@{digest}", code, *parts)


def _last_edit() -> float:
    """Modules are pickled by name, so without this a long-lived service would go on running their old code."""
    latest = 0.0
    for module in list(sys.modules.values()):
        with contextlib.suppress(OSError, TypeError):
            path = vars(module).get("__file__")
            if path and not path.startswith((sys.prefix, sys.base_prefix)):
                latest = max(latest, os.stat(path).st_mtime)
    return latest
