"""Reads what a user's function returns: a number, None, or a mapping or an object that holds one."""

import dataclasses
import functools
import json
import math
import numbers
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from trainer_client.contract.results import Status

from ..seam import clip
from .exchange import Packed

_EXTRAS_BYTES = 2**16
_KEYS = ("score", "overall", "reward")
_ATTRIBUTES = ("reward", "score")

_extras_json = functools.partial(
    json.dumps, skipkeys=True, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
)


def read_values(returned: Any, extras: list[dict[str, Any]]) -> list[Packed]:
    """For a function that takes lists. `extras` has an entry for each item."""
    values = returned.tolist() if hasattr(returned, "tolist") else returned
    if not isinstance(values, list | tuple) or len(values) != len(extras):
        problem = f"it returned {_shown(returned)}, not a list with a value for each of {len(extras)} completions"
        return [_unreadable(problem) for _ in extras]
    return [read_value(value, extra) for value, extra in zip(values, extras, strict=True)]


def read_value(returned: Any, extras: dict[str, Any]) -> Packed:
    value = returned
    if isinstance(returned, Mapping):
        if not (key := next((key for key in _KEYS if key in returned), None)):
            return _unreadable(f"it returned a mapping with no 'score' or 'reward': {_shown(returned)}")
        value = returned[key]
        extras |= {str(name): entry for name, entry in returned.items() if name != key}
    elif key := next((name for name in _ATTRIBUTES if hasattr(returned, name)), None):
        value = getattr(returned, key)
        extras |= {name: entry for name, entry in _attributes(returned).items() if name != key and name[0] != "_"}
    if getattr(value, "ndim", None) == 0:  # A scalar of numpy or torch.
        value = value.item()
    if value is not None and not isinstance(value, numbers.Real | Decimal):
        return _unreadable(f"it returned {_shown(value)}, which is not a number")
    if value is not None and not math.isfinite(value):
        return _unreadable(f"it returned {'NaN' if math.isnan(value) else 'infinity'} ({value})")
    extras_json = _extras_json(extras) if extras else ""
    detail = "" if len(extras_json) <= _EXTRAS_BYTES else "its extras were over 64 kB, and are left out"
    answer = clip(str(extras.get("pred") or ""))
    return Packed(None if value is None else float(value), Status.OK, answer, detail, "" if detail else extras_json)


def _attributes(value: Any) -> Mapping[str, Any]:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return dict(value._asdict() if hasattr(value, "_asdict") else getattr(value, "__dict__", {}))


def _unreadable(detail: str) -> Packed:
    return Packed(None, Status.ERROR, detail=clip(detail), reason="it did not return a number")


def _shown(value: Any) -> str:
    return f"the {type(value).__name__} {repr(value)[:80]}"
