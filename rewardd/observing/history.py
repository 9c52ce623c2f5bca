"""The last hour of one subject, in memory, for the status page's plots."""

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from trainer_client.analytics.tallies import Tally

SLOT_SECONDS = 5
KEPT_SECONDS = 3600
_RATE_SLOTS = 60
_IDLE_SECONDS = 60  # After so long without an item, the rate is 0.


@dataclass(slots=True)
class Slot:
    """The calls that ended within a few seconds of the first of them."""

    began: float
    ended: float
    items: int = 0
    seconds: float = 0.0
    rewarded: int = 0
    total: float = 0.0

    @property
    def mean(self) -> float | None:
        return self.total / self.rewarded if self.rewarded else None


class History:
    """Holds a slot only for the times at which something was scored."""

    def __init__(self) -> None:
        self._slots: deque[Slot] = deque(maxlen=KEPT_SECONDS // SLOT_SECONDS)

    def add(self, now: float, tally: Tally, seconds: float) -> None:
        if not self._slots or now - self._slots[-1].began >= SLOT_SECONDS:
            self._slots.append(Slot(now, now))
        slot = self._slots[-1]
        slot.ended = now
        slot.items += tally.items
        slot.seconds += seconds
        slot.rewarded += tally.rewarded
        slot.total += tally.total

    def merged(self, since: float, seconds: float) -> Iterator[Slot]:
        """The slots since then, merged into slots of that length."""
        recent = (slot for slot in self._slots if slot.began >= since)
        for _, merged in itertools.groupby(recent, key=lambda slot: slot.began // seconds):
            slots = list(merged)
            columns = zip(*((slot.items, slot.seconds, slot.rewarded, slot.total) for slot in slots), strict=True)
            yield Slot(slots[0].began, slots[-1].ended, *map(sum, columns))

    def rate(self, moment: float) -> float | None:
        """Items a second, as the caller would count them at that moment."""
        slots = [slot for slot in self._slots if moment - KEPT_SECONDS <= slot.began <= moment]
        return _rate(slots[-_RATE_SLOTS:], moment) if slots and moment - slots[-1].ended < _IDLE_SECONDS else 0.0


def _rate(slots: Sequence[Slot], moment: float) -> float | None:
    """A trainer sends bursts. So this counts from the first burst up to the last, unless the next is overdue."""
    first, last = slots[0].began, slots[-1].began
    if first == last:
        return slots[0].items / (moment - first) if moment - first >= 2 * SLOT_SECONDS else None
    items = sum(slot.items for slot in slots)
    longest_gap = max(later.began - earlier.began for earlier, later in itertools.pairwise(slots))
    if moment - last > longest_gap:
        return items / (moment - first)
    return (items - slots[-1].items) / (last - first)
