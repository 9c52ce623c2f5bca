"""`rewardd check`: audits a dataset and its rewards before a run."""

import dataclasses
import functools
import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from trainer_client import Client
from trainer_client.contract.columns import ABSENT
from trainer_client.contract.descriptions import Description
from trainer_client.contract.errors import SpecError

from ..files.folders import Tables
from ..files.items import as_item
from ..files.reading import Row
from ..files.writing import row_writer
from ..settings import Settings
from ..throttle import printable
from .audit import COST_UNITS, PROMPT_COLUMNS, Audit, Gravity, RowFinding
from .batches import columns_of, connected, in_batches, require_flagged, value_in
from .references import completions_in, prove
from .terminal import plain_console

Findings = dict[Gravity, list[RowFinding]]

_ROWS_SHOWN, _DETAILS_SHOWN = 10, 5


def check_files(
    settings: Settings,
    address: str | None,
    paths: list[Path],
    specs: list[str],
    as_json: bool,
    reference: str | None,
    keep: Path | None,
) -> int:
    """Returns the exit code."""
    if not specs:
        raise SpecError("No reward was given. Name those that the run will use, as in --reward accuracy.")
    if as_json and str(keep) == "-":
        raise SpecError("--json and --keep - would both write to standard output. Give --keep a file.")
    tables = Tables(paths)
    findings: Findings = {gravity: [] for gravity in Gravity}
    usage: defaultdict[str, Counter[str]] = defaultdict(Counter)
    settings = dataclasses.replace(settings, failures_mb=0, log=None)
    with row_writer(keep, "--keep", tables.files, like_input=True) as write, connected(settings, address) as client:
        descriptions = client.describe(list(dict.fromkeys(specs)))
        batches = tables.batches(columns_of(descriptions) | set(filter(None, (*PROMPT_COLUMNS, reference))))
        require_flagged(first := next(batches), {"--reference": reference})
        work = functools.partial(_check_batch, client, descriptions, reference)
        for start, batch, (found, audit) in in_batches(itertools.chain([first], batches), work):
            for spec, counts in audit.usage.items():
                usage[spec].update(counts)
            for finding in sorted(found, key=lambda finding: finding.row):
                findings[finding.gravity].append(finding._replace(row=start + finding.row))
            for place in sorted(set(range(len(batch))) - _ungradable(found)):
                write(batch[place])
            count = start + len(batch)
    verdict = list(_verdict(count, findings, reference, keep))
    del findings[Gravity.UNPROVED]
    estimates = [_estimate(spec, counts) for spec, counts in usage.items() if counts["graded"] and counts["rows"]]
    if as_json:
        listed = {gravity.value: [_as_json(f, tables) for f in found] for gravity, found in findings.items() if found}
        listed |= {"estimates": [entry for entry, _ in estimates]} if estimates else {}
        print(json.dumps({"rows": count, "problems": []} | listed))
    console = plain_console(stderr=as_json or str(keep) == "-")
    for line in (*_by_kind(tables, findings), *(sentence for _, sentence in estimates), *verdict):
        console.print(printable(line))
    return 1 if findings[Gravity.UNGRADABLE] else 0


def _check_batch(
    client: Client, descriptions: Sequence[Description], reference: str | None, batch: list[Row]
) -> tuple[list[RowFinding], Audit]:
    """A row's reference is tried with each reward that has found no problem in the row already."""
    columns = columns_of(descriptions) | set(PROMPT_COLUMNS)
    items = {place: as_item(row, columns) for place, row in enumerate(batch)}
    given = enumerate(value_in(row, reference) for row in batch) if reference else ()
    references = {place: value for place, value in given if value not in (ABSENT, None, "", [])}
    audit = Audit(client, references)
    audited = [(description, list(audit.findings(description, items))) for description in descriptions]
    trials = {row: (items[row], completions_in(value, audit.readers[row])) for row, value in references.items()}
    for description, found in audited:
        found += prove(audit, description, {row: trials[row] for row in trials.keys() - _ungradable(found)})
    return [finding for _, found in audited for finding in found], audit


def _ungradable(found: list[RowFinding]) -> set[int]:
    return {finding.row for finding in found if finding.gravity is Gravity.UNGRADABLE}


def _estimate(spec: str, usage: Counter[str]) -> tuple[dict[str, object], str]:
    """What one rollout of each row will cost a served model, as an entry of `--json` and as a sentence."""
    totals = {unit: round(usage[unit] / usage["graded"] * usage["rows"]) for unit in COST_UNITS}
    requests, prompt, completion = totals.values()
    return {"reward": spec, "rows": usage["rows"], **totals}, (
        f"{spec}: {'at most' if usage['spared'] else 'about'} {requests:,} requests, {prompt:,} prompt tokens and "
        f"{completion:,} completion tokens for one rollout of each of {usage['rows']:,} rows, plus the rollout's own "
        "tokens in each request."
    )


def _as_json(finding: RowFinding, tables: Tables) -> dict[str, object]:
    detail = f"{finding.what}: {finding.detail}" if finding.detail else finding.what
    detail += f". {finding.cure}" if finding.cure else ""
    entry: dict[str, object] = {"row": finding.row, "reward": finding.reward, "detail": detail}
    if finding.case:
        entry["case"] = finding.case
    if origin := tables.origin(finding.row):
        entry |= {"file": str(origin[0]), "row_in_file": origin[1]}
    return entry


def _by_kind(tables: Tables, findings: Findings) -> Iterator[str]:
    alike = defaultdict(list)
    for finding in itertools.chain(*findings.values()):
        subject = finding.reward + (f", case {finding.case}" if finding.case else "")
        alike[subject, finding.what, finding.cure].append(finding)
    for (subject, what, cure), found in alike.items():
        rows = ", ".join(str(finding.row) for finding in found[:_ROWS_SHOWN]) + ", …" * (len(found) > _ROWS_SHOWN)
        yield f"{subject}: {what}, in {len(found):,} of the rows: {rows}"
        # Rows of one kind can have different cures, such as a package for one and another mode for the next.
        first_rows = {finding.detail: finding.row for finding in reversed(found)}
        details = Counter(finding.detail for finding in found if finding.detail)
        for detail, _ in details.most_common(_DETAILS_SHOWN if found[0].gravity is Gravity.UNGRADABLE else 1):
            yield f"  {tables.place(first_rows[detail])}: {detail}"
        if cure:
            yield f"  {cure}"
    yield from tables.losses().sentences()


def _verdict(count: int, findings: Findings, reference: str | None, keep: Path | None) -> Iterator[str]:
    bad = _ungradable(findings[Gravity.UNGRADABLE])
    unproved = dict.fromkeys((finding.reward, finding.row) for finding in findings[Gravity.UNPROVED])
    doubts = Counter(reward for reward, row in unproved if row not in bad)
    if bad:
        yield f"Checked {count:,} rows. {len(bad):,} cannot be graded. Mend or drop them (rows count from 0)."
    else:
        yield f"Checked {count:,} rows. {'No problem was found.' if doubts else 'All can be graded.'}"
    why = f"They have no {reference!r}." if reference else "Name a column of right completions with --reference."
    for reward, rows in doubts.items():
        yield f"It is not proved that {reward} pays a right completion, in {rows:,} of the rows. {why}"
    if keep:
        yield f"Kept {count - len(bad):,} of the rows in {keep}."
    if exploits := findings[Gravity.EXPLOIT]:
        names = ", ".join(dict.fromkeys(finding.reward for finding in exploits))
        yield f"A policy could earn reward from {names} without solving anything. Tighten it first."
