"""The report as a page, with its plots. Several runs are lines side by side."""

from collections.abc import Iterator, Sequence

import numpy

from trainer_client.analytics.tallies import Subject

from ..plots import MOST_POINTS, Axis, Curve, Plot
from .diagnosis import Diagnosis
from .run import Breakdown, Run

_COMPLETIONS_PER_POINT = 64  # With fewer, a line shows more noise than trend.
_FEWEST_POINTS = 20
_MOST_PLOTS = 60


def contents(diagnoses: Sequence[Diagnosis]) -> dict[str, object]:
    """The values for report.html. As one file the page loads nothing, and as the viewer's first page it has links."""
    runs = [diagnosis.run for diagnosis in diagnoses]
    styles: dict[str, int] = {}
    plots, evaluation_plots = (_plots(runs, styles, evaluation) for evaluation in (False, True))
    return {"diagnoses": diagnoses, "plots": plots, "evaluation_plots": evaluation_plots}


def axis_of(runs: Sequence[Run], styles: dict[str, int], most: int = MOST_POINTS) -> Axis:
    """The axis that the plots of some runs share."""
    first, last = int(min(run.timeline.first[1] for run in runs)), int(max(run.timeline.last[-1] for run in runs))
    points = min(most, max(_FEWEST_POINTS, max(run.completions for run in runs) // _COMPLETIONS_PER_POINT))
    unit = runs[0].unit

    def label(first: float, last: float) -> str:
        return f"{unit} {first:,.0f}" if first == last else f"{unit}s {first:,.0f} to {last:,.0f}"

    return Axis(first, last, -(-(last - first + 1) // points), label, styles)


def _plots(runs: Sequence[Run], styles: dict[str, int], evaluation: bool) -> list[Plot]:
    """The plots of the runs' training, or of their evaluation."""
    plots: list[Plot] = []
    is_several = len({run.source for run in runs}) > 1
    for unit in dict.fromkeys(run.unit for run in runs):
        alike = [run for run in runs if run.unit == unit]
        plots += axis_of(alike, styles).plots(
            curve._replace(title=f"{curve.title}: {curve.name}", name=str(run.source)) if is_several else curve
            for run in alike
            if run.is_evaluation == evaluation
            for curve in _curves(run)
        )
    return plots[:_MOST_PLOTS]


def _curves(run: Run) -> Iterator[Curve]:
    subjects, timeline = run.subjects, run.timeline
    yield from _means("Mean reward", subjects, run.wholes)
    if run.is_evaluation:
        for k in run.ks:
            for case in run.pass_rates if k in (run.ks[0], run.ks[-1]) else [""]:
                title, name = (f"pass@{k}, by case", case) if case else ("pass@k", f"pass@{k}")
                yield run.curve(title, name, *run.pass_at(k, case), run.case_filter(case))
    else:
        title, courses = "Groups with spread, %", {whole: subjects.courses[whole] for whole in run.wholes}
        for whole, course in courses.items():
            yield run.curve(title, str(whole), 100 * course.spread, course.compared, subjects.filter(whole))
        if not any(numpy.array_equal(course.spread, timeline.spread) for course in courses.values()):
            yield run.curve(title, "their sum", 100 * timeline.spread, timeline.compared)
    yield run.curve("Length of a completion, characters", "all rollouts", timeline.chars, timeline.completions)
    if timeline.cut.any():
        yield run.curve("Cut off, %", "all rollouts", 100 * timeline.cut, timeline.completions, run.filter(only="cut"))
    for whole in run.wholes:
        parts = [each for each in subjects.tallies if each.path[0] == whole.path[0] and each.path[1:] and not each.case]
        yield from _means(f"Mean of {whole}, by case", subjects, subjects.cases_of(whole.path))
        yield from _means(f"Mean of {whole}, by part", subjects, parts)
        if run.values:
            yield from _means(f"Mean of {whole}, by {run.values.column}", run.values, run.values.cases_of(whole.path))


def _means(title: str, breakdown: Breakdown, subjects: list[Subject]) -> Iterator[Curve]:
    names = [subject.case or subject.path[-1] for subject in subjects]
    for name, subject in zip(names if len(set(names)) == len(names) else map(str, subjects), subjects, strict=True):
        course = breakdown.courses[subject]
        yield breakdown.run.curve(title, name, course.total, course.rewarded, breakdown.filter(subject))
