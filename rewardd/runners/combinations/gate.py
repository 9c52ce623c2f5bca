"""The combination that pays a reward only where its conditions pass.

Where they do not, the row may still be one that the reward skips, or cannot grade. A row with the same columns that
got through shows that it is neither. Failing that, the parts are tried on an empty completion.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from trainer_client.contract.batches import Batch
from trainer_client.contract.columns import MESSAGES
from trainer_client.contract.descriptions import Description, Extent, Form
from trainer_client.contract.results import FAULTS, Result, Status
from trainer_client.contract.totals import Pair, combined
from trainer_client.process import clock

from ..call import Call, all_of
from ..failures import stated_range
from ..seam import Reward, clip, score
from .chains import Send, in_turn, relay

_PAUSE_SECONDS = 2.0  # A stopped row waits this long for one like it to get through.


@dataclass(frozen=True)
class Gate:
    """Gives its last part's result where all the others pass, and the worst end of that part's range elsewhere."""

    parts: Sequence[Reward]

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        stopped: dict[int, list[Pair]] = {}
        fields = [field for part in self.parts[1:] for field in part.description.fields]
        names = {field.column for field in fields if field.extent is Extent.WHOLE} - {MESSAGES}
        rows = list(zip([None] * len(batch), *map(batch.column, names), strict=True))
        passed: dict[object, list[Pair]] = {}

        async def ask(send: Send) -> None:
            def stop(place: int, asked: list[Pair]) -> None:
                if len(asked) == len(self.parts):
                    results[place] = combined(asked[-1:], asked)
                    passed[rows[place]] = asked
                else:
                    stopped[place] = asked
                    send(place)

            await in_turn(self.parts, batch, call, _passes, stop)

        async def close(places: list[int]) -> None:
            unknown = []
            for place in places:
                if (alike := passed.get(rows[place])) and all(_was_all_graded(*pair) for pair in alike[1:]):
                    results[place] = self._closed(stopped[place], [Result(None, case=alike[-1][1].case)])
                else:
                    unknown.append(place)
            for place, *tried in zip(unknown, *await self._try_empty(batch.take(unknown), call), strict=True):
                results[place] = self._closed(stopped[place], tried)

        await relay(ask, close, call, min(_PAUSE_SECONDS, (call.deadline - clock.now()) / 10))

    async def _try_empty(self, batch: Batch, call: Call) -> list[list[Result]]:
        columns = {name: column for name, column in batch.columns.items() if name != MESSAGES}
        empty = replace(batch, completions=[""] * len(batch), reasonings=[None] * len(batch), columns=columns)
        return await all_of(score(part, empty, replace(call, dry=True, in_pieces=True)) for part in self.parts[1:])

    def _closed(self, asked: list[Pair], tried: list[Result]) -> Result:
        """`tried` is what each part but the first gives an empty completion."""
        gated, blank = self.parts[-1].description, tried[-1]
        result = replace(combined(asked[-1:], asked, blank.case), reward=None, correct=None, extras={})
        unusable = (each for each in tried if each.status is Status.BAD_INPUT)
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
    return result.reward >= _full_marks(condition.description) if result.correct is None else result.correct


def _full_marks(description: Description) -> float:
    """The value at which a condition passes. Where it comes from one of several parts, the top of any will do."""
    counted = description.parts[-1:] if description.form is Form.GATE else description.parts
    marks = [max(part.spec.weight * end for end in (part.floor, _full_marks(part))) for part in counted]
    return sum(marks) if description.form is Form.SUM else min(marks, default=description.top)


def _was_all_graded(description: Description, result: Result) -> bool:
    """Whether every part that any completion of this row could reach has graded this one, and only once."""
    return all(
        inner.status is Status.OK and len(inner.parts) == (1 if each.form is Form.ROUTE else len(each.parts))
        for each, inner in ((description, result), *description.walk(result))
    )
