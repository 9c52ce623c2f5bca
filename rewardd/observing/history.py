"""The last hour of one subject, in memory, for the status page's plots."""

import itertools
from collections import deque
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


class History:
    """Holds a slot only for the times at which something was scored."""

    def __init__(self) -> None:
        self.slots: deque[Slot] = deque(maxlen=KEPT_SECONDS // SLOT_SECONDS)

    def add(self, now: float, tally: Tally, seconds: float) -> None:
        if not self.slots or now - self.slots[-1].began >= SLOT_SECONDS:
            self.slots.append(Slot(now, now))
        slot = self.slots[-1]
        slot.ended = now
        slot.items += tally.items
        slot.seconds += seconds
        slot.rewarded += tally.rewarded
        slot.total += tally.total

    def rate(self, moment: float) -> float | None:
        """Items a second, as the caller would count them at that moment.

        A trainer sends bursts. So this counts from the first burst up to the last, unless the next is overdue.
        """
        slots = [slot for slot in self.slots if moment - KEPT_SECONDS <= slot.began <= moment][-_RATE_SLOTS:]
        if not slots or moment - slots[-1].ended >= _IDLE_SECONDS:
            return 0.0
        first, last, items = slots[0].began, slots[-1].began, sum(slot.items for slot in slots)
        longest_gap = max((later.began - earlier.began for earlier, later in itertools.pairwise(slots)), default=0)
        if moment - last <= longest_gap and first < last:
            return (items - slots[-1].items) / (last - first)
        return items / (moment - first) if moment - first >= 2 * SLOT_SECONDS else None
