"""`rewardd report`: reads logs and scored files, and says what the runs are learning."""

import contextlib
import json
from pathlib import Path

import numpy
from rich.console import Console

from trainer_client.analytics.findings import Kind

from ..files.writing import output_file
from ..observing import views
from ..observing.report import page
from ..observing.report.database import Database, open_database
from ..observing.report.diagnosis import Diagnosis
from ..observing.report.export import format_of_prompts, write_prompts
from ..observing.report.run import Run, runs_in
from ..observing.report.tables import as_data
from ..throttle import printable
from .terminal import decimal, new_table, plain_console, progress, reward_table

_LINES = 10
_LISTED = 5


def report_files(paths: list[Path], by: str | None, html: Path | None, as_json: bool, prompts: Path | None) -> None:
    options = format_of_prompts(prompts) if prompts else ""
    with open_database(paths, by, filter(None, (html, prompts))) as database, contextlib.ExitStack() as drafts:
        inputs = [file.table.path for file in database.spool.changed()]
        html_draft = html and drafts.enter_context(output_file(html, "--html", inputs))
        prompts_draft = prompts and drafts.enter_context(output_file(prompts, "--prompts", inputs))
        read_with_progress(database)
        diagnoses = [Diagnosis(run) for run in runs_in(database)]
        if html_draft:
            html_draft.write_text(views.render("report.html", **page.contents(diagnoses)), "utf-8", "replace")
        if prompts_draft:
            write_prompts(database, prompts_draft, options)
        drafts.close()
        if as_json:
            print(json.dumps(as_data(diagnoses)))
        else:
            _show(diagnoses, html)


def read_with_progress(database: Database) -> None:
    with progress("Read") as show:
        database.refresh(show)


def _show(diagnoses: list[Diagnosis], html: Path | None) -> None:
    console, runs = plain_console(stderr=False), [diagnosis.run for diagnosis in diagnoses]
    completions = sum(run.completions for run in runs)
    console.print(f"Read {runs[0].database.rows:,} rows, which hold {completions:,} completions.")
    for diagnosis in diagnoses:
        if runs[1:]:
            console.print(f"\n== {printable(diagnosis.run.name)} ==")
        _show_tables(console, diagnosis.run)
        if not diagnosis.run.is_evaluation:
            _show_signal(console, diagnosis)
    # The findings come last, where a terminal leaves them in view.
    for diagnosis in diagnoses:
        if diagnosis.leads or not diagnosis.run.is_evaluation:
            _show_findings(console, diagnosis, f" in {printable(diagnosis.run.name)}" if runs[1:] else "")
    where = f"The plots and examples are in {html}." if html else "For plots and examples, add --html FILE."
    console.print(f"\n{where} To read the rollouts, use `rewardd view`.")


def _show_tables(console: Console, run: Run) -> None:
    console.print("", reward_table(run.subjects.tallies), sep="\n")
    specs = [printable(str(whole)) for whole in run.wholes]
    if run.values:
        table = new_table(printable(run.values.column or ""), *specs)
        for value in sorted({subject.case for subject in run.values.tallies}):
            tallies = (run.values.tallies.get(whole._replace(case=value)) for whole in run.wholes)
            table.add_row(printable(value), *(decimal(tally.mean if tally else None) for tally in tallies))
        console.print("", table, sep="\n")

    ks = run.ks if run.is_evaluation else []
    table = new_table(f"from {run.unit}", *specs, *(f"pass@{k}" for k in ks), "characters")
    courses, timeline = [run.subjects.courses[whole] for whole in run.wholes], run.timeline
    ratios = [(course.total, course.rewarded) for course in courses] + [run.pass_at(k, "") for k in ks]
    for part in numpy.array_split(numpy.arange(1, run.stretches), min(_LINES, run.stretches - 1)):
        means = (
            decimal(sums[part].sum() / count if (count := counts[part].sum()) else None) for sums, counts in ratios
        )
        length = timeline.chars[part].sum() / timeline.completions[part].sum()
        table.add_row(f"{timeline.first[part[0]]:,.0f}", *means, f"{length:,.0f}")
    console.print("", table, sep="\n")


def _show_signal(console: Console, diagnosis: Diagnosis) -> None:
    run, rates = diagnosis.run, diagnosis.prompts.rates
    for subject, reasons in run.ledger.reasons().items():
        console.print(f"\nWhy {printable(str(subject))} paid nothing:")
        for reason, items, share, _ in reasons:
            status = "" if reason.status == "ok" else f"{reason.status}: "
            console.print(printable(f"  {items:,} ({share:.1%}) {status}{reason.phrase}"))
    if run.criteria:
        console.print("\nThe criteria that are missed most:")
        for criterion in run.criteria[:_LISTED]:
            console.print(printable(f"  {criterion.missed:,} of {criterion.items:,}: {criterion.criterion}"))
    if shares := ", ".join(f"{spec} {share:.0%}" for spec, share in run.shares().items()):
        console.print(f"\nShares of the spread within groups, which is what GRPO learns from: {printable(shares)}.")
    if rates.repeated:
        console.print(
            f"Of {rates.repeated:,} prompts, the policy always solves {rates.always:,} and never {rates.never:,}."
        )


def _show_findings(console: Console, diagnosis: Diagnosis, where: str) -> None:
    for note in diagnosis.notes:
        console.print(f"\n{note}")
    if diagnosis.leads or not diagnosis.is_too_small:
        console.print(f"\nFindings{where}:" if diagnosis.leads else f"\nNo findings{where}.")
    found = [lead.finding for lead in diagnosis.leads]
    golds = sum(finding.kind is Kind.SUSPECT_GOLD for finding in found)
    for finding in found[: len(found) - golds + _LISTED]:
        lines = (f"{finding.kind.value}: {finding.claim}", finding.evidence, finding.remedy)
        console.print("\n" + "\n  ".join(printable(line) for line in lines if line))
    if golds > _LISTED:
        console.print(f"\n{golds - _LISTED:,} more golds are suspect. --html and --json list them all.")
