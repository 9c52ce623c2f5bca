"""Scores for the trainers that post one item in each HTTP request. Requests that arrive together become one call."""

from __future__ import annotations

from trainer_client.contract.errors import ColumnError
from trainer_client.contract.requests import Row, plan, require_columns
from trainer_client.contract.results import Result, Status
from trainer_client.contract.totals import Total, total
from trainer_client.process import clock
from trainer_client.process.gathering import Gatherer

from ...runners.call import Broken
from ..scoring import Scorer
from .labels import Labels

_Key = tuple[tuple[str, ...], str | None]


class SingleItems:
    """One trainer's route. It gathers requests by their specs and their host, and answers each within `seconds`."""

    def __init__(self, scorer: Scorer, labels: Labels, seconds: float) -> None:
        self._scorer, self._labels, self._seconds = scorer, labels, seconds
        self._gatherer = Gatherer(self._score_together)

    async def score(self, specs: tuple[str, ...], host: str | None, rows: list[Row]) -> list[Total]:
        descriptions = await self._scorer.describe_to_caller(specs)
        labelled = self._labels.are_in(rows)
        try:
            require_columns(rows, descriptions)
        except ColumnError as error:
            raise error if labelled else ColumnError(f"{self._labels.remedy} {error}") from None
        # A function that takes a whole batch would give other values in the company of other requests.
        alone = any(each.takes_whole_batch for reward in descriptions for each in (reward, *reward.descendants()))
        scored = await (self._score_together if alone else self._gatherer.submit)((specs, host), rows)
        for result in (result for results in scored for result in results):
            # These trainers cannot take None, and the floor in its place would punish an answer that may be right.
            if result.status is Status.UNAVAILABLE and result.reward is None:
                raise Broken(f"The item was not scored: {result.detail}. Try again, or set the option ungraded.")
        unusable = next((r for results in scored for r in results if r.status is Status.BAD_INPUT), None)
        if unusable and not labelled and not self._labels.excuse(rows):
            raise ColumnError(f"{self._labels.remedy} ({unusable.detail})")
        return [total(descriptions, results) for results in scored]

    async def _score_together(self, key: _Key, rows: list[Row]) -> list[tuple[Result, ...]]:
        specs, host = key
        deadline = clock.now() + self._seconds
        columns: dict[str, list[Result]] = {spec: [] for spec in specs}
        for request in plan(rows, await self._scorer.describe_to_caller(specs)):
            response = await self._scorer.score(request, f"http:{host}", deadline - clock.now())
            for spec, results in zip(request.specs, response.results, strict=True):
                columns[spec] += results
        return list(zip(*columns.values(), strict=True))
