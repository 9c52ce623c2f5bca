"""`rewardd check`: audits a dataset and its rewards before a run."""

from __future__ import annotations

import dataclasses
import json
from collections import defaultdict
from pathlib import Path

from trainer_client.contract.errors import SpecError

from ..files.folders import Tables
from ..files.reading import Row, as_item
from ..settings import Settings
from ..throttle import printable
from .audit import PROMPT_COLUMNS, Finding, Gravity, audit
from .batches import columns_of, connected, in_batches
from .terminal import plain_console

_ROWS_SHOWN = 10


def check_files(settings: Settings, address: str | None, paths: list[Path], specs: list[str], as_json: bool) -> int:
    """Returns the exit code."""
    if not specs:
        raise SpecError("No reward was given. Name those that the run will use, as in --reward accuracy.")
    tables = Tables(paths)
    findings: dict[Gravity, list[Finding]] = {gravity: [] for gravity in Gravity}
    count = 0
    with connected(dataclasses.replace(settings, failures_mb=0, log=None), address) as client:
        descriptions = client.describe(list(dict.fromkeys(specs)))
        columns = columns_of(descriptions) | set(PROMPT_COLUMNS)

        def work(batch: list[Row]) -> list[Finding]:
            items = {place: as_item(row, columns) for place, row in enumerate(batch)}
            return [finding for description in descriptions for finding in audit(client, description, items)]

        for batch, found in in_batches(tables, tables.batches(columns), work):
            for finding in sorted(found, key=lambda finding: finding.row):
                findings[finding.gravity].append(finding._replace(row=count + finding.row))
            count += len(batch)
    if as_json:
        listed = {gravity.value: [_as_json(f, tables) for f in found] for gravity, found in findings.items() if found}
        print(json.dumps({"rows": count, "problems": []} | listed))
    _report(tables, count, findings, stderr=as_json)
    return 1 if findings[Gravity.UNGRADABLE] else 0


def _as_json(finding: Finding, tables: Tables) -> dict[str, object]:
    detail = f"{finding.what}: {finding.detail}" if finding.detail else finding.what
    entry: dict[str, object] = {"row": finding.row, "reward": finding.reward, "detail": detail}
    if finding.case:
        entry["case"] = finding.case
    if origin := tables.origin(finding.row):
        entry |= {"file": str(origin[0]), "row_in_file": origin[1]}
    return entry


def _report(tables: Tables, count: int, findings: dict[Gravity, list[Finding]], *, stderr: bool) -> None:
    console = plain_console(stderr=stderr)
    alike = defaultdict(list)
    for finding in (finding for found in findings.values() for finding in found):
        alike[finding.reward + (f", case {finding.case}" if finding.case else ""), finding.what].append(finding)
    for (subject, what), found in alike.items():
        rows = ", ".join(str(finding.row) for finding in found[:_ROWS_SHOWN]) + ", …" * (len(found) > _ROWS_SHOWN)
        console.print(printable(f"{subject}: {what}, in {len(found):,} of the rows: {rows}"))
        if found[0].detail:
            console.print(printable(f"  {tables.place(found[0].row)}: {found[0].detail}"))
    bad = len({finding.row for finding in findings[Gravity.UNGRADABLE]})
    verdict = f"{bad:,} cannot be graded. Mend or drop them (rows count from 0)." if bad else "All can be graded."
    console.print(f"Checked {count:,} rows. {verdict}")
    if exploits := findings[Gravity.EXPLOIT]:
        names = ", ".join(dict.fromkeys(finding.reward for finding in exploits))
        console.print(printable(f"A policy could earn reward from {names} without solving anything. Tighten it first."))
