"""The results in a record: `"rewards": {SPEC: RESULT}`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import msgspec

from trainer_client.analytics.tallies import part_spec
from trainer_client.contract.descriptions import Description
from trainer_client.contract.results import Result

from .records import gold_fields


def stored(description: Description, result: Result, source: Callable[[str], str] = lambda _: "") -> dict[str, Any]:
    """A result as a file holds it. With its reward's role and floor, a report needs no service to understand it.

    `source` says which of the item's columns gave a field's column its value, or is empty if none did.
    """
    entry: dict[str, Any] = vars(result) | {"role": description.role, "floor": description.floor}
    if result.extras:  # An entry whose key starts with "$" is for the client, as a function's state is.
        entry["extras"] = {key: value for key, value in result.extras.items() if not key.startswith("$")}
    if result.parts or description.parts:
        described = {part.spec.text: part for part in description.parts}
        entry["parts"] = {
            key: stored(described.get(part_spec(key), description), part, source) for key, part in result.parts.items()
        }
        golds = [part.get("gold_column") for part in entry["parts"].values()]
    else:
        golds = [source(field.column) for field in gold_fields(description)]
    entry["gold_column"] = next(filter(None, golds), "")
    for key in ("parts", "case", "gold_column"):
        if not entry[key]:
            del entry[key]
    return entry


def results_in(row: Mapping[str, Any]) -> dict[str, Result]:
    """A row's results by spec. A bare number counts as one too, and anything else under `rewards` is left out."""
    entries = row["rewards"].items() if isinstance(row.get("rewards"), dict) else ()
    return {spec: result for spec, entry in entries if (result := _result(entry))}


def _result(entry: Any) -> Result | None:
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
