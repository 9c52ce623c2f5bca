"""Draws the findings from a run's sums. docs/report.md states these rules."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy

from trainer_client.analytics import findings, signals
from trainer_client.analytics.findings import Finding, Kind
from trainer_client.analytics.tallies import Subject, Tally
from trainer_client.contract.descriptions import Role

from ..plots import Filter
from .collapse import collapses
from .evidence import chance, effective_trials, last_trouble, likeliest_fall
from .prompts import Agreement, Prompts
from .rollouts import fetch
from .run import Breakdown, Course, Run, Series, Timeline

_TRUNCATED, _FEWEST_TRUNCATED = 0.1, 8
_QUOTED_CHARS = 300
# The chances that are small enough. Many change points are tried, so their thresholds are the strictest.
_UNLIKELY, _UNLIKELY_CHANGE, _UNLIKELY_FALL = 0.1, 1e-6, 2e-4


class Lead(NamedTuple):
    """A finding, with where its rollouts are. `since` is the step or row at which it began, if that was in the run."""

    finding: Finding
    filter: Filter
    since: int | None = None


class Diagnosis:
    """A run's findings, the gravest first. Of evaluation, only the statuses are checked.

    A collapse takes away a reward's pay and its spread. So each check notes what it has explained, for the next.
    """

    def __init__(self, run: Run) -> None:
        self.run = run
        pairs = [(each, subject) for each in (run.subjects, run.values) if each for subject in each.tallies]
        self._subjects = sorted(pairs, key=lambda pair: findings.telling_order(pair[1]))
        self._collapsed: set[Subject] = set()
        self._stuck: set[str] = set()
        self._collapsed_answers: dict[int, float] = {}
        self.leads: list[Lead] = []
        if not run.is_evaluation:
            for check in (self._collapses, self._stuck_subjects, self._drops, self._flat, self._truncated):
                self.leads += _distinct(check())
        self.leads += _distinct(self._troubles())
        self.prompts = Prompts(run, self._collapsed_answers)
        if not run.is_evaluation:
            self.leads += [_suspect_gold(run, agreement) for agreement in self.prompts.suspects]

    @property
    def is_too_small(self) -> bool:
        """Whether the run lacks the evidence that a stuck reward, or one without spread, needs to be named."""
        groups = self.run.timeline.groups.sum()
        return self.run.completions < signals.FEWEST_ITEMS or groups < signals.FEWEST_FLAT_GROUPS

    @property
    def notes(self) -> list[str]:
        """What a reader must know of the run before trusting its findings, or their absence."""
        run, groups = self.run, self.run.timeline.groups.sum()
        notes = [] if run.is_evaluation else run.database.losses(run.source).sentences()
        if unplaced := run.timeline.completions[0]:
            notes.append(f"Rollouts that have no step, and so count in the totals but in no plot: {unplaced:,.0f}.")
        if self.is_too_small and not run.is_evaluation:
            notes.append(
                f"This run is too small to judge. It has {run.completions:,} rollouts in {groups:,.0f} groups, "
                f"and the findings need {signals.FEWEST_ITEMS} in {signals.FEWEST_FLAT_GROUPS}."
            )
        return notes

    def _since(self, start: int | None) -> tuple[str, int | None]:
        """How a finding says that it began in this stretch, and the stretch's first step."""
        if not start:
            return "", None
        first = int(self.run.timeline.first[start])
        return f" from {self.run.unit} {first:,} on", first

    def _collapses(self) -> Iterator[Lead]:
        for subject, key, rollout, start, share, groups, before in list(collapses(self.run)):
            self._collapsed_answers[key] = (self.run.timeline.first[1] + self.run.timeline.first[start]) / 2
            self._collapsed.add(subject)
            answer = fetch(self.run.database, [rollout])[rollout].answer
            since, first = self._since(None if before is None else start)
            name = findings.name_of(subject, self.run.description(subject))
            finding = Finding(
                Kind.COLLAPSE,
                subject,
                f"{name} reads one answer, {answer!r}, for most prompts{since}.",
                f"It is given by {share:.0%} of the completions in {groups:,.0f} groups whose gold is something else"
                + ("." if before is None else f", against {before:.1%} before."),
                "The policy has stopped reading the question. Go back to a checkpoint from before, and look for a "
                "reward that pays this answer anyway. A lower learning rate or a KL penalty makes this less likely.",
                answer,
            )
            yield Lead(finding, self.run.subjects.filter(subject) | {"answer": answer}, first)

    def _stuck_subjects(self) -> Iterator[Lead]:
        run = self.run
        rewards = [(run.description(whole), run.subjects.tallies[whole]) for whole in run.wholes]
        for breakdown, subject in self._subjects:
            description, course, level = run.description(subject), breakdown.courses[subject], breakdown.level(subject)
            if level is None or self._is_second_opinion(subject):
                continue
            paying = signals.paying_layout(description, rewards) if subject in run.wholes else ""
            share = signals.NEARLY_STUCK_SHARE if paying else signals.STUCK_SHARE
            if (start := _trouble_start(share * course.rewarded - course.earned, course.rewarded)) is None:
                continue
            if signals.is_stuck(breakdown.tallies[subject], level, layout_pays=bool(paying)):
                if subject.case and not self._stands_out(breakdown, subject, level):
                    continue
                start = 0
            else:
                before, during, paying = _summed(course, slice(start)), _summed(course, slice(start, None)), ""
                if self._has_collapsed(subject):
                    continue
                if not signals.is_stuck(during, level) or _chance_of_earning(during, before) > _UNLIKELY_CHANGE:
                    continue
            self._stuck |= set() if subject.case else {subject.path[-1]}
            (since, first), tally = self._since(start), breakdown.evidence(subject, start)
            finding = findings.stuck(subject, description, tally, level, since=since, paying=paying)
            yield Lead(finding, breakdown.filter(subject), first)

    def _has_collapsed(self, subject: Subject) -> bool:
        """Whether a collapse explains why it stopped paying. It does not explain a fault in layout."""
        roots = {Subject(subject.path[:1]), Subject(subject.path[:1], subject.case)}
        return bool(roots & self._collapsed) and self.run.description(subject).role is not Role.LAYOUT

    def _is_second_opinion(self, subject: Subject) -> bool:
        tallies, path = self.run.subjects.tallies, subject.path
        if not signals.is_second_opinion(self.run.description(Subject(path[:1])), subject):
            return False
        return tallies[Subject(path)].items < tallies[Subject(path[:-1])].items

    def _stands_out(self, breakdown: Breakdown, case: Subject, level: float) -> bool:
        """One of many small cases may earn nothing by chance."""
        whole, own = _summed(self.run.subjects.courses[Subject(case.path)]), _summed(breakdown.courses[case])
        compared = len(breakdown.cases_of(case.path))
        others = Tally(rewarded=whole.rewarded - own.rewarded, correct=whole.correct - own.correct)
        if len(case.path) > 1 and not others.rewarded:
            return False  # The part serves only this case, and is checked as a whole.
        return not signals.is_stuck(whole, level) and _chance_of_earning(own, others) * compared <= _UNLIKELY

    def _drops(self) -> Iterator[Lead]:
        least = math.log(len(self._subjects) / _UNLIKELY_FALL)
        likeliest = {(each, subject): likeliest_fall(each.courses[subject]) for each, subject in self._subjects}
        falls = {pair: fall for pair, fall in likeliest.items() if fall and fall.evidence >= least}
        for (breakdown, subject), fall in falls.items():
            # A fall in nearly all of a reward's cases is a fall of the reward, which a collapse may explain.
            whole, cases = Subject(subject.path), breakdown.cases_of(subject.path)
            is_explained, fallen = self._has_collapsed(whole), sum((breakdown, case) in falls for case in cases)
            is_general = (self.run.subjects, whole) in falls and fallen > len(cases) * (0.5 if is_explained else 0.75)
            if is_general if subject.case else is_explained:
                continue
            since, first = self._since(fall.start)
            finding = Finding(
                Kind.DROP,
                subject,
                f"{findings.name_of(subject, self.run.description(subject))} fell from {fall.before:.2g} to "
                f"{fall.after:.2g}, and stayed down{since}.",
                f"Those are the means of {fall.groups_before:,} groups before, and of {fall.groups_after:,} since.",
                "Read the rollouts on both sides. Look for a change in the data, the prompt or the reward at that "
                "time. If there is none, the policy got worse: go back to a checkpoint from before.",
            )
            yield Lead(finding, breakdown.filter(subject), first)

    def _flat(self) -> Iterator[Lead]:
        """A format reward that is always paid is healthy. So only a correctness reward, or the sum, can be too flat."""
        run = self.run
        checkers = [Subject((spec,)) for spec in run.outcomes.checkers if Subject((spec,)) in run.wholes]
        candidates: list[tuple[Subject, str, Course | Timeline]] = [
            (subject, run.description(subject).spec.label, run.subjects.courses[subject])
            for subject in checkers
            if run.description(subject).role is Role.CORRECTNESS and subject.path[0] not in self._stuck
        ]
        for subject, name, sums in [*candidates, ([*checkers, *run.wholes][0], "", run.timeline)]:
            groups, spread = sums.compared, sums.spread
            if (start := _trouble_start(signals.FLAT_SHARE * groups - spread, groups)) is None:
                continue
            if signals.has_no_spread(groups.sum(), spread.sum()):
                start = 0
            elif subject in self._collapsed or subject.path[0] in self._stuck or not _changed(spread, groups, start):
                continue
            if signals.has_no_spread(count := int(groups[start:].sum()), with_spread := int(spread[start:].sum())):
                since, first = self._since(start)
                yield Lead(findings.no_spread(subject, count, with_spread, name=name, since=since), run.filter(), first)
                return

    def _truncated(self) -> Iterator[Lead]:
        cut, completions = self.run.timeline.cut, self.run.timeline.completions
        start = _trouble_start(cut - _TRUNCATED * completions, completions)
        if not (start and _changed(cut, completions, start, self.run.timeline.groups)):
            start = 0
        count, among = int(cut[start:].sum()), int(completions[start:].sum())
        if count >= max(_FEWEST_TRUNCATED, _TRUNCATED * among):
            since, first = self._since(start)
            finding = Finding(
                Kind.TRUNCATED,
                self.run.wholes[0],
                f"{count / among:.0%} of the rollouts are cut off{since}.",
                f"{count:,} of {among:,} end before their answer does, so the reward measures their length.",
                "Raise the limit on a completion's tokens, or mask such rollouts. If they loop, add a penalty.",
            )
            yield Lead(finding, self.run.filter(only="cut"), first)

    def _troubles(self) -> Iterator[Lead]:
        for breakdown, subject in self._subjects:
            description, tally = self.run.description(subject), breakdown.tallies[subject]
            if breakdown.column and tally.items == self.run.subjects.tallies[Subject(subject.path)].items:
                continue
            if any(findings.troubles(subject, description, tally)):
                for finding in findings.troubles(subject, description, breakdown.evidence(subject)):
                    yield Lead(finding, breakdown.filter(subject) | {"status": finding.kind.value})
            if tally.items >= signals.FEWEST_ITEMS and (skipping := findings.skips_all(subject, description, tally)):
                yield Lead(skipping, breakdown.filter(subject))


