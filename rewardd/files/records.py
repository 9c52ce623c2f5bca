"""The record: a scored item as one line of JSON. docs/records.md states its format.

`recording` makes records from a service's calls. This module names their keys, and reads them back as items.
"""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from trainer_client.contract.columns import GOLD_COLUMNS
from trainer_client.contract.descriptions import Description, Field
from trainer_client.contract.errors import RewarddError
from trainer_client.contract.framing import Framing

VERSION = 2
FAILURE_VERSION = 1  # That of the key `failure`, which is older than the record.
START = re.compile(rb'\{"record": ?\d+, ?"item"')  # How each line begins.

_HEAD = ("record", "item", "run", "split", "step", "group", "time")  # A service's record has all of these.
_SCORED_KEYS = ("record", "item", "found", "rewards", "settings")  # `score` adds only these to a row.
_OLD_LOG_KEYS = ("rewards", "step", "group", "time")  # A line of version 0.2's log has these.
KEYS = frozenset({*_HEAD, *_SCORED_KEYS, "completion", "stored", "left_out", "failure", "format_version"})

# What rewards call the input that holds the gold. A user's function names it as it likes.
_GOLD_PARAMETERS = (*GOLD_COLUMNS, "answer", "gold", "label", "target")


def own_name(column: str) -> str:
    """The key under which a service's record keeps one of the row's own columns."""
    return f"input_{column}" if column in KEYS else column


def gold_fields(description: Description) -> list[Field]:
    """The fields that may hold what a reward grades against. It uses the first that a row has.

    Only a program's tests are large fields.
    """
    return [field for field in description.fields if field.name in _GOLD_PARAMETERS or field.large]


def is_record(row: Mapping[str, Any]) -> bool:
    return type(row.get("record")) is int and "item" in row and isinstance(row.get("rewards"), dict)


def is_from_service(row: Mapping[str, Any]) -> bool:
    """In any other record, keys such as `step` and `group` are the input row's own columns."""
    return is_record(row) and all(key in row for key in _HEAD)


def call_of(row: Mapping[str, Any]) -> str | None:
    """What the records of one call have in common. It is None for a row that no service has stored."""
    return f"{row['step']} {row['time']}" if is_from_service(row) else None


def failed_spec(row: Mapping[str, Any]) -> str | None:
    """The spec that a failure record failed under, or None for any other row."""
    failure = row.get("failure")
    return str(failure.get("reward")) if "format_version" in row and isinstance(failure, dict) else None


def upgraded(row: dict[str, Any]) -> dict[str, Any]:
    """A row that an earlier version stored, in today's layout. It raises for a row of a later version."""
    if is_record(row):
        _require_known("record", row["record"], VERSION)
    elif spec := failed_spec(row):
        _require_known("failure record", row["format_version"], FAILURE_VERSION)
        row.setdefault("rewards", {spec: row["failure"] | {"reward": None}})
    elif "rewards" in row:
        # Version 0.2 kept a gold under the names of all the columns that it could have come from, as "a|b".
        for name in [name for name in row if "|" in name and "solution" in name.split("|")]:
            value, columns = row.pop(name), name.split("|")
            if all(row.get(column) is None for column in columns):
                row[columns[0]] = value
    return row


def _require_known(what: str, version: object, latest: int) -> None:
    if version != latest:
        raise RewarddError(f"This {what} has format {version!r}. Upgrade rewardd to read it.")


def own_columns(row: dict[str, Any]) -> dict[str, Any]:
    """A record's item as the rewards first got it. Any other row stays as it is."""
    keys = KEYS if is_from_service(row) else _SCORED_KEYS if is_record(row) else ()
    columns = {name: value for name, value in row.items() if name not in keys or name == "completion"} if keys else row
    renamed = (*keys, *_OLD_LOG_KEYS) if all(key in row for key in _OLD_LOG_KEYS) else keys
    return columns | {key: row[f"input_{key}"] for key in renamed if f"input_{key}" in row}


def framing_of(row: Mapping[str, Any]) -> Framing | None:
    """What the client had found out when a record was scored. It is None for a row that is no record."""
    if not is_record(row):
        return None
    found = row["found"] if isinstance(row.get("found"), dict) else {}
    return Framing(str(found.get("prefilled") or ""), str(found.get("stop") or ""))


def found_in(framing: Framing) -> dict[str, str]:
    """A framing as a record holds it, under `found`."""
    return {key: tag for key, tag in asdict(framing).items() if tag}


def lacks_column(row: Mapping[str, Any], description: Description) -> str | None:
    """A column that the reward reads, and whose value was not kept when this row was stored."""
    left_out = row.get("left_out")
    read = {description.completion_column}
    read.update(column for field in description.fields for column in field.column.split("|"))
    names = {own_name(name) for column in read for name in (column, column.partition(".")[0])} | read
    lost = (column for entry in left_out for column in str(entry).split("|")) if isinstance(left_out, list) else ()
    return next((column for column in lost if column in names or description.open_ended), None)


def scored_record(row: dict[str, Any], number: int, results: dict[str, Any]) -> dict[str, Any]:
    """What `score` writes for the input's row of this number. Earlier results are kept, and no column is lost."""
    earlier = row["rewards"] if isinstance(row.get("rewards"), dict) else {}
    if not is_record(row):
        # A log of version 0.2 has a row for each of TRL's rewards, and they must become one item.
        place = (row.get("step"), row["group"]) if earlier and row.get("group") else number
        identity = hashlib.blake2b(ascii((place, row.get("completion"))).encode(), digest_size=8).hexdigest()
        taken = [key for key in _SCORED_KEYS if key in row and row[key] is not earlier]
        row = {"record": VERSION, "item": identity} | {f"input_{k}" if k in taken else k: v for k, v in row.items()}
    return row | {"rewards": earlier | results}
