"""The status page."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import urlencode

from trainer_client.analytics.tallies import Subject

from . import views
from .history import KEPT_SECONDS, SLOT_SECONDS, History, Slot
from .observer import Observer
from .plots import MOST_POINTS, Axis, Curve, Plot, Point

_LEAST_SPAN = 30


class Load(NamedTuple):
    workers: int
    busy: int
    queued: int


def render(observer: Observer, load: Load, query: Mapping[str, str]) -> str:
    """A reload would close the example that someone is reading. So only the `live` page reloads, and it has none."""
    now = time.time()
    kept = {key: value for key, value in query.items() if key != "live"}  # The token may be among these.
    alarms = sorted(
        observer.monitor.alarms.values(), key=lambda alarm: (not observer.monitor.standing(alarm), -alarm.raised)
    )
    return views.render(
        "page.html",
        now=now,
        observer=observer,
        load=load,
        alarms=alarms,
        rates={subject: history.rate(now) for subject, history in observer.histories.items()},
        plots=list(_plots(observer.histories, now)),
        live="live" in query,
        still_link=f"?{urlencode(kept)}",
        live_link=f"?{urlencode(kept | {'live': '1'})}",
    )


def _plots(histories: Mapping[Subject, History], now: float) -> Iterator[Plot]:
    since = now - KEPT_SECONDS
    starts = [slot.began for history in histories.values() for slot in history.merged(since, 2 * KEPT_SECONDS)]
    span = now - min([now - _LEAST_SPAN, *starts])
    axis = Axis(now - span, now, lambda first, last: views.brief_moments(first, last, span))
    seconds = max(SLOT_SECONDS, span / MOST_POINTS)
    slots = {subject: list(history.merged(since, seconds)) for subject, history in histories.items()}
    wholes = [subject for subject in histories if not subject.case]

    def curves(subjects: list[Subject], value: Callable[[Slot], float | None]) -> dict[str, Curve]:
        return {
            subject.case or str(subject): Curve(
                [Point(slot.began, value(slot), slot.began, slot.ended) for slot in slots[subject]]
            )
            for subject in subjects
        }

    def rates(subject: Subject) -> Curve:
        moments = [*(slot.began for slot in slots[subject]), now]
        return Curve([Point(x, histories[subject].rate(x), x, x) for x in moments])

    yield from axis.plots("Mean reward", curves(wholes, lambda slot: slot.mean))
    for whole in wholes:
        cases = sorted(subject for subject in histories if subject.case and subject.path == whole.path)
        yield from axis.plots(f"Mean of {whole}, by case", curves(cases, lambda slot: slot.mean))
    yield from axis.plots("Rate, items a second", {str(subject): rates(subject) for subject in wholes})
    yield from axis.plots("Time to score an item, ms", curves(wholes, lambda slot: 1000 * slot.seconds / slot.items))
