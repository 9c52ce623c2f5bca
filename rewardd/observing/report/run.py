"""Takes a run's rows as they stream by, and keeps what a report shows."""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from trainer_client.contract.columns import ABSENT, lookup
from trainer_client.contract.descriptions import Description, Role
from trainer_client.contract.results import Result, Status
from trainer_client.contract.tallies import Share, Subject, Tally, shares_of
from trainer_client.contract.totals import is_correct

from ...files.log import VALUE_CHARS
from ...files.reading import Row
from ...files.scored import results_in
from ..examples import Example, as_text, gold_of
from ..ledger import Ledger
from .best import BestPaid, Paid
from .groups import USUAL_SIZE, Group, Member, OpenGroups, spread_shares
from .prompts import Prompts, is_choice
from .rows import described, layout_of, step_of, time_of
from .timeline import ALL_REWARDS, Stretch, Timeline

_MOST_SPECS = 64
_MOST_VALUES = 200
_PREVIEW_CHARS = 400
_FEWEST_NEIGHBOURS = 4  # So many rows in a row with one gold are a group, though they name no prompt.
_ROWS_PER_POINT = 8  # Where there are no steps, this many rows are the finest grain.


class _Read(NamedTuple):
    """A row of the batch in hand."""

    row: Row
    number: int
    results: Member
    stretch: Stretch
    leads: bool  # It stands for its group, where groups are counted.


class Run:
    """`by` is a column to break the rewards down by, and `place` says where a row is, given its number."""

    def __init__(self, by: str | None, has_steps: bool, place: Callable[[int], str]) -> None:
        self.by, self.has_steps = by, has_steps
        self.rows = self.scored_rows = self.completions = 0
        self.first_time: float | None = None
        self.last_time: float | None = None
        self.descriptions: dict[str, Description] = {}
        self.ledger, self.timeline, self.prompts, self.best = Ledger(), Timeline(), Prompts(), BestPaid()
        self.by_value: defaultdict[Subject, Tally] = defaultdict(Tally)  # A subject's case is the column's value.
        self.spread_shares: defaultdict[str, float] = defaultdict(float)  # These are summed over the groups.
        self.checkers: list[str] = []  # The specs that can say whether a prompt was solved. The likeliest is first.
        self._place = place
        self._groups = OpenGroups(self._close)
        self._weights: dict[str, float] = {}
        self._values: set[str] = set()
        self._step = 0

    def add(self, rows: Sequence[Row]) -> None:
        batch = [read for number, row in enumerate(rows, self.rows) if (read := self._read(row, number))]
        self.rows += len(rows)
        self.scored_rows += len(batch)
        for spec, description in self.descriptions.items():
            if having := [read for read in batch if spec in read.results]:
                self._count(description, having, [read.results[spec] for read in having])
        self.best.settle(self._best_example)
        self._groups.close_before(self.rows)
        self.timeline.bound()

    def finish(self) -> None:
        self._groups.close_before(math.inf)
        self.prompts.settle()

    def _read(self, row: Row, number: int) -> _Read | None:
        results = results_in(row)
        for spec, result in list(results.items()):
            if (result.parts or result.case or spec not in self.descriptions) and not self._learn(row, spec, result):
                del results[spec]
        if not results:
            return None
        layout = layout_of(tuple(row))
        step, time = step_of(row.get(layout.step)), time_of(row.get(layout.time))
        if time:
            self.first_time, self.last_time = self.first_time or time, time
        if step is not None:
            self._step = step
        x = self._step if self.has_steps else number - number % _ROWS_PER_POINT
        stretch = self.timeline.at(x, time)

        prompt, label = row.get(layout.prompt), _hashable(row.get(layout.group))
        # Prompts that differ only in their images have one text. Their golds tell them apart.
        key = step, _hashable(prompt) if label is None else label, _hashable(row.get(layout.gold))
        if not (group := self._groups.find(key, number)):
            identity = label if prompt is None else _hashable(prompt)
            preview = _preview(prompt) or (f"{layout.group} {row[layout.group]}" if label is not None else "")
            self._groups.open(key, group := Group(step, identity, preview))
        if not group.gold and (checker := next((spec for spec in self.checkers if spec in results), None)):
            group.gold = _shortened(gold_of(row, self.descriptions[checker]))

        completion = as_text(row.get(layout.completion))
        # The group gets a copy, since it may add results from later rows, which must not be counted for this one.
        position = group.join(hash(completion), dict(results), number, x)
        member = group.members[position]
        if group.rows[position] == number:
            self.completions += 1
            stretch.completions += 1
            stretch.chars += len(completion)
        total = sum([self._weights[spec] * (result.reward or 0) for spec, result in member.items()])
        self.best.offer(total, number, group, member, row)
        return _Read(row, number, results, stretch, position % USUAL_SIZE == 0)

    def _learn(self, row: Row, spec: str, result: Result) -> bool:
        """Brings a reward's description up to date. Returns whether there is room for it."""
        known = self.descriptions.get(spec)
        if not known and len(self.descriptions) >= _MOST_SPECS:
            return False
        description = self.descriptions[spec] = described(spec, row["rewards"][spec], result, known)
        if not known:
            self._weights[spec] = description.spec.weight
            if description.role in (Role.CORRECTNESS, Role.UNSTATED):
                self.checkers.append(spec)
                self.checkers.sort(key=lambda spec: (self.descriptions[spec].role is Role.UNSTATED, spec))
        return True

    def _count(self, description: Description, batch: Sequence[_Read], results: Sequence[Result]) -> None:
        def example(place: int, own: Description, result: Result) -> Example:
            return self._example(batch[place].row, batch[place].number, own, result)

        shares = list(shares_of(description, results))
        for share in shares:
            reads = [batch[place] for place in share.places]
            self.ledger.add(share, example, sum([read.leads for read in reads]))
            if share.subject in self.ledger.tallies:
                _tally_apart(share, reads, [read.stretch.tallies[share.subject] for read in reads])
        if self.by:
            path = shares[0].subject.path
            _tally_apart(shares[0], batch, [self.by_value[Subject(path, self._value(read.row))] for read in batch])

    def _value(self, row: Row) -> str:
        value = lookup(row, self.by or "")
        text = "(none)" if value is ABSENT or value is None or value == "" else str(value)[:100]
        if len(self._values) < _MOST_VALUES:
            self._values.add(text)
        return text if text in self._values else "(others)"

    def _example(self, row: Row, number: int, description: Description, result: Result) -> Example:
        layout = layout_of(tuple(row))
        long = [name for name, value in row.items() if name != layout.completion and _size(value) > VALUE_CHARS]
        kept = {name: value for name, value in row.items() if name not in ("rewards", *long)}
        kept |= {"left_out": long} if long else {}
        step, time = step_of(row.get(layout.step)), time_of(row.get(layout.time))
        return Example(kept, description, result, step, time, self._place(number))

    def _best_example(self, paid: Paid) -> Example:
        spec = next(spec for spec in (*self.checkers, *paid.results) if spec in paid.results)
        return self._example(paid.row, paid.number, self.descriptions[spec], paid.results[spec])

    def _close(self, group: Group) -> None:
        stretch = self.timeline.at(group.xs[0])
        if (
            group.prompt is None
            and len(group.members) >= _FEWEST_NEIGHBOURS
            and group.gold
            and not is_choice(group.gold)
        ):
            group.prompt, group.preview = ("row", group.rows[0]), f"the one at row {group.rows[0]}"
        if group.prompt is not None and len(group.members) > 1:
            self._count_spread(group.members, stretch)
        for spec in self.checkers:
            results = [member[spec] for member in group.members if spec in member]
            if graded := [result for result in results if result.status is Status.OK and result.reward is not None]:
                self._count_answers(group, spec, graded, stretch)
                break

    def _count_spread(self, members: Sequence[Member], stretch: Stretch) -> None:
        rewards = defaultdict(list)
        graded = []
        for member in members:
            numbers = [(spec, result.reward) for spec, result in member.items() if result.reward is not None]
            for spec, reward in numbers:
                rewards[spec].append(reward)
            graded += [member] * bool(numbers)
        for spec, values in rewards.items():
            if len(values) > 1:
                stretch.groups[spec] += 1
                stretch.spread[spec] += min(values) < max(values)
        if len(graded) > 1:
            shares = spread_shares(graded, self.descriptions)
            stretch.groups[ALL_REWARDS] += 1
            stretch.spread[ALL_REWARDS] += bool(shares)
            for spec, share in shares.items():
                self.spread_shares[spec] += share

    def _count_answers(self, group: Group, spec: str, results: Sequence[Result], stretch: Stretch) -> None:
        wrong: Counter[str] = Counter()
        right, solved = {}, 0
        for result in results:
            answer = result.answer.strip(" \n$.")
            if is_correct(result):
                solved += 1
                right[answer] = 1
            elif answer:
                wrong[answer] += 1
        case = results[0].case
        if wrong or any(right):
            weights = {answer: count / len(results) for answer, count in wrong.items()}
            for subject in {Subject((spec,)), Subject((spec,), case)} & self.ledger.tallies.keys():
                stretch.answers[subject].add(1, weights, right)
        if group.prompt is not None:
            self.prompts.add(group, spec, case, len(results), solved, wrong)


