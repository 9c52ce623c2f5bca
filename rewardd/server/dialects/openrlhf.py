"""OpenRLHF's `--reward.remote_url`."""

from statistics import fmean

from aiohttp import web

from trainer_client.contract.columns import Row
from trainer_client.contract.errors import ColumnError
from trainer_client.contract.results import Status

from ..scoring import Scorer
from .labels import Labels, columns_of_label
from .queries import response_in
from .single_items import SingleItems, read_body

SECONDS = 170.0  # It gives up after 180 s.


class OpenRlhf:
    """Answers with the sum, with correctness, and with the terms for its logs."""

    def __init__(self, scorer: Scorer) -> None:
        self._items = SingleItems(scorer, Labels("--data.label_key", sends_again=True), SECONDS)

    async def handle(self, request: web.Request) -> web.Response:
        body = await read_body(request, "query", '{"query": [...], "prompts": [...], "labels": [...]}')
        queries = body["query"]
        count = len(queries) if isinstance(queries, list) else 0
        prompts, labels = (body.get(key) or [None] * count for key in ("prompts", "labels"))
        if not count or not all(isinstance(column, list) and len(column) == count for column in (prompts, labels)):
            raise ColumnError('"query", "prompts" and "labels" must be lists of one length, and not empty.')
        rows: list[Row] = []
        for query, prompt, label in zip(queries, prompts, labels, strict=True):
            completion = response_in(query, prompt) if isinstance(query, str) and isinstance(prompt, str) else query
            columns = columns_of_label(label) if "labels" in body else {}
            rows.append({**columns, "completion": completion, "prompt": prompt})
        totals = await self._items.score(request, rows)

        def shaped(values: list[float]) -> float | list[float]:
            return values[0] if count == 1 else values

        # OpenRLHF 0.8 sends several queries at once, and takes only a number for each log.
        logs = {label: fmean(summed.terms[label] for summed in totals) for label in totals[0].terms}
        logs["rewardd_not_ok"] = fmean(summed.status not in (Status.OK, Status.SKIPPED) for summed in totals)
        rewards = shaped([summed.score for summed in totals])
        # Its filter keeps a group if the mean of `scores` lies strictly between 0 and 1.
        scores = shaped([float(summed.correct) for summed in totals])
        return web.json_response({"rewards": rewards, "scores": scores, "extra_logs": logs})
