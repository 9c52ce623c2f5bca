"""Finds a function whose numbers depend on getting its whole batch, and from then on gives it the whole batch.

A function with TRL's signature is called on one completion at a time, so that each has its own deadline. That changes
the numbers of one that compares its completions, or that keeps a count from one call to the next.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from .contract.columns import Row
from .contract.descriptions import Description
from .contract.errors import SpecError
from .contract.results import OUT_OF_TIME, Result, Status
from .contract.shipment import STATE, Shipment
from .contract.spec import parse_options, parse_spec, with_options

Send = Callable[[Description, Sequence[Row], bool], list[Result]]  # The flag marks a trial.

_SECONDS, _NETWORK_SECONDS = 5.0, 60.0  # The usual deadlines. A batch gets more if its items need it.
_MARGIN = 4
_SAMPLE_SECONDS = 0.5
_REPEATS = 3
_FEW_VALUES = 8


class BatchChecks:
    """One client's checks. A function whose spec has the option `batch` is left as it is."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._checks: dict[str, _Check] = {}

    def is_due(self, description: Description, rows: Sequence[Row]) -> bool:
        """Whether this call brings a function's first check or, where a log is kept, may bring a later one."""
        check = self._checks.get(description.spec.text)
        is_due = not check or (not check.is_whole and (not check.calls or (description.logged and check.is_harmless)))
        return is_due and _is_checked(description) and len(rows) > 1

    def is_whole(self, description: Description) -> bool:
        """Whether `settle` scores the call itself, so that nothing is to be sent before it."""
        return bool((check := self._checks.get(description.spec.text)) and check.is_whole)

    def settle(
        self,
        description: Description,
        rows: Sequence[Row],
        results: list[Result],
        send: Send,
        shipment: Shipment | None,
        part_of_step: bool,
    ) -> None:
        """Checks one reward's results for a call, and replaces them if its function must get the whole batch."""
        for each in (description, *description.descendants()) if rows else ():
            if not _is_checked(each):
                continue
            function = replace(each, completion_column=description.completion_column)
            check = self._checks.setdefault(each.spec.text, _Check(function, shipment, self._warn))
            if each is not description:
                pairs = zip(rows, map(description.walk, results), strict=False)
                reached = [(row, inner) for row, parts in pairs for part, inner in parts if part is each]
                cause = check.why_whole([row for row, _ in reached], [inner for _, inner in reached], send)
                _refuse(each, cause, f"Give it the option batch=true in {description.spec.label}.")
                continue
            if not check.is_whole:
                if not (cause := check.why_whole(rows, results, send)):
                    continue
                _refuse(each, cause if part_of_step else "", "This trainer has no batches. To go on, set batch=false.")
                check.is_whole = True
                self._warn(f"{each.name} {cause}, so from now on it gets each call's completions together.")
            results.clear()  # If the service is lost now, they must not stand.
            results += check.score_whole(rows, send)


