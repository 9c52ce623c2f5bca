"""The HTTP routes: metrics, health, the status page, and rewards for OpenRLHF and slime."""

from __future__ import annotations

import contextlib
import statistics
from collections.abc import Awaitable, Callable
from typing import Any

import prometheus_client
from aiohttp import web

from trainer_client.contract import limits
from trainer_client.contract.columns import label_columns
from trainer_client.contract.errors import ColumnError, SpecError
from trainer_client.contract.requests import Row
from trainer_client.contract.results import Status

from ..observing import page
from ..observing.observer import Observer
from ..observing.views import POLICY
from ..runners.call import Broken
from .access import Access
from .catalog import NotLoaded
from .dialects.labels import Labels
from .dialects.openrlhf import response_in
from .dialects.single_items import SingleItems
from .scoring import Overloaded, Scorer, Stopping

_OPEN_ROUTES = ("/metrics", "/healthz")
OPENRLHF_SECONDS = 170.0  # It gives up after 180 s.
SLIME_SECONDS = 110.0  # It gives up after 120 s.
_PAGE_HEADERS = {
    "Content-Security-Policy": POLICY,
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Routes:
    """The service's HTTP application."""

    def __init__(self, scorer: Scorer, observer: Observer, access: Access, open_routes_only: bool = False) -> None:
        self._scorer, self._observer, self._access = scorer, observer, access
        self._for_openrlhf = SingleItems(scorer, Labels("--data.label_key", sends_again=True), OPENRLHF_SECONDS)
        self._for_slime = SingleItems(scorer, Labels("--label-key", sends_again=False), SLIME_SECONDS)

    def application(self) -> web.Application:
        middlewares = [self._access.middleware(_OPEN_ROUTES), self._answer_errors]
        application = web.Application(middlewares=middlewares, client_max_size=limits.REQUEST_BYTES)
        application.router.add_get("/", self._page)
        application.router.add_get("/metrics", self._metrics)
        application.router.add_get("/healthz", self._health)
        application.router.add_post("/openrlhf", self._openrlhf)
        application.router.add_post("/slime", self._slime)
        return application

    @web.middleware
    async def _answer_errors(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        try:
            return await handler(request)
        except (SpecError, ColumnError, NotLoaded) as error:
            return _refuse(400, str(error))
        except (Stopping, Broken) as error:
            return _refuse(503, str(error), {"Retry-After": "1"})
        except Overloaded as error:
            return _refuse(429, str(error), {"Retry-After": "1"})

    async def _page(self, request: web.Request) -> web.Response:
        workers = self._scorer.workers
        load = page.Load(workers.count, workers.busy, self._scorer.queued)
        html = page.render(self._observer, load, request.query).encode(errors="replace")
        return web.Response(body=html, content_type="text/html", charset="utf-8", headers=_PAGE_HEADERS)

    async def _metrics(self, request: web.Request) -> web.Response:
        body = prometheus_client.generate_latest(self._observer.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})

    async def _health(self, request: web.Request) -> web.Response:
        fault = self._scorer.catalog.functions.fault() if self._scorer.serving else "not serving"
        return web.Response(status=503, text=f"{fault}\n") if fault else web.Response(text="ok\n")

    async def _openrlhf(self, request: web.Request) -> web.Response:
        body = await _read_body(request, "query", '{"query": [...], "prompts": [...], "labels": [...]}')
        queries = body["query"]
        count = len(queries) if isinstance(queries, list) else 0
        prompts, labels = (body.get(key) or [None] * count for key in ("prompts", "labels"))
        if not count or not all(isinstance(column, list) and len(column) == count for column in (prompts, labels)):
            raise ColumnError('"query", "prompts" and "labels" must be lists of one length, and not empty.')
        rows: list[Row] = []
        for query, prompt, label in zip(queries, prompts, labels, strict=True):
            completion = response_in(query, prompt) if isinstance(query, str) and isinstance(prompt, str) else query
            rows.append(
                {**(label_columns(label) if "labels" in body else {}), "completion": completion, "prompt": prompt}
            )
        totals = await self._for_openrlhf.score(_specs(request), request.remote, rows)

        def shaped(values: list[float]) -> float | list[float]:
            return values[0] if count == 1 else values

        # OpenRLHF 0.8 sends several queries at once, and takes only a number for each log.
        logs = {label: statistics.fmean(summed.terms[label] for summed in totals) for label in totals[0].terms}
        logs["rewardd_not_ok"] = statistics.fmean(summed.status not in (Status.OK, Status.SKIPPED) for summed in totals)
        rewards = shaped([summed.score for summed in totals])
        # Its filter keeps a group if the mean of `scores` lies strictly between 0 and 1.
        scores = shaped([float(summed.correct) for summed in totals])
        return web.json_response({"rewards": rewards, "scores": scores, "extra_logs": logs})

    async def _slime(self, request: web.Request) -> web.Response:
        body = await _read_body(request, "response", '{"prompt": ..., "response": ..., "label": ...}')
        row = {**body, **(label_columns(body["label"]) if "label" in body else {}), "completion": body["response"]}
        [summed] = await self._for_slime.score(_specs(request), request.remote, [row])
        return web.json_response(summed.score)


def _specs(request: web.Request) -> tuple[str, ...]:
    return tuple(dict.fromkeys(request.query.getall("reward", ["accuracy"])))


async def _read_body(request: web.Request, key: str, shape: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError, LookupError):
        if isinstance(body := await request.json(), dict) and key in body:
            return body
    raise ColumnError(f"The body is not what {request.path} takes. Post JSON such as {shape}.")


def _refuse(status: int, message: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.json_response({"error": message}, status=status, headers=headers)
