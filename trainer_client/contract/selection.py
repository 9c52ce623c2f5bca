"""Chooses which of a dataset's columns a request carries, and encodes them. Each goes under its own name."""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any

from . import limits
from .batches import WITHHELD, LargeValue, Value
from .columns import (
    ABSENT,
    GROUP,
    MESSAGES,
    NOT_PLAIN,
    Row,
    is_one_plain_reply,
    lookup,
    plain_prompt,
    source_of,
    to_json,
)
from .descriptions import GOLD_FIELD, MESSAGES_FIELD, PROMPT_FIELD, Description, Extent, Field
from .errors import ColumnError

_TAIL_CHARS = 200
_SMALL_CHARS = 200


def select_columns(
    rows: Sequence[Row], conversations: Sequence[Any], descriptions: Sequence[Description]
) -> dict[str, list[Value | None]]:
    """The columns that the rewards read, and those for the log. `conversations` has each row's messages, or ABSENT."""
    keys = {key for key in set().union(*rows) if isinstance(key, str)}
    own = keys - {descriptions[0].completion_column, GROUP}
    logged = descriptions[0].logged
    fields = [field for description in descriptions for field in description.fields]
    if any(description.open_ended for description in descriptions):
        fields += [Field(name, name) for name in sorted(own)]
    rewards = [each for description in descriptions for each in (description, *description.descendants())]
    if logged or any(reward.takes_lists for reward in rewards):
        fields.append(MESSAGES_FIELD)
    elif any(field.column == MESSAGES for field in fields):  # A lone reply need not travel twice.
        conversations = [ABSENT if is_one_plain_reply(messages) else messages for messages in conversations]
    if logged:
        fields += [PROMPT_FIELD, GOLD_FIELD]
    wanted: dict[str, list[Field]] = {}
    for field in fields:
        for name in _sources(rows, keys, field.column):
            wanted.setdefault(name, []).append(field)
    named_by = {f.column: user.name for user in rewards if not (user.builtin or user.parts) for f in user.fields}

    columns = {}
    for name, readers in wanted.items():
        values = conversations if name == MESSAGES else _values(rows, name, readers)
        user = next((named_by[field.column] for field in readers if field.column in named_by), None)
        columns[name] = _encoded(values, name, any(field.large for field in readers), user)
    for name in _small_names(rows, own - wanted.keys()) if logged else ():
        if name not in columns:
            small = [value if _is_small(value := lookup(row, name)) else ABSENT for row in rows]
            columns[name] = _encoded(small, name, False, None)
    return {name: column for name, column in columns.items() if column.count(None) < len(column)}


def plain_entries(shared: Row) -> str:
    """A JSON object of those entries that are plain data."""
    encoded = zip(shared, _encoded(list(shared.values()), "", False, None), strict=True)
    return "{" + ",".join(f"{to_json(name)}:{value}" for name, value in encoded if value) + "}"


def _sources(rows: Sequence[Row], keys: set[str], column: str) -> list[str]:
    """Those of a field's alternatives that some row uses."""
    if column in keys or column == MESSAGES:
        return [column]
    # A route names dozens of columns that its cases might use. Those that no row has are not looked for.
    choices = [choice for choice in column.split("|") if {choice, choice.partition(".")[0]} & keys]
    if len(choices) < 2:
        return choices
    present = "|".join(choices)
    used = {source_of(row, present) for row in rows}
    return [choice for choice in choices if choice in used]


def _values(rows: Sequence[Row], name: str, readers: Sequence[Field]) -> list[Any]:
    extent = readers[0].extent if len({field.extent for field in readers}) == 1 else Extent.WHOLE
    values = [_cut(lookup(row, name), extent) for row in rows]
    # A judge and the log read the text of a prompt that also holds images.
    if any(field.column.partition("|")[0] == "prompt" for field in readers):
        return list(map(plain_prompt, values))
    return values


def _cut(value: Any, extent: Extent) -> Any:
    if extent is Extent.TAIL and value is not ABSENT:
        return value[-_TAIL_CHARS:] if isinstance(value, str) else None
    if extent is Extent.LENGTH and hasattr(value, "__len__") and not isinstance(value, str):
        return len(value)
    return value


def _small_names(rows: Sequence[Row], names: set[str]) -> Iterator[str]:
    """The names, and those one level inside them: verl keeps a dataset's own columns in `extra_info`."""
    for name in sorted(names):
        yield name
        inner = {key for row in rows if isinstance(value := row.get(name), dict) for key in value}
        yield from sorted(f"{name}.{key}" for key in inner if isinstance(key, str))


def _is_small(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= _SMALL_CHARS
    return isinstance(value, Real) or getattr(value, "ndim", None) == 0


def _encoded(values: Sequence[Any], name: str, large: bool, named_by: str | None) -> list[Value | None]:
    """Leaves out what is not plain data, unless a user's function asks for it by name."""
    by_identity: dict[int, Value | None] = {id(ABSENT): None}
    by_content: dict[tuple[bool, str], Value] = {}
    for value in values:
        if id(value) in by_identity:
            continue
        try:
            key = _as_text(value, large)
        except NOT_PLAIN as error:
            if named_by:
                raise ColumnError(
                    f"{named_by} takes the column {name!r}, which cannot be sent to the sandbox: {error}. "
                    "Remove that parameter, or give it a column of plain data, such as a file's path."
                ) from None
            by_identity[id(value)] = None
            continue
        if key not in by_content:
            by_content[key] = _within_limit(*key, large)
        by_identity[id(value)] = by_content[key]
    return [by_identity[id(value)] for value in values]


def _as_text(value: Any, large: bool) -> tuple[bool, str]:
    """Text as it is, marked True, or else JSON. Raises one of NOT_PLAIN."""
    if isinstance(value, str):
        return True, value
    try:
        return False, to_json(value)
    except TypeError:
        # A program's tests may be in several columns. If one were left out, the others alone would earn full marks.
        if large and isinstance(value, bytes | list | tuple | dict):
            return True, value.decode(errors="replace") if isinstance(value, bytes) else repr(value)
        raise


def _within_limit(is_text: bool, text: str, large: bool) -> Value:
    if len(text) <= limits.COLUMNS_BYTES and len(small := to_json(text) if is_text else text) <= limits.COLUMNS_BYTES:
        return small
    return LargeValue.of(text, is_text=is_text) if large and len(text) <= limits.LARGE_COLUMNS_BYTES else WITHHELD
