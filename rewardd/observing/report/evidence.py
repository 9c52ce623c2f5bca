"""The statistics that keep chance from becoming a finding, in runs of any size."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence


def last_spell(margins: Sequence[float]) -> int | None:
    """Where the run's last spell of trouble begins, or None if it does not end in one.

    A margin says by how much a stretch is worse than the threshold. The spell is the ending with the greatest sum of
    them (the CUSUM estimate of a change). It is over if its own last tenth is better than the threshold.
    """
    sums = list(itertools.accumulate(reversed(margins)))
    if not sums or max(sums) <= 0:
        return None
    length = max(range(len(sums)), key=lambda index: (sums[index], index)) + 1
    recovered = sums[length // 10] < -4 * sums[length - 1] / 10
    return None if recovered else len(margins) - length


def chance(rate: float, usual: float, trials: float) -> float:
    """At most how likely so many trials are to show a rate this far from the usual one (Chernoff's bound)."""
    usual = min(max(usual, 1e-9), 1 - 1e-9)
    pairs = ((rate, usual), (1 - rate, 1 - usual))
    return math.exp(-trials * sum(seen * math.log(seen / expected) for seen, expected in pairs if seen > 0))


def effective_trials(groups: int, items: int) -> float:
    """A group's completions are neither independent nor all alike, so they count as the square root of their number."""
    return math.sqrt(groups * items)
