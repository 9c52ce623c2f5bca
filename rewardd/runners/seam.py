"""Where the service meets the shapes of work. The call's deadline and the failure contract are applied here, once."""

import asyncio
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from trainer_client.contract import limits
from trainer_client.contract.batches import NULL, WITHHELD, Batch
from trainer_client.contract.columns import MESSAGES
from trainer_client.contract.descriptions import Description, Extent, Role
from trainer_client.contract.results import MISSING, OUT_OF_TIME, Result, Status

from .call import Call, until
from .failures import valued

Emit = Callable[[int, Result], None]  # It takes an item's place and result.

_UNFINISHED = Result(None, Status.UNAVAILABLE, detail=f"{OUT_OF_TIME} before this item", reason=OUT_OF_TIME)


class Runner(Protocol):
    """Scores items for one spec."""

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        """Sets each of `results` once, as its item finishes. The item then goes on to the next part at once.

        It is cancelled at the call's deadline, and must then drop its work. What it sets meanwhile still counts.
        The batch is not empty, and has only items whose required fields are there and within the limits. Its columns
        go by the fields' names. Behind a gate or a fallback, one call brings several batches.

        A result whose status is not `ok` has no reward: that is filled in here. Raise `Broken` if no item can be
        scored until an operator acts.
        """


@dataclass(frozen=True)
class Reward:
    """A spec, ready to be scored."""

    description: Description
    runner: Runner
    takes_nulls: bool = False  # A null in a required field is passed on, as its trainer would pass it.


class _Results(list[Result | None]):
    """The list that a runner fills in, which passes each result on as it is set."""

    def __init__(self, count: int, emit: Emit) -> None:
        super().__init__([None] * count)
        self._emit = emit

    def __setitem__(self, place: Any, result: Any) -> None:
        list.__setitem__(self, place, result)
        if result:
            self._emit(place, result)


async def score(reward: Reward, batch: Batch, call: Call) -> list[Result]:
    """One result for each item, by the call's deadline."""
    results = [_UNFINISHED] * len(batch)
    await stream(reward, batch, call, results.__setitem__)
    return call.ranges.settled(reward.description, results)


async def stream(reward: Reward, batch: Batch, call: Call, emit: Emit) -> None:
    """Emits each item's result as soon as it is known, and all by the call's deadline. Faults are not yet settled."""
    description, ok = reward.description, Status.OK
    places: Sequence[int] = range(len(batch))

    def finish(place: int, result: Result) -> None:
        plain = result.status is ok and result.reward is not None
        emit(places[place], result if plain else valued(description, result, description.floor))

    if description.parts:  # Each part keeps the deadline itself, so that those which finish are still combined.
        await reward.runner.run(batch, call, _Results(len(batch), finish))
        return
    own, rejections = _narrowed(reward, batch)
    for place, rejection in rejections.items():
        finish(place, rejection)
    if rejections:
        own = own.take(places := [place for place in places if place not in rejections])
    if call.dry and not (description.builtin and description.role is not Role.LAYOUT):
        for place in range(len(own)):  # A user's function runs only on real items, and a layout has no gold.
            finish(place, Result(description.floor))
    else:
        await (_run_distinct if call.in_pieces and description.builtin else _run)(reward, own, call, finish)


async def _run(reward: Reward, batch: Batch, call: Call, emit: Emit) -> None:
    if not batch:
        return
    call.in_progress.append(results := _Results(len(batch), emit))
    try:
        await until(call.deadline, reward.runner.run(batch, call, results))
    finally:
        call.in_progress[:] = [other for other in call.in_progress if other is not results]
    call.ranges.note(reward.description, results)
    for place in [place for place, result in enumerate(results) if result is None]:
        emit(place, _UNFINISHED)


async def _run_distinct(reward: Reward, batch: Batch, call: Call, emit: Emit) -> None:
    """Equal items share one result, even if they arrive in different batches."""
    firsts: list[tuple[int, asyncio.Future[Result]]] = []
    awaited = set()
    for place, item in enumerate(zip(batch.completions, batch.reasonings, *batch.columns.values(), strict=True)):
        if shared := call.shared_results.get(key := (id(reward), call.dry, item)):
            shared.add_done_callback(functools.partial(lambda place, done: emit(place, done.result()), place))
            awaited.add(shared)
        else:
            shared = call.shared_results[key] = asyncio.get_running_loop().create_future()
            firsts.append((place, shared))

    def finish(index: int, result: Result) -> None:
        place, shared = firsts[index]
        if not shared.done():
            shared.set_result(result)
        emit(place, result)

    await _run(reward, batch.take([place for place, _ in firsts]), call, finish)
    if awaited:
        await asyncio.wait(awaited)


def _narrowed(reward: Reward, batch: Batch) -> tuple[Batch, dict[int, Result]]:
    """The batch with only this reward's columns, and the items that it cannot be given."""
    description = reward.description
    rejections = dict(batch.rejections)
    columns = {field.name: batch.column(field.column) for field in description.fields}
    unusable = (None,) if reward.takes_nulls and not description.optional else (None, NULL)
    limit = limits.LARGE_COLUMNS_BYTES if any(field.large for field in description.fields) else limits.COLUMNS_BYTES
    sizes = [0] * len(batch)
    for field in description.fields:
        column, shown = columns[field.name], " or ".join(map(repr, field.column.split("|")))
        for place, value in enumerate(column):
            if value in unusable and not field.optional:
                detail = f"the column {shown} is {'null' if value else 'missing or not plain data'}"
                rejections.setdefault(place, Result(None, Status.BAD_INPUT, detail=detail, reason=MISSING))
            elif value is not None:
                sizes[place] += len(value)
                if value == WITHHELD or sizes[place] > limit:
                    if field.optional and field.extent is not Extent.WHOLE:  # It was sent whole for another reward.
                        column = columns[field.name] = [*column[:place], None, *column[place + 1 :]]
                        sizes[place] -= len(value)
                    else:
                        detail = f"with {shown}, the item's columns take over {limit // limits.MIB} MiB"
                        rejection = Result(None, Status.BAD_INPUT, detail=detail, reason="a column is too large")
                        rejections.setdefault(place, rejection)
    if description.takes_lists and MESSAGES in batch.columns:
        columns[MESSAGES] = [value or None for value in batch.columns[MESSAGES]]
    if description.open_ended:  # Of the columns that it does not name, it gets those within the limit.
        for name, column in batch.columns.items():
            if name not in columns and name != MESSAGES:
                columns[name] = [value if value and len(value) <= limits.COLUMNS_BYTES else None for value in column]
    return replace(batch, columns=columns, rejections={}), rejections


def clip(text: str) -> str:
    """An answer or a detail, cut to the length that a result may have."""
    text = text if len(text) <= limits.TEXT_CHARS else text[: limits.TEXT_CHARS - 1] + "…"
    return text if text.isascii() else text.encode(errors="replace").decode()
