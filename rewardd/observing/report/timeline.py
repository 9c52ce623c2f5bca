"""A run's counts by step. A long run's steps are merged into a bounded number of stretches."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from trainer_client.analytics.tallies import Subject, Tally

MOST_STRETCHES = 1000
ALL_REWARDS = ""  # It stands for the sum of the rewards, where counts go by spec.
_MOST_ANSWERS = 48


@dataclass(slots=True)
class Answers:
    """The commonest answers. Each group counts as 1, which is divided among its completions."""

    groups: int = 0
    wrong: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    right: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))  # The groups that it solves.

    def add(self, groups: int, wrong: Mapping[str, float], right: Mapping[str, float]) -> None:
        self.groups += groups
        for counts, more in ((self.wrong, wrong), (self.right, right)):
            for answer, weight in more.items():
                counts[answer] += weight
            if len(counts) > _MOST_ANSWERS:
                for answer in sorted(counts, key=counts.__getitem__)[: -_MOST_ANSWERS // 3]:
                    del counts[answer]


@dataclass(slots=True, eq=False)
class Stretch:
    """Some neighbouring steps. Where the rows have no steps, `first` and `last` are the numbers of rows."""

    first: int
    last: int
    time: float | None = None
    completions: int = 0
    chars: int = 0
    tallies: defaultdict[Subject, Tally] = field(default_factory=lambda: defaultdict(Tally))
    groups: Counter[str] = field(default_factory=Counter)  # By spec: the groups in which it gave two rewards or more.
    spread: Counter[str] = field(default_factory=Counter)  # By spec: the groups in which those were not all equal.
    shares: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))  # Of the spread, summed.
    answers: defaultdict[Subject, Answers] = field(default_factory=lambda: defaultdict(Answers))

    @property
    def mean_length(self) -> float | None:
        return self.chars / self.completions if self.completions else None

    def mean(self, subject: Subject) -> float | None:
        return self.tallies[subject].mean if subject in self.tallies else None


def merged(stretches: Iterable[Stretch]) -> Stretch:
    """One stretch that covers the given ones, which are in order."""
    whole = None
    for stretch in stretches:
        whole = whole or Stretch(stretch.first, stretch.last, stretch.time)
        whole.last = stretch.last
        whole.completions += stretch.completions
        whole.chars += stretch.chars
        whole.groups.update(stretch.groups)
        whole.spread.update(stretch.spread)
        for spec, share in stretch.shares.items():
            whole.shares[spec] += share
        for subject, tally in stretch.tallies.items():
            whole.tallies[subject].merge(tally)
        for subject, answers in stretch.answers.items():
            whole.answers[subject].add(answers.groups, answers.wrong, answers.right)
    return whole or Stretch(0, 0)


class Timeline:
    """Stretches of equal width, which doubles whenever there are too many."""

    def __init__(self) -> None:
        self._width = 1
        self._stretches: dict[int, Stretch] = {}

    def at(self, x: int, time: float | None = None) -> Stretch:
        if not (stretch := self._stretches.get(x // self._width)):
            stretch = self._stretches[x // self._width] = Stretch(x, x, time)
        elif not stretch.first <= x <= stretch.last:
            stretch.first, stretch.last = min(stretch.first, x), max(stretch.last, x)
        return stretch

    def bound(self) -> None:
        """The stretches that `at` returned before this must not be used after it."""
        while len(self._stretches) > MOST_STRETCHES:
            pairs = defaultdict(list)
            for index in sorted(self._stretches):
                pairs[index // 2].append(self._stretches[index])
            self._width, self._stretches = 2 * self._width, {index: merged(pair) for index, pair in pairs.items()}

    def stretches(self, most: int = MOST_STRETCHES) -> list[Stretch]:
        ordered = [self._stretches[index] for index in sorted(self._stretches)]
        size = -(-len(ordered) // max(most, 1))
        return [merged(ordered[at : at + size]) for at in range(0, len(ordered), size)] if size > 1 else ordered
