"""When a reward is stuck, has no spread, or has a prompt that it always solves.

The warnings, the report and `score`'s summary all decide by these rules, so the thresholds are here and nowhere else.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping

from ..contract.descriptions import Description, Role
from ..contract.results import Status
from .tallies import Subject, Tally

STUCK_SHARE = 0.01  # A reward is stuck if at most this share of its items earns more than its floor.
NEARLY_STUCK_SHARE = 0.02  # This is enough while a reward for layout pays, since the policy then learns only that.
FEWEST_ITEMS, FEWEST_GROUPS = 32, 6
GROUP_ITEMS = 16  # As evidence, a larger group counts once for each so many items.
FLAT_SHARE = 0.05  # A reward has no spread if its values differ within at most this share of the groups.
FEWEST_FLAT_GROUPS = 12
MANY_SHARE, FEWEST_TROUBLES = 0.05, 5  # So many items with one status other than ok are a finding.
CLIPPED_SHARE = 0.2  # So many of a reward model's scores may lie outside its scale.
# These results say nothing of the policy. A timeout or a crash does: it is a try that failed.
UNGRADED = frozenset({Status.BAD_INPUT, Status.UNAVAILABLE, Status.SKIPPED})


def resting_level(description: Description, lowest: float) -> float | None:
    """The value that stands for "earned nothing", given the lowest one seen. A penalty that rests at 0 has none."""
    level = min(lowest, max(description.floor, 0))
    return None if description.role is Role.SHAPING and level == 0 else level


def is_stuck(tally: Tally, level: float, *, layout_pays: bool = False) -> bool:
    enough = tally.rewarded >= FEWEST_ITEMS and tally.groups >= FEWEST_GROUPS
    return enough and tally.earned(level) <= (NEARLY_STUCK_SHARE if layout_pays else STUCK_SHARE) * tally.rewarded


def paying_layout(checker: Description, rewards: Iterable[tuple[Description, Tally]]) -> str:
    """The label of a reward for layout that pays at least half of its items beside this correctness reward, if any."""
    for description, tally in rewards if checker.role is Role.CORRECTNESS else ():
        level = resting_level(description, tally.lowest)
        if description.role is Role.LAYOUT and level is not None and 0 < tally.rewarded <= 2 * tally.earned(level):
            return description.spec.label
    return ""


def has_no_spread(groups: float, with_spread: float) -> bool:
    return groups >= FEWEST_FLAT_GROUPS and with_spread <= FLAT_SHARE * groups


def is_second_opinion(root: Description, subject: Subject) -> bool:
    """Whether a part may get only the answers that one before it found wrong. It is then right to pay few of them.

    A scored file does not tell a fallback from a sum. So callers also check that the part misses some items.
    """
    for spec in subject.path[1:]:
        place = next(place for place, part in enumerate(root.parts) if part.spec.text == spec)
        checkers = [part.role in (Role.CORRECTNESS, Role.UNSTATED) for part in root.parts]
        if checkers[place] and any(checkers[:place]) and not root.route:
            return True
        root = root.parts[place]
    return False


class PassRates:
    """How some prompts fared, given the number of prompts for each pair of tries and solutions.

    A prompt must have been tried more than once to count as always or never solved.
    """

    def __init__(self, counts: Mapping[tuple[int, int], int]) -> None:
        self.counts = Counter(counts)
        self.prompts = self.counts.total()
        repeated = [(tries, solved, count) for (tries, solved), count in counts.items() if tries > 1]
        self.repeated = sum(count for _, _, count in repeated)
        self.always = sum(count for tries, solved, count in repeated if solved == tries)
        self.never = sum(count for _, solved, count in repeated if not solved)

    def tried(self, k: int) -> int:
        """How many prompts were tried at least k times."""
        return sum(count for (tries, _), count in self.counts.items() if tries >= k)

    def pass_at(self, k: int) -> float | None:
        """The unbiased estimate of pass@k, over the prompts that were tried at least k times."""
        solved = sum(
            count * (1 - math.comb(tries - solved, k) / math.comb(tries, k))
            for (tries, solved), count in self.counts.items()
            if tries >= k
        )
        return solved / prompts if (prompts := self.tried(k)) else None

    @property
    def usual_ks(self) -> list[int]:
        """The powers of two up to 64 that some prompt has enough tries for, and the most that all prompts have."""
        sizes = [tries for tries, _ in self.counts] or [1]
        return sorted({*(2**power for power in range(min(max(sizes).bit_length(), 7))), min(sizes)})
