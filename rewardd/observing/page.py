"""The status page. It is drawn here, with no script, so that its policy can forbid all scripts."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import resources

import jinja2

from trainer_client.contract.results import Status

from .history import STEP_SECONDS, STEPS, History, Step
from .observer import Observer

WIDTH, HEIGHT = 300, 100


@dataclass(frozen=True)
class Plot:
    title: str
    low: float
    high: float
    lines: dict[str, list[tuple[float, float]]]  # by reward, in the drawing's coordinates


def render(observer: Observer, workers: int, busy: int, queued: int) -> str:
    now = int(time.time() // STEP_SECONDS)
    first = min(max(int(observer.started // STEP_SECONDS), now - STEPS), now - 12)
    histories = dict(observer.histories)

    def plot(title: str, value: Callable[[Step], float | None]) -> Plot:
        return _plot(title, value, histories, first, now)

    return _TEMPLATE.render(
        observer=observer,
        pool={"workers": workers, "busy": busy, "queued": queued},
        statuses=list(Status),
        histories=histories,
        minutes=(now - first) * STEP_SECONDS / 60,
        width=WIDTH,
        height=HEIGHT,
        plots=[
            plot("Mean reward", lambda step: step.reward / step.rewarded if step.rewarded else None),
            plot("Rate, items a second", lambda step: step.items / STEP_SECONDS),
            plot("Mean latency per item, ms", lambda step: 1000 * step.seconds / step.items if step.items else None),
        ],
    )


def _plot(
    title: str, value: Callable[[Step], float | None], histories: Mapping[str, History], first: int, last: int
) -> Plot:
    series = {
        name: [(step.number, y) for step in history.steps if step.number >= first and (y := value(step)) is not None]
        for name, history in histories.items()
    }
    values = [0.0, *(y for points in series.values() for _, y in points)]
    low, high = min(values), max(values) if any(values) else 1.0
    lines = {
        name: [
            (round(WIDTH * (x - first) / (last - first), 1), round(HEIGHT * (high - y) / (high - low), 1))
            for x, y in points
        ]
        for name, points in series.items()
    }
    return Plot(title, low, high, lines)


_environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
_environment.filters["clock"] = lambda moment: time.strftime("%H:%M:%S", time.localtime(moment))
_environment.filters["short"] = lambda number: f"{number:,.0f}" if abs(number) >= 100 else f"{number:.2g}"
_TEMPLATE = _environment.from_string(resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
