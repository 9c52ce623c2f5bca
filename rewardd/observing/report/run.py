"""One run's sums: by reward, case and part, over the whole run and along it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from trainer_client.analytics.signals import GROUP_ITEMS, PassRates, resting_level
from trainer_client.analytics.tallies import MOST_SUBJECTS, Reason, Subject, Tally
from trainer_client.contract.descriptions import Description
from trainer_client.contract.results import Result, Status

from ..ledger import EXAMPLES_PER_REASON, Ledger
from ..plots import Curve, Filter
from .database import USUAL_BY, Database
from .outcomes import Outcome, SpecPath
from .rollouts import Rollout, fetch

Series = NDArray[numpy.float64]  # One number for each stretch of a run.

_MOST_VALUES = 200
_BEST_PAID, _CRITERIA = 10, 20
_CLOSE_SHARES = 0.01  # A combination is a sum of its parts if their shares of the spread come this near to its own.


class Timeline(NamedTuple):
    """A run's stretches, each of which is some neighbouring steps. The first holds the rollouts that lack a step."""

    first: Series
    last: Series
    completions: Series
    chars: Series
    cut: Series
    groups: Series
    compared: Series  # The groups with two rewards or more.
    spread: Series  # The groups whose summed rewards differ.


class Course(NamedTuple):
    """One subject's sums in each stretch."""

    rewarded: Series
    total: Series
    earned: Series
    groups: Series  # A large one counts as several.
    compared: Series
    spread: Series
    covariance: Series  # With the summed rewards, over their variance, and summed over the groups.
    averaged: Series  # The groups that have a mean, then those means' sum, sum of squares, lowest and highest.
    means: Series
    squares: Series
    lowest: Series
    highest: Series


class Term(NamedTuple):
    path: SpecPath
    weight: float  # Its own, times those of the combinations around it.
    share: float  # Of the spread within groups.


class MissedCriterion(NamedTuple):
    reward: str
    criterion: str
    points: float | None
    items: int
    missed: int


_TIMELINE = """
SELECT stretch, min(x), max(x), sum(size), sum(chars), sum(cut), count(*),
    count(*) FILTER (rewarded > 1 AND prompt IS NOT NULL), count(squares)
FROM groups WHERE run = $run GROUP BY stretch
"""
_TALLIES = """
WITH own AS (SELECT * FROM {scores} WHERE run = $run)
SELECT outcome, value, count(*), count(reward), coalesce(sum(reward), 0), any_value(lowest),
    count(*) FILTER (reward = lowest), max((row, rollout), 3)
FROM own JOIN (SELECT outcome, min(reward) AS lowest FROM own GROUP BY outcome) USING (outcome)
{condition} GROUP BY outcome, value
"""
_COURSES = f"""
SELECT subject, own.value, stretch, sum(own.rewarded), sum(summed), sum(earned), sum(ceil(items / {GROUP_ITEMS})),
    count(*) FILTER (own.rewarded > 1 AND prompt IS NOT NULL), count(*) FILTER (differ AND prompt IS NOT NULL),
    sum((products - groups.mean * in_totals) / squares),
    count(own.mean), sum(own.mean), sum(own.mean * own.mean), min(own.mean), max(own.mean)
FROM (
    SELECT subject, value, grp, count(*) AS items, count(reward) AS rewarded, sum(reward) AS summed,
        avg(reward) AS mean,
        count(*) FILTER (correct OR (is_ok AND reward > level)) AS earned, max(reward) > min(reward) AS differ,
        sum(reward * total) AS products, sum(reward) FILTER (total IS NOT NULL) AS in_totals
    FROM {{scores}} JOIN members USING (outcome) WHERE run = $run GROUP BY subject, value, grp
) AS own JOIN groups USING (grp) GROUP BY ALL
"""
_PLAIN = "(SELECT *, NULL::VARCHAR AS value FROM scores)"
# A rollout's value in the --by column, of which only the commonest are kept apart.
VALUE_OF = f"""CASE WHEN value IS NULL THEN '(none)' WHEN value IN (
    SELECT value FROM rollouts WHERE run = $run GROUP BY value ORDER BY count(*) DESC, value LIMIT {_MOST_VALUES}
) THEN value ELSE '(others)' END"""
_BY_VALUE = f"(SELECT scores.*, {VALUE_OF} AS value FROM scores JOIN rollouts USING (rollout))"


