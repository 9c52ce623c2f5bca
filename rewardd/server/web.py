"""The HTTP routes: metrics, health, the status page, and rewards for OpenRLHF and slime."""

import prometheus_client
from aiohttp import web
from aiohttp.typedefs import Handler

from trainer_client.contract import limits
from trainer_client.contract.errors import ColumnError, SpecError

from ..observing import page
from ..observing.observer import Observer
from ..observing.views import HEADERS
from ..runners.call import Broken
from .access import Access, refuse
from .catalog import NotLoaded
from .dialects.openrlhf import OpenRlhf
from .dialects.slime import Slime
from .scoring import Overloaded, Scorer, Stopping

_OPEN_ROUTES = ("/metrics", "/healthz")


def new_application(scorer: Scorer, observer: Observer, access: Access, key: str) -> web.Application:
    """Routes that are added under /KEY/ are open to whoever knows the key."""

    async def status_page(request: web.Request) -> web.Response:
        load = page.Load(scorer.workers.count, scorer.workers.busy, scorer.queued)
        html = page.render(observer, load, request.query).encode(errors="replace")
        return web.Response(body=html, content_type="text/html", charset="utf-8", headers=HEADERS)

    async def metrics(request: web.Request) -> web.Response:
        body = prometheus_client.generate_latest(observer.metrics.registry)
        return web.Response(body=body, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})

    async def health(request: web.Request) -> web.Response:
        fault = scorer.catalog.functions.fault() if scorer.serving else "not serving"
        return web.Response(status=503, text=f"{fault}\n") if fault else web.Response(text="ok\n")

    middlewares = [access.middleware(_OPEN_ROUTES, key), _answer_errors]
    application = web.Application(middlewares=middlewares, client_max_size=limits.REQUEST_BYTES)
    application.add_routes([web.get("/", status_page), web.get("/metrics", metrics), web.get("/healthz", health)])
    application.router.add_post("/openrlhf", OpenRlhf(scorer).handle)
    application.router.add_post("/slime", Slime(scorer).handle)
    return application


@web.middleware
async def _answer_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (SpecError, ColumnError, NotLoaded) as error:
        return refuse(400, str(error))
    except (Stopping, Broken, Overloaded) as error:
        return refuse(429 if isinstance(error, Overloaded) else 503, str(error), {"Retry-After": "1"})
