"""The report as a page, with its plots. Several runs are lines side by side."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy

from trainer_client.analytics.tallies import Subject

from .. import views
from ..plots import MOST_POINTS, Axis, Curve, Plot, Point
from .diagnosis import Diagnosis
from .run import Breakdown, Filter, Run, Series

_COMPLETIONS_PER_POINT = 64  # With fewer, a line shows more noise than trend.
_FEWEST_POINTS = 20
_MOST_PLOTS = 60


class Ratio(NamedTuple):
    """One line of one run: some sums over others, in each stretch."""

    title: str
    name: str
    sums: Series
    counts: Series
    filter: Filter


class Ruler:
    """Divides the steps of some runs into equal bins, and makes the axis that their plots share."""

    def __init__(self, runs: Sequence[Run], styles: dict[str, int], most: int = MOST_POINTS) -> None:
        self._first = min(int(run.timeline.first[1]) for run in runs)
        self._last = max(int(run.timeline.last[-1]) for run in runs)
        points = min(most, max(_FEWEST_POINTS, max(run.completions for run in runs) // _COMPLETIONS_PER_POINT))
        self._width = -(-(self._last - self._first + 1) // points)
        unit = runs[0].unit

        def label(first: float, last: float) -> str:
            return f"{unit} {first:,.0f}" if first == last else f"{unit}s {first:,.0f} to {last:,.0f}"

        self.axis = Axis(self._first, self._last, label, styles)

    def points(self, run: Run, sums: Series, counts: Series) -> list[Point]:
        """The stretches in one bin become one point. Stretch 0 has no steps, so it is left out."""
        first, last = run.timeline.first[1:], run.timeline.last[1:]
        bins, starts = numpy.unique((first - self._first) // self._width, return_index=True)
        xs = numpy.minimum(self._first + bins * self._width + (self._width - 1) / 2, self._last)
        sums, counts = (numpy.add.reduceat(series[1:], starts) for series in (sums, counts))
        columns = xs, sums, counts, first[starts], numpy.maximum.reduceat(last, starts)
        return [
            Point(x, total / count if count else None, low, high)
            for x, total, count, low, high in zip(*(column.tolist() for column in columns), strict=True)
        ]


def render(diagnoses: Sequence[Diagnosis], **values: object) -> str:
    """As one file the page loads nothing, and as the viewer's first page it has links."""
    runs = [diagnosis.run for diagnosis in diagnoses]
    styles: dict[str, int] = {}
    plots, evaluation_plots = (_plots(runs, styles, evaluation) for evaluation in (False, True))
    return views.render("report.html", diagnoses=diagnoses, plots=plots, evaluation_plots=evaluation_plots, **values)


def _plots(runs: Sequence[Run], styles: dict[str, int], evaluation: bool) -> list[Plot]:
    """The plots of the runs' training, or of their evaluation."""
    plots: list[Plot] = []
    is_several = len({run.source for run in runs}) > 1
    for unit in dict.fromkeys(run.unit for run in runs):
        ruler = Ruler([run for run in runs if run.unit == unit], styles)
        curves: defaultdict[str, dict[str, Curve]] = defaultdict(dict)
        for run in (run for run in runs if run.unit == unit and run.is_evaluation == evaluation):
            for title, name, sums, counts, filter in _ratios(run):
                if is_several:
                    title, name = f"{title}: {name}", str(run.source)
                curves[title][name] = Curve(ruler.points(run, sums, counts), filter)
        plots += itertools.chain.from_iterable(itertools.starmap(ruler.axis.plots, curves.items()))
    return plots[:_MOST_PLOTS]


def _ratios(run: Run) -> Iterator[Ratio]:
    subjects, timeline = run.subjects, run.timeline
    yield from _means("Mean reward", subjects, run.wholes)
    if run.is_evaluation:
        yield from _pass_rates(run)
    else:
        spreads = [(str(whole), subjects.courses[whole], subjects.filter(whole)) for whole in run.wholes]
        for name, course, filter in spreads:
            yield Ratio("Groups with spread, %", name, 100 * course.spread, course.compared, filter)
        if not any(numpy.array_equal(course.spread, timeline.spread) for _, course, _ in spreads):
            yield Ratio("Groups with spread, %", "their sum", 100 * timeline.spread, timeline.compared, run.filter())
    yield Ratio(
        "Length of a completion, characters", "all rollouts", timeline.chars, timeline.completions, run.filter()
    )
    if timeline.cut.any():
        yield Ratio("Cut off, %", "all rollouts", 100 * timeline.cut, timeline.completions, run.filter(only="cut"))
    for whole in run.wholes:
        own = [subject for subject in subjects.tallies if subject.path[0] == whole.path[0] and subject != whole]
        yield from _means(f"Mean of {whole}, by case", subjects, [each for each in own if each.path == whole.path])
        yield from _means(f"Mean of {whole}, by part", subjects, [each for each in own if not each.case])
        if run.values:
            values = [subject for subject in run.values.tallies if subject.path == whole.path]
            yield from _means(f"Mean of {whole}, by {run.values.column}", run.values, values)


def _means(title: str, breakdown: Breakdown, subjects: list[Subject]) -> Iterator[Ratio]:
    names = [subject.case or subject.path[-1] for subject in subjects]
    for name, subject in zip(names if len(set(names)) == len(names) else map(str, subjects), subjects, strict=True):
        course = breakdown.courses[subject]
        yield Ratio(title, name, course.total, course.rewarded, breakdown.filter(subject))


def _pass_rates(run: Run) -> Iterator[Ratio]:
    for k in run.ks:
        for case in run.pass_rates if k in (run.ks[0], run.ks[-1]) else [""]:
            title, name = (f"pass@{k}, by case", case) if case else ("pass@k", f"pass@{k}")
            yield Ratio(title, name, *run.pass_at(k, case), run.case_filter(case))
