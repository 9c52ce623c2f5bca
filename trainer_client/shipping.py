"""Packs a function from a training script, with what it needs, for the sandbox."""

from __future__ import annotations

import contextlib
import functools
import logging
import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .contract import limits
from .contract.errors import SpecError
from .contract.shipment import Shipment, digest_of, is_users_file
from .process.variables import variables_read

log = logging.getLogger("rewardd")


def function_name(function: Callable[..., Any]) -> str:
    """The name that TRL would log."""
    while isinstance(function, functools.partial):
        function = function.func
    return getattr(function, "__name__", type(function).__name__)


def pack(
    function: Callable[..., Any], env: Sequence[str], writable: Sequence[str], network: bool, preload: Sequence[str]
) -> Shipment:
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
        list(preload),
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
