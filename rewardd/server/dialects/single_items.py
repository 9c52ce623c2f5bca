"""Scores for the trainers that post one item in each HTTP request. Requests that arrive together become one call."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterable, Mapping, MutableMapping
from dataclasses import replace
from typing import Any, NamedTuple

import cachetools
from aiohttp import web

from trainer_client.contract.columns import Row
from trainer_client.contract.errors import ColumnError
from trainer_client.contract.framing import FramingFinder
from trainer_client.contract.means import CaseMeans, Means, lacks_verdict
from trainer_client.contract.requests import groups_of, plan, require_columns
from trainer_client.contract.results import Result, Status
from trainer_client.contract.totals import Pair, Total, total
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


class _ScoredRow(NamedTuple):
    results: list[Result]
    group: str
    outage: str  # Why it cannot be answered, if a judge or a function's server is down.


class SingleItems:
    """One trainer's route. It gathers requests by their specs and their host, and answers each within `seconds`."""

    def __init__(self, scorer: Scorer, labels: Labels, seconds: float) -> None:
        self._scorer, self._labels, self._seconds = scorer, labels, seconds
        self._gatherer = Gatherer(self._score_together)
        self._finders: MutableMapping[tuple[str, ...], FramingFinder] = cachetools.TTLCache(256, _RUN_SECONDS)
        self._means, self._cases = Means(), CaseMeans()
        self._failing: dict[str, set[int]] = {}  # By remote service: the completions that failed since it answered.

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
        alone = any(each.takes_whole_batch for reward in descriptions for each in (reward, *reward.descendants()))
        scored = await (self._score_together if alone else self._gatherer.submit)(key, rows)
        if outage := next((row.outage for row in scored if row.outage), None):
            raise Broken(f"The item was not scored, because {outage}. Check that it is up.")
        unusable = next((r for row in scored for r in row.results if r.status is Status.BAD_INPUT), None)
        if unusable and not labelled and not self._labels.excuse(rows):
            raise ColumnError(f"{self._labels.remedy} ({unusable.detail})")
        if any(lacks_verdict(result) for row in scored for result in row.results):
            await self._gatherer.others(key, deadline - clock.now())  # The rest of its group may be among them.
        totals = []
        for row in scored:
            pairs = [(d, self._means.filled(d, r, row.group)) for d, r in zip(descriptions, row.results, strict=True)]
            summed = total(descriptions, [result for _, result in pairs])
            by_case = {name: value for pair in pairs for name, value in self._cases.of_route(*pair).items()}
            totals.append(replace(summed, terms=summed.terms | by_case))
        return totals

    async def _score_together(self, key: _Key, rows: list[Row]) -> list[_ScoredRow]:
        specs, host = key
        deadline = clock.now() + self._seconds
        descriptions = await self._scorer.describe_to_caller(specs)
        columns: dict[str, list[Result]] = {spec: [] for spec in specs}
        remotes: dict[str, str] = {}
        finder = self._finders[specs] = self._finders.get(specs) or FramingFinder(log.warning)
        for request in plan(rows, descriptions, framing=finder.observe(rows, descriptions)):
            response = await self._scorer.score(request, f"http:{host}", deadline - clock.now())
            remotes |= {name: remotes.get(name, why) and why for name, why in response.remotes.items()}
            for spec, results in zip(request.specs, response.results, strict=True):
                columns[spec] += results
        groups = groups_of(rows)
        for description, column in zip(descriptions, columns.values(), strict=True):
            self._means.note(description, column, groups)
            self._cases.note_route(description, column)
        for name in [name for name, why in remotes.items() if not why]:
            self._failing.pop(name, None)
        return [
            _ScoredRow(results, group, self._outage(remotes, row, zip(descriptions, results, strict=True)))
            for row, group, *results in zip(rows, groups, *columns.values(), strict=True)
        ]

    def _outage(self, remotes: Mapping[str, str], row: Row, pairs: Iterable[Pair]) -> str:
        """A trainer ends its run after a few 503s, so one item that keeps failing must not pass for an outage."""
        wholes = [(description, result) for description, result in pairs if lacks_verdict(result)]
        lacking = [pair for whole in wholes for pair in (whole, *whole[0].walk(whole[1])) if lacks_verdict(pair[1])]
        for name, why in remotes.items():
            if why and lacking:
                if len(failing := self._failing.setdefault(name, set())) < _FAILED_ITEMS:
                    failing.add(hash(repr(row["completion"])))
                # A judge is reported only once a harmless question has failed too.
                proven = any(description.builtin or result.reason == UNREACHED for description, result in lacking)
                if proven or len(failing) == _FAILED_ITEMS:
                    return f"{name} gave no answer: {why}"
        return ""


async def read_body(request: web.Request, key: str, shape: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError, LookupError):
        if isinstance(body := await request.json(), dict) and key in body:
            return body
    raise ColumnError(f"The body is not what {request.path} takes. Post JSON such as {shape}.")
