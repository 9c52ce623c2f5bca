"""Where the service meets the shapes of work. The call's deadline and the failure contract are applied here, once."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Protocol

from trainer_client.contract import limits
from trainer_client.contract.batches import NULL, WITHHELD, Batch
from trainer_client.contract.columns import MESSAGES
from trainer_client.contract.descriptions import Description, Extent
from trainer_client.contract.results import FAULTS, MISSING, OUT_OF_TIME, Result, Status

from .call import Call

_UNFINISHED = Result(None, Status.UNAVAILABLE, detail=f"{OUT_OF_TIME} before this item", reason=OUT_OF_TIME)


class Runner(Protocol):
    """Scores items for one spec."""

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        """Fills in `results` as items finish. It is cancelled at the call's deadline, and must then drop its work.

        The batch is not empty, and has only items whose required fields are there and within the limits. Its columns
        go by the fields' names. A result whose status is not `ok` has no reward: that is filled in here. Raise
        `Broken` if no item can be scored until an operator acts.
        """


@dataclass(frozen=True)
class Reward:
    """A spec, ready to be scored."""

    description: Description
    runner: Runner
    takes_nulls: bool = False  # A null in a required field is passed on, as its trainer would pass it.
    full_marks: float = 1.0  # The value at which it passes, as the condition of a gate.


async def score(reward: Reward, batch: Batch, call: Call) -> list[Result]:
    """One result for each item, by the call's deadline."""
    description = reward.description
    own, rejections = (batch, dict(batch.rejections)) if description.parts else _narrowed(reward, batch)
    if rejections:
        own = own.take([place for place in range(len(batch)) if place not in rejections])
    results: list[Result | None] = [None] * len(own)
    if description.parts:  # Each part keeps the deadline itself, so that those which finish are still combined.
        await reward.runner.run(own, call, results)
        if description.spec.on_failure is not None or description.spec.null_on_failure:
            results = [replace(r, reward=None) if r and r.status in FAULTS else r for r in results]
    elif results:
        call.in_progress.append(results)
        try:
            await call.until_deadline(reward.runner.run(own, call, results))
        finally:
            call.in_progress[:] = [other for other in call.in_progress if other is not results]
    for place in sorted(rejections):
        results.insert(place, rejections[place])
    return [
        result if result and result.reward is not None else _valued(description, result or _UNFINISHED)
        for result in results
    ]


def _valued(description: Description, result: Result) -> Result:
    """The failure contract. A fault gets the floor, so that a policy gains nothing by stalling its grader."""
    if result.status in FAULTS:
        if result.parts and description.spec.on_failure is None:  # A part has `on_failure=null`.
            return replace(result, reward=description.spec.ungraded)
        return replace(result, reward=description.failure_value)
    if description.optional and result.reason == MISSING:
        result = replace(result, status=Status.SKIPPED)
    return replace(result, reward=description.spec.ungraded)


def _narrowed(reward: Reward, batch: Batch) -> tuple[Batch, dict[int, Result]]:
    """The batch with only this reward's columns, and the items that it cannot be given."""
    description = reward.description
    rejections = dict(batch.rejections)
    columns = {field.name: batch.column(field.column) for field in description.fields}
    unusable = (None,) if reward.takes_nulls and not description.optional else (None, NULL)
    limit = limits.LARGE_COLUMNS_BYTES if any(field.large for field in description.fields) else limits.COLUMNS_BYTES
    sizes = [0] * len(batch)
    for field in description.fields:
        column = columns[field.name]
        for place, value in enumerate(column):
            if value in unusable and not field.optional:
                detail = f"the column {field.column!r} is {'null' if value else 'missing or not plain data'}"
                rejections.setdefault(place, Result(None, Status.BAD_INPUT, detail=detail, reason=MISSING))
            elif value is not None:
                sizes[place] += len(value)
                if value == WITHHELD or sizes[place] > limit:
                    if field.optional and field.extent is not Extent.WHOLE:  # Another reward had the whole of it sent.
                        column = columns[field.name] = [*column[:place], None, *column[place + 1 :]]
                        sizes[place] -= len(value)
                    else:
                        detail = f"with {field.column!r}, the item's columns take over {limit // limits.MIB} MiB"
                        rejection = Result(None, Status.BAD_INPUT, detail=detail, reason="a column is too large")
                        rejections.setdefault(place, rejection)
    if description.takes_lists and MESSAGES in batch.columns:
        columns[MESSAGES] = [value or None for value in batch.columns[MESSAGES]]
    if description.open_ended:  # Of the columns that it does not name, it gets those within the limit.
        for name, column in batch.columns.items():
            fitting = [value if value and len(value) <= limits.COLUMNS_BYTES else None for value in column]
            columns.setdefault(name, fitting)
    return replace(batch, columns=columns, rejections={}), rejections


def clip(text: str) -> str:
    """An answer or a detail, cut to the length that a result may have."""
    text = text if len(text) <= limits.TEXT_CHARS else text[: limits.TEXT_CHARS - 1] + "…"
    return text if text.isascii() else text.encode(errors="replace").decode()
