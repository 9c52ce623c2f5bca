"""Lays out line plots. Positions are percentages, so that a plot fits any window while its text keeps its size."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

MOST_POINTS = 120
_COLOURS = 8
_MOST_LINES = 32

Points = Sequence[tuple[float, float | None]]


class Tick(NamedTuple):
    position: float
    label: str


class Line(NamedTuple):
    name: str
    points: list[tuple[float, float]]
    latest: float


class Hover(NamedTuple):
    """A column of the plot, and the text that resting the pointer on it shows."""

    left: float
    width: float
    text: str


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
    """The horizontal axis that a page's plots share."""

    first: float
    last: float
    label: Callable[[float], str]

    def position(self, x: float) -> float:
        return round(100 * (x - self.first) / (self.last - self.first), 2) if self.last > self.first else 50

    def plots(self, title: str, series: Mapping[str, Points]) -> Iterator[Plot]:
        """One plot, or several where there are more lines than colours. There is none if no line has a value."""
        known = [(name, [(x, y) for x, y in points if y is not None]) for name, points in series.items()]
        known = [(name, points) for name, points in known if points][:_MOST_LINES]
        for start in range(0, len(known), _COLOURS):
            yield self._plot(f"{title}, continued" if start else title, dict(known[start : start + _COLOURS]))

    def _plot(self, title: str, series: Mapping[str, list[tuple[float, float]]]) -> Plot:
        levels = _round_levels([y for points in series.values() for _, y in points])

        def height(y: float) -> float:
            return round(100 * (levels[-1] - y) / (levels[-1] - levels[0]), 2)

        lines = [
            Line(name, [(self.position(x), height(y)) for x, y in points], points[-1][1])
            for name, points in series.items()
        ]
        xs = sorted({self.first, (self.first + self.last) // 2, self.last})
        x_ticks = [Tick(self.position(x), self.label(x)) for x in xs if x >= self.first]
        return Plot(title, lines, x_ticks, [Tick(height(y), short(y)) for y in levels], list(self._hovers(series)))

    def _hovers(self, series: Mapping[str, list[tuple[float, float]]]) -> Iterator[Hover]:
        texts: dict[float, list[str]] = {}
        for name, points in series.items():
            for x, y in points:
                texts.setdefault(x, [self.label(x)]).append(f"{name}: {short(y)}")
        xs = sorted(texts)
        edges = [0, *(self.position((a + b) / 2) for a, b in itertools.pairwise(xs)), 100]
        for x, left, right in zip(xs, edges, edges[1:], strict=False):
            yield Hover(left, round(right - left, 2), "\n".join(texts[x]))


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