@dataclass
class _Check:
    """What is known of one function. `shipment` is None for a plugin."""

    description: Description
    shipment: Shipment | None
    warn: Callable[[str], None]
    is_whole: bool = False
    calls: int = 0
    _values: frozenset[tuple[float | None, bool]] = frozenset()  # Each with whether several items of a call had it.
    _seconds_each: float = 0.0
    _state: str = ""  # What it does with a variable that it changes.

    @property
    def is_harmless(self) -> bool:
        return bool(self.shipment and not (self.shipment.writable or self.shipment.network))

    def why_whole(self, rows: Sequence[Row], alone: Sequence[Result], send: Send) -> str:
        """It is empty if single items give the function's own numbers, as far as this call shows."""
        self._note_seconds(alone)
        if (changed := _take_state(alone)) and not self._state:
            self._state = f"changes its variable {changed[0].rpartition('=')[2]!r}"
            if not self.shipment:
                self.warn(f"{self.description.name} {self._state}, which a plugin loses after each call.")
        if self._state and self.shipment:
            return self._state
        for sample in self._samples(alone):
            chosen, first = [rows[index] for index in sample], [alone[index] for index in sample]
            try:
                # A dict that grows passes for a cache. If it is a memory, the sample's repeat shows that.
                first = send(self.description, chosen, True) if self.is_harmless else first
                together = send(self._as_batch(len(chosen)), chosen, True)
                if any(result.status is not Status.OK for result in together) or _agree(first, together):
                    continue
                # A function that draws random numbers, or that asks a model, differs from itself too.
                repeats = (send(self.description, chosen, True) for _ in range(_REPEATS))
                if not self._state and all(_agree(first, again) for again in repeats):
                    return "compares its completions"
            except SpecError:  # The sandbox refused the sample something. The call itself has shown that already.
                continue
            _refuse(self.description, self._state, "Use sandboxed(), which keeps it, or set batch=false to go on.")
        return ""

    def score_whole(self, rows: Sequence[Row], send: Send) -> list[Result]:
        """If the batch fails, single items show which are to blame, and the rest are scored without those."""
        results = send(self._as_batch(len(rows)), rows, False)
        self._note_seconds(results)
        if len(rows) == 1 or any(result.status is Status.OK or result.reason == OUT_OF_TIME for result in results):
            return results
        _take_state(alone := send(self.description, rows, True))
        self._note_seconds(alone)
        if not (sound := [index for index, result in enumerate(alone) if result.status is Status.OK]):
            return results
        again = send(self._as_batch(len(sound)), [rows[index] for index in sound], False)
        for index, result in zip(sound, again, strict=True):
            alone[index] = result
        return alone

    def _samples(self, alone: Sequence[Result]) -> list[list[int]]:
        """The rows to score again. A function that may have side effects is checked once, and on only a few."""
        graded, raised = ([n for n, r in enumerate(alone) if r.status is kind] for kind in (Status.OK, Status.ERROR))
        if len(graded) + len(raised) < 2:
            return []
        self.calls += 1
        # A bonus for the shortest right answer, for one, shows only once two answers are right.
        given = Counter(alone[index].reward for index in graded)
        values = frozenset(list(self._values.union((value, n > 1) for value, n in given.items()))[:_FEW_VALUES])
        has_new_value, self._values = len(values) > len(self._values), values
        if self.calls > 1 and not (self.is_harmless and (has_new_value or self.calls.bit_count() == 1)):
            return []
        # Neighbours share a prompt, the extremes give the most to compare, and a repeat shows a penalty for repeats.
        count = max(2, int(_SAMPLE_SECONDS / max(self._seconds_each, 1e-3))) if self.is_harmless else 3
        ranked = sorted(graded, key=lambda index: alone[index].reward or 0)
        extremes = {*ranked[:1], *ranked[-1:]}
        sound = sorted(extremes if self._seconds_each > 1 else {*extremes, *graded[:count]})
        # It may raise on one item because it needs several, or whole groups.
        with_errors = sorted({*sound, *raised[:count]}) if graded else raised
        return ([with_errors] if raised else []) + ([[sound[0], *sound]] if sound else [])

    def _note_seconds(self, results: Sequence[Result]) -> None:
        if seconds := [result.seconds for result in results if result.status is Status.OK]:
            self._seconds_each = sum(seconds) / len(seconds)

    def _as_batch(self, count: int) -> Description:
        spec, needed = self.description.spec, _MARGIN * self._seconds_each * count
        options: dict[str, object] = {**dict(parse_options(spec.text.partition(":")[2])), "name": spec.label}
        if needed > (spec.timeout or (_NETWORK_SECONDS if self.shipment and self.shipment.network else _SECONDS)):
            options["timeout"] = 2 ** math.ceil(math.log2(needed))  # It is rounded so that the spec seldom changes.
        return replace(self.description, spec=parse_spec(with_options(spec.reward, {**options, "batch": True})))


def _is_checked(description: Description) -> bool:
    return description.takes_lists and "batch" not in description.spec.options


def _agree(ones: Sequence[Result], others: Sequence[Result]) -> bool:
    return all(
        one.status is other.status
        and (one.status is not Status.OK or math.isclose(one.reward or 0, other.reward or 0, abs_tol=1e-9))
        for one, other in zip(ones, others, strict=True)
    )


def _take_state(results: Sequence[Result]) -> list[str]:
    """The paths of the variables that single items changed. Their values are of no use, and leave the extras."""
    return [key for result in results if isinstance(result.extras, dict) for key in result.extras.pop(STATE, ())]


def _refuse(description: Description, cause: str, remedy: str) -> None:
    if cause:
        raise SpecError(f"{description.name} {cause}, so scoring its items one by one changes its numbers. {remedy}")
