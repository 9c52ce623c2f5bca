"""The status page."""

import time
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlencode

from trainer_client.analytics.tallies import Subject

from . import views
from .history import KEPT_SECONDS, SLOT_SECONDS, History
from .observer import Observer
from .plots import MOST_POINTS, Axis, Curve, Plot

_LEAST_SPAN = 30


class Load(NamedTuple):
    workers: int
    busy: int
    queued: int


def render(observer: Observer, load: Load, query: Mapping[str, str]) -> str:
    """A reload would close the example that someone is reading. So only the `live` page reloads, and it has none."""
    now = time.time()
    kept = {key: value for key, value in query.items() if key != "live"}  # The token may be among these.
    monitor = observer.monitor
    alarms = sorted(monitor.alarms.values(), key=lambda alarm: (not monitor.standing(alarm), -alarm.raised))
    return views.render(
        "page.html",
        now=now,
        observer=observer,
        load=load,
        alarms=alarms,
        rates={subject: history.rate(now) for subject, history in observer.histories.items()},
        plots=_plots(observer.histories, now),
        live="live" in query,
        still_link=f"?{urlencode(kept)}",
        live_link=f"?{urlencode(kept | {'live': '1'})}",
    )


def _plots(histories: Mapping[Subject, History], now: float) -> list[Plot]:
    slots = {subject: [s for s in each.slots if s.began >= now - KEPT_SECONDS] for subject, each in histories.items()}
    span = max([_LEAST_SPAN, *(now - own[0].began for own in slots.values() if own)])
    width = max(SLOT_SECONDS, span / MOST_POINTS)
    means, rates, times = [], [], []
    for subject in sorted((subject for subject in slots if slots[subject]), key=lambda subject: subject.case):
        name, own = subject.case or str(subject), slots[subject]
        title = f"Mean of {subject.path[0]}, by case" if subject.case else "Mean reward"
        means.append(Curve(title, name, [(s.began, s.ended, s.total, s.rewarded) for s in own]))
        if not subject.case:
            moments = [*(s.began for s in own[:: len(own) // MOST_POINTS + 1]), now]
            sampled = [(x, x, rate, 1) for x in moments if (rate := histories[subject].rate(x)) is not None]
            rates.append(Curve("Rate, items a second", name, sampled))
            durations = [(s.began, s.ended, 1000 * s.seconds, s.items) for s in own]
            times.append(Curve("Time to score an item, ms", name, durations))
    axis = Axis(now - span, now, width, lambda first, last: views.brief_moments(first, last, span))
    return axis.plots([*means, *rates, *times])
