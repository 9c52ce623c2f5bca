"""Turns a file's row into an item. Its columns may be in another letter case, or go by the names in verl's dumps."""

import functools
from collections.abc import Collection
from typing import Any

from trainer_client.contract.columns import ABSENT, label_columns, lookup, source_of

from .records import is_from_service, own_columns, own_name

_VERL_COMPLETION, _VERL_PROMPT, _VERL_LABEL = "output", "input", "gts"


def as_item(row: dict[str, Any], columns: Collection[str]) -> dict[str, Any]:
    """The row's own columns, and each wanted one that it has only under another name."""
    if is_from_service(row):  # The service read it by these very names.
        return own_columns(row)
    row = own_columns(row)
    folded = {str(name).strip().casefold(): value for name, value in row.items()}
    if _VERL_COMPLETION in folded and _VERL_LABEL in folded:
        texts = {"completion": folded[_VERL_COMPLETION], "prompt": folded.get(_VERL_PROMPT)}
        folded = texts | label_columns(folded[_VERL_LABEL]) | folded
    wanted = _heads(frozenset(columns))
    return {name: folded[name.casefold()] for name in wanted if name.casefold() in folded} | row


def header_names(columns: Collection[str]) -> set[str]:
    """The names, in lower case, of which a table's header must have one to give any of these columns."""
    return {name.casefold() for name in _heads(frozenset(columns))} | {_VERL_LABEL}


def column_in(row: dict[str, Any], item: dict[str, Any], column: str) -> str:
    """What a row calls the column that gave its item's field a value. It is empty if the value is null or missing."""
    if not (source := source_of(item, column)) or lookup(item, source) is None:
        return ""
    if is_from_service(row):
        return own_name(source)
    if lookup(row, source) is not ABSENT:
        return source
    spellings = {str(name).strip().casefold(): name for name in row}
    return spellings.get(source.casefold()) or spellings.get(_VERL_LABEL, source)


@functools.lru_cache
def _heads(columns: frozenset[str]) -> set[str]:
    return {name for column in columns for choice in column.split("|") for name in (choice, choice.partition(".")[0])}