def _trouble_start(margins: Series, counts: Series) -> int | None:
    """The stretch in which the run's last trouble begins. Stretches without any count are passed over."""
    [stretches] = numpy.nonzero(counts)
    place = last_trouble(margins[stretches])
    return None if place is None else int(stretches[place])


def _changed(hits: Series, trials: Series, start: int, groups: Series | None = None) -> bool:
    """Whether the rate from a stretch on is beyond chance, given the rate before. Trials may come in `groups`."""
    before, after = trials[:start].sum(), trials[start:].sum()
    weight = after if groups is None else effective_trials(groups[start:].sum(), after)
    usual = (hits[:start].sum() + 1) / (before + 2)
    return before > 0 and chance(hits[start:].sum() / after, usual, min(weight, 4 * before)) <= _UNLIKELY_CHANGE


def _summed(course: Course, stretches: slice = slice(None)) -> Tally:
    """A tally with just what says whether it is stuck. What earned anything counts as correct."""
    rewarded, earned, groups = (int(each[stretches].sum()) for each in (course.rewarded, course.earned, course.groups))
    return Tally(rewarded=rewarded, correct=earned, groups=groups)


def _chance_of_earning(tally: Tally, usual: Tally) -> float:
    """How likely it is to earn as little as the one tally shows, at the rate of the other."""
    rate, usual_rate = (each.correct / max(each.rewarded, 1) for each in (tally, usual))
    trials = min(effective_trials(tally.groups, tally.rewarded), 4 * usual.rewarded)
    return chance(rate, usual_rate, trials) if rate < usual_rate else 1.0


def _distinct(leads: Iterable[Lead]) -> list[Lead]:
    kept: list[Lead] = []
    for lead in leads:
        if not any(lead.finding.repeats(other.finding) for other in kept):
            kept.append(lead)
    return kept


def _start_of(text: str) -> str:
    return text[:_QUOTED_CHARS] + "…" * (len(text) > _QUOTED_CHARS)


def _suspect_gold(run: Run, agreement: Agreement) -> Lead:
    first, example = agreement.first, agreement.first.main
    gold = f"the gold {_start_of(example.gold)!r}" if example.gold else "the gold"
    question = f": {_start_of(example.question)!r}." if example.question else "."
    finding = Finding(
        Kind.SUSPECT_GOLD,
        Subject((example.description.spec.text,), example.result.case),
        f"{agreement.agreeing:,} of {agreement.answered:,} answers to one prompt agree on {first.answer!r}, "
        f"and not on {gold}.",
        f"The first is at row {first.position}{question}",
        "Check the gold. If it is wrong, mend or drop the row, since it punishes the right answer.",
    )
    return Lead(finding, run.filter(prompt=first.item))
