"""How several rewards' results become the one number that verl, OpenRLHF and slime want."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .descriptions import Description, Role
from .results import Result, Status

_SAY_ON_CORRECTNESS = {Role.CORRECTNESS: 0, Role.UNSTATED: 1, Role.LAYOUT: 2, Role.SHAPING: 3}


@dataclass(frozen=True)
class Total:
    """One item's results, summed."""

    score: float
    terms: dict[str, float]  # By label and before weighting, with the parts of combinations.
    correct: bool
    answer: str
    status: Status  # That of the first result that is neither ok nor skipped.


def total(descriptions: Sequence[Description], results: Sequence[Result]) -> Total:
    """Sums the results, each times its spec's weight. A skipped one adds nothing, unless it has `ungraded`."""
    pairs = list(zip(descriptions, results, strict=True))
    terms = {part.spec.label: 0.0 for description in descriptions for part in description.descendants()}
    for description, result in pairs:
        terms |= {part.spec.label: _term(part, inner) for part, inner in description.walk(result)}
    terms |= {description.spec.label: _term(description, result) for description, result in pairs}
    deciding = deciders(pairs)
    troubles = (result.status for result in results if result.status not in (Status.OK, Status.SKIPPED))
    return Total(
        score=sum(description.spec.weight * _term(description, result) for description, result in pairs),
        terms=terms,
        correct=bool(deciding) and all(map(is_correct, deciding)),
        answer=next((result.answer for result in deciding if result.answer), ""),
        status=next(troubles, Status.OK if deciding else Status.SKIPPED),
    )


def deciders(pairs: Sequence[tuple[Description, Result]]) -> list[Result]:
    """The results that say whether an item is correct. The order of the specs makes no difference to them."""
    ranked = [
        ((_SAY_ON_CORRECTNESS[description.role], "acc" not in result.extras and not description.builtin), result)
        for description, result in sorted(pairs, key=lambda pair: pair[0].spec.text)
        if result.status is not Status.SKIPPED
    ]
    best = min((rank for rank, _ in ranked), default=None)
    return [result for rank, result in ranked if rank == best]


def leading_role(roles: Iterable[Role]) -> Role:
    """The role of a combination: that of the parts which have most say on correctness."""
    return min(roles, key=_SAY_ON_CORRECTNESS.__getitem__)


def is_correct(result: Result) -> bool:
    """Where a reward does not say, its `acc` extra or else its value must be at least 1."""
    if result.correct is not None:
        return result.correct
    earned = result.extras.get("acc", result.reward)
    return result.status is Status.OK and isinstance(earned, int | float) and earned >= 1


def _term(description: Description, result: Result) -> float:
    return (result.reward or 0.0) if result.status is Status.SKIPPED else description.number(result)