class Breakdown:
    """The tallies and courses of a run's subjects. With a `column`, a subject's case is a value of that column."""

    def __init__(self, run: Run, column: str | None) -> None:
        self.column, self.run, self._scores = column, run, _BY_VALUE if column else _PLAIN
        # The last few rows that had each reason, each with its rollout.
        self.latest: defaultdict[tuple[Subject, Reason], list[tuple[int, int]]] = defaultdict(list)
        tallies = self._tallies(0)
        kept = sorted(tallies, key=lambda subject: (bool(subject.case), -tallies[subject].items))[:MOST_SUBJECTS]
        order = {path: place for place, path in enumerate(_in_order(run.outcomes.wholes))}
        self.tallies = {subject: tallies[subject] for subject in sorted(kept, key=lambda s: (order[s.path], s.case))}
        self.courses = self._courses()

    def filter(self, subject: Subject, **more: object) -> Filter:
        case = {"column": self.column, "value": subject.case} if self.column else {"case": subject.case}
        return self.run.filter(reward=str(Subject(subject.path)), **case, **more)

    def outline(self) -> list[tuple[Subject, int, str]]:
        return [(subject, 0, f"{subject.case}: {subject.path[0]}") for subject in self.tallies]

    def cases_of(self, path: SpecPath) -> list[Subject]:
        return [subject for subject in self.tallies if subject.path == path and subject.case]

    def level(self, subject: Subject) -> float | None:
        """The value that stands for "earned nothing". A column's values all have that of their reward."""
        tally = self.run.subjects.tallies[Subject(subject.path)] if self.column else self.tallies[subject]
        return resting_level(self.run.outcomes.descriptions[subject.path], tally.lowest)

    def evidence(self, subject: Subject, start: int = 0) -> Tally:
        """A subject's tally from some stretch on, with a real result as the example of its commonest reasons."""
        tally = self._tallies(start)[subject] if start else self.tallies[subject]
        commonest = {reason.status: reason for reason, _ in reversed(tally.reasons.most_common())}.values()
        keys = {reason: max(self.latest[subject, reason])[1] for reason in commonest}
        rollouts = fetch(self.run.database, keys.values())
        examples = {reason: rollouts[key].example(subject.path).result for reason, key in keys.items()}
        return replace(tally, examples=tally.examples | examples)

    def _subjects_of(self, outcome: Outcome, value: str | None) -> list[Subject]:
        if not self.column:
            return self.run.outcomes.subjects_of(outcome)
        return [Subject(outcome.path, value or "")] if len(outcome.path) == 1 else []

    def _tallies(self, start: int) -> dict[Subject, Tally]:
        tallies: defaultdict[Subject, Tally] = defaultdict(Tally)
        condition = f"WHERE grp IN (SELECT grp FROM groups WHERE stretch >= {start:d})" if start else ""
        sums = self.run.query(_TALLIES.format(scores=self._scores, condition=condition))
        for number, value, items, rewarded, total, lowest, at_lowest, latest in sums:
            outcome = self.run.outcomes.by_id[number]
            if not (subjects := self._subjects_of(outcome, value)):
                continue
            tally = Tally(Counter({outcome.status: items}), rewarded=rewarded, total=total)
            tally.correct = items * bool(outcome.correct)
            if outcome.status is Status.OK and rewarded:
                tally.passed, tally.lowest, tally.at_lowest = rewarded, lowest, at_lowest
            if reason := self.run.outcomes.reason_of(outcome):
                tally.unpaid = tally.reasons[reason] = items
                parts = {"": Result(None)} if outcome.has_parts else {}
                tally.examples[reason] = Result(lowest, outcome.status, reason=outcome.phrase, parts=parts)
            for subject in subjects:
                tallies[subject].merge(tally)
                if reason and not start:
                    self.latest[subject, reason] += latest
        return tallies

    def fill_members(self) -> list[Subject]:
        """Tells SQL which outcomes each subject counts. Returns the subjects, in the order of their numbers there."""
        subjects = list(dict.fromkeys(Subject(each.path) for each in self.tallies) if self.column else self.tallies)
        places = {subject: place for place, subject in enumerate(subjects)}
        members = [
            (outcome.id, places[subject], outcome.correct, outcome.status is Status.OK, self.level(subject))
            for outcome in self.run.outcomes.by_id.values()
            for subject in self._subjects_of(outcome, None)
            if subject in places
        ]
        self.run.database.fill("members", members)
        return subjects

    def _courses(self) -> dict[Subject, Course]:
        subjects = self.fill_members()
        sums: dict[Subject, list[Sequence[Any]]] = {subject: [] for subject in self.tallies}
        for place, value, *numbers in self.run.query(_COURSES.format(scores=self._scores)):
            sums.get(Subject(subjects[place].path, value) if self.column else subjects[place], []).append(numbers)
        courses = {subject: Course(*self.run.along(rows)) for subject, rows in sums.items()}
        for subject, course in courses.items():
            self.tallies[subject].groups = int(course.groups.sum())
        return courses


