"""Puts the service together, runs it, and takes it down."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import gc
import json
import logging
import os
import resource
import signal
import ssl
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from trainer_client.contract.credentials import find_token
from trainer_client.contract.places import runtime_folder

from ..files.failures import FailureLog
from ..hosting.embedding import Embedding, watch_parent
from ..observing.judge_metrics import JudgeMetrics
from ..observing.metrics import Metrics
from ..observing.observer import Observer
from ..rewards.table import REWARDS
from ..runners.functions.hosts import FunctionHosts
from ..runners.functions.plugin import parse_plugin
from ..runners.judge.runner import Judges
from ..runners.workers import Workers
from ..sandbox.environment import scrub_environment
from ..sandbox.messages import Rules
from ..sandbox.processes import adopt_orphans, remove_stale_scratch
from ..settings import Endpoint, Isolation, Settings, SettingsError, usable_cpus
from .access import Access
from .catalog import Catalog
from .configuration import Configuration, read_configuration
from .rpc import RpcServer
from .scoring import Scorer
from .sockets import bind, check_free
from .web import Routes

log = logging.getLogger(__name__)

LISTEN, HTTP = "127.0.0.1:7433", "127.0.0.1:7434"


@dataclass(frozen=True)
class Starter:
    """How the service is tied to what started it."""

    report: Path | None = None  # gets its addresses once it can score
    parent_pipe: int | None = None
    embedding: Embedding | None = None


def serve(settings: Settings, starter: Starter) -> None:
    """Runs until it is told to stop. A mistake in the settings raises before anything is started."""
    listen = settings.listen or LISTEN
    where = (
        Path(listen[5:].removeprefix("//")).absolute()
        if listen.startswith("unix:")
        else Endpoint.parse("--listen", listen)
    )
    access = Access(find_token(file=settings.token_file), where if isinstance(where, Path) else None)
    if isinstance(where, Endpoint) and not (where.is_loopback or access.token or settings.allow_anonymous):
        raise SettingsError(
            f"Other hosts can reach {where}, so it needs a token. Give --token-file or REWARDD_TOKEN, "
            "or waive that with --allow-anonymous."
        )
    plugins = [parse_plugin(text, os.environ) for text in settings.plugin or ()]
    if len({plugin.name for plugin in plugins}) < len(plugins):
        raise SettingsError("Two plugins have one name. Give each its own.")
    configuration = read_configuration(settings.config, plugins, os.environ)
    check_free(where)
    scrub_environment()
    with contextlib.suppress(ValueError, OSError):  # an HTTP trainer opens a connection per sample, thousands at once
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 2**16)), hard))
    # A large call makes thousands of small objects, and each would bring the collector round to all that is loaded.
    gc.freeze()
    gc.set_threshold(50_000)
    asyncio.run(_run(settings, starter, where, access, configuration))


async def _run(
    settings: Settings, starter: Starter, where: Endpoint | Path, access: Access, configuration: Configuration
) -> None:
    stop, signalled = _stop_events(starter)
    http = Endpoint.parse("--http", settings.http or HTTP)
    tls = _tls_context(settings)
    folder = runtime_folder()
    async with contextlib.AsyncExitStack() as stack:
        http_socket = stack.enter_context(bind(http, "--http"))
        failures = FailureLog(
            settings.failures or folder / f"failures-{os.getpid()}.jsonl", settings.failures_mb * 2**20
        )
        metrics = Metrics(
            settings.timeout, [*REWARDS, *configuration.rewards, *(p.name for p in configuration.plugins)]
        )
        workers = Workers(settings.workers or usable_cpus())
        adopt_orphans()
        remove_stale_scratch(folder)
        # The configuration holds the judges' addresses.
        hidden = (settings.token_file, settings.tls_key, settings.config if configuration.judges else None)
        secrets = tuple(str(path.resolve()) for path in hidden if path)
        functions = FunctionHosts(
            rules=Rules(settings.memory_mb, secrets),
            plugins=configuration.plugins,
            workers=workers.count,
            child_per_task=settings.isolation is Isolation.ITEM,
            folder=folder,
            on_restart=metrics.count_restart,
        )
        judges = Judges(configuration.judges, JudgeMetrics(metrics.registry, configuration.judges).count)
        catalog = Catalog(functions, judges, configuration, settings.timeout)
        stack.push_async_callback(catalog.close)
        observer = Observer(metrics, failures)
        scorer = Scorer(catalog, workers, observer, settings.max_queue)

        exposed = not (http.is_loopback or access.token or settings.allow_anonymous)
        routes = Routes(scorer, observer, access, open_routes_only=exposed)
        # No access log: a URL may hold the token.
        runner = web.AppRunner(routes.application(), access_log=None, handler_cancellation=True, shutdown_timeout=1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.SockSite(runner, http_socket, ssl_context=tls, backlog=4096).start()
        url = f"http{'s' if tls else ''}://{dataclasses.replace(http, port=http_socket.getsockname()[1])}"

        loading, stopping = asyncio.create_task(catalog.ready()), asyncio.create_task(stop.wait())
        await asyncio.wait([loading, stopping], return_when=asyncio.FIRST_COMPLETED)
        if stop.is_set():
            loading.cancel()
            return
        _log_confinement(loading.result())
        scorer.serving = True
        rpc = RpcServer(scorer, access)
        pem = (
            (settings.tls_key.read_bytes(), settings.tls_cert.read_bytes())
            if settings.tls_key and settings.tls_cert
            else None
        )
        _report(starter, None, url)  # a rank reads this as soon as the socket answers
        address = await rpc.start(where, pem)
        stack.push_async_callback(rpc.stop, 1)
        log.info("Serving on %s with %d workers. Status page and metrics: %s", address, workers.count, url)
        if settings.failures_mb:
            log.info("Failure records go to %s", failures.path)
        _report(starter, address, url)

        await stopping
        if not signalled.is_set():  # those it served have gone, though a fork of theirs may hold a call open
            return
        log.info("Stopping, once the calls in flight have ended.")
        draining = asyncio.create_task(scorer.drain())
        await rpc.report_stopping()
        await draining


def _stop_events(starter: Starter) -> tuple[asyncio.Event, asyncio.Event]:
    """The first is set when the service should stop, and the second too if a signal asked for that."""
    stop, signalled = asyncio.Event(), asyncio.Event()

    def on_signal() -> None:
        signalled.set()
        stop.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, on_signal)
    if starter.parent_pipe is not None:
        watch_parent(starter.parent_pipe, stop)
    if starter.embedding:
        starter.embedding.watch(stop)
    return stop, signalled


def _tls_context(settings: Settings) -> ssl.SSLContext | None:
    if not (settings.tls_cert or settings.tls_key):
        return None
    if not (settings.tls_cert and settings.tls_key):
        raise SettingsError("TLS needs a certificate and its key. Give both --tls-cert and --tls-key.")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except OSError as error:
        raise SettingsError(
            f"Cannot use {settings.tls_cert} and {settings.tls_key}: {error}. Give a PEM certificate and its plain key."
        ) from None
    return context


def _log_confinement(layers: dict[str, str]) -> None:
    log.info("Confinement active: %s.", ", ".join(name for name, why in layers.items() if not why))
    for name, why in layers.items():
        if why:
            log.warning("Confinement missing: %s (%s). Rewards run with the other layers.", name, why)


def _report(starter: Starter, address: str | None, url: str) -> None:
    if starter.report:
        draft = starter.report.with_suffix(".draft")
        draft.write_text(json.dumps({"address": address, "http": url, "pid": os.getpid()}))
        draft.replace(starter.report)
