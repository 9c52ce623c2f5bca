"""`rewardd score`: scores the rows of files as they stream by."""

import dataclasses
import itertools
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from trainer_client import Client
from trainer_client.contract.columns import ABSENT
from trainer_client.contract.descriptions import Description
from trainer_client.contract.errors import SpecError
from trainer_client.contract.framing import Framing, FramingFinder
from trainer_client.contract.requests import require_columns
from trainer_client.contract.results import Result, Status
from trainer_client.contract.spec import parse_spec

from ..files import records
from ..files.folders import Tables
from ..files.items import as_item, column_in
from ..files.reading import Row
from ..files.replay import ReplaySettings
from ..files.scored import results_in, stored
from ..files.writing import row_writer
from ..settings import Settings
from ..throttle import printable
from .batches import columns_of, connected, in_batches, require_flagged, score_all, value_in
from .differences import Differences, earlier_result
from .summary import Summary

log = logging.getLogger(__name__)

_DIFFERENCES_LISTED = 20


class _Order(NamedTuple):
    """A row, and how it is to be scored."""

    row: Row
    item: Row
    specs: tuple[str, ...]
    framing: Framing


def score_files(
    settings: Settings,
    address: str | None,
    paths: list[Path],
    specs: list[str],
    output: Path | None,
    group_by: str | None,
    compare: str | None,
    given: frozenset[str],
) -> None:
    """With no specs, the rows must be scored already, and each is scored with its own.

    `given` names the settings that the user chose. Stored rows are scored within their own limits otherwise.
    """
    specs = [parse_spec(spec).text for spec in dict.fromkeys(specs)]
    tables = Tables(paths)
    earlier = tables.settings()
    settings = earlier.limiting(settings, given)
    if settings.log and any(_overlap(path, settings.log) for path in paths):
        settings = dataclasses.replace(settings, log=None)  # Its rows would be logged twice.
    used = ReplaySettings() if address else ReplaySettings.of(settings)
    with row_writer(output, "--output", tables.files) as write, connected(settings, address) as client:
        scoring = _Scoring(client, specs, earlier.command(*map(str, paths)) if earlier.loads_more_than(used) else None)
        descriptions = scoring.describe(specs)
        batches = tables.batches(columns_of(descriptions) | set(filter(None, (group_by, compare))))
        first = next(batches)
        if not any(row.get("left_out") for row in first):
            require_columns([as_item(row, columns_of(descriptions)) for row in first], descriptions)
        require_flagged(first, {"--group-by": group_by, "--compare": compare})

        summary = Summary(scoring.described, tables.place)
        for start, orders, scored in in_batches(map(scoring.orders, itertools.chain([first], batches)), scoring.score):
            for number, (order, results) in enumerate(zip(orders, scored, strict=True), start):
                mark = {"differs": _differs(summary, number, order.row, results, compare)} if compare else {}
                if output:
                    write(_record(order, number, results, scoring, used) | mark)
            prompts = [value_in(order.row, group_by) if group_by else None for order in orders]
            summary.add(scored, [None if prompt is ABSENT else prompt for prompt in prompts])
    summary.show(group_by, tables.losses())


