"""The combination that sends each item to the reward for its dataset."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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


@dataclass
class _Tasks:
    """The items that go to one reward. A row with a list of tasks has a slot, and perhaps golds, for each."""

    reward: Reward
    places: list[int] = field(default_factory=list)
    slots: list[int] = field(default_factory=list)
    golds: dict[int, dict[str, Value]] = field(default_factory=dict)  # By position in the lists above.

    def taken_from(self, batch: Batch) -> Batch:
        taken = batch.take(self.places)
        for position, golds in self.golds.items():
            for column, gold in golds.items():
                taken.columns.setdefault(column, [None] * len(taken))[position] = gold
        return taken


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
        by_spec: dict[str, _Tasks] = {}
        routed: dict[int, tuple[Sequence[RouteCase], int, dict[int, Pair]]] = {}
        for place, value in enumerate(batch.column(self.column)):
            if place in batch.rejections:  # It has no columns, and must not escape the floor for that.
                results[place] = batch.rejections[place]
                continue
            try:
                cases, is_list = cases_of(value)
                golds = [_golds(batch.take([place]), cases, slot) for slot in range(len(cases))] if is_list else ()
            except _Unroutable as error:
                results[place] = error.result
                continue
            rewards = [(slot, case.reward) for slot, case in enumerate(cases) if case.reward]
            routed[place] = cases, len(rewards), {}
            if not rewards:
                results[place] = _result(cases, {})
            for slot, reward in rewards:
                spec = reward.description.spec.text
                tasks = by_spec.get(spec) or by_spec.setdefault(spec, _Tasks(reward))
                if golds:
                    tasks.golds[len(tasks.places)] = golds[slot]
                tasks.places.append(place)
                tasks.slots.append(slot)

        def arrive(tasks: _Tasks, position: int, result: Result) -> None:
            cases, count, found = routed[place := tasks.places[position]]
            found[tasks.slots[position]] = tasks.reward.description, result
            if len(found) == count:
                results[place] = _result(cases, found)

        await all_of(
            stream(tasks.reward, tasks.taken_from(batch), call, functools.partial(arrive, tasks))
            for tasks in by_spec.values()
        )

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
