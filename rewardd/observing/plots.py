"""Lays out line plots. Positions are percentages, so that a plot fits any window while its text keeps its size."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

MOST_POINTS = 120
_COLOURS = 8
_MOST_LINES = 32

_DASHES = 4


class Point(NamedTuple):
    """A value that stands at `x`, and averages all from `first` to `last`."""

    x: float
    y: float | None
    first: float
    last: float


class Curve(NamedTuple):
    """What one line shows. `filter` is the viewer's query for its rollouts."""

    points: Sequence[Point]
    filter: Mapping[str, object] = {}


class Tick(NamedTuple):
    position: float
    label: str


class Line(NamedTuple):
    """A curve as it is drawn. Each of its dots has a position, and the query for its rollouts."""

    name: str
    style: str
    dots: list[tuple[float, float, Mapping[str, object]]]
    latest: float
    filter: Mapping[str, object]


class Hover(NamedTuple):
    """A column of the plot, and the text that resting the pointer on it shows."""

    left: float
    width: float
    text: str
    filter: Mapping[str, object]


@dataclass(frozen=True)
class Plot:
    """What the template needs to draw one plot."""

    title: str
    lines: list[Line]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    hovers: list[Hover]


@dataclass(frozen=True)
class Axis:
    """The horizontal axis that a page's plots share. `label` names a range of it, which may be one value."""

    first: float
    last: float
    label: Callable[[float, float], str]
    styles: dict[str, int] = field(default_factory=dict)  # A name keeps its style in all the plots.

    def position(self, x: float) -> float:
        return round(100 * (x - self.first) / (self.last - self.first), 2) if self.last > self.first else 50

    def plots(self, title: str, curves: Mapping[str, Curve]) -> Iterator[Plot]:
        """One plot, or several where there are more lines than colours. There is none if no line has a value."""
        known = [(name, curve) for name, curve in curves.items() if any(point.y is not None for point in curve.points)]
        for start in range(0, min(len(known), _MOST_LINES), _COLOURS):
            yield self._plot(f"{title}, continued" if start else title, dict(known[start : start + _COLOURS]))

    def _plot(self, title: str, curves: Mapping[str, Curve]) -> Plot:
        levels = _round_levels([point.y for curve in curves.values() for point in curve.points if point.y is not None])

        def height(y: float) -> float:
            return round(100 * (levels[-1] - y) / (levels[-1] - levels[0]), 2)

        lines = []
        for name, (points, filter) in curves.items():
            known = [(x, y, first, last) for x, y, first, last in points if y is not None]
            dots = [(self.position(x), height(y), _within(filter, first, last)) for x, y, first, last in known]
            style = self.styles.setdefault(name, len(self.styles))
            lines.append(Line(name, f"c{style % _COLOURS} d{style // _COLOURS % _DASHES}", dots, known[-1][1], filter))
        xs = sorted({self.first, (self.first + self.last) // 2, self.last})
        x_ticks = [Tick(self.position(x), self.label(x, x)) for x in xs if x >= self.first]
        return Plot(title, lines, x_ticks, [Tick(height(y), short(y)) for y in levels], list(self._hovers(curves)))

    def _hovers(self, curves: Mapping[str, Curve]) -> Iterator[Hover]:
        columns: dict[float, dict[str, Point]] = {}
        for name, curve in curves.items():
            for point in (point for point in curve.points if point.y is not None):
                columns.setdefault(point.x, {})[name] = point
        filters = [curve.filter for curve in curves.values()]
        shared = {key: value for key, value in filters[0].items() if all(each.get(key) == value for each in filters)}
        xs = sorted(columns)
        edges = [0, *(self.position((a + b) / 2) for a, b in itertools.pairwise(xs)), 100]
        for x, left, right in zip(xs, edges, edges[1:], strict=False):
            first, last = (
                min(point.first for point in columns[x].values()),
                max(point.last for point in columns[x].values()),
            )
            text = "\n".join(
                [self.label(first, last), *(f"{name}: {short(point.y)}" for name, point in columns[x].items())]
            )
            yield Hover(left, round(right - left, 2), text, _within(shared, first, last))


def _within(filter: Mapping[str, object], first: float, last: float) -> Mapping[str, object]:
    return {**filter, "from": int(first), "to": int(last)}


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
