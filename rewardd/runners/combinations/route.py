"""The combination that sends each item to the reward for its dataset."""

from __future__ import annotations

import fnmatch
import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from trainer_client.contract.batches import Batch, Value, decode
from trainer_client.contract.columns import ABSENT, to_json
from trainer_client.contract.descriptions import Description
from trainer_client.contract.results import MISSING, Result, Status

from ..call import Call, all_of
from ..seam import Reward, clip, score
from .results import Pair, combined

DEFAULT = "default"
_GOLD_COLUMNS = {"solution", "ground_truth", "reward_model.ground_truth", "label", "answer", "gold"}


class Case(NamedTuple):
    key: str
    reward: Reward | None  # None skips the item.


class _Unroutable(Exception):
    """The arguments are the reason and the detail."""


@dataclass
class _Share:
    """The items that go to one reward. Where a row has a list of golds, `golds` holds the one to use, by position."""

    places: list[int] = field(default_factory=list)
    slots: list[int] = field(default_factory=list)
    golds: dict[int, dict[str, Value]] = field(default_factory=dict)


def gold_columns(description: Description) -> set[str]:
    """The columns that hold a gold for this reward or its parts. In a row of several tasks, each holds a list."""
    fields = [field for each in (description, *description.descendants()) for field in each.fields]
    return {f.column for f in fields if f.name == "solution" or _GOLD_COLUMNS & set(f.column.split("|"))}


@dataclass(frozen=True)
class Route:
    """The first case whose glob matches the column's value wins. A list of values gets the sum over its cases."""

    column: str
    cases: Sequence[Case]
    default: Case | None

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        cases_of = functools.cache(self._cases_of)
        shares: defaultdict[str, _Share] = defaultdict(_Share)
        rewards: dict[str, Reward] = {}
        taken: dict[int, Sequence[Case]] = {}
        for place, value in enumerate(batch.column(self.column)):
            try:
                cases, is_list = cases_of(value)
                golds = (
                    [_golds(batch, place, case, slot, len(cases)) for slot, case in enumerate(cases)] if is_list else ()
                )
            except _Unroutable as error:
                results[place] = Result(None, Status.BAD_INPUT, detail=clip(error.args[1]), reason=error.args[0])
                continue
            taken[place] = cases
            for slot, case in enumerate(cases):
                if case.reward:
                    rewards[spec := case.reward.description.spec.text] = case.reward
                    share = shares[spec]
                    if golds:
                        share.golds[len(share.places)] = golds[slot]
                    share.places.append(place)
                    share.slots.append(slot)

        columns = await all_of(score(rewards[spec], _batch_for(share, batch), call) for spec, share in shares.items())
        found: defaultdict[int, dict[int, Pair]] = defaultdict(dict)
        for (spec, share), column in zip(shares.items(), columns, strict=True):
            for place, slot, result in zip(share.places, share.slots, column, strict=True):
                found[place][slot] = rewards[spec].description, result
        for place, cases in taken.items():
            results[place] = _result(cases, found[place])

    def _cases_of(self, text: Value | None) -> tuple[Sequence[Case], bool]:
        value = decode(text)
        if isinstance(value, list) and value:
            return [self._case_of(entry) for entry in value], True
        return [self._case_of(value)], False

    def _case_of(self, value: Any) -> Case:
        missing = value is ABSENT or value is None
        name = "" if missing else value if isinstance(value, str) else to_json(value)
        for case in () if missing else self.cases:
            if name == case.key or fnmatch.fnmatchcase(name, case.key):
                return case
        if self.default:
            return self.default
        if missing:
            raise _Unroutable(MISSING, f"the column {self.column!r} is null or missing, and the route has no default")
        raise _Unroutable("no case matches", f"no case matches {self.column} {name[:80]!r}: add one, or a default")


def _golds(batch: Batch, place: int, case: Case, slot: int, count: int) -> dict[str, Value]:
    """The gold that pairs with one entry of a row's list."""
    golds: dict[str, Value] = {}
    for column in gold_columns(case.reward.description) if case.reward else ():
        gold = decode(batch.take([place]).column(column)[0])
        if isinstance(gold, list) and len(gold) == count:
            golds[column] = to_json(gold[slot])
        elif count > 1 and gold is not ABSENT and gold is not None:
            detail = f"the row has {count} tasks, so {column!r} must be a list of {count} golds"
            raise _Unroutable("the tasks and the golds do not pair up", detail)
    return golds


def _batch_for(share: _Share, batch: Batch) -> Batch:
    taken = batch.take(share.places)
    for position, golds in share.golds.items():
        for column, gold in golds.items():
            taken.columns.setdefault(column, [None] * len(taken))[position] = gold
    return taken


def _result(cases: Sequence[Case], found: Mapping[int, Pair]) -> Result:
    if len(cases) == 1:
        label = f"{cases[0].key}/{inner}" if found and (inner := found[0][1].case) else cases[0].key
    else:
        label = "+".join(sorted({case.key for case in cases}))
    if not found:
        return Result(None, Status.SKIPPED, detail="its case is skipped", reason="its case is skipped", case=label)
    pairs = [found[slot] for slot in sorted(found)]
    return combined(pairs, pairs, label)
