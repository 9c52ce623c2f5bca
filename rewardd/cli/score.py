"""`rewardd score`: scores the rows of files as they stream by."""

from __future__ import annotations

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from trainer_client import Client
from trainer_client.contract.columns import ABSENT, lookup
from trainer_client.contract.descriptions import Description
from trainer_client.contract.errors import ColumnError, SpecError
from trainer_client.contract.requests import require_columns
from trainer_client.contract.results import Result
from trainer_client.contract.spec import parse_spec

from ..files import failures
from ..files.folders import Tables
from ..files.reading import Row, as_item
from ..files.scored import results_in, stored
from ..files.writing import json_lines
from ..settings import Settings
from .batches import columns_of, connected, in_batches, score_all
from .differences import Differences, earlier_result
from .summary import Summary

_DIFFERENCES_LISTED = 20


def score_files(
    settings: Settings,
    address: str | None,
    paths: list[Path],
    specs: list[str],
    output: Path | None,
    group_by: str | None,
    compare: str | None,
) -> None:
    """With no specs, the rows must be failure records or scored already, and each is scored with its own."""
    specs = [parse_spec(spec).text for spec in dict.fromkeys(specs)]
    tables = Tables(paths, without=output)
    if settings.log and any(_overlap(path, settings.log) for path in paths):
        settings = dataclasses.replace(settings, log=None)  # Its rows would be logged twice, and push out the oldest.
    with json_lines(output) as write, connected(settings, address) as client:
        described = dict(zip(specs, client.describe(specs), strict=True)) if specs else {}
        flags = {flag: column for flag, column in (("--group-by", group_by), ("--compare", compare)) if column}
        columns = columns_of(list(described.values())) | set(flags.values())
        batches = tables.batches(columns)
        batches = itertools.chain([_checked(next(batches), columns, described, flags)], batches)

        def work(batch: list[Row]) -> list[dict[str, Result]]:
            items = [as_item(row, columns) for row in batch]
            own = list(map(_own_specs, batch))  # This refuses a later format, whoever names the reward.
            return score_all(client, items, specs, trial=False) if specs else _replay(client, items, own, described)

        summary = Summary(described, tables.place)
        for batch, scored in in_batches(tables, batches, work):
            for number, (row, results) in enumerate(zip(batch, scored, strict=True), summary.rows):
                mark = {"differs": _differs(summary, number, row, results, compare)} if compare else {}
                if output:
                    write(_with_results(row, results, described) | mark)
            summary.add(scored, [_value(row, group_by) if group_by else None for row in batch])
    summary.show(group_by)


def _own_specs(row: Row) -> list[str]:
    return [spec] if (spec := failures.spec_of(row)) else list(results_in(row))


def _replay(
    client: Client, records: list[Row], specs: list[list[str]], described: dict[str, Description]
) -> list[dict[str, Result]]:
    """Scores each row with its own specs, which it adds to `described`."""
    by_spec = defaultdict(list)
    for index, own in enumerate(specs):
        if not own:
            raise SpecError("No reward was given. Name one, as in --reward accuracy.")
        for spec in own:
            by_spec[spec].append(index)
    scored: list[dict[str, Result]] = [{} for _ in records]
    for spec, indexes in by_spec.items():
        [description] = client.describe([spec])
        described[spec], columns = description, columns_of([description])
        items = [as_item(records[index], columns) for index in indexes]
        for index, results in zip(indexes, score_all(client, items, [spec], trial=False), strict=True):
            scored[index] |= results
    return scored


def _checked(
    batch: list[Row], columns: set[str], described: Mapping[str, Description], flags: Mapping[str, str]
) -> list[Row]:
    """Returns the first batch, once it has shown every column that the rewards and the flags name."""
    items = [as_item(row, columns) for row in batch]
    require_columns(items, described.values())
    for flag, column in flags.items():
        if all(lookup(item, column) is ABSENT for item in items):
            raise ColumnError(f"{flag} names {column!r}, which no row has. Choose one of: {', '.join(items[0])}.")
    return batch


def _differs(summary: Summary, number: int, row: Row, results: Mapping[str, Result], column: str) -> bool:
    """A row without the column is not compared. In TRL's log, each row has only one of the rewards."""
    spec, result = next(iter(results.items()))
    names = spec, f"the column {column}"
    differences = summary.differences.setdefault(names, Differences(names, _DIFFERENCES_LISTED))
    value = lookup(as_item(row, [column]), column)
    return value is not ABSENT and differences.add(number, result, earlier_result(value, column, number))


def _value(row: Row, column: str) -> Any:
    value = lookup(as_item(row, [column]), column)
    return None if value is ABSENT else value


def _overlap(one: Path, other: Path) -> bool:
    one, other = one.resolve(), other.resolve()
    return one.is_relative_to(other) or other.is_relative_to(one)


def _with_results(row: Row, results: Mapping[str, Result], described: Mapping[str, Description]) -> Row:
    """Scores from an earlier run are kept, and so is anything else that had the name `rewards`."""
    earlier: Any = row.get("rewards", {})
    if not isinstance(earlier, dict):
        row, earlier = {**row, "input_rewards": earlier}, {}
    new = msgspec.to_builtins({spec: stored(described[spec], result) for spec, result in results.items()})
    return {**row, "rewards": earlier | new}
