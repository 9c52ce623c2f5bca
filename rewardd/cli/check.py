"""`rewardd check`: audits a dataset, and its rewards, by scoring answers that are made up for each row."""

from __future__ import annotations

import dataclasses
import itertools
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from trainer_client import Client
from trainer_client.columns import ABSENT, lookup
from trainer_client.errors import SpecError
from trainer_client.results import FAULTS, JUDGES, LAYOUTS, Description, Result, Status

from ..files.reading import Row, Table, as_item
from ..settings import Settings
from ..throttle import printable
from . import probes
from .batches import columns_of, connected, in_batches, score_all
from .summary import plain_console

_ROWS_SHOWN = 10
_PROBED_ROWS = 64  # of each batch
_PAYS = "the reward pays for "


class Problem(NamedTuple):
    row: int
    reward: str
    kind: str
    detail: str


def check_file(settings: Settings, address: str | None, path: Path, specs: list[str], as_json: bool) -> int:
    """Returns the exit code."""
    if not specs:
        raise SpecError("No reward was given. Name those that the run will use, as in --reward accuracy.")
    table = Table(path)
    problems: list[Problem] = []
    count = 0
    with connected(dataclasses.replace(settings, failures_mb=0), address) as client:
        descriptions = client._describe(list(dict.fromkeys(specs)))
        columns = columns_of(descriptions) | set(probes.PROMPT_COLUMNS)

        def work(batch: list[Row]) -> list[Problem]:
            items = [as_item(row, columns) for row in batch]
            return [problem for description in descriptions for problem in _audit(client, description, items)]

        for batch, found in in_batches(table, table.rows(columns), work):
            problems += sorted(problem._replace(row=count + problem.row) for problem in found)
            count += len(batch)
    ungradable = [problem for problem in problems if not problem.kind.startswith(_PAYS)]
    exploits = [problem for problem in problems if problem.kind.startswith(_PAYS)]
    if as_json:
        report = {"rows": count, "problems": _listed(ungradable)}
        print(json.dumps(report | {"exploits": _listed(exploits)} if exploits else report))
    _report(count, ungradable, exploits, stderr=as_json)
    return 1 if ungradable else 0


def _audit(client: Client, description: Description, items: list[Row]) -> Iterator[Problem]:
    spec = description.spec.text

    def score(completions: dict[int, str]) -> dict[int, Result]:
        made = [probes.with_completion(items[row], description, text) for row, text in completions.items()]
        scored = score_all(client, made, [spec], trial=True)
        return {row: results[spec] for row, results in zip(completions, scored, strict=True)}

    answers = {}
    for row, item in enumerate(items):
        if absent := [
            f
            for f in description.fields
            if not f.optional and lookup(item, f.column) is ABSENT and f.name != "completion_ids"
        ]:
            remedy = (
                f"The row has: {', '.join(item)}. Name the right one with {description.name}:{absent[0].name}=COLUMN"
            )
            yield Problem(row, spec, "a column is missing", f"there is no column {absent[0].column!r}. {remedy}")
        elif (answer := probes.right_answer(item, description)) is None:
            yield Problem(row, spec, "the task has no solution", "no expression of these numbers equals the target")
        else:
            answers[row] = answer

    sound = []
    for row, result in score(answers).items():
        if result.status is Status.BAD_INPUT:
            yield Problem(row, spec, "the gold or another field is empty or unreadable", result.detail)
        elif result.status in FAULTS:
            yield Problem(row, spec, "the reward fails on the gold itself", f"{result.status}: {result.detail}")
        elif description.name in JUDGES and answers[row] and result.extras.get("acc", result.reward) != 1:
            detail = f"given as the answer, it was read as {result.answer!r}: {result.detail}"
            yield Problem(row, spec, "the gold does not match itself", detail)
        else:
            sound.append(row)

    # A layout reward is meant to pay for any answer in the right wrapping, and cosine pays less than 0 for these.
    for what, make in probes.WORTHLESS.items() if description.name not in LAYOUTS else ():
        tried = {row: text for row in sound[:_PROBED_ROWS] if (text := make(items[row], description)) is not None}
        for row, result in score(tried).items():
            if result.status is Status.OK and (result.reward or 0) > max(description.floor, 0):
                yield Problem(row, spec, _PAYS + what, f"it gave {result.reward:g} to {tried[row][:80]!r}")


def _listed(problems: list[Problem]) -> list[dict[str, object]]:
    return [{"row": row, "reward": reward, "detail": f"{kind}: {detail}"} for row, reward, kind, detail in problems]


def _report(count: int, ungradable: list[Problem], exploits: list[Problem], *, stderr: bool) -> None:
    console = plain_console(stderr=stderr)
    by_kind = defaultdict(list)
    for problem in itertools.chain(ungradable, exploits):
        by_kind[problem.reward, problem.kind].append(problem)
    for (reward, kind), found in by_kind.items():
        rows = ", ".join(str(problem.row) for problem in found[:_ROWS_SHOWN]) + ", …" * (len(found) > _ROWS_SHOWN)
        console.print(printable(f"{reward}: {kind}, in {len(found):,} of the rows: {rows}"))
        console.print(printable(f"  row {found[0].row}: {found[0].detail}"))
    bad = len({problem.row for problem in ungradable})
    verdict = f"{bad:,} cannot be graded. Mend or drop them (rows count from 0)." if bad else "All can be graded."
    console.print(f"Checked {count:,} rows. {verdict}")
    if exploits:
        names = ", ".join(dict.fromkeys(problem.reward for problem in exploits))
        console.print(printable(f"A policy could earn reward from {names} without solving anything. Tighten it first."))
