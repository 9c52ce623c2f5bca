"""Scores for the trainers that post one item in each HTTP request. Requests that arrive together become one call."""

import contextlib
import logging
from collections.abc import Iterable, MutableMapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cachetools
from aiohttp import web

from trainer_client.contract.columns import Row
from trainer_client.contract.errors import ColumnError
from trainer_client.contract.framing import FramingFinder
from trainer_client.contract.means import Means, lacks_verdict
from trainer_client.contract.requests import groups_of, plan, require_columns
from trainer_client.contract.results import Result, Status
from trainer_client.contract.totals import Pair, Total
from trainer_client.process import clock
from trainer_client.process.gathering import Gatherer

from ...runners.call import Broken
from ...runners.functions.review import UNREACHED
from ..scoring import Scorer
from .labels import Labels

log = logging.getLogger(__name__)

_Key = tuple[tuple[str, ...], str | None]

_RUN_SECONDS = 1800  # After so long a silence, the next request may be another run's, with another chat template.
_FAILED_ITEMS = 3  # A function's server is down once it has failed on this many different items in a row.


@dataclass
class _TrainerRun:
    """What the requests for one list of specs have shown."""

    finder: FramingFinder = field(default_factory=lambda: FramingFinder(log.warning))
    means: Means = field(default_factory=Means)
    failing: set[int] = field(default_factory=set)  # The completions that have failed since a remote service answered.


class _ScoredRow(NamedTuple):
    results: list[Result]
    group: str
    outage: str  # Why a judge or a function's server gave its call no answer.


class SingleItems:
    """One trainer's route. It gathers requests by their specs and their host, and answers each within `seconds`."""

    def __init__(self, scorer: Scorer, labels: Labels, seconds: float) -> None:
        self._scorer, self._labels, self._seconds = scorer, labels, seconds
        self._gatherer = Gatherer(self._score_together)
        self._runs: MutableMapping[tuple[str, ...], _TrainerRun] = cachetools.TTLCache(64, _RUN_SECONDS)

    async def score(self, request: web.Request, rows: list[Row]) -> list[Total]:
        specs = tuple(dict.fromkeys(request.query.getall("reward", ["accuracy"])))
        key, deadline = (specs, request.remote), clock.now() + self._seconds
        descriptions = await self._scorer.describe_to_caller(specs)
        labelled = self._labels.are_in(rows)
        try:
            require_columns(rows, descriptions)
        except ColumnError as error:
            raise error if labelled else ColumnError(f"{self._labels.remedy} {error}") from None
        # A function that takes a whole batch would give other values in the company of other requests.
        alone = any(description.needs_whole_batch for description in descriptions)
        scored = await (self._score_together if alone else self._gatherer.submit)(key, rows)
        unusable = next((r for row in scored for r in row.results if r.status is Status.BAD_INPUT), None)
        if unusable and not labelled and not self._labels.excuse(rows):
            raise ColumnError(f"{self._labels.remedy} ({unusable.detail})")
        run = self._run_of(specs)
        for row, (results, _, outage) in zip(rows, scored, strict=True):
            if outage and _shows_outage(run, row, zip(descriptions, results, strict=True)):
                raise Broken(f"The item was not scored, because {outage}. Check that it is up.")
        if any(lacks_verdict(result) for row in scored for result in row.results):
            await self._gatherer.others(key, deadline - clock.now())  # The rest of its group may be among them.
        return [run.means.total(descriptions, row.results, row.group) for row in scored]

    def _run_of(self, specs: tuple[str, ...]) -> _TrainerRun:
        run = self._runs[specs] = self._runs.get(specs) or _TrainerRun()
        return run

    async def _score_together(self, key: _Key, rows: list[Row]) -> list[_ScoredRow]:
        specs, host = key
        run, deadline = self._run_of(specs), clock.now() + self._seconds
        descriptions = await self._scorer.describe_to_caller(specs)
        columns: dict[str, list[Result]] = {spec: [] for spec in specs}
        remotes: dict[str, str] = {}
        for request in plan(rows, descriptions, framing=run.finder.observe(rows, descriptions)):
            response = await self._scorer.score(request, f"http:{host}", deadline - clock.now())
            response.add_to(columns, request.specs, remotes)
        groups = groups_of(rows)
        for description, column in zip(descriptions, columns.values(), strict=True):
            run.means.note(description, column, groups)
        outage = next((f"{name} gave no answer: {why}" for name, why in remotes.items() if why), "")
        if remotes and not outage:
            run.failing.clear()
        return [_ScoredRow(results, group, outage) for group, *results in zip(groups, *columns.values(), strict=True)]


def _shows_outage(run: _TrainerRun, row: Row, pairs: Iterable[Pair]) -> bool:
    """A trainer ends its run after a few 503s, so one item on which a function keeps raising must not get them."""
    wholes = [(description, result) for description, result in pairs if lacks_verdict(result)]
    lacking = [pair for whole in wholes for pair in (whole, *whole[0].walk(whole[1])) if lacks_verdict(pair[1])]
    if lacking and len(run.failing) < _FAILED_ITEMS:
        run.failing.add(hash(repr(row["completion"])))
    # A judge is reported only once a harmless question has failed too.
    return any(d.builtin or r.reason == UNREACHED or len(run.failing) == _FAILED_ITEMS for d, r in lacking)


async def read_body(request: web.Request, key: str, shape: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError, LookupError):
        if isinstance(body := await request.json(), dict) and key in body:
            return body
    raise ColumnError(f"The body is not what {request.path} takes. Post JSON such as {shape}.")
