"""The viewer's pages. They are plain links and forms, so each view has its own address."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from markupsafe import Markup

from trainer_client.contract.errors import RewarddError

from .. import views
from ..report import page
from ..report.database import Database, open_database
from ..report.diagnosis import Diagnosis
from ..report.rollouts import Rollout, fetch
from ..report.run import Run, runs_in
from . import transcripts
from .selection import PAGE_SIZE, BadAddress, Scans, Selection, rollout_named

_MEGABYTES = 1200
_QUICK_SECONDS = 0.5  # Where reading takes longer, only a reload or the first page looks for new rows.
_SIDE_BY_SIDE = 64

Query = Mapping[str, str]
Page = Callable[[Query], dict[str, object]]  # It gives the values for its template.


class Viewer:
    """The runs at some paths. One thread makes all the pages, since they share one connection to the database."""

    def __init__(self, paths: Sequence[Path], by: str | None, read: Callable[[Database], None]) -> None:
        self._paths, self._by, self._read = paths, by, read
        self._thread = ThreadPoolExecutor(1)
        self._stack = contextlib.ExitStack()
        self._database = self._stack.enter_context(open_database(paths, by, megabytes=_MEGABYTES))
        self._is_whole = False

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self._stack.close()

    def refresh(self) -> None:
        """Reads what a log has gained. Any other file that has changed may have been rewritten, so all is read anew."""
        began, spool = time.monotonic(), self._database.spool
        changed = spool.changed()
        if self._is_whole and not changed:
            return
        if spool.rows and (not self._is_whole or any(file.version and not file.table.is_log for file in changed)):
            self._stack.close()
            self._database = self._stack.enter_context(open_database(self._paths, self._by, megabytes=_MEGABYTES))
        self._is_whole = False
        self._read(self._database)
        self._runs = {run.name: run for run in runs_in(self._database)}
        self._diagnoses: list[Diagnosis] = []
        self._scans = Scans(self._database)
        self._is_whole, self._is_quick = True, time.monotonic() - began < _QUICK_SECONDS

    def application(self, access: Middleware) -> web.Application:
        application = web.Application(middlewares=[access])
        application.router.add_get("/", self._handler("report.html", self._overview))
        for name, make in {"rollouts": self._rollouts, "group": self._group, "rollout": self._rollout}.items():
            application.router.add_get(f"/{name}", self._handler(f"{name}.html", make))
        return application

    def _handler(self, template: str, make: Page) -> Handler:
        def answer(query: Query, wants_news: bool) -> tuple[int, str]:
            values = {"in_viewer": True, "href": _linker(query.get("token")), "query": query, **transcripts.HELPERS}
            try:
                if wants_news or not self._is_whole or self._is_quick:
                    self.refresh()
                return 200, views.render(template, **values, **make(query))
            except RewarddError as error:
                status = 404 if isinstance(error, BadAddress) else 503
                return status, views.render("problem.html", problem=str(error), **values)

        async def handle(request: web.Request) -> web.Response:
            query = {key: value for key, value in request.query.items() if value}
            is_reload = request.headers.get("Cache-Control") in ("max-age=0", "no-cache")
            work = self._thread.submit(answer, query, is_reload or request.path == "/")
            status, html = await asyncio.wrap_future(work)
            headers = views.HEADERS | {"Content-Type": "text/html; charset=utf-8"}
            return web.Response(status=status, body=html.encode(errors="replace"), headers=headers)

        return handle

    def _run(self, query: Query) -> Run:
        if not (run := self._runs.get(query.get("run", next(iter(self._runs))))):
            raise BadAddress(f"There is no run {query['run']!r}. The runs are: {', '.join(self._runs)}.")
        return run

    def _overview(self, query: Query) -> dict[str, object]:
        self._diagnoses = self._diagnoses or [Diagnosis(run) for run in self._runs.values()]
        return page.contents(self._diagnoses)

    def _rollouts(self, query: Query) -> dict[str, object]:
        found = Selection(run := self._run(query), query, self._scans)
        prompt = self._whole(run, query["prompt"]) if "prompt" in query else None
        return {"run": run, "runs": self._runs, "found": found, "prompt": prompt, "page_size": PAGE_SIZE}

    def _group(self, query: Query) -> dict[str, object]:
        run = self._run(query)
        members = run.query(
            """SELECT rollout FROM rollouts WHERE run = $run AND grp = (SELECT grp FROM rollouts WHERE rollout = $key)
            ORDER BY total DESC NULLS LAST, position""",
            key=rollout_named(run, query.get("item", "")),
        )
        rollouts = list(fetch(self._database, (key for (key,) in members[: 16 * _SIDE_BY_SIDE])).values())
        shown = list(zip(rollouts, transcripts.advantage_terms(run, rollouts), strict=True))[:_SIDE_BY_SIDE]
        return {"run": run, "shown": shown, "size": len(members)}

    def _rollout(self, query: Query) -> dict[str, object]:
        return {"run": (run := self._run(query)), "rollout": self._whole(run, query.get("item", ""))}

    def _whole(self, run: Run, item: str) -> Rollout:
        key = rollout_named(run, item)
        return fetch(self._database, [key], whole=True)[key]


def _linker(token: str | None) -> Callable[..., Markup]:
    """Makes the templates' `href`. A token that came in the address stays in every link."""

    def href(filter: Mapping[str, object], page: str = "rollouts", /, **more: object) -> Markup:
        query = {key: value for key, value in {**filter, **more, "token": token}.items() if value not in (None, "")}
        return Markup(' href="./{}?{}"').format(page, urlencode(query, errors="replace"))

    return href
