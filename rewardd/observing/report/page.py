"""A report as one HTML file that loads nothing."""

from __future__ import annotations

from collections.abc import Iterator

from trainer_client.analytics.findings import Kind
from trainer_client.analytics.tallies import Subject

from .. import views
from ..ledger import in_outline
from ..plots import MOST_POINTS, Axis, Plot, Points
from .diagnosis import Diagnosis
from .prompts import LISTED
from .run import Run
from .tables import spread_table
from .timeline import ALL_REWARDS, Stretch

_COMPLETIONS_PER_POINT = 64  # With fewer, a line shows more noise than trend.
_FEWEST_POINTS = 20
_SUM = "their sum"


def render(run: Run, diagnosis: Diagnosis, source: str) -> str:
    stretches = run.timeline.stretches(min(MOST_POINTS, max(_FEWEST_POINTS, run.completions // _COMPLETIONS_PER_POINT)))
    by_outline = [(subject, 0, f"{subject.case}: {subject.path[0]}") for subject in run.by_value]
    return views.render(
        "report.html",
        run=run,
        source=source,
        steps=(stretches[0].first, stretches[-1].last),
        findings=[finding for finding in diagnosis.findings if finding.kind is not Kind.SUSPECT_GOLD],
        gold_findings=[finding for finding in diagnosis.findings if finding.kind is Kind.SUSPECT_GOLD],
        suspects=diagnosis.suspects,
        agreements=diagnosis.agreements[:LISTED],
        plots=list(_plots(run, stretches)),
        spread=spread_table(run),
        groups=sum(stretch.groups[ALL_REWARDS] for stretch in stretches),
        groups_with_spread=sum(stretch.spread[ALL_REWARDS] for stretch in stretches),
        by_outline=sorted(by_outline, key=lambda entry: entry[0]),
    )


def _plots(run: Run, stretches: list[Stretch]) -> Iterator[Plot]:
    times = [stretch.time for stretch in stretches if stretch.time]
    if not run.has_steps and len(times) == len(stretches) and times == sorted(times) and times[-1] > times[0] + 60:
        xs = times
        axis = Axis(xs[0], xs[-1], lambda x: views.brief_moment(x, xs[-1] - xs[0]))
    else:
        xs = [(stretch.first + stretch.last) / 2 for stretch in stretches]
        unit = "step" if run.has_steps else "row"
        axis = Axis(stretches[0].first, stretches[-1].last, lambda x: f"{unit} {x:,.0f}")

    def means(subjects: list[Subject]) -> dict[str, Points]:
        names = [subject.case or subject.path[-1] for subject in subjects]
        names = names if len(set(names)) == len(names) else list(map(str, subjects))
        return {
            name: [(x, stretch.mean(subject)) for x, stretch in zip(xs, stretches, strict=True)]
            for name, subject in zip(names, subjects, strict=True)
        }

    subjects = [subject for subject, _, _ in in_outline(run.ledger.tallies)]
    wholes = [subject for subject in subjects if len(subject.path) == 1 and not subject.case]
    yield from axis.plots("Mean reward", means(wholes))
    for whole in wholes:
        own = [subject for subject in subjects if subject.path[0] == whole.path[0] and subject != whole]
        yield from axis.plots(f"Mean of {whole}, by case", means([subject for subject in own if subject.case]))
        yield from axis.plots(f"Mean of {whole}, by part", means([subject for subject in own if not subject.case]))
    spread: dict[str, Points] = {
        spec or _SUM: [
            (x, 100 * stretch.spread[spec] / stretch.groups[spec] if stretch.groups[spec] else None)
            for x, stretch in zip(xs, stretches, strict=True)
        ]
        for spec in [whole.path[0] for whole in wholes] + [ALL_REWARDS] * (len(wholes) > 1)
    }
    if any(points == spread.get(_SUM) for name, points in spread.items() if name != _SUM):
        del spread[_SUM]  # Its line would hide the other.
    yield from axis.plots("Groups with spread, %", spread)
    lengths = [(x, stretch.mean_length) for x, stretch in zip(xs, stretches, strict=True)]
    yield from axis.plots("Length of a completion, characters", {"mean": lengths})
