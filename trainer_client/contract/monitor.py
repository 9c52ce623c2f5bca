"""Watches rewards go by, and says when the training signal looks broken. Each warning is given once."""

from __future__ import annotations

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from .descriptions import Description, Role
from .results import FAULTS, REFUSED, Result, Status

# A reward is judged over windows of calls. The first is short, to speak within 50 steps. Later ones need more items,
# since a long run with small batches has unlucky stretches.
WINDOW_CALLS = 40
LATER_WINDOW_ITEMS = 512
SMALL_CALLS = 256  # the items of a first window, for callers whose calls are much less than a step
_EARLY_CALLS = 10  # faults need no long wait
_MANY = 0.05
_STUCK = 0.002
_NEAR_ZERO = 0.02
_MAX_SPECS = 64
_MAX_DETAILS = 200

_TROUBLES = (
    (
        FAULTS,
        "timed out, crashed or raised, and got the failure value",
        "Replay the failure records (the service's log names the file) with `rewardd score`, or raise the timeout.",
    ),
    (
        {Status.BAD_INPUT},
        "are bad_input, so they teach nothing",
        "Run `rewardd check` on the dataset, and check that the spec names the right columns.",
    ),
    (
        {Status.UNAVAILABLE},
        "were not scored (unavailable)",
        "Check that the service is up, and give it more workers or a shorter timeout.",
    ),
)


@dataclass
class _Window:
    calls: int = 0
    items: int = 0
    graded: int = 0
    earned: int = 0  # graded, and not at the floor
    groups: int = 0
    spread: int = 0  # groups whose rewards differ
    troubles: Counter[Status] = field(default_factory=Counter)
    details: Counter[str] = field(default_factory=Counter)
    examples: dict[Status, Result] = field(default_factory=dict)

    @property
    def share_earned(self) -> float:
        return self.earned / self.graded if self.graded else 0.0


@dataclass
class _Track:
    description: Description
    window: _Window = field(default_factory=_Window)
    closed: _Window | None = None
    floor: float = 0.0  # a user's function states none, so there it is the lowest value seen, and at most 0

    @property
    def latest(self) -> _Window:
        return self.window if not self.closed or self.window.calls >= _EARLY_CALLS else self.closed


