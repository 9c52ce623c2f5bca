"""Draws the findings from a run that has been read. docs/report.md states these rules."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from trainer_client.analytics import findings, signals
from trainer_client.analytics.findings import Finding, Kind
from trainer_client.analytics.tallies import Subject, Tally
from trainer_client.contract.descriptions import Description, Role

from .evidence import chance, effective_trials, last_spell
from .prompts import Agreement
from .run import Run
from .timeline import ALL_REWARDS, Answers, Stretch, merged

_STUCK = 0.01  # The share of items that earn more than the floor.
_FLAT = 0.05  # The share of groups with spread.
_MOST = 0.55  # The share of prompts that get one answer.
_FEWEST_ITEMS, _FEWEST_GROUPS = 48, 6
_FEWEST_FLAT_GROUPS = 16
_FEWEST_COLLAPSED_GROUPS, _FEWEST_PROMPTS = 4, 5
# The chances that are small enough. The start of a spell is chosen from many, so that one must be the smallest.
_UNLIKELY, _UNLIKELY_COLLAPSE, _UNLIKELY_SPELL = 0.1, 1e-4, 1e-6
_MOST_SUSPECTS = 1000


@dataclass(frozen=True)
class Diagnosis:
    findings: list[Finding]  # The gravest come first.
    suspects: list[Agreement]
    agreements: list[Agreement]  # These are not beyond chance, but are worth a look.


def diagnose(run: Run) -> Diagnosis:
    examination = _Examination(run)
    collapses = _distinct(list(examination.collapses()))
    stuck = _distinct([*examination.stuck_subjects(), *examination.stuck_values()])
    suspects, agreements = run.prompts.agreements(examination.collapsed_answers)
    # Where the rows name no prompt, each visit to one counts as another prompt.
    distinct = {(each.prompt.text, each.prompt.gold, each.answer): each for each in suspects}.values()
    suspects = [each for each in distinct if _has_a_gold(run.descriptions[each.prompt.reward])][:_MOST_SUSPECTS]
    found = [
        *collapses,
        *stuck,
        *examination.flat(),
        *_distinct(list(examination.troubles())),
        *map(_suspect_gold, suspects),
    ]
    return Diagnosis(found, suspects, agreements)


class _Examination:
    """A collapse takes away a reward's pay and its spread. So each check notes what it has explained, for the next."""

    def __init__(self, run: Run) -> None:
        self.collapsed_answers: dict[str, float] = {}
        self._run, self._stretches = run, run.timeline.stretches()
        self._subjects = sorted(run.ledger.tallies, key=findings.telling_order)
        self._collapsed: set[str] = set()
        self._stuck: set[str] = set()

    def collapses(self) -> Iterator[Finding]:
        for subject in sorted(self._subjects, key=lambda subject: bool(subject.case)):
            series = [stretch for stretch in self._stretches if subject in stretch.answers]
            if not series or subject.path[0] in self._collapsed or 0 < self._run.prompts.count < _FEWEST_PROMPTS:
                continue
            lately = _answers(series[-len(series) // 20 :], subject).wrong
            for answer in sorted(lately, key=lately.__getitem__, reverse=True)[:2]:
                if finding := self._collapse(subject, series, answer):
                    yield finding
                    break

    def _collapse(self, subject: Subject, series: list[Stretch], answer: str) -> Finding | None:
        """Only prompts with another gold count, or a dataset of yes and no would look collapsed."""
        counts = [_given(stretch.answers[subject], answer) for stretch in series]
        if (start := last_spell([given - _MOST * groups for given, groups in counts])) is None:
            return None
        given, groups = map(sum, zip(*counts[start:], strict=True))
        given_before, groups_before = map(sum, zip((0, 0), *counts[:start], strict=True))
        before = given_before / groups_before if groups_before >= _FEWEST_COLLAPSED_GROUPS else None
        during = _answers(series[start:], subject)
        rivals = [_given(during, other) for other in during.wrong if other != answer]
        usual = max(0.05, 0.5 if before is None else before, *(weight / max(of, 1) for weight, of in rivals))
        share = given / max(groups, 1)
        if groups < _FEWEST_COLLAPSED_GROUPS or share <= usual or chance(share, usual, groups) > _UNLIKELY_COLLAPSE:
            return None
        self.collapsed_answers[answer] = (series[0].first + series[start].first) / 2
        if not subject.case:
            self._collapsed.add(subject.path[0])
        since = "" if before is None else self._since(series[start])
        name = findings.name_of(subject, self._run.ledger.descriptions[subject])
        return Finding(
            Kind.COLLAPSE,
            subject,
            f"{name} reads one answer, {answer!r}, for most prompts{since}.",
            f"It is given by {share:.0%} of the completions in {groups:,.0f} groups whose gold is something else"
            + ("." if before is None else f", against {before:.1%} before."),
            "The policy has stopped reading the question. Go back to a checkpoint from before, and look for a reward "
            "that pays this answer anyway. A lower learning rate or a KL penalty makes a collapse less likely.",
            answer,
        )

    def stuck_subjects(self) -> Iterator[Finding]:
        tallies, descriptions = self._run.ledger.tallies, self._run.ledger.descriptions
        for subject in self._subjects:
            description, tally = descriptions[subject], tallies[subject]
            level = signals.resting_level(description, tally.lowest)
            if level is None or self._is_second_opinion(subject):
                continue
            series = [stretch for stretch in self._stretches if subject in stretch.tallies]
            margins = [_STUCK * s.tallies[subject].rewarded - _earned(s.tallies[subject], level) for s in series]
            if (start := last_spell(margins)) is None:
                continue
            since = ""
            if _is_stuck(tally, level):
                if subject.case and not self._stands_out(subject, tally, level, self._subjects):
                    continue
            else:
                before, tally = (merged(part).tallies[subject] for part in (series[:start], series[start:]))
                since = self._since(series[start])
                if subject.path[0] in self._collapsed and description.role is not Role.LAYOUT:
                    continue
                if not _is_stuck(tally, level) or _chance_of_earning(tally, before, level) > _UNLIKELY_SPELL:
                    continue
            if not subject.case:
                self._stuck.add(subject.path[-1])
            yield findings.stuck(subject, description, tally, level, since=since)

    def _is_second_opinion(self, subject: Subject) -> bool:
        ledger, path = self._run.ledger, subject.path
        if not signals.is_second_opinion(ledger.descriptions[Subject(path[:1])], subject):
            return False
        return ledger.tallies[Subject(path)].items < ledger.tallies[Subject(path[:-1])].items

    def stuck_values(self) -> Iterator[Finding]:
        for subject, tally in self._run.by_value.items():
            description = self._run.descriptions[subject.path[0]]
            level = signals.resting_level(description, self._run.ledger.tallies[Subject(subject.path)].lowest)
            if level is not None and self._stands_out(subject, tally, level, self._run.by_value):
                yield findings.stuck(subject, description, tally, level)

    def _stands_out(self, case: Subject, tally: Tally, level: float, among: Iterable[Subject]) -> bool:
        """One of many small cases may earn nothing by chance."""
        whole = self._run.ledger.tallies[Subject(case.path)]
        if _is_stuck(whole, level) or not _is_stuck(tally, level):
            return False
        compared = sum(other.path == case.path and bool(other.case) for other in among)
        others = Tally(rewarded=whole.rewarded - tally.rewarded, correct=_earned(whole, level) - _earned(tally, level))
        return _chance_of_earning(tally, others, level) * compared <= _UNLIKELY

    def flat(self) -> Iterator[Finding]:
        """A format reward that is always paid is healthy. So only a correctness reward, or the sum, can be too flat."""
        run = self._run
        for spec in [spec for spec in run.checkers if run.descriptions[spec].role is Role.CORRECTNESS]:
            if spec not in self._stuck and (finding := self._flat(spec, spec)):
                yield finding
                return
        if finding := self._flat(ALL_REWARDS, next(iter([*run.checkers, *run.descriptions]))):
            yield finding

    def _flat(self, key: str, spec: str) -> Finding | None:
        series = [stretch for stretch in self._stretches if stretch.groups[key]]
        if (start := last_spell([_FLAT * s.groups[key] - s.spread[key] for s in series])) is None:
            return None
        groups, spread, since = sum(s.groups[key] for s in series), sum(s.spread[key] for s in series), ""
        if spread > _FLAT * groups:
            late_groups, late = sum(s.groups[key] for s in series[start:]), sum(s.spread[key] for s in series[start:])
            usual = (spread - late) / (groups - late_groups)
            if (
                spec in self._collapsed | self._stuck
                or chance(late / late_groups, usual, late_groups) > _UNLIKELY_SPELL
            ):
                return None
            groups, spread, since = late_groups, late, self._since(series[start])
        if groups < _FEWEST_FLAT_GROUPS:
            return None
        label = self._run.descriptions[spec].spec.label
        return findings.no_spread(Subject((spec,)), groups, spread, name=key and label, since=since)

    def troubles(self) -> Iterator[Finding]:
        ledger = self._run.ledger
        for subject, tally in self._run.by_value.items():
            whole = ledger.tallies[Subject(subject.path)]
            if tally.items < whole.items:
                yield from findings.troubles(subject, self._run.descriptions[subject.path[0]], tally)
        for subject in self._subjects:
            description, tally = ledger.descriptions[subject], ledger.tallies[subject]
            yield from findings.troubles(subject, description, tally)
            if tally.items >= _FEWEST_ITEMS and (skipping := findings.skips_all(subject, description, tally)):
                yield skipping

    def _since(self, stretch: Stretch) -> str:
        return f" from {'step' if self._run.has_steps else 'row'} {stretch.first:,} on"


def _earned(tally: Tally, level: float) -> int:
    return tally.earned(level)


def _is_stuck(tally: Tally, level: float) -> bool:
    enough = tally.rewarded >= _FEWEST_ITEMS and tally.groups >= _FEWEST_GROUPS
    return enough and _earned(tally, level) <= _STUCK * tally.rewarded


def _chance_of_earning(tally: Tally, usual: Tally, level: float) -> float:
    """How likely it is to earn as little as the one tally shows, at the rate of the other."""
    rate, usual_rate = (_earned(each, level) / max(each.rewarded, 1) for each in (tally, usual))
    return chance(rate, usual_rate, effective_trials(tally.groups, tally.rewarded)) if rate < usual_rate else 1.0


def _answers(stretches: list[Stretch], subject: Subject) -> Answers:
    total = Answers()
    for answers in (stretch.answers[subject] for stretch in stretches):
        total.add(answers.groups, answers.wrong, answers.right)
    return total


def _given(answers: Answers, answer: str) -> tuple[float, float]:
    """To how many groups the answer was wrongly given, and of how many it is not known to be the gold."""
    groups = answers.groups - answers.right.get(answer, 0)
    return min(answers.wrong.get(answer, 0), groups), groups


def _distinct(found: list[Finding]) -> list[Finding]:
    kept: list[Finding] = []
    for finding in found:
        if not any(map(finding.repeats, kept)):
            kept.append(finding)
    return kept


def _has_a_gold(description: Description) -> bool:
    """A puzzle or a program is checked against rules, so agreeing on a wrong answer says nothing of a gold."""
    return not description.fields or any(field.name == "solution" for field in description.fields)


def _suspect_gold(agreement: Agreement) -> Finding:
    prompt = agreement.prompt
    gold = f"the gold {prompt.gold!r}" if prompt.gold else "the gold"
    return Finding(
        Kind.SUSPECT_GOLD,
        Subject((prompt.reward,), prompt.case),
        f"{agreement.agreeing:,} of {agreement.answered:,} answers to one prompt agree on {agreement.answer!r}, "
        f"and not on {gold}.",
        f"The prompt is first at row {prompt.row}" + (f": {prompt.text!r}." if prompt.text else "."),
        "Check the gold. If it is wrong, mend or drop the row, since it punishes the right answer.",
    )
