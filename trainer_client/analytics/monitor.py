"""Watches results go by, and warns when the training signal looks broken. Each warning is given once."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..contract.descriptions import Description, Role
from ..contract.results import REFUSED, Result, Status
from . import findings, signals
from .findings import Finding, Kind
from .tallies import MOST_SUBJECTS, Share, Subject, Tally, shares_of

# A signal is weighed over windows. The first is short, so that a warning comes within 50 steps. Later ones need more
# items, since a long run has unlucky stretches.
_WINDOW_CALLS = 40
_EARLY_CALLS = 10  # Faults need no long wait.
_LATER_ITEMS = 512
# Where calls are less than a step, items count for more. Such trainers send a step's cut-off completions last.
_PIECEMEAL_ITEMS, _PIECEMEAL_LATER_ITEMS = 192, 2048
_ITEMS_PER_CALL = 8  # Where they do not say which step it is, so many items count as a call.
# A case may be a small share of the items, and a few hard prompts must not pass for a dead dataset.
_INNER_GROUPS = 8
_MOST_GROUPS = 4096
_MOST_PACKAGE_WARNINGS = 5  # A policy can invent names without end.


@dataclass
class Alarm:
    """A warning that has been given. `Monitor.standing` says whether it is still true."""

    finding: Finding
    raised: float
    last_held: float
    refuted: bool = False


@dataclass
class _Window:
    opened: float  # The progress of the reward that was asked for, when this window began.
    tally: Tally = field(default_factory=Tally)
    firsts: dict[tuple[int | None, str], float | None] = field(default_factory=dict)  # Each group's first reward.
    pairs: set[tuple[int | None, str]] = field(default_factory=set)  # The groups that have a second result.
    spread: set[tuple[int | None, str]] = field(default_factory=set)  # Those of them whose results differ.

    @property
    def is_flat(self) -> bool:
        return len(self.spread) <= signals.FLAT_SHARE * len(self.pairs)

    def add(self, share: Share, groups: Sequence[str], step: int | None) -> None:
        self.tally.merge(share.tally)
        if not any(groups):
            self.tally.groups += len(share.results)
        # Once the window has plainly shown spread, further groups are not worth their time.
        elif (self.is_flat or len(self.spread) < signals.FEWEST_FLAT_GROUPS) and len(self.firsts) < _MOST_GROUPS:
            for place, result in zip(share.places, share.results, strict=True):
                if (key := (step, groups[place])) not in self.firsts:
                    self.firsts[key] = result.reward
                    self.tally.groups += 1
                elif groups[place]:
                    self.pairs.add(key)
                    if self.firsts[key] != result.reward:
                        self.spread.add(key)
        self.tally.groups = max(self.tally.groups, self.tally.items // signals.GROUP_ITEMS)


@dataclass
class _Track:
    description: Description
    window: _Window
    second_opinion: bool
    began: float = field(default_factory=time.time)
    misses_items: bool = False  # Its combination has had items that did not reach it.
    closed: _Window | None = None
    lowest: float = math.inf
    progress: float = 0.0  # In calls. Only the track of a whole reward counts it.
    items: int = 0
    scores: list[Mapping[str, Any]] = field(default_factory=list)  # The extras of a reward model's latest results.

    @property
    def latest(self) -> _Window:
        young = self.progress - self.window.opened < _EARLY_CALLS
        return self.closed if self.closed and young else self.window

    @property
    def level(self) -> float | None:
        return signals.resting_level(self.description, self.lowest)

    def earns(self, tally: Tally) -> bool:
        """Whether these of its results earn too much to be stuck, however few they are."""
        level = self.level
        return level is None or tally.earned(level) > signals.NEARLY_STUCK_SHARE * tally.rewarded


class Monitor:
    """Keeps a window of recent results for each reward, each of its cases and each of its parts."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.lock = threading.Lock()
        self.alarms: dict[tuple[Subject, Kind], Alarm] = {}
        self._warn = warn
        self._tracks: dict[Subject, _Track] = {}
        self._warned_packages: set[str] = set()

    def observe(
        self,
        description: Description,
        results: Sequence[Result],
        groups: Sequence[str] = (),
        *,
        part_of_step: bool = False,
        step: int | None = None,
    ) -> None:
        """Takes one call's results. With `part_of_step`, a group's items may come in different calls."""
        self.observe_shares(shares_of(description, results), groups, part_of_step, step)

    def observe_shares(self, shares: list[Share], groups: Sequence[str], part_of_step: bool, step: int | None) -> None:
        with self.lock:
            whole = shares[0]
            if not (whole.results and (root := self._track(whole, whole.description, 0))):
                return
            before = root.progress
            root.progress += max(1, len(whole.results) / _ITEMS_PER_CALL) if part_of_step and step is None else 1
            root.items += len(whole.results)
            sizes = {share.subject.path: len(share.results) for share in shares if not share.subject.case}
            for subject, other in self._tracks.items() if len(sizes) > 1 else ():
                other.misses_items |= sizes.get(subject.path, 0) < sizes.get(subject.path[:-1], 0)
            for share in sorted(shares, key=lambda share: findings.telling_order(share.subject)):
                if track := self._track(share, whole.description, before):
                    track.window.add(share, groups, step if part_of_step else root.items)
                    track.lowest = min(track.lowest, share.tally.lowest)
                    if not share.subject.case:
                        self._check_function(share, track)
                        self._check_packages(share)
                        self._check_clipping(share, track)
                    self._check_window(share.subject, track, root, share.tally, part_of_step)

    def standing(self, alarm: Alarm) -> bool:
        """Whether a warning is still true. A stuck reward is also cured when another spec of it takes its place."""
        subject = alarm.finding.subject
        if alarm.refuted or alarm.finding.kind is not Kind.STUCK:
            return not alarm.refuted
        stuck = self._tracks[subject].description.spec
        return not any(
            track.began > alarm.last_held and track.earns(track.latest.tally)
            for other, track in self._tracks.items()
            if other.case == subject.case and track.description.spec.reward == stuck.reward
        )

    def _track(self, share: Share, root: Description, progress: float) -> _Track | None:
        if share.subject not in self._tracks and len(self._tracks) < MOST_SUBJECTS:
            second_opinion = signals.is_second_opinion(root, share.subject)
            self._tracks[share.subject] = _Track(share.description, _Window(progress), second_opinion)
        return self._tracks.get(share.subject)

    def _check_function(self, share: Share, track: _Track) -> None:
        """The mistakes in a user's function that one call can show."""
        subject, description = share.subject, track.description
        if description.builtin or description.parts:
            return
        name = findings.name_of(subject, description)
        if refusal := next((result.detail for result in share.results if result.reason == REFUSED), None):
            claim = f"{name} may give other numbers than it did outside the sandbox: {refusal!r}"
            self._raise(Finding(Kind.REFUSAL, subject, claim))
        tally = track.window.tally
        if not track.closed and tally.statuses[Status.ERROR] == tally.items and (commonest := tally.commonest()):
            claim = f"{name} failed on every item so far ({tally.items:,}), and they got the failure value."
            evidence = f"For example: {commonest[1].detail!r}."
            remedy = "Replay the failure records (the service's log names the file) with `rewardd score`."
            self._raise(Finding(Kind.FAULTS, subject, claim, evidence, remedy, commonest[1].reason))

    def _check_packages(self, share: Share) -> None:
        """Warns whenever the package that most programs lack is a new one."""
        if share.description.name != "code" or not share.unpaid:
            return
        lacked = Counter(package for result in share.results if (package := result.extras.get("missing_package")))
        for package, _ in lacked.most_common(1):
            if package not in self._warned_packages and len(self._warned_packages) < _MOST_PACKAGE_WARNINGS:
                self._warned_packages.add(package)
                self.alarms.pop((share.subject, Kind.MISSING_PACKAGE), None)
                self._raise(findings.missing_packages(share.subject, share.description, lacked, len(share.results)))

    def _check_clipping(self, share: Share, track: _Track) -> None:
        if share.description.name != "reward_model":
            return
        track.scores += [result.extras for result in share.results if "raw" in result.extras]
        if len(track.scores) >= signals.FEWEST_ITEMS:
            raw, clipped = [each["raw"] for each in track.scores], sum(each["clipped"] for each in track.scores)
            track.scores = []
            if clipped > signals.CLIPPED_SHARE * len(raw):
                self._raise(findings.clipped(share.subject, share.description, clipped, raw))

    def _check_window(self, subject: Subject, track: _Track, root: _Track, now: Tally, part_of_step: bool) -> None:
        window, tally = track.window, track.window.tally
        calls = root.progress - window.opened
        found = list(findings.troubles(subject, track.description, tally)) if calls >= _EARLY_CALLS else []
        if track.closed:
            enough = tally.items >= (_PIECEMEAL_LATER_ITEMS if part_of_step else _LATER_ITEMS)
        else:
            enough = not part_of_step or root.items >= _PIECEMEAL_ITEMS
        enough = enough and tally.items >= signals.FEWEST_ITEMS and (track is root or tally.groups >= _INNER_GROUPS)
        if ripe := enough and calls >= _WINDOW_CALLS:
            track.closed, track.window = window, _Window(root.progress)
            found += self._signal_findings(subject, track, window, whole=track is root)
        for finding in found:
            self._raise(finding)
        for kind in Kind if self.alarms else ():
            if alarm := self.alarms.get((subject, kind)):
                self._follow(alarm, track, window, now, ripe and all(finding.kind is not kind for finding in found))

    def _signal_findings(self, subject: Subject, track: _Track, window: _Window, *, whole: bool) -> Iterator[Finding]:
        tally, description, level = window.tally, track.description, track.level
        if skipping := findings.skips_all(subject, description, tally):
            yield skipping
        if not tally.rewarded or tally.rewarded < (tally.items - tally.statuses[Status.SKIPPED]) / 2:
            return  # The troubles say it.
        wholes = [other for key, other in self._tracks.items() if len(key.path) == 1 and not key.case]
        rewards = [(other.description, other.latest.tally) for other in wholes]
        paying = signals.paying_layout(description, rewards) if whole else ""
        groups, with_spread = len(window.pairs), len(window.spread)
        if level is not None and signals.is_stuck(tally, level, layout_pays=bool(paying)):
            if not (track.second_opinion and track.misses_items) and tally.faults < tally.items:
                yield findings.stuck(subject, description, tally, level, paying=paying)
        elif whole and signals.has_no_spread(groups, with_spread) and all(map(_is_flat, wholes)):
            yield findings.no_spread(subject, groups, with_spread)

    def _raise(self, finding: Finding) -> None:
        moment = time.time()
        if alarm := self.alarms.get((finding.subject, finding.kind)):
            if alarm.refuted or finding.kind in (Kind.REFUSAL, Kind.CLIPPED):
                alarm.last_held = moment
            alarm.finding, alarm.refuted = finding, False
            return
        for alarm in self.alarms.values():
            if finding.repeats(alarm.finding) or finding.kind is alarm.finding.kind is Kind.NO_SPREAD:
                return
        self.alarms[finding.subject, finding.kind] = Alarm(finding, moment, moment)
        self._warn(str(finding))

    def _follow(self, alarm: Alarm, track: _Track, window: _Window, now: Tally, refuted: bool) -> None:
        """Notes whether the latest call bears a warning out, or the window shows that it has been cured."""
        tally = window.tally
        match alarm.finding.kind:
            case Kind.STUCK:
                held = not track.earns(now)
                refuted |= track.earns(tally) and tally.items >= signals.FEWEST_ITEMS
            case Kind.NO_SPREAD:
                held = window.is_flat
                refuted = not held and len(window.pairs) >= signals.FEWEST_FLAT_GROUPS
            case Kind.SKIPPED:
                held = not now.passed
                refuted |= not held
            case Kind.FAULTS | Kind.BAD_INPUT | Kind.UNAVAILABLE as kind:
                held = any(now.statuses[status] for status in findings.TROUBLES[kind][0])
            case _:  # It is a mistake in set-up, which is raised again each time that it shows.
                held = refuted = False
        if refuted:
            alarm.refuted = True
        elif held and not alarm.refuted:
            alarm.last_held = time.time()


def _is_flat(track: _Track) -> bool:
    """An accuracy at its floor has no spread either, but its own warning says more."""
    window = track.latest
    dead = track.description.role is Role.CORRECTNESS and not track.earns(window.tally)
    return window.is_flat and not dead
