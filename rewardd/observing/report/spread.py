"""The spread of rewards within a group, which is all that GRPO learns from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from trainer_client.contract.descriptions import Description
from trainer_client.contract.results import Result

from .groups import Member
from .timeline import ALL_REWARDS, Stretch


def count_spread(members: Sequence[Member], descriptions: Mapping[str, Description], stretch: Stretch) -> None:
    """Adds one group to its stretch."""
    varying, plain = [], True
    for spec, description in descriptions.items():
        rewards = [reward for member in members if spec in member and (reward := member[spec].reward) is not None]
        plain = plain and len(rewards) in (0, len(members)) and not description.parts and bool(description.spec.weight)
        if len(rewards) > 1:
            stretch.groups[spec] += 1
            if min(rewards) < max(rewards):
                stretch.spread[spec] += 1
                varying.append(spec)
    graded = [member for member in members if [result for result in member.values() if result.reward is not None]]
    if len(graded) > 1:
        # Most groups vary in one reward at most, which then has all of the spread.
        simple = plain and len(varying) < 2
        shares = dict.fromkeys(varying, 1.0) if simple else _shares(graded, descriptions)
        stretch.groups[ALL_REWARDS] += 1
        stretch.spread[ALL_REWARDS] += bool(shares)
        for spec, share in shares.items():
            stretch.shares[spec] += share


def _shares(members: Sequence[Member], descriptions: Mapping[str, Description]) -> dict[str, float]:
    """Each reward's share of the variance of the group's summed rewards. It is empty if the sums do not differ.

    A share is the reward's covariance with the sum, over the sum's variance. So the shares add up to 1, and that of a
    reward which pulls against the others is negative. A sum is broken down into its terms.
    """
    terms: dict[str, list[float]] = {}
    for spec, values in _terms(members, list(descriptions.values()), 1.0):
        terms[spec] = [a + b for a, b in zip(terms[spec], values, strict=True)] if spec in terms else values
    totals = list(map(sum, zip(*terms.values(), strict=True)))
    if not totals or max(totals) - min(totals) < 1e-9:
        return {}
    mean = sum(totals) / len(totals)
    advantages = [total - mean for total in totals]
    variance = sum([advantage * advantage for advantage in advantages])
    return {spec: sum(map(float.__mul__, advantages, values)) / variance for spec, values in terms.items()}


def _terms(
    members: Sequence[Mapping[str, Result]], descriptions: Sequence[Description], weight: float
) -> Iterator[tuple[str, list[float]]]:
    for description in descriptions:
        spec, own_weight = description.spec.text, weight * description.spec.weight
        results = [member.get(spec) for member in members]
        if not any(results):
            continue
        values = [own_weight * ((result and result.reward) or 0.0) for result in results]
        if description.parts:
            parts = list(_terms([result.parts if result else {} for result in results], description.parts, own_weight))
            sums = map(sum, zip(*(inner for _, inner in parts), strict=True))
            if parts and all(abs(total - value) < 1e-9 for total, value in zip(sums, values, strict=True)):
                yield from parts
                continue
        yield spec, values
