"""The results in a record: `"rewards": {SPEC: RESULT}`."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Annotated, Any, cast

import msgspec

from trainer_client.analytics.tallies import part_spec
from trainer_client.contract.descriptions import Description, Role
from trainer_client.contract.results import Result, Status

from .records import gold_fields

_Finite = Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)]


class StoredResult(msgspec.Struct, omit_defaults=True, gc=False):
    """A result as a file holds it. With its reward's role and floor, a report needs no service to understand it."""

    reward: float | None
    status: Status
    answer: str
    detail: str
    seconds: float
    extras: Mapping[str, Any]
    reason: str
    correct: bool | None
    role: Role
    floor: float
    case: str = ""
    gold_column: str = ""
    parts: dict[str, StoredResult] | None = None


def stored(description: Description, result: Result, source: Callable[[str], str] = lambda column: "") -> StoredResult:
    """`source` says which of the item's columns gave a field's column its value, or is empty if none did."""
    parts = None
    if result.parts:
        described = {part.spec.text: part for part in description.parts}
        parts = {
            key: stored(described.get(part_spec(key), description), part, source) for key, part in result.parts.items()
        }
        golds = [part.gold_column for part in parts.values()]
    else:
        golds = [] if description.parts else [source(field.column) for field in gold_fields(description)]
    return StoredResult(
        result.reward,
        result.status,
        result.answer,
        result.detail,
        result.seconds,
        # An entry whose key starts with "$" is for the client, as a function's state is.
        result.extras and {key: value for key, value in result.extras.items() if not key.startswith("$")},
        result.reason,
        result.correct,
        description.role,
        description.floor,
        result.case,
        next(filter(None, golds), ""),
        parts,
    )


class _Loaded(msgspec.Struct, frozen=True, gc=False):
    """It stands in for a `Result`, which takes several times as long to make. A report makes millions."""

    reward: _Finite | None
    status: Status = Status.OK
    answer: str = ""
    detail: str = ""
    seconds: float = 0.0
    extras: dict[str, Any] = msgspec.field(default_factory=dict)
    reason: str = ""
    correct: bool | None = None
    parts: dict[str, _Loaded] = msgspec.field(default_factory=dict)
    case: str = ""


class _Scored(msgspec.Struct, gc=False):
    """msgspec remembers how to make a struct, but would work out how to make a bare mapping for every row."""

    rewards: dict[str, _Loaded]


def results_in(row: Mapping[str, Any]) -> dict[str, Result]:
    """A row's results by spec. A bare number counts as one too, and anything else under `rewards` is left out."""
    rewards = row.get("rewards")
    try:
        return cast("dict[str, Result]", msgspec.convert({"rewards": rewards}, _Scored).rewards)
    except (msgspec.ValidationError, UnicodeError):
        pass
    entries = rewards.items() if isinstance(rewards, dict) else ()
    return {spec: result for spec, entry in entries if (result := _lenient(entry))}


def _lenient(entry: Any) -> Result | None:
    """Parquet gives every row the keys of all the others, with nulls, and pandas turns a null into NaN."""
    entry = {"reward": float(entry)} if isinstance(entry, int | float) else entry
    if not isinstance(entry, dict) or "reward" not in entry:
        return None
    present = {key: value for key, value in entry.items() if value is not None and key != "parts"}
    try:
        result = msgspec.convert({"reward": None} | present, Result, strict=False)
    except (msgspec.ValidationError, UnicodeError):
        return None
    reward = result.reward if math.isfinite(result.reward or 0) else None
    return replace(result, reward=reward, parts=results_in({"rewards": entry.get("parts")}))
