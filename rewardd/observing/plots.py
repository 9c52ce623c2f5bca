"""Lays out line plots. Positions are percentages, so that a plot fits any window while its text keeps its size."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

Filter = dict[str, object]  # The query of the viewer's address for some rollouts.

MOST_POINTS = 120
_COLOURS, _DASHES = 8, 4


class Curve(NamedTuple):
    """A line of the plot with this title. Each of its spans has a range of the axis, and a sum and a count there."""

    title: str
    name: str
    spans: Iterable[tuple[float, float, float, float]]
    filter: Filter = {}  # noqa: RUF012


class Point(NamedTuple):
    """A value that stands at `x`, and averages all from `first` to `last`."""

    x: float
    y: float
    first: float
    last: float


class Line(NamedTuple):
    """A curve's points, with the CSS classes that it has in all the plots."""

    name: str
    style: str
    points: list[Point]
    filter: Filter


@dataclass(frozen=True)
class Axis:
    """The horizontal axis that a page's plots share, in bins of one `width`. `label` names a range of it."""

    first: float
    last: float
    width: float
    label: Callable[[float, float], str]
    styles: dict[str, int] = field(default_factory=dict)  # By the lines' names.

    def position(self, x: float) -> float:
        return round(100 * (x - self.first) / (self.last - self.first), 2) if self.last > self.first else 50

    def plots(self, curves: Iterable[Curve]) -> list[Plot]:
        """One for each title whose curves have any value, or several where there are more lines than colours."""
        lines: defaultdict[str, list[Line]] = defaultdict(list)
        for title, name, spans, filter in curves:
            if len(lines[title]) < _COLOURS * _DASHES and (points := list(self._points(spans))):
                dash, colour = divmod(self.styles.setdefault(name, len(self.styles)), _COLOURS)
                lines[title].append(Line(name, f"c{colour} d{dash % _DASHES}", points, filter))
        return [
            Plot(self, f"{title}, continued" if start else title, own[start : start + _COLOURS])
            for title, own in lines.items()
            for start in range(0, len(own), _COLOURS)
        ]

    def _points(self, spans: Iterable[tuple[float, float, float, float]]) -> Iterator[Point]:
        """The spans that begin in one bin become one point."""
        for bin, alike in itertools.groupby(spans, lambda span: (span[0] - self.first) // self.width):
            firsts, lasts, sums, counts = zip(*alike, strict=True)
            if any(counts):
                x = min(self.first + bin * self.width + (self.width - 1) / 2, self.last)
                yield Point(x, sum(sums) / sum(counts), firsts[0], lasts[-1])


class Plot:
    """What the template needs to draw one plot."""

    def __init__(self, axis: Axis, title: str, lines: list[Line]) -> None:
        self.axis, self.title, self.lines = axis, title, lines
        self.levels = _round_levels([point.y for line in lines for point in line.points])
        xs = sorted({axis.first, max(axis.first, (axis.first + axis.last) // 2), axis.last})
        self.ticks = {axis.position(x): axis.label(x, x) for x in xs}

    def height(self, y: float) -> float:
        return round(100 * (self.levels[-1] - y) / (self.levels[-1] - self.levels[0]), 2)

    def hovers(self) -> Iterator[tuple[float, float, str, Filter]]:
        """Each column's left edge and width, the text that resting the pointer on it shows, and its rollouts."""
        columns: defaultdict[float, dict[str, Point]] = defaultdict(dict)
        for line in self.lines:
            for point in line.points:
                columns[point.x][line.name] = point
        xs = sorted(columns)
        edges = [0, *(self.axis.position((a + b) / 2) for a, b in itertools.pairwise(xs)), 100]
        for x, left, right in zip(xs, edges, edges[1:], strict=False):
            points = columns[x]
            filters = [line.filter for line in self.lines if line.name in points]
            filters = [each for each in filters if each.get("run") == filters[0].get("run")]  # A page shows one run.
            shared = {key: value for key, value in filters[0].items() if all(f.get(key) == value for f in filters)}
            first, last = min(each.first for each in points.values()), max(each.last for each in points.values())
            text = [self.axis.label(first, last), *(f"{name}: {short(each.y)}" for name, each in points.items())]
            yield left, round(right - left, 2), "\n".join(text), shared | {"from": int(first), "to": int(last)}


def _round_levels(values: Sequence[float]) -> list[float]:
    """A few evenly spaced round numbers that span the values and 0."""
    low, high = min(0, *values), max(0, *values)
    if not 1e-9 < high - low < 1e300:
        return [0, 0.5, 1]
    power = 10.0 ** math.floor(math.log10((high - low) / 4))
    spacing = next(factor * power for factor in (1, 2, 2.5, 5, 10) if 4 * factor * power >= high - low)
    return [count * spacing for count in range(math.floor(low / spacing), math.ceil(high / spacing - 1e-9) + 1)]


def short(number: float | None) -> str:
    if number is None:
        return "–"
    return f"{number:,.0f}" if 100 <= abs(number) < 1e9 else f"{number:.3g}"
