"""Puts a group's rows together again. A group is the completions that were sampled for one prompt in one step."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from trainer_client.contract.descriptions import Description
from trainer_client.contract.results import Result

Member = dict[str, Result]  # One completion's results, by spec.

_OPEN_ROWS = 50_000  # A group's rows must not be further apart than this.
_GROUP_SIZE = 1024
_GAP_SECONDS = 300  # Where there are no steps, a prompt that comes back after so long begins a new group.
_GUESSED_SIZE = 16


@dataclass(slots=True, eq=False)
class Group:
    """It holds no completion's text, so that many can be open at once."""

    x: int  # Its step, or else the number of its first row.
    row: int
    prompt: Hashable | None  # It is None if the rows name no prompt, and are only neighbours with one gold.
    preview: str
    gold: str = ""
    time: float | None = None
    members: list[Member] = field(default_factory=list)
    by_completion: dict[int, list[Member]] = field(default_factory=dict)

    def join(self, completion: int, results: Member) -> tuple[Member, bool]:
        """TRL makes one call for each reward, so a row may only add results to a completion that is here already.

        Returns the completion's results so far, and whether it is a new one. `completion` is a hash of its text.
        """
        alike = self.by_completion.setdefault(completion, [])
        for member in alike:
            if member.keys().isdisjoint(results):
                member.update(results)
                return member, False
        alike.append(results)
        self.members.append(results)
        return results, True


class OpenGroups:
    """The groups that may still get rows. Each is passed to `close` in the end."""

    def __init__(self, close: Callable[[Group], None]) -> None:
        self._close = close
        self._groups: OrderedDict[Hashable, Group] = OrderedDict()  # The one that was seen longest ago comes first.
        self._last_rows: dict[Group, int] = {}

    def find(self, key: Hashable, row: int, time: float | None) -> Group | None:
        """Give a `time` only for a row without a step."""
        if not (group := self._groups.get(key)):
            return None
        if group.prompt is None:
            ended = len(group.members) >= _GUESSED_SIZE or row > self._last_rows[group] + 1
        else:
            ended = len(group.members) >= _GROUP_SIZE or bool(time and group.time and time > group.time + _GAP_SECONDS)
        if ended:
            self._end(key)
            return None
        self._groups.move_to_end(key)
        self._last_rows[group], group.time = row, time
        return group

    def open(self, key: Hashable, group: Group) -> None:
        self._groups[key], self._last_rows[group] = group, group.row

    def close_before(self, row: float) -> None:
        while self._groups:
            key, group = next(iter(self._groups.items()))
            if self._last_rows[group] >= row - _OPEN_ROWS:
                return
            self._end(key)

    def _end(self, key: Hashable) -> None:
        group = self._groups.pop(key)
        del self._last_rows[group]
        self._close(group)


def spread_shares(members: Sequence[Member], descriptions: Mapping[str, Description]) -> dict[str, float]:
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
