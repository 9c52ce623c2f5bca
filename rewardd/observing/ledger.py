"""A whole run's tallies, with recent examples of each reason. The status page and the report both show one."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, MutableMapping
from typing import NamedTuple

from cachetools import LRUCache

from trainer_client.analytics.tallies import MOST_SUBJECTS, Reason, Share, Subject, Tally
from trainer_client.contract.descriptions import Description
from trainer_client.contract.results import Result, Status

from .examples import Example

OTHERS = Reason(Status.OK, "others")
EXAMPLES_PER_REASON = 3
_MOST_CHARS = 32 * 2**20  # This holds a few completions of the greatest size.
_REASONS_SHOWN = 10

MakeExample = Callable[[int, Description, Result], Example]  # The number is the item's place in its batch.


class RankedReason(NamedTuple):
    reason: Reason
    items: int
    share: float  # Of all the subject's items.
    examples: list[Example]  # The latest comes first.


class Ledger:
    """Each status and reason keeps its own examples, so that a flood of one kind cannot push out a rare one."""

    def __init__(self, tallies: dict[Subject, Tally] | None = None) -> None:
        self.tallies = tallies or {}
        # The latest example of a reason comes last.
        self.examples: MutableMapping[tuple[Subject, Reason], list[Example]] = LRUCache(_MOST_CHARS, _size)

    def add(self, share: Share, example: MakeExample) -> None:
        subject = share.subject
        if subject not in self.tallies and len(self.tallies) >= MOST_SUBJECTS:
            return
        self.tallies.setdefault(subject, Tally()).merge(share.tally)
        for reason, positions in share.unpaid.items():
            # A combination's reason is that of one of its parts, which keeps the example.
            own = [at for at in positions[-EXAMPLES_PER_REASON:] if not share.results[at].parts]
            kept = self.examples.get((subject, reason), [])
            latest = own[-1:] if kept and reason.status is Status.OK else own
            if new := [example(share.places[at], share.description, share.results[at]) for at in latest]:
                self.examples[subject, reason] = (kept + new)[-EXAMPLES_PER_REASON:]

    def reasons(self) -> dict[Subject, list[RankedReason]]:
        """Why each reward paid nothing. One that serves several cases has a list for each."""
        cases: defaultdict[tuple[str, ...], list[Subject]] = defaultdict(list)
        for subject in sorted(subject for subject in self.tallies if subject.case):
            cases[subject.path].append(subject)
        shown = []
        for whole in (subject for subject, _, _ in in_outline(self.tallies) if not subject.case):
            covered = sum(self.tallies[case].items for case in cases[whole.path]) == self.tallies[whole].items
            shown += cases[whole.path] if covered and len(cases[whole.path]) > 1 else [whole]
        return {subject: ranked for subject in shown if (ranked := self._ranked(subject))}

    def _ranked(self, subject: Subject) -> list[RankedReason]:
        """The commonest reasons, every one that is not a plain wrong answer, and then the rest as one."""
        tally, ranked = self.tallies[subject], []
        # A combination's reason is that of one of its parts, which lists it.
        own = [(reason, count) for reason, count in tally.reasons.most_common() if not tally.examples[reason].parts]
        for rank, (reason, count) in enumerate(own):
            if reason != OTHERS and (rank < _REASONS_SHOWN or reason.status is not Status.OK):
                examples = self.examples.get((subject, reason), [])
                ranked.append(RankedReason(reason, count, count / tally.items, examples[::-1]))
        if len(own) == len(tally.reasons) and (rest := tally.unpaid - sum(each.items for each in ranked)):
            ranked.append(RankedReason(OTHERS, rest, rest / tally.items, []))
        return ranked


def _size(examples: list[Example]) -> int:
    """Each example counts for at least a few thousand characters, which also bounds their number."""
    return min(_MOST_CHARS, sum(max(example.size, 2**13) for example in examples))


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