class Monitor:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self.lock = threading.Lock()
        self._warn = warn
        self._tracks: dict[str, _Track] = {}
        self._said: set[tuple[str, str]] = set()

    def observe(
        self,
        description: Description,
        results: Sequence[Result],
        groups: Sequence[str] = (),
        *,
        part_of_step: bool = False,
    ) -> None:
        """Takes one call's results. Neighbours with the same identity in `groups` are a group."""
        with self.lock:
            if description.spec.text not in self._tracks and len(self._tracks) >= _MAX_SPECS:
                return
            track = self._tracks.setdefault(description.spec.text, _Track(description, floor=description.floor))
            self._count(track, results, groups)
            window = track.window
            if window.calls >= _EARLY_CALLS:
                self._check_troubles(track)
            if window.calls >= WINDOW_CALLS and window.items >= max(
                SMALL_CALLS if part_of_step else 0, LATER_WINDOW_ITEMS if track.closed else 0
            ):
                track.closed, track.window = window, _Window()
                self._check_signal(track, window)

    def _count(self, track: _Track, results: Sequence[Result], groups: Sequence[str]) -> None:
        window = track.window
        if not track.description.builtin:
            self._lower_floor(track, results)
            if refusal := next((result.detail for result in results if result.reason == REFUSED), None):
                self._say(track, "refused", f"may give other numbers than it did outside the sandbox: {refusal!r}")
        window.calls += 1
        window.items += len(results)
        for result in results:
            if result.status is not Status.OK:
                window.troubles[result.status] += 1
                window.examples[result.status] = result
            elif result.reward is not None:
                window.graded += 1
                if result.reward != track.floor:
                    window.earned += 1
                elif len(window.details) < _MAX_DETAILS or result.detail in window.details:
                    window.details[result.detail] += 1
                    window.examples[Status.OK] = result
        for group, members in itertools.groupby(zip(groups, results, strict=False), key=lambda pair: pair[0]):
            if group and len(rewards := [result.reward for _, result in members]) > 1:
                window.groups += 1
                window.spread += len(set(rewards)) > 1

    def _lower_floor(self, track: _Track, results: Sequence[Result]) -> None:
        lowest = min((result.reward or 0 for result in results if result.status is Status.OK), default=0)
        if lowest >= track.floor:
            return
        track.floor, track.window.earned = lowest, track.window.graded  # all before it earned more
        if track.description.failure_value == 0 and track.description.spec.on_failure is None:
            self._say(
                track,
                "negative",
                f"returned {lowest:g}, but a timeout or crash in it is worth 0, so a fault would pay. "
                "Set on_failure to its lowest value.",
            )

    def _check_troubles(self, track: _Track) -> None:
        window = track.window
        for statuses, what, remedy in _TROUBLES:
            count = sum(window.troubles[status] for status in statuses)
            if count >= max(5, _MANY * window.items):
                example = window.examples[max(statuses, key=window.troubles.__getitem__)]
                self._say(
                    track,
                    what,
                    f"has {count} of {window.items} items that {what}. "
                    f"For example {example.status}: {example.detail!r}. {remedy}",
                )

    def _check_signal(self, track: _Track, window: _Window) -> None:
        if window.graded < window.items / 2:
            return  # the troubles say it
        layout = next(
            (
                other.description.spec.label
                for other in self._tracks.values()
                if other.description.role is Role.LAYOUT
                if other.latest.share_earned >= 0.5
            ),
            None,
        )
        if layout and _checks_answers(track) and window.share_earned <= _NEAR_ZERO:
            self._say(
                track,
                "stuck",
                f"is near its floor ({window.earned} of {window.graded} items earned more) while {layout} pays, so "
                f"the reward comes from format alone. {_evidence(window)} If the answers read are not the model's, "
                "check the gold's column, the tags and the prompt. If they are, the task is too hard.",
            )
        elif window.share_earned <= _STUCK and not _is_idle_penalty(track):
            self._say(
                track,
                "stuck",
                f"is stuck at its floor of {track.floor:g} ({window.earned} of {window.graded} items "
                f"earned more), so it teaches nothing. {_evidence(window)} Check that the prompt asks for what this "
                "reward pays for, and that completions are not cut off.",
            )
        elif window.groups >= _EARLY_CALLS and all(map(_is_flat, self._tracks.values())):
            self._say(
                None,
                "flat",
                f"no spread within any group: in each of the last {window.groups} groups, all completions got the "
                f"same reward ({track.description.spec.label} paid {window.earned} of {window.graded}), so every "
                "advantage is 0. Raise the temperature or the number of generations, or drop the prompts that are "
                "always or never solved (`rewardd score --group-by` counts them).",
            )

    def _say(self, track: _Track | None, kind: str, message: str) -> None:
        label = track.description.spec.label if track else ""
        if (label, kind) not in self._said:
            self._said.add((label, kind))
            self._warn(f"{label} {message}".lstrip())


def _is_flat(track: _Track) -> bool:
    """An accuracy at its floor has no spread either, but its own warning says more."""
    return not track.latest.spread and (track.latest.earned > 0 or not _checks_answers(track))


def _checks_answers(track: _Track) -> bool:
    return track.description.role is Role.CORRECTNESS


def _is_idle_penalty(track: _Track) -> bool:
    """A penalty is 0 for as long as the policy behaves."""
    return track.floor == 0 and track.description.role is Role.SHAPING


def _evidence(window: _Window) -> str:
    """Completions are hostile text, so what comes from them is quoted."""
    detail, count = next(iter(window.details.most_common(1)), ("", 0))
    answer = window.examples[Status.OK].answer if count else ""
    evidence = f"The commonest detail ({count} times): {detail!r}." if detail else "It gives no detail."
    return f"{evidence} An answer that was read: {answer!r}." if answer else evidence
