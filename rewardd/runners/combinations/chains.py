"""The combinations that give every item to their parts: all at once, or one after another."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from trainer_client.contract.batches import Batch
from trainer_client.contract.columns import MESSAGES
from trainer_client.contract.results import FAULTS, Result, Status
from trainer_client.contract.totals import Pair, combined, is_correct

from ..call import Call, all_of
from ..ranges import stated_range
from ..seam import Reward, clip, score, stream
from .relay import relay

Send = Callable[[int], None]  # It takes an item's place.


@dataclass(frozen=True)
class Sum:
    """Adds its parts, each times its weight."""

    parts: Sequence[Reward]

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        rows: list[dict[int, Pair]] = [{} for _ in range(len(batch))]
        count = len(self.parts)

        def add(slot: int, place: int, result: Result) -> None:
            (row := rows[place])[slot] = self.parts[slot].description, result
            if len(row) == count:
                pairs = [row[slot] for slot in range(count)]
                results[place] = combined(pairs, pairs)

        await all_of(stream(part, batch, call, functools.partial(add, slot)) for slot, part in enumerate(self.parts))


@dataclass(frozen=True)
class Fallback:
    """Asks the next part only about the answers that the one before found not correct. The last one asked decides."""

    parts: Sequence[Reward]

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        def goes_on(part: Reward, result: Result) -> bool:
            return result.status is Status.OK and result.reward is not None and not is_correct(result)

        def stop(place: int, asked: list[Pair]) -> None:
            results[place] = combined(asked[-1:], asked)

        await _in_turn(self.parts, batch, call, goes_on, stop)


@dataclass(frozen=True)
class Gate:
    """Gives its last part's result where all the others pass, and the worst end of that part's range elsewhere."""

    parts: Sequence[Reward]

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        stopped: dict[int, list[Pair]] = {}

        async def ask(send: Send) -> None:
            def stop(place: int, asked: list[Pair]) -> None:
                if len(asked) == len(self.parts):
                    results[place] = combined(asked[-1:], asked)
                else:
                    stopped[place] = asked
                    send(place)

            await _in_turn(self.parts, batch, call, _passes, stop)

        async def close(places: list[int]) -> None:
            # An empty completion shows whether the parts that were not asked are for this row, and can use its gold.
            rows = batch.take(places)
            columns = {name: column for name, column in rows.columns.items() if name != MESSAGES}
            blank = replace(rows, completions=[""] * len(rows), reasonings=[None] * len(rows), columns=columns)
            dry = replace(call, dry=True, in_pieces=True)
            tried = await all_of(score(part, blank, dry) for part in self.parts[1:])
            for place, *untried in zip(places, *tried, strict=True):
                results[place] = self._closed(stopped.pop(place), untried)

        await relay(ask, close, call, together=False)

    def _closed(self, asked: list[Pair], untried: list[Result]) -> Result:
        """`untried` is what each part but the first gives an empty completion."""
        gated, blank = self.parts[-1].description, untried[-1]
        result = replace(combined(asked[-1:], asked, blank.case), reward=None, correct=None, extras={})
        unusable = (each for each in untried if each.status is Status.BAD_INPUT)
        if cause := blank if blank.status is Status.SKIPPED else next(unusable, None):
            return replace(result, status=cause.status, answer="", detail=cause.detail, reason=cause.reason)
        condition, verdict = asked[-1]
        reason = clip(f"{condition.spec.label} does not pass")
        result = replace(result, detail=clip(f"{reason}: {verdict.detail}") if verdict.detail else reason)
        if verdict.status is Status.OK:
            result = replace(result, reason=reason)
        elif verdict.status not in FAULTS or verdict.reward is None:
            return result
        # A row with several tasks can earn less than the floor of one.
        values = [*stated_range(gated), *([blank.reward] if blank.status is Status.OK and blank.reward else [])]
        return replace(result, reward=min(value * gated.spec.weight for value in values))


def _passes(condition: Reward, result: Result) -> bool:
    """A condition that is not for this row does not stand in its way."""
    if result.status is not Status.OK or result.reward is None:
        return result.status in (Status.SKIPPED, Status.OK)
    return result.reward >= condition.full_marks if result.correct is None else result.correct


async def _in_turn(
    parts: Sequence[Reward],
    batch: Batch,
    call: Call,
    goes_on: Callable[[Reward, Result], bool],
    stop: Callable[[int, list[Pair]], None],
) -> None:
    """Takes each item through the parts by itself, and gives `stop` the results of those that it reached."""
    asked: list[list[Pair]] = [[] for _ in range(len(batch))]

    async def up_to(depth: int, send: Send | None) -> None:
        part = parts[depth]

        def arrive(place: int, result: Result) -> None:
            asked[place][depth:] = [(part.description, result)]
            if send and goes_on(part, result):
                send(place)
            else:
                stop(place, asked[place])

        async def score_some(places: list[int]) -> None:
            piece = replace(call, in_pieces=True)
            await stream(part, batch.take(places), piece, lambda index, result: arrive(places[index], result))

        if depth:
            together = any(each.takes_whole_batch for each in (part.description, *part.description.descendants()))
            await relay(functools.partial(up_to, depth - 1), score_some, call, together=together)
        else:
            await stream(part, batch, call, arrive)

    await up_to(len(parts) - 1, None)
