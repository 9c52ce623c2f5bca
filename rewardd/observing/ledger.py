"""A whole run's tallies, with recent examples of each reason. The status page and the report both show one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from trainer_client.analytics.tallies import Reason, Share, Subject, Tally
from trainer_client.contract.descriptions import Description
from trainer_client.contract.results import Result, Status

from .examples import Example

MOST_SUBJECTS = 512
_EXAMPLES_PER_REASON = 3
_MOST_EXAMPLES = 1000
_MOST_CHARS = 16 * 2**20  # This holds a few completions of the greatest size.
_LARGE_CHARS = 2**16
_REASONS_SHOWN = 10

MakeExample = Callable[[int, Description, Result], Example]  # The number is the item's place in its batch.


class RankedReason(NamedTuple):
    reason: Reason
    items: int
    share: float  # Of all the subject's items.
    examples: list[Example]  # The latest comes first.


class Ledger:
    """Each status and reason keeps its own examples, so that a flood of one kind cannot push out a rare one."""

    def __init__(self) -> None:
        self.tallies: dict[Subject, Tally] = {}
        self.descriptions: dict[Subject, Description] = {}
        self._examples: defaultdict[tuple[Subject, Reason], list[Example]] = defaultdict(list)
        self._kept: dict[Example, tuple[Subject, Reason]] = {}  # The oldest comes first.
        self._chars = 0

    def add(self, share: Share, example: MakeExample, groups: int = 0) -> Tally:
        """Counts a share of a batch, and returns its own tally."""
        subject, tally = share.subject, Tally(groups=groups)
        unpaid = tally.add(share.description, share.results)
        if subject not in self.tallies and len(self.tallies) >= MOST_SUBJECTS:
            return tally
        self.descriptions[subject] = share.description
        self.tallies.setdefault(subject, Tally()).merge(tally)
        for reason, positions in () if subject.case else unpaid.items():
            # A combination's reason is that of one of its parts, which keeps the example.
            own = [at for at in positions[-_EXAMPLES_PER_REASON:] if not share.results[at].parts]
            for at in own[-1:] if reason.status is Status.OK and (subject, reason) in self._examples else own:
                self._keep((subject, reason), example(share.places[at], share.description, share.results[at]))
        return tally

    def reasons(self) -> dict[Subject, list[RankedReason]]:
        """The commonest reasons for paying nothing, and every one that is not a plain wrong answer."""
        ranked: defaultdict[Subject, list[RankedReason]] = defaultdict(list)
        for subject, _, _ in in_outline(self.tallies):
            tally = self.tallies[subject]
            for rank, (reason, count) in enumerate(() if subject.case else tally.reasons.most_common()):
                examples = self._examples.get((subject, reason), [])
                own = examples or not self.descriptions[subject].parts
                if own and (rank < _REASONS_SHOWN or reason.status is not Status.OK):
                    ranked[subject].append(RankedReason(reason, count, count / tally.items, examples[::-1]))
        return dict(ranked)

    def _keep(self, key: tuple[Subject, Reason], example: Example) -> None:
        self._examples[key].append(example)
        self._kept[example] = key
        self._chars += example.size
        if len(self._examples[key]) > _EXAMPLES_PER_REASON:
            self._drop(self._examples[key][0])
        if len(self._kept) > _MOST_EXAMPLES:
            self._drop(next(iter(self._kept)))
        while self._chars > _MOST_CHARS:
            self._drop(min(self._kept, key=lambda kept: kept.size < _LARGE_CHARS))  # It is the oldest large one.

    def _drop(self, example: Example) -> None:
        key = self._kept.pop(example)
        self._chars -= example.size
        self._examples[key].remove(example)
        if not self._examples[key]:
            del self._examples[key]


def in_outline(subjects: Collection[Subject]) -> Iterator[tuple[Subject, int, str]]:
    """Each reward, then its cases, then its parts, with their depths and short names. A part's cases are left out."""
    order = {subject.path: index for index, subject in enumerate(subjects) if not subject.case}

    def position(subject: Subject) -> tuple[list[int], str]:
        return [order.get(subject.path[: depth + 1], 0) for depth in range(len(subject.path))], subject.case

    for subject in sorted(subjects, key=position):
        if not subject.case:
            yield subject, len(subject.path) - 1, ("part " if subject.path[1:] else "") + subject.path[-1]
        elif len(subject.path) == 1:
            yield subject, 1, f"case {subject.case}"


def statuses_seen(tallies: Iterable[Tally]) -> list[Status]:
    seen = {status for tally in tallies for status, count in tally.statuses.items() if count}
    return [status for status in Status if status is Status.OK or status in seen]
