"""The statistics that keep chance from becoming a finding, in runs of any size."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy

from .run import Course, Series

_FEWEST_GROUPS = 5  # On each side of a fall.
_RECOVERY = 3  # The log of the likelihood that a rise after a fall must have, against no change.
_STARTS = 8  # A reward may rise first, so the time before a fall is tried from several starts.
_LEAST_FALL, _LEAST_PART = 0.1, 1 / 3  # A fall must be so much of the reward's range, or of what it earned before.


class Fall(NamedTuple):
    """`start` is the first stretch after it. `evidence` is the log of its likelihood against no change."""

    evidence: float
    start: int
    before: float
    after: float
    groups_before: int
    groups_after: int


def last_trouble(margins: Iterable[float]) -> int | None:
    """Where the trouble that a run ends in begins, or None if it ends in none.

    A margin says by how much a stretch is worse than a threshold. The trouble is the ending with the greatest sum of
    margins (the CUSUM estimate of a change). It is over if its own last tenth is better than the threshold.
    """
    sums = list(itertools.accumulate(reversed(list(margins))))
    if not sums or max(sums) <= 0:
        return None
    length = max(range(len(sums)), key=lambda index: (sums[index], index)) + 1
    recovered = sums[length // 10] < -4 * sums[length - 1] / 10
    return None if recovered else len(sums) - length


def likeliest_fall(course: Course) -> Fall | None:
    """The best-supported fall from which a reward has not come back, however weak that support is.

    Each group counts once, by its mean. The means are scaled to lie between 0 and 1, and are weighed as shares are,
    by their own variance. Unlike a normal test, that is not fooled by a few rare values.
    """
    [stretches] = numpy.nonzero(course.averaged[1:])
    stretches += 1
    if len(stretches) < 2 or not (span := course.highest[stretches].max() - (low := course.lowest[stretches].min())):
        return None
    groups, means, squares = course.averaged[stretches], course.means[stretches], course.squares[stretches]
    sums, squares = (means - low * groups) / span, (squares - 2 * low * means + low**2 * groups) / span**2
    falls = []
    for first in {len(stretches) * part // _STARTS for part in range(_STARTS)}:
        count, total = groups[first:].sum(), sums[first:].sum()
        mean = total / count
        if (variance := squares[first:].sum() / count - mean**2) < 1e-9 or first == len(stretches) - 1:
            continue
        early, early_sums = groups[first:-1].cumsum(), sums[first:-1].cumsum()
        before, after = early_sums / early, (total - early_sums) / (count - early)
        evidence = early * _divergence(before, mean) + (count - early) * _divergence(after, mean)
        evidence *= (before > after) * (numpy.minimum(early, count - early) >= _FEWEST_GROUPS) * mean * (1 - mean)
        at = int(evidence.argmax())
        falls.append(Fall(evidence[at] / variance, first + at + 1, before[at], after[at], early[at], count - early[at]))
    if not falls or (fall := max(falls)).before - fall.after < min(_LEAST_FALL, _LEAST_PART * fall.before):
        return None
    # It has come back if the likeliest rise since is beyond chance, and ends nearer to the old level.
    late, late_sums = (series[: fall.start : -1].cumsum() for series in (groups, sums))
    lately, between = late_sums / late, (sums[fall.start :].sum() - late_sums) / (fall.groups_after - late)
    rise = late * _divergence(lately, fall.after) + (fall.groups_after - late) * _divergence(between, fall.after)
    rise *= (lately > between) * (late >= _FEWEST_GROUPS)
    if rise.max(initial=0) > _RECOVERY and lately[rise.argmax()] > (fall.before + fall.after) / 2:
        return None
    levels = low + span * fall.before, low + span * fall.after
    return Fall(fall.evidence, int(stretches[fall.start]), *levels, int(fall.groups_before), int(fall.groups_after))


def _divergence(rate: Series | float, usual: float) -> Series:
    rates, usual = numpy.clip(rate, 1e-12, 1 - 1e-12), min(max(usual, 1e-9), 1 - 1e-9)
    return numpy.asarray(rates * numpy.log(rates / usual) + (1 - rates) * numpy.log((1 - rates) / (1 - usual)))


def chance(rate: float, usual: float, trials: float) -> float:
    """At most how likely so many trials are to show a rate this far from the usual one (Chernoff's bound)."""
    return math.exp(-trials * _divergence(rate, usual))


def effective_trials(groups: float, items: float) -> float:
    """A group's completions are neither independent nor all alike, so they count as the square root of their number."""
    return math.sqrt(groups * items)
