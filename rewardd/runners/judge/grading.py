"""Turns a served model's answers about an item into its result, with a reward from 0 to 1."""

from collections.abc import Callable, Sequence

from trainer_client.contract.results import Result, Status

from ...rewards.judge.criteria import Criterion
from ...rewards.judge.verdicts import Scale, VerdictFormat
from .responses import ModelResponse

_REASON_CHARS = 300  # For each criterion.

Grade = Callable[[Sequence[Criterion], Sequence[ModelResponse]], Result]


def by_verdicts(
    verdict: VerdictFormat, quote: Callable[[str], str], criteria: Sequence[Criterion], answers: Sequence[ModelResponse]
) -> Result:
    """A judge gives one verdict on the item, or one on each of its criteria."""
    values, reasons = [], [quote(answer.content) for answer in answers]
    for answer, reason in zip(answers, reasons, strict=True):
        if (value := verdict.read(answer.content)) is None:
            return failure("the judge's reply does not end with a verdict", reason)
        values.append(value)
    if not criteria:
        why = "the judge gave less than full marks" if verdict.scale else "the judge said no"
        return graded(values[0], why, reasons[0], reason=reasons[0])
    rows = list(zip(criteria, values, reasons, strict=True))
    most = sum(criterion.points for criterion in criteria if criterion.points > 0)
    share = max(sum(criterion.points * value for criterion, value, _ in rows) / most, 0)
    missed = [criterion.text for criterion, value, _ in rows if value != (criterion.points > 0)]
    listed = [
        {"criterion": criterion.text, "points": criterion.points, "met": value >= 1, "reason": why[-_REASON_CHARS:]}
        for criterion, value, why in rows
    ]
    return graded(share, "a criterion is missed", "; ".join(missed), criteria=listed)


def by_score(scale: Scale, criteria: Sequence[Criterion], answers: Sequence[ModelResponse]) -> Result:
    """A reward model gives the conversation a score, which has no bounds of its own."""
    share = scale.share(raw := answers[0].score)
    why = "" if share > 0 else "the score is at the bottom of the scale"
    return Result(min(max(share, 0), 1), detail=why, reason=why, extras={"raw": raw, "clipped": not 0 <= share <= 1})


def graded(share: float, why: str, quote: str, /, **extras: object) -> Result:
    if share >= 1:
        return Result(1.0, correct=True, extras=extras)
    return Result(share, detail=f"{why}: {quote}" if quote else why, reason=why, correct=False, extras=extras)


def failure(why: str, quote: str) -> Result:
    return Result(None, Status.UNAVAILABLE, detail=f"{why}: {quote}" if quote else why, reason=why)
