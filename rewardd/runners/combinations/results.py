"""How the results of a combination's parts become its own result."""

from __future__ import annotations

from collections.abc import Sequence

from trainer_client.contract.descriptions import Description, Role
from trainer_client.contract.results import FAULTS, Result, Status
from trainer_client.contract.totals import deciders, is_correct

Pair = tuple[Description, Result]

# Of several troubles, the whole has the status of the one that does most to its value.
_GRAVITY = {Status.UNAVAILABLE: 3, Status.BAD_INPUT: 2, **dict.fromkeys(FAULTS, 1)}


def combined(counted: Sequence[Pair], asked: Sequence[Pair], case: str = "") -> Result:
    """The weighted sum of the `counted` results, without those that are skipped. Its parts are all those `asked`."""
    parts: dict[str, Result] = {}
    for description, result in asked:
        key = description.spec.text
        parts[f"{key}#{len(parts) + 1}" if key in parts else key] = result
    case = case or next((result.case for _, result in asked if result.case), "")
    seconds = sum(result.seconds for _, result in asked)
    if len(counted) == 1:
        [(description, shown)] = counted
        reward = (
            None if shown.reward is None or shown.status is Status.SKIPPED else shown.reward * description.spec.weight
        )
        correct, extras = _correctness(description, shown), shown.extras
        return Result(
            reward, shown.status, shown.answer, shown.detail, seconds, extras, shown.reason, correct, parts, case
        )

    live = [pair for pair in counted if pair[1].status is not Status.SKIPPED]
    if not live:
        return Result(None, Status.SKIPPED, seconds=seconds, reason="every part is skipped", parts=parts, case=case)
    deciding = deciders(live)
    troubles = [result for _, result in live if result.status is not Status.OK]
    unpaid = [result for result in (*deciding, *(result for _, result in live)) if result.detail]
    shown = max(troubles, key=lambda result: _GRAVITY[result.status]) if troubles else (unpaid or deciding)[0]
    # A user's function says "not for this row" with None. Any other None leaves the sum unknown.
    terms = [description.spec.weight * result.reward for description, result in live if result.reward is not None]
    reward = sum(terms) if terms and all(result.reward is not None for result in troubles) else None
    says = {_correctness(description, result) for description, result in live if any(result is d for d in deciding)}
    correct = False if False in says else None if None in says else True
    answer = next((result.answer for result in deciding if result.answer), "")
    extras = {} if correct is None else {"acc": float(correct)}
    return Result(reward, shown.status, answer, shown.detail, seconds, extras, shown.reason, correct, parts, case)


def _correctness(description: Description, result: Result) -> bool | None:
    """A weight must not change whether a user's function found the answer correct, so that is settled here."""
    if description.role is Role.UNSTATED and result.status is Status.OK and result.reward is not None:
        return is_correct(result)
    return result.correct
