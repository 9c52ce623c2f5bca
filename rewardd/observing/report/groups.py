"""Puts a group's rows together again. A group is the completions that were sampled for one prompt in one step."""

from __future__ import annotations

import itertools
import statistics
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace

from trainer_client.contract.results import Result

Member = dict[str, Result]  # One completion's results, by spec.

USUAL_SIZE = 16  # Where nothing says where a group ends, it is taken to have at most so many completions.
_OPEN_ROWS = 50_000  # A group's rows must not be further apart than this.
_PASSED_ROWS = 4096  # Nor than this, once the rows have gone on to later steps.
_LONG_GAP = 8  # A gap of this many usual ones lies between two visits to a prompt.


@dataclass(slots=True, eq=False)
class Group:
    """It holds no completion's text, so that many can be open at once."""

    step: int | None
    prompt: Hashable | None  # It is None if the rows name no prompt, and are only neighbours with one gold.
    preview: str
    gold: str = ""
    members: list[Member] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)  # The number of each member's first row.
    xs: list[int] = field(default_factory=list)  # Where each member is on the run's timeline.
    by_completion: dict[int, list[int]] = field(default_factory=dict)

    def join(self, completion: int, results: Member, row: int, x: int) -> int:
        """TRL makes one call for each reward, so a row may only add results to a completion that is here already.

        Returns the completion's position among the members. `completion` is a hash of its text.
        """
        alike = self.by_completion.setdefault(completion, [])
        for position in alike:
            if self.members[position].keys().isdisjoint(results):
                self.members[position] = self.members[position] | results  # The earlier row's own are still in use.
                return position
        alike.append(len(self.members))
        self.members.append(results)
        self.rows.append(row)
        self.xs.append(x)
        return alike[-1]

    def visits(self) -> Iterator[Group]:
        """Rows without steps put all of a prompt's visits in one group. This parts them at the long gaps."""
        if self.step is not None or len(self.rows) < 3:
            yield self
            return
        gaps = [later - earlier for earlier, later in itertools.pairwise(self.rows)]
        longest = _LONG_GAP * statistics.median_low(gaps)
        edges = [0, *(position for position, gap in enumerate(gaps, 1) if gap > longest), len(self.rows)]
        for start, stop in itertools.pairwise(edges):
            pieces = -(-(stop - start) // USUAL_SIZE)
            for piece in range(pieces):
                part = slice(start + (stop - start) * piece // pieces, start + (stop - start) * (piece + 1) // pieces)
                yield replace(self, members=self.members[part], rows=self.rows[part], xs=self.xs[part])


class OpenGroups:
    """The groups that may still get rows. Each is passed to `close` in the end."""

    def __init__(self, close: Callable[[Group], None]) -> None:
        self._close = close
        self._groups: OrderedDict[Hashable, Group] = OrderedDict()  # The oldest comes first.

    def find(self, key: Hashable, row: int) -> Group | None:
        group = self._groups.get(key)
        if group and group.prompt is None and row > group.rows[-1] + 1:
            self._end(key)
            return None
        return group

    def open(self, key: Hashable, group: Group) -> None:
        self._groups[key] = group

    def close_before(self, row: float, step: float) -> None:
        """The latest rows end at `row`, and none of them is from before `step`."""
        while self._groups:
            key, group = next(iter(self._groups.items()))
            passed = group.step is not None and group.step < step
            if group.rows[0] >= row - (_PASSED_ROWS if passed else _OPEN_ROWS):
                return
            self._end(key)

    def _end(self, key: Hashable) -> None:
        for visit in self._groups.pop(key).visits():
            self._close(visit)