def _tally_apart(share: Share, reads: Sequence[_Read], tallies: Sequence[Tally]) -> None:
    """Adds each of a share's results to the tally that stands at its position."""
    apart: dict[int, tuple[Tally, list[Result]]] = {}
    for read, result, tally in zip(reads, share.results, tallies, strict=True):
        tally.groups += read.leads
        apart.setdefault(id(tally), (tally, []))[1].append(result)
    for tally, results in apart.values():
        tally.add(share.description, results)


def _hashable(value: Any) -> Hashable | None:
    """A small stand-in for a value, which is equal for equal values."""
    if value is None or value == "":
        return None
    return hash(value if isinstance(value, str) else repr(value))


def _preview(prompt: Any) -> str:
    """A conversation's question is in its last message from the user."""
    if isinstance(prompt, list):
        asked = (message for message in reversed(prompt) if isinstance(message, dict) and message.get("role") == "user")
        prompt = list(itertools.islice(asked, 1)) or prompt
    return _shortened(as_text(prompt))


def _shortened(text: str) -> str:
    """A text from a chat template begins with a system prompt, so more of its end is kept than of its start."""
    quarter = _PREVIEW_CHARS // 4
    return text if len(text) <= _PREVIEW_CHARS else f"{text[:quarter]} … {text[-3 * quarter :]}"


def _size(value: Any) -> int:
    return len(value) if isinstance(value, str | bytes) else len(repr(value))
