"""Scores for the trainers that post one item in each HTTP request. Requests that arrive together become one call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from trainer_client.contract import clock
from trainer_client.contract.descriptions import Description
from trainer_client.contract.errors import ColumnError
from trainer_client.contract.gathering import Gatherer
from trainer_client.contract.requests import Row, plan, require_columns
from trainer_client.contract.results import Result, Status
from trainer_client.contract.totals import Total, total

from ..runners.call import Broken
from .scoring import Scorer


@dataclass(frozen=True)
class Trainer:
    seconds: float  # How long a request may take.
    label_flag: str  # The flag without which it sends no label.


_Key = tuple[Trainer, tuple[str, ...], str | None]


class SingleItems:
    """Gathers requests by trainer, specs and host."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._gatherer = Gatherer(self._score_together)

    async def score(
        self, trainer: Trainer, specs: tuple[str, ...], host: str | None, rows: Sequence[Row]
    ) -> list[Total]:
        descriptions = await self._describe(specs)
        hint = f"No label was sent: start the trainer with {trainer.label_flag} COLUMN."
        try:
            require_columns(rows, descriptions)
        except ColumnError as error:
            raise error if any("label" in row for row in rows) else ColumnError(f"{hint} {error}") from None
        scored = await self._gatherer.submit((trainer, specs, host), rows)
        for result in (result for results in scored for result in results):
            # These trainers cannot take None, and the floor in its place would punish an answer that may be right.
            if result.status is Status.UNAVAILABLE and result.reward is None:
                raise Broken(f"The item was not scored: {result.detail}. Try again, or set the option ungraded.")
        return [total(descriptions, results) for results in scored]

    async def _describe(self, specs: Sequence[str]) -> list[Description]:
        return [reward.description for reward in await self._scorer.describe(specs)]

    async def _score_together(self, key: _Key, rows: list[Row]) -> list[tuple[Result, ...]]:
        trainer, specs, host = key
        deadline = clock.now() + trainer.seconds
        columns: dict[str, list[Result]] = {spec: [] for spec in specs}
        for request in plan(rows, await self._describe(specs)):
            response = await self._scorer.score(request, f"http:{host}", deadline - clock.now())
            for spec, results in zip(request.specs, response.results, strict=True):
                columns[spec] += results
        return list(zip(*columns.values(), strict=True))
