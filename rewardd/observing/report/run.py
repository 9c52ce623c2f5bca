"""Takes a run's rows as they stream by, and keeps what a report shows."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from trainer_client.analytics.tallies import Subject, Tally, shares_of
from trainer_client.contract.columns import ABSENT, lookup
from trainer_client.contract.descriptions import Description, Role
from trainer_client.contract.results import Result, Status
from trainer_client.contract.totals import is_correct

from ...files.log import VALUE_CHARS
from ...files.reading import Row
from ...files.scored import results_in
from ..examples import Example, as_text, gold_of
from ..ledger import Ledger
from .best import BestPaid, Paid
from .groups import USUAL_SIZE, Group, Member, OpenGroups
from .prompts import Prompts, is_choice, without_respellings
from .rows import Layout, described, layout_of, step_of, time_of, with_answer
from .spread import count_spread
from .timeline import Stretch, Timeline

_MOST_SPECS = 64
_MOST_VALUES = 200
_PREVIEW_CHARS = 400
_FEWEST_NEIGHBOURS = 4  # So many rows in a row with one gold are a group, though they name no prompt.
_ROWS_PER_POINT = 8  # Where there are no steps, this many rows are the finest grain.

# What neighbouring rows of a group share: the layout, the point where there are no steps, step, group, prompt and gold.
_Origin = tuple[Layout, int, Any, Any, Any, Any]


@dataclass(slots=True)
class _Read:
    """A row of the batch in hand."""

    row: Row
    number: int
    results: Member
    leads: bool = False  # It stands for its group, where groups are counted.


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
        self.checkers: list[str] = []  # The specs that can say whether a prompt was solved. The likeliest is first.
        self._place = place
        self._groups = OpenGroups(self._close)
        self._weights: dict[str, float] = {}
        self._values: set[str] = set()
        self._step = 0

    def add(self, rows: Sequence[Row]) -> None:
        batch = [
            _Read(row, number, results) for number, row in enumerate(rows, self.rows) if (results := self._results(row))
        ]
        self.rows += len(rows)
        self.scored_rows += len(batch)
        by_stretch: defaultdict[Stretch, list[_Read]] = defaultdict(list)
        for origin, neighbours in itertools.groupby(batch, self._origin):
            reads = list(neighbours)
            by_stretch[self._join(origin, reads)] += reads
        for stretch, reads in by_stretch.items():
            for spec, description in self.descriptions.items():
                if having := [read for read in reads if spec in read.results]:
                    self._count(description, having, [read.results[spec] for read in having], stretch)
        self.best.settle(self._best_example)
        self._groups.close_before(self.rows, min((stretch.first for stretch in by_stretch), default=0))
        self.timeline.bound()

    def finish(self) -> None:
        self._groups.close_before(math.inf, math.inf)
        self.prompts.settle()

    def _results(self, row: Row) -> Member:
        results = results_in(row)
        for spec, result in list(results.items()):
            if (result.parts or result.case or spec not in self.descriptions) and not self._learn(row, spec, result):
                del results[spec]
        return results

    def _origin(self, read: _Read) -> _Origin:
        get, layout = read.row.get, layout_of(tuple(read.row))
        point = 0 if self.has_steps else read.number - read.number % _ROWS_PER_POINT
        return layout, point, get(layout.step), get(layout.group), get(layout.prompt), get(layout.gold)

    def _join(self, origin: _Origin, reads: Sequence[_Read]) -> Stretch:
        """Adds neighbouring rows to their group, and returns their stretch."""
        layout, point, given_step, label, prompt, gold = origin
        first, step = reads[0], step_of(given_step)
        if time := time_of(first.row.get(layout.time)):
            self.first_time, self.last_time = self.first_time or time, time
        if step is not None:
            self._step = step
        x = self._step if self.has_steps else point
        stretch = self.timeline.at(x, time)

        asked, named = _hashable(prompt), _hashable(label)
        # Prompts that differ only in their images have one text. Their golds tell them apart.
        key = step, asked if named is None else named, _hashable(gold)
        if not (group := self._groups.find(key, first.number)):
            preview = _preview(prompt) or ("" if named is None else _shortened(f"{layout.group} {label}"))
            self._groups.open(key, group := Group(step, named if asked is None else asked, preview))
        checker = next((self.descriptions[spec] for spec in self.checkers if spec in first.results), None)
        if checker and not group.gold:
            group.gold = _shortened(gold_of(first.row, checker))
        silent = checker.spec.text if checker and group.gold and not (checker.builtin or checker.parts) else None

        column = self.descriptions[next(iter(first.results))].completion_column
        column = column if column in first.row else layout.completion
        before, weights = len(group.members), self._weights
        for read in reads:
            completion = as_text(read.row.get(column))
            results = read.results
            if silent and silent in results:
                results = results | {silent: with_answer(results[silent], completion, group.gold)}
            position = group.join(hash(completion), results, read.number, x)
            read.leads = position % USUAL_SIZE == 0
            if group.rows[position] == read.number:
                stretch.chars += len(completion)
            member, total = group.members[position], 0.0
            for spec, result in member.items():
                total += weights[spec] * (result.reward or 0)
            self.best.offer(total, read.number, group, member, read.row)
        self.completions += len(group.members) - before
        stretch.completions += len(group.members) - before
        return stretch

    def _learn(self, row: Row, spec: str, result: Result) -> bool:
        """Brings a reward's description up to date. Returns whether there is room for it."""
        known = self.descriptions.get(spec)
        if not known and len(self.descriptions) >= _MOST_SPECS:
            return False
        description = self.descriptions[spec] = described(spec, (row.get("rewards") or {}).get(spec), result, known)
        if not known:
            self._weights[spec] = description.spec.weight
            if description.role in (Role.CORRECTNESS, Role.UNSTATED):
                self.checkers.append(spec)
                self.checkers.sort(key=lambda spec: (self.descriptions[spec].role is Role.UNSTATED, spec))
        return True

    def _count(self, description: Description, reads: Sequence[_Read], results: list[Result], stretch: Stretch) -> None:
        def example(place: int, own: Description, result: Result) -> Example:
            return self._example(reads[place].row, reads[place].number, own, result)

        for share in shares_of(description, results):
            tally = self.ledger.add(share, example, sum([reads[place].leads for place in share.places]))
            if share.subject in self.ledger.tallies:
                stretch.tallies[share.subject].merge(tally)
        by_value = defaultdict(list)
        for place, read in enumerate(reads if self.by else ()):
            by_value[self._value(read.row)].append(place)
        for value, places in by_value.items():
            tally = self.by_value[Subject((description.spec.portable,), value)]
            tally.groups += sum([reads[place].leads for place in places])
            tally.add(description, [results[place] for place in places])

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
        free_answer = group.gold and not is_choice(group.gold)
        if group.prompt is None and len(group.members) >= _FEWEST_NEIGHBOURS and free_answer:
            group.prompt = group.rows[0]
        if group.prompt is not None and len(group.members) > 1:
            count_spread(group.members, self.descriptions, stretch)
        for spec in self.checkers:
            results = [member[spec] for member in group.members if spec in member]
            if graded := [result for result in results if result.status is Status.OK and result.reward is not None]:
                self._count_answers(group, spec, graded, stretch)
                break

    def _count_answers(self, group: Group, spec: str, results: Sequence[Result], stretch: Stretch) -> None:
        wrong: dict[str, int] = {}
        right, solved = {}, 0
        for result in results:
            answer = result.answer.strip(" \n$.")
            if is_correct(result):
                solved += 1
                right[answer] = 1
            elif answer:
                wrong[answer] = wrong.get(answer, 0) + 1
        case, wrong = results[0].case, without_respellings(wrong)
        if wrong or any(right):
            weights = {answer: count / len(results) for answer, count in wrong.items()}
            for subject in [Subject((spec,), each) for each in {"", case}]:
                if subject in self.ledger.tallies:
                    stretch.answers[subject].add(1, weights, right)
        if group.prompt is not None:
            self.prompts.add(group, spec, case, len(results), solved, wrong)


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
