"""How several rewards' results become one: in a configuration's combinations, and for verl, OpenRLHF and slime."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .descriptions import Description, Role
from .results import FAULTS, Result, Status

Pair = tuple[Description, Result]

_SAY_ON_CORRECTNESS = {Role.CORRECTNESS: 0, Role.UNSTATED: 1, Role.LAYOUT: 2, Role.SHAPING: 3}
# Of several troubles, the whole has the status of the one that does most to its value.
_GRAVITY = {Status.UNAVAILABLE: 3, Status.BAD_INPUT: 2, **dict.fromkeys(FAULTS, 1)}


def weighted_sum(pairs: Iterable[Pair]) -> float | None:
    """The sum of the results that are not skipped, each times its weight, or None if a term is unknown."""
    terms = []
    for description, result in pairs:
        if result.status is Status.SKIPPED:
            continue
        if result.reward is not None:
            terms.append(description.spec.weight * result.reward)
        elif result.status is not Status.OK:  # With the status ok, None is a user's function's "not for this row".
            return None
    return sum(terms) if terms else None


def combined(counted: Sequence[Pair], asked: Sequence[Pair], case: str = "") -> Result:
    """The weighted sum of the `counted` results. Its parts are all those `asked`."""
    parts: dict[str, Result] = {}
    for description, result in asked:
        key = description.spec.text
        parts[f"{key}#{len(parts) + 1}" if key in parts else key] = result
    case = case or next((result.case for _, result in asked if result.case), "")
    seconds = sum(result.seconds for _, result in asked)
    reward = weighted_sum(counted)
    if len(counted) == 1:
        [(description, shown)] = counted
        correct, extras = _correctness(description, shown), shown.extras
        return Result(
            reward, shown.status, shown.answer, shown.detail, seconds, extras, shown.reason, correct, parts, case
        )

    live = [result for _, result in counted if result.status is not Status.SKIPPED]
    if not live:
        return Result(None, Status.SKIPPED, seconds=seconds, reason="every part is skipped", parts=parts, case=case)
    deciding = _deciders(counted)
    first = [result for _, result in deciding]
    troubles = [result for result in live if result.status is not Status.OK]
    unpaid = [result for result in (*first, *live) if result.detail]
    shown = max(troubles, key=lambda result: _GRAVITY[result.status]) if troubles else (unpaid or first)[0]
    says = {_correctness(*pair) for pair in deciding}
    correct = False if False in says else None if None in says else True
    answer = next((result.answer for result in first if result.answer), "")
    extras = {} if correct is None else {"acc": float(correct)}
    return Result(reward, shown.status, answer, shown.detail, seconds, extras, shown.reason, correct, parts, case)


def parts_of(description: Description, result: Result) -> list[Pair]:
    """The results directly inside a combination's result. A row with several tasks may have one part twice."""
    by_spec = {part.spec.text: part for part in description.parts}
    return [(by_spec.get(key) or by_spec[key.rpartition("#")[0]], inner) for key, inner in result.parts.items()]


@dataclass(frozen=True)
class Total:
    """One item's results, for a trainer that takes one number and no None."""

    score: float
    terms: dict[str, float]  # By label and before weighting, with the parts of combinations.
    correct: bool
    answer: str
    status: Status


def total(descriptions: Sequence[Description], results: Sequence[Result]) -> Total:
    """Sums the results. A skipped one adds its `ungraded` or nothing, and any other None its worst value."""
    pairs = list(zip(descriptions, results, strict=True))
    terms = {part.spec.label: 0.0 for description in descriptions for part in description.descendants()}
    for description, result in pairs:
        terms |= {part.spec.label: _term(part, inner) for part, inner in description.walk(result)}
    terms |= {description.spec.label: _term(description, result) for description, result in pairs}
    whole, deciding = combined(pairs, ()), _deciders(pairs)
    numbers = [(d, r if r.status is Status.OK and r.reward is not None else Result(_term(d, r))) for d, r in pairs]
    correct = bool(deciding) and all(is_correct(result) for _, result in deciding)
    return Total(weighted_sum(numbers) or 0.0, terms, correct, whole.answer, whole.status)


def leading_role(roles: Iterable[Role]) -> Role:
    """The role of a combination: that of the parts which have most say on correctness."""
    return min(roles, key=_SAY_ON_CORRECTNESS.__getitem__)


def is_correct(result: Result) -> bool:
    """Where a reward does not say, its `acc` extra or else its value must be at least 1."""
    if result.correct is not None:
        return result.correct
    earned = result.extras.get("acc", result.reward)
    return result.status is Status.OK and isinstance(earned, int | float) and earned >= 1


def _deciders(pairs: Sequence[Pair]) -> list[Pair]:
    """The results that say whether an item is correct. The order of the specs makes no difference to them."""
    ranked = [
        ((_SAY_ON_CORRECTNESS[pair[0].role], "acc" not in pair[1].extras and not pair[0].builtin), pair)
        for pair in sorted(pairs, key=lambda pair: pair[0].spec.text)
        if pair[1].status is not Status.SKIPPED
    ]
    best = min((rank for rank, _ in ranked), default=None)
    return [pair for rank, pair in ranked if rank == best]


def _correctness(description: Description, result: Result) -> bool | None:
    """A weight must not change whether a user's function found the answer correct, so that is settled here."""
    if description.role is Role.UNSTATED and result.status is Status.OK and result.reward is not None:
        return is_correct(result)
    return result.correct


def _term(description: Description, result: Result) -> float:
    if result.reward is not None:
        return result.reward
    if result.status is Status.SKIPPED:
        return 0.0
    return description.top if description.spec.weight < 0 and result.status is not Status.OK else description.floor
