"""The HTTP routes: metrics, health, the status page, and rewards for OpenRLHF and slime."""

from collections.abc import Awaitable, Callable

import prometheus_client
from aiohttp import web

from trainer_client.contract import limits
from trainer_client.contract.errors import ColumnError, SpecError

from ..observing import page
from ..observing.observer import Observer
from ..observing.views import HEADERS
from ..runners.call import Broken
from .access import Access
from .catalog import NotLoaded
from .dialects.openrlhf import OpenRlhf
from .dialects.slime import Slime
from .scoring import Overloaded, Scorer, Stopping

_OPEN_ROUTES = ("/metrics", "/healthz")


class Routes:
    """The service's HTTP application."""

    def __init__(self, scorer: Scorer, observer: Observer, access: Access) -> None:
        self._scorer, self._observer, self._access = scorer, observer, access

    def application(self, key: str = "") -> web.Application:
        """Routes that are added under /KEY/ are open to whoever knows the key."""
        middlewares = [self._access.middleware(_OPEN_ROUTES, key), self._answer_errors]
        application = web.Application(middlewares=middlewares, client_max_size=limits.REQUEST_BYTES)
        application.router.add_get("/", self._page)
        application.router.add_get("/metrics", self._metrics)
        application.router.add_get("/healthz", self._health)
        application.router.add_post("/openrlhf", OpenRlhf(self._scorer).handle)
        application.router.add_post("/slime", Slime(self._scorer).handle)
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
        return web.Response(body=html, content_type="text/html", charset="utf-8", headers=HEADERS)

    async def _metrics(self, request: web.Request) -> web.Response:
        body = prometheus_client.generate_latest(self._observer.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})

    async def _health(self, request: web.Request) -> web.Response:
        fault = self._scorer.catalog.functions.fault() if self._scorer.serving else "not serving"
        return web.Response(status=503, text=f"{fault}\n") if fault else web.Response(text="ok\n")


def _refuse(status: int, message: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.json_response({"error": message}, status=status, headers=headers)
