"""A row of a scored file: an item's columns, and `"rewards": {SPEC: RESULT}`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, cast

import msgspec

from trainer_client.analytics.tallies import part_spec
from trainer_client.contract.batches import Batch, LargeValue
from trainer_client.contract.columns import MESSAGES
from trainer_client.contract.descriptions import Description, Role
from trainer_client.contract.results import Result, Status

_Finite = Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)]


class Stored(msgspec.Struct, omit_defaults=True, gc=False):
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
    parts: dict[str, Stored] | None = None


def stored(description: Description, result: Result) -> Stored:
    parts = None
    if result.parts:
        described = {part.spec.text: part for part in description.parts}
        parts = {key: stored(described.get(part_spec(key), description), part) for key, part in result.parts.items()}
    return Stored(
        result.reward,
        result.status,
        result.answer,
        result.detail,
        result.seconds,
        result.extras,
        result.reason,
        result.correct,
        description.role,
        description.floor,
        result.case,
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
    if rewards is None and isinstance(failure := row.get("failure"), dict):
        rewards = {str(failure.get("reward")): failure | {"reward": None}}  # A failure record has no value.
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


def completion_at(batch: Batch, place: int) -> str | list[dict[str, str]]:
    """An item's completion as a row holds it, where its messages were not sent."""
    if (reasoning := batch.reasonings[place]) is None:
        return batch.completions[place]
    return [{"role": "assistant", "content": batch.completions[place], "reasoning_content": reasoning}]


def column_names(batch: Batch, completion_column: str) -> dict[str, str]:
    """What a row calls each of a batch's columns. "a|b" becomes "a", unless the batch has that too."""
    names: dict[str, str] = {}
    for name in batch.columns:
        first = name.partition("|")[0]
        names[name] = name if first in batch.columns or first in names.values() else first
    return names | ({MESSAGES: completion_column} if MESSAGES in names else {})


def row_at(batch: Batch, place: int, completion_column: str, most_chars: int) -> dict[str, Any]:
    """One item as a row that `score` can read. Columns longer than `most_chars` are named under `left_out`."""
    item = batch.take([place])
    values = {name: value for name, [value] in item.columns.items() if value is not None}
    long = [name for name, value in values.items() if isinstance(value, LargeValue) or len(value) > most_chars]
    for name in long:
        del item.columns[name]
    names = column_names(batch, completion_column)
    row = {completion_column: completion_at(batch, place)} | {names[key]: value for key, value in item.row(0).items()}
    left_out = [names[name] for name in long if name != MESSAGES]
    return row | {"left_out": left_out} if left_out else row
