"""`rewardd score`: scores a file's rows as they stream by."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trainer_client import Client
from trainer_client.contract.columns import ABSENT, lookup
from trainer_client.contract.descriptions import Description
from trainer_client.contract.errors import ColumnError, SpecError
from trainer_client.contract.requests import require_columns
from trainer_client.contract.results import Result
from trainer_client.contract.spec import parse_spec

from ..files import failures
from ..files.reading import Row, Table, as_item
from ..files.writing import as_stored, json_lines
from ..settings import Settings
from .batches import BATCH_ROWS, columns_of, connected, in_batches, score_all
from .summary import Summary


def score_file(
    settings: Settings, address: str | None, path: Path, specs: list[str], output: Path | None, group_by: str | None
) -> None:
    """With no specs, the rows must be failure records, and each is scored with its own."""
    specs = [parse_spec(spec).text for spec in dict.fromkeys(specs)]
    table = Table(path)
    with json_lines(output) as write, connected(settings, address) as client:
        described = dict(zip(specs, client.describe(specs), strict=True)) if specs else {}
        columns = columns_of(list(described.values())) | ({group_by} if group_by else set())
        rows = table.rows(columns)
        first = list(itertools.islice(rows, BATCH_ROWS))
        _check_columns([as_item(row, columns) for row in first], described, group_by)

        def work(batch: list[Row]) -> list[dict[str, Result]]:
            items = [as_item(row, columns) for row in batch]
            own = [failures.spec_of(row) for row in batch]  # it refuses a later format, whoever names the reward
            return score_all(client, items, specs, trial=False) if specs else _replay(client, items, own, described)

        summary = Summary(described)
        rows = itertools.chain(first, rows)
        del first
        for batch, scored in in_batches(table, rows, work):
            for row, results in zip(batch, scored, strict=True):
                group = lookup(as_item(row, [group_by]), group_by) if group_by else ABSENT
                summary.add(results, None if group is ABSENT else group)
                write(_with_results(row, results))
    summary.show(group_by)


def _replay(
    client: Client, records: list[Row], specs: list[str | None], described: dict[str, Description]
) -> list[dict[str, Result]]:
    """Scores each failure record with its own spec, which it adds to `described`."""
    by_spec = defaultdict(list)
    for index, spec in enumerate(specs):
        if not spec:
            raise SpecError("No reward was given. Name one, as in --reward accuracy.")
        by_spec[spec].append(index)
    scored: dict[int, dict[str, Result]] = {}
    for spec, indexes in by_spec.items():
        [described[spec]] = client.describe([spec])
        results = score_all(client, [records[index] for index in indexes], [spec], trial=False)
        scored.update(zip(indexes, results, strict=True))
    return [scored[index] for index in range(len(records))]


def _check_columns(items: list[Row], described: Mapping[str, Description], group_by: str | None) -> None:
    require_columns(items, described.values())
    if group_by and all(lookup(item, group_by) is ABSENT for item in items):
        raise ColumnError(f"--group-by names {group_by!r}, which no row has. Choose one of: {', '.join(items[0])}.")


def _with_results(row: Row, results: Mapping[str, Result]) -> Row:
    """Scores from an earlier run are kept, and so is anything else that had the name `rewards`."""
    earlier: Any = row.get("rewards", {})
    if not isinstance(earlier, dict):
        row, earlier = {**row, "input_rewards": earlier}, {}
    return {**row, "rewards": earlier | {spec: as_stored(result) for spec, result in results.items()}}
