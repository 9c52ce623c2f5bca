"""`rewardd report`: reads logs and scored files, and says what the run is learning."""

from __future__ import annotations

import gc
import itertools
import json
from pathlib import Path

from rich.console import Console

from trainer_client.analytics.findings import Kind
from trainer_client.contract.columns import ABSENT, lookup
from trainer_client.contract.errors import ColumnError

from ..files.folders import Tables
from ..files.reading import Row
from ..files.scored import results_in
from ..files.writing import write_whole
from ..observing.report import page
from ..observing.report.diagnosis import Diagnosis, diagnose
from ..observing.report.rows import layout_of, step_of
from ..observing.report.run import Run
from ..observing.report.tables import as_data, spread_table
from ..throttle import printable
from .terminal import decimal, new_table, plain_console, progress, reward_table

_USUAL_BY = "data_source"
_BATCH_ROWS = 128  # Each is gone through several times, which is quicker while it fits in the cache.
_LINES = 10
_REASONS = 5


def report_files(paths: list[Path], by: str | None, html: Path | None, as_json: bool) -> None:
    source = ", ".join(map(str, paths))
    gc.disable()  # Nothing here forms a cycle, and the collector would walk all the open groups again and again.
    try:
        run = _read(Tables(paths, without=html), by, source)
    finally:
        gc.enable()
    diagnosis = diagnose(run)
    if html:
        write_whole(html, page.render(run, diagnosis, source), "--html")
    if as_json:
        print(json.dumps(as_data(run, diagnosis)))
        return
    console = plain_console(stderr=False)
    console.print(f"Read {run.rows:,} rows, which hold {run.completions:,} completions.")
    _show_tables(console, run)
    _show_findings(console, diagnosis)
    console.print(f"\nThe plots and examples are in {html}." if html else "\nFor plots and examples, add --html FILE.")


def _read(tables: Tables, by: str | None, source: str) -> Run:
    batches = tables.batches(most_rows=_BATCH_ROWS)
    first = next(batches)
    has_steps = any(step_of(row.get(layout_of(tuple(row)).step)) is not None for row in first)
    run = Run(by or _usual_by(first), has_steps, tables.place)
    has_column = False
    with progress(tables) as advance:
        for batch in itertools.chain([first], batches):
            has_column = has_column or not by or any(lookup(row, by) is not ABSENT for row in batch)
            run.add(batch)
            advance(len(batch))
    if not run.scored_rows:
        raise ColumnError(
            f"No row of {source} has results under 'rewards'. Give the folder of a --log, or score the rows first: "
            "rewardd score FILE --reward accuracy --output scored.jsonl"
        )
    if not has_column:
        raise ColumnError(f"--by names {by!r}, which no row has. Choose one of: {', '.join(map(str, first[0]))}.")
    run.finish()
    return run


def _usual_by(rows: list[Row]) -> str | None:
    """A route's cases tell datasets apart already."""
    routed = any(result.case for row in rows for result in results_in(row).values())
    return _USUAL_BY if not routed and any(row.get(_USUAL_BY) is not None for row in rows) else None


def _show_tables(console: Console, run: Run) -> None:
    console.print("", reward_table(run.ledger.tallies), sep="\n")
    wholes = [subject for subject in run.ledger.tallies if len(subject.path) == 1 and not subject.case]
    specs = [whole.path[0] for whole in wholes]
    if run.by:
        table = new_table(printable(run.by), *map(printable, specs))
        for value in sorted({subject.case for subject in run.by_value}):
            tallies = (run.by_value.get(whole._replace(case=value)) for whole in wholes)
            table.add_row(printable(value), *(decimal(tally.mean if tally else None) for tally in tallies))
        console.print("", table, sep="\n")

    table = new_table("from step" if run.has_steps else "from row", *map(printable, specs), "characters")
    for stretch in run.timeline.stretches(_LINES):
        means = (decimal(stretch.mean(whole)) for whole in wholes)
        table.add_row(f"{stretch.first:,}", *means, f"{stretch.mean_length or 0:,.0f}")
    console.print("", table, sep="\n")

    for subject, reasons in run.ledger.reasons().items():
        console.print(f"\nWhy {printable(str(subject))} paid nothing:")
        for reason, items, share, _ in reasons[:_REASONS]:
            status = "" if reason.status == "ok" else f"{reason.status}: "
            console.print(printable(f"  {items:,} ({share:.1%}) {status}{reason.phrase}"))
    if shares := ", ".join(f"{entry['reward']} {entry['share']:.0%}" for entry in spread_table(run)):
        console.print(f"\nShares of the spread within groups, which is what GRPO learns from: {printable(shares)}.")
    if count := run.prompts.repeated:
        always, never = run.prompts.always_count, run.prompts.never_count
        console.print(f"Of {count:,} prompts, the policy always solves {always:,} and never {never:,}.")


def _show_findings(console: Console, diagnosis: Diagnosis) -> None:
    """They come last, where a terminal leaves them in view."""
    console.print("\nFindings:" if diagnosis.findings else "\nNo findings.")
    golds = [finding for finding in diagnosis.findings if finding.kind is Kind.SUSPECT_GOLD]
    for finding in diagnosis.findings[: len(diagnosis.findings) - len(golds) + _REASONS]:
        lines = (f"{finding.kind.value}: {finding.claim}", finding.evidence, finding.remedy)
        console.print("\n" + "\n  ".join(printable(line) for line in lines if line))
    if len(golds) > _REASONS:
        console.print(f"\n{len(golds) - _REASONS:,} more golds are suspect. --html and --json list them all.")