class Run:
    """The training rows of one path, or its evaluation rows."""

    def __init__(self, database: Database, number: int) -> None:
        self.database, self.number, self.outcomes = database, number, database.outcomes
        self.source, self.is_evaluation = database.sources[number // 2], bool(number % 2)
        self.name = f"{self.source}, evaluation" if self.is_evaluation else str(self.source)
        [(self.stretches, self.has_steps, self.first_time, self.last_time, has_values)] = self.query(
            "SELECT max(stretch) + 1, count(step) > 0, min(time), max(time), count(value) > 0 "
            "FROM groups WHERE run = $run"
        )
        self.unit = "step" if self.has_steps else "row"
        self.timeline = Timeline(*self.along(self.query(_TIMELINE)))
        self.completions = int(self.timeline.completions.sum())
        self.subjects = Breakdown(self, None)
        self.wholes = [subject for subject in self.subjects.tallies if len(subject.path) == 1 and not subject.case]
        # A route's cases tell datasets apart already.
        is_routed = any(subject.case for subject in self.subjects.tallies)
        is_broken_down = has_values and (database.by or not is_routed)
        self.values = Breakdown(self, database.by or USUAL_BY) if is_broken_down else None

    def query(self, sql: str, **parameters: object) -> list[Any]:
        return self.database.query(sql, run=self.number, **parameters)

    def filter(self, **conditions: object) -> Filter:
        return {"run": self.name, **conditions}

    def along(self, rows: Sequence[Sequence[Any]]) -> Series:
        """Rows that start with a stretch's number become one series for each of their other columns."""
        table = numpy.nan_to_num(numpy.array(rows, dtype=float))
        series = numpy.zeros((table.shape[1] - 1, self.stretches))
        series[:, table[:, 0].astype(int)] = table[:, 1:].T
        return series

    def curve(self, title: str, name: str, sums: Series, counts: Series, filter: Filter | None = None) -> Curve:
        """Some sums over others. Stretch 0 has no steps, so it is left out."""
        columns = (series[1:].tolist() for series in (self.timeline.first, self.timeline.last, sums, counts))
        return Curve(title, name, zip(*columns, strict=True), filter or self.filter())

    def case_filter(self, case: str) -> Filter:
        """The query for one of the cases of `pass_rates`."""
        return self.filter(column=self.values.column, value=case) if self.values and case else self.filter(case=case)

    @cached_property
    def listed(self) -> list[Subject]:
        """The subjects, without the cases of a route's own parts, which repeat the route's."""
        routes = {path for path, description in self.outcomes.descriptions.items() if description.route}
        return [subject for subject in self.subjects.tallies if not (subject.case and subject.path[:-1] in routes)]

    def description(self, subject: Subject) -> Description:
        return self.outcomes.descriptions[subject.path]

    @cached_property
    def ledger(self) -> Ledger:
        """The tallies as the status page has them, with examples of the reasons that are shown."""
        ledger = Ledger(self.subjects.tallies)
        ledger.examples = {}  # A report keeps them all.
        shown = [(subject, ranked.reason) for subject, all in ledger.reasons().items() for ranked in all]
        keys = {each: [key for _, key in sorted(self.subjects.latest[each])[-EXAMPLES_PER_REASON:]] for each in shown}
        # An item that failed comes with the command that replays it, which needs all its values.
        for failed in (False, True):
            own = {each: found for each, found in keys.items() if (each[1].status is not Status.OK) == failed}
            rollouts = fetch(self.database, (key for found in own.values() for key in found), whole=failed)
            for each, found in own.items():
                ledger.examples[each] = [rollouts[key].example(each[0].path) for key in found]
        return ledger

    @cached_property
    def terms(self) -> list[Term]:
        """The rewards that add up to a rollout's total. A combination that is a sum is broken down into its parts.

        A share is the covariance with the summed rewards, over their variance. Each group with spread counts alike, as
        it does in GRPO, which divides by the group's standard deviation.
        """

        def terms(path: SpecPath, weight: float) -> list[Term]:
            if not (course := self.subjects.courses.get(Subject(path))) or not course.compared.any():
                return []
            description = self.outcomes.descriptions[path]
            weight *= description.spec.weight
            own = Term(path, weight, float(weight * course.covariance.sum() / (self.timeline.spread.sum() or 1)))
            inner = [term for part in description.parts for term in terms((*path, part.spec.text), weight)]
            return inner if inner and abs(sum(term.share for term in inner) - own.share) < _CLOSE_SHARES else [own]

        return [term for whole in self.wholes for term in terms(whole.path, 1.0)]

    def shares(self) -> dict[str, float]:
        """Each spec's share of the spread within groups, the greatest first."""
        shares: defaultdict[str, float] = defaultdict(float)
        for term in self.terms:
            shares[term.path[-1]] += round(term.share, 12)
        return dict(sorted(shares.items(), key=lambda pair: -pair[1]))

    @cached_property
    def best_paid(self) -> list[Rollout]:
        """One rollout for each prompt. Of equals the latest wins, since it shows what the policy does now."""
        best = self.query(
            f"""SELECT arg_max(rollout, (total, position)) FROM (
                SELECT * FROM rollouts WHERE run = $run AND total IS NOT NULL
                ORDER BY total DESC, position DESC LIMIT 5000
            ) GROUP BY coalesce(prompt, grp) ORDER BY max((total, position)) DESC LIMIT {_BEST_PAID}"""
        )
        return list(fetch(self.database, (key for (key,) in best)).values())

    @cached_property
    def criteria(self) -> list[MissedCriterion]:
        """The criteria of judges' rubrics that are missed most often."""
        ranked = self.query(
            f"""SELECT spec, criterion, any_value(points), count(missed), count(*) FILTER (missed) AS misses
            FROM criteria JOIN links USING (row) WHERE run = $run GROUP BY spec, criterion
            HAVING misses > 0 ORDER BY misses DESC, count(missed), criterion LIMIT {_CRITERIA}"""
        )
        return [MissedCriterion(*row) for row in ranked]

    @cached_property
    def pass_rates(self) -> dict[str, dict[int, PassRates]]:
        """How the groups of each stretch fared: all of them under "", and then those of each case."""
        counts: defaultdict[str, defaultdict[int, Counter[tuple[int, int]]]] = defaultdict(lambda: defaultdict(Counter))
        for checker, value, stretch, tries, solved, groups in self.query(
            "SELECT checker, value, stretch, tries, solved, count(*) FROM groups "
            "WHERE run = $run AND tries > 0 GROUP BY ALL"
        ):
            for case in {"", value or "(none)" if self.values else self.outcomes.by_id[checker].case}:
                counts[case][stretch][tries, solved] += groups
        return {case: {at: PassRates(counts[case][at]) for at in sorted(counts[case])} for case in sorted(counts)}

    @cached_property
    def ks(self) -> list[int]:
        """The values of k for which pass@k is shown."""
        return sorted({k for rates in self.pass_rates.get("", {}).values() for k in rates.usual_ks})

    def pass_at(self, k: int, case: str) -> tuple[Series, Series]:
        """In each stretch, the summed chances that k tries solve a prompt, and the number of such prompts."""
        rates = self.pass_rates[case].items()
        sums, counts = self.along([(at, each.tried(k) * (each.pass_at(k) or 0), each.tried(k)) for at, each in rates])
        return sums, counts


def runs_in(database: Database) -> list[Run]:
    """Each path's training, and then its evaluation."""
    return [Run(database, number) for (number,) in database.query("SELECT DISTINCT run FROM groups ORDER BY run")]


def _in_order(descriptions: Sequence[Description], outer: SpecPath = ()) -> Iterator[SpecPath]:
    for description in descriptions:
        yield (path := (*outer, description.spec.text))
        yield from _in_order(description.parts, path)
