"""The combination that sends each item to the reward for its dataset."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from trainer_client.contract.batches import Batch, Value, decode
from trainer_client.contract.columns import ABSENT, GOLD_COLUMNS, to_json
from trainer_client.contract.descriptions import Description
from trainer_client.contract.results import MISSING, Result, Status
from trainer_client.contract.routing import case_for
from trainer_client.contract.totals import Pair, combined

from ..call import Call, all_of
from ..seam import Reward, clip, stream

_GOLD_PARAMETERS = {"solution", "label", "answer", "gold"}  # What a reward may call the field that is its gold.


class RouteCase(NamedTuple):
    key: str
    reward: Reward | None  # None skips the item.


class _Unroutable(Exception):
    def __init__(self, reason: str, detail: str) -> None:
        self.result = Result(None, Status.BAD_INPUT, detail=clip(detail), reason=reason)


class _RowTask(NamedTuple):
    """One of a row's tasks. Where the row has a list of them, each has its own golds, by column."""

    place: int
    slot: int
    golds: Mapping[str, Value]


def gold_columns(description: Description) -> set[str]:
    """The columns that hold a gold for this reward or its parts. In a row of several tasks, each holds a list."""
    fields = [field for each in (description, *description.descendants()) for field in each.fields]
    return {f.column for f in fields if f.name in _GOLD_PARAMETERS or set(GOLD_COLUMNS) & set(f.column.split("|"))}


@dataclass(frozen=True)
class Route:
    """The first case whose glob matches the column's value wins. A list of values gets the sum over its cases."""

    column: str
    cases: Mapping[str, RouteCase]
    default: RouteCase | None

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        cases_of = functools.cache(self._cases_of)
        tasks: defaultdict[str, list[_RowTask]] = defaultdict(list)  # By the spec of their reward.
        taken: dict[int, Sequence[RouteCase]] = {}
        found: defaultdict[int, dict[int, Pair]] = defaultdict(dict)
        for place, value in enumerate(batch.column(self.column)):
            if place in batch.rejections:  # It has no columns, and must not escape the floor for that.
                results[place] = batch.rejections[place]
                continue
            try:
                cases, is_list = cases_of(value)
                golds = [_golds(batch.take([place]), cases, slot) for slot in range(len(cases))] if is_list else [{}]
            except _Unroutable as error:
                results[place] = error.result
                continue
            taken[place] = cases
            for slot, case in enumerate(cases):
                if case.reward:
                    tasks[case.reward.description.spec.text].append(_RowTask(place, slot, golds[slot]))
            if not any(case.reward for case in cases):
                results[place] = _result(cases, {})

        async def score_all(alike: list[_RowTask]) -> None:
            reward, rows = taken[alike[0].place][alike[0].slot].reward, batch.take([task.place for task in alike])
            assert reward
            for position, task in enumerate(alike):
                for column, gold in task.golds.items():
                    rows.columns.setdefault(column, [None] * len(rows))[position] = gold

            def arrive(position: int, result: Result) -> None:
                place, slot, _ = alike[position]
                found[place][slot] = reward.description, result
                if len(found[place]) == sum(bool(case.reward) for case in taken[place]):
                    results[place] = _result(taken[place], found[place])

            await stream(reward, rows, call, arrive)

        await all_of(map(score_all, tasks.values()))

    def _cases_of(self, text: Value | None) -> tuple[Sequence[RouteCase], bool]:
        value = decode(text)
        if isinstance(value, list) and value:
            return [self._case_of(entry) for entry in value], True
        return [self._case_of(value)], False

    def _case_of(self, value: object) -> RouteCase:
        if (key := case_for(value, self.cases)) is not None:
            return self.cases[key]
        if self.default:
            return self.default
        if value is ABSENT or value is None:
            raise _Unroutable(MISSING, f"the column {self.column!r} is null or missing, and the route has no default")
        detail = f"no case matches {self.column} {str(value)[:80]!r}: add one, or a default"
        raise _Unroutable("no case matches", detail)


def _golds(row: Batch, cases: Sequence[RouteCase], slot: int) -> dict[str, Value]:
    """The golds that pair with one entry of a row's list of tasks, by column."""
    golds: dict[str, Value] = {}
    reward, count = cases[slot].reward, len(cases)
    for column in gold_columns(reward.description) if reward else ():
        [source], gold = row.sources(column), decode(row.column(column)[0])
        if isinstance(gold, list) and len(gold) == count:
            golds[source] = to_json(gold[slot])
        elif count > 1 and gold is not ABSENT and gold is not None:
            detail = f"the row has {count} tasks, so {source!r} must be a list of {count} golds"
            raise _Unroutable("the tasks and the golds do not pair up", detail)
    return golds


def _result(cases: Sequence[RouteCase], found: Mapping[int, Pair]) -> Result:
    if len(cases) == 1:
        label = f"{cases[0].key}/{inner}" if found and (inner := found[0][1].case) else cases[0].key
    else:
        label = "+".join(sorted({case.key for case in cases}))
    if not found:
        return Result(None, Status.SKIPPED, detail="its case is skipped", reason="its case is skipped", case=label)
    pairs = [found[slot] for slot in sorted(found)]
    return combined(pairs, pairs, label)