class _Scoring:
    """Scores rows with the specs that were given, or else each with its own.

    `whole_command` is the one that also loads the plugins and the configuration with which the rows were scored.
    """

    def __init__(self, client: Client, specs: Sequence[str], whole_command: str | None) -> None:
        self.described: dict[str, Description] = {}
        self._client, self._specs, self._whole_command = client, tuple(specs), whole_command
        self._finder = FramingFinder(log.warning)

    def describe(self, specs: Sequence[str]) -> list[Description]:
        try:
            if new := [spec for spec in specs if spec not in self.described]:
                self.described.update(zip(new, self._client.describe(new), strict=True))
        except SpecError as error:
            if not self._whole_command:
                raise
            remedy = f"If you trust the code that these rows were scored with, run: {printable(self._whole_command)}"
            raise SpecError(f"{error} {remedy}") from None
        return [self.described[spec] for spec in specs]

    def orders(self, rows: list[Row]) -> list[_Order]:
        """It runs for one batch after the other, so a file is always read with the same framing."""
        own = [(spec,) if (spec := records.failed_spec(row)) else tuple(results_in(row)) for row in rows]
        if not self._specs and not all(own):
            raise SpecError("No reward was given. Name one, as in --reward accuracy.")
        descriptions = self.describe(self._specs or list(dict.fromkeys(itertools.chain(*own))))
        columns = columns_of(descriptions)
        items = [as_item(row, columns) for row in rows]
        framings = [self._stored_framing(row, specs) for row, specs in zip(rows, own, strict=True)]
        unsettled = [item for item, framing in zip(items, framings, strict=True) if framing is None]
        found = self._finder.observe(unsettled, descriptions)
        return [
            _Order(row, item, self._specs or specs, found if framing is None else framing)
            for row, item, specs, framing in zip(rows, items, own, framings, strict=True)
        ]

    def _stored_framing(self, row: Row, own: Sequence[str]) -> Framing | None:
        """That nothing was found holds only for the record's own rewards, since they may read no tags."""
        framing = records.framing_of(row)
        return framing if framing or set(self._specs) <= set(own) else None

    def score(self, orders: list[_Order]) -> list[dict[str, Result]]:
        """A function that takes lists may compare its items, so it gets each logged call as it first did."""
        rewards = [each for whole in list(self.described.values()) for each in (whole, *whole.descendants())]
        by_call = any(reward.takes_lists for reward in rewards)
        alike = defaultdict(list)
        for index, order in enumerate(orders):
            alike[order.specs, order.framing, by_call and records.call_of(order.row)].append(index)
        scored: list[dict[str, Result]] = [{} for _ in orders]
        for (specs, framing, _), indexes in alike.items():
            items = [orders[index].item for index in indexes]
            for index, results in zip(indexes, score_all(self._client, items, specs, framing), strict=True):
                row = orders[index].row
                scored[index] = {spec: _if_whole(row, self.described[spec], results[spec]) for spec in specs}
        return scored


def _if_whole(row: Row, description: Description, result: Result) -> Result:
    """A stored row may lack a value that a reward read. With only some of its tests, a wrong program would pass."""
    if not row.get("left_out"):
        return result
    for reward, its in ((description, result), *description.walk(result)):
        if not its.parts and (column := records.lacks_column(row, reward)):
            detail = f"the value of {column!r} was not kept with this row"
            return Result(description.spec.ungraded, Status.BAD_INPUT, detail=detail, reason="a value was not kept")
    return result


def _record(order: _Order, number: int, results: Mapping[str, Result], scoring: _Scoring, used: ReplaySettings) -> Row:
    def source(column: str) -> str:
        return column_in(order.row, order.item, column)

    new = {spec: stored(scoring.described[spec], result, source) for spec, result in results.items()}
    record = records.scored_record(order.row, number, new)
    if order.framing:
        record["found"] = records.found_in(order.framing)
    if used != ReplaySettings() or "settings" in record:
        record["settings"] = msgspec.to_builtins(used)
    return record


def _differs(summary: Summary, number: int, row: Row, results: Mapping[str, Result], column: str) -> bool:
    """A row without the column is not compared. In TRL's log, each row has only one of the rewards."""
    spec, result = next(iter(results.items()))
    names = spec, f"the column {column}"
    differences = summary.differences.setdefault(names, Differences(names, _DIFFERENCES_LISTED))
    value = value_in(row, column)
    return value is not ABSENT and differences.add(number, result, earlier_result(value, column, number))


def _overlap(one: Path, other: Path) -> bool:
    one, other = one.resolve(), other.resolve()
    return one.is_relative_to(other) or other.is_relative_to(one)
