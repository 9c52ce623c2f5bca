"""Turns a served model's responses about an item into its result, with a reward from 0 to 1."""

from collections.abc import Callable, Sequence

from trainer_client.contract.results import Result, Status

from ...rewards.judge.criteria import Criterion
from ...rewards.judge.verdicts import VerdictFormat
from .responses import Ending, ModelResponse

_REASON_CHARS = 300  # For each criterion.


def result_of(
    responses: Sequence[ModelResponse],
    criteria: Sequence[Criterion],
    verdict: VerdictFormat,
    quote: Callable[[str], str],
) -> Result:
    """There is one response about the item, or one about each of its criteria."""
    # With no reward for a declined text, a policy could escape a low one at will.
    if declined := next((response for response in responses if response.ending is Ending.DECLINED), None):
        return _result(0, declined.reason, quote(declined.content))
    if failed := next((response for response in responses if response.reason), None):
        return _result(None, failed.reason, quote(failed.content))
    cost = {
        "requests": len(responses),
        "prompt_tokens": sum(response.prompt_tokens for response in responses),
        "completion_tokens": sum(response.completion_tokens for response in responses),
    }
    if (raw := responses[0].score) is not None and verdict.scale:  # A reward model's score has no bounds of its own.
        share = verdict.scale.share(raw)
        why = "" if share > 0 else "the score is at the bottom of the scale"
        extras = {"raw": raw, "clipped": not 0 <= share <= 1, "cost": cost}
        return Result(min(max(share, 0), 1), detail=why, reason=why, extras=extras)
    values, reasons = [], [quote(response.content) for response in responses]
    for response, reason in zip(responses, reasons, strict=True):
        if (value := verdict.read(response.content)) is None:
            return _result(None, "the judge's reply does not end with a verdict", reason, cost=cost)
        values.append(value)
    if not criteria:
        why = "the judge gave less than full marks" if verdict.scale else "the judge said no"
        return _result(values[0], why, reasons[0], reason=reasons[0], cost=cost)
    rows = list(zip(criteria, values, reasons, strict=True))
    most = sum(criterion.points for criterion in criteria if criterion.points > 0)
    share = max(sum(criterion.points * value for criterion, value, _ in rows) / most, 0)
    missed = [criterion.text for criterion, value, _ in rows if value != (criterion.points > 0)]
    listed = [
        {"criterion": criterion.text, "points": criterion.points, "met": value >= 1, "reason": why[-_REASON_CHARS:]}
        for criterion, value, why in rows
    ]
    return _result(share, "a criterion is missed", "; ".join(missed), criteria=listed, cost=cost)


def _result(share: float | None, why: str, quote: str, /, **extras: object) -> Result:
    detail = f"{why}: {quote}" if quote else why
    if share is None:
        return Result(None, Status.UNAVAILABLE, detail=detail, reason=why, extras=extras)
    if share >= 1:
        return Result(1.0, correct=True, extras=extras)
    return Result(share, detail=detail, reason=why, correct=False, extras=extras)
