"""Puts the service together, runs it, and takes it down."""

import asyncio
import contextlib
import dataclasses
import gc
import logging
import os
import resource
import signal
import ssl
from pathlib import Path

from aiohttp import web

from trainer_client.contract.errors import RewarddError, UnavailableError
from trainer_client.process.credentials import find_token
from trainer_client.sidecar.places import runtime_folder

from ..configuration.reading import Configuration, read_configuration
from ..execution.executor import Executor
from ..files.failures import FailureLog
from ..files.log import VerdictLog
from ..files.replay import ReplaySettings
from ..hosting.starter import Starter
from ..jail.errors import JailUnavailable
from ..jail.packages import Packages
from ..kernel.libc import adopt_orphans
from ..observing.judge_metrics import JudgeMetrics
from ..observing.metrics import Metrics
from ..observing.observer import Observer
from ..rewards.table import REWARDS
from ..runners.functions.hosts import FunctionHosts
from ..runners.functions.plugin import parse_plugin
from ..runners.judge.judges import Judges
from ..runners.workers import Workers
from ..sandbox.environment import scrub_environment
from ..sandbox.messages import SandboxRules
from ..sandbox.scratch import remove_stale_scratch
from ..settings import NO_HTTP, Endpoint, Isolation, Settings, SettingsError, usable_cpus
from .access import Access
from .catalog import Catalog
from .rpc import RpcServer
from .run_code import RunCodeKey, RunCodeRoutes
from .scoring import Scorer
from .sockets import bind, check_free
from .web import new_application

log = logging.getLogger(__name__)

LISTEN, HTTP = "127.0.0.1:7433", "127.0.0.1:7434"


def serve(settings: Settings, starter: Starter) -> None:
    """Runs until it is told to stop. A mistake in the settings raises before anything is started."""
    listen = settings.listen or LISTEN
    socket = Path(listen[5:].removeprefix("//")).absolute() if listen.startswith("unix:") else None
    where = socket or Endpoint.parse("--listen", listen)
    http = None if settings.http == NO_HTTP else Endpoint.parse("--http", settings.http or HTTP)
    access = Access(find_token(file=settings.token_file), socket, settings.allow_anonymous, http.host if http else "")
    if isinstance(where, Endpoint) and not (where.is_loopback or access.token or settings.allow_anonymous):
        raise SettingsError(
            f"Other hosts can reach {where}, so it needs a token. Give --token-file or REWARDD_TOKEN, "
            "or waive that with --allow-anonymous."
        )
    plugins = [parse_plugin(text, os.environ) for text in settings.plugin or ()]
    if len({plugin.name for plugin in plugins}) < len(plugins):
        raise SettingsError("Two plugins have one name. Give each its own.")
    source = starter.configuration_source(settings.config)
    configuration = read_configuration(settings.config, plugins, os.environ, source)
    configuration.packages.extend(settings.packages or ())
    try:
        Packages.of(configuration.packages)
    except JailUnavailable as error:
        raise SettingsError(str(error)) from None
    check_free(where)
    key = RunCodeKey(os.environ) if settings.run_code else None
    scrub_environment()
    # An HTTP trainer opens a connection for each sample, thousands at once.
    with contextlib.suppress(ValueError, OSError):
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 2**16)), hard))
    # A large call makes thousands of small objects, and each would bring the collector round to all that is loaded.
    gc.freeze()
    gc.set_threshold(50_000)
    asyncio.run(_run(settings, starter, where, http, access, configuration, key))


async def _run(
    settings: Settings,
    starter: Starter,
    where: Endpoint | Path,
    http: Endpoint | None,
    access: Access,
    configuration: Configuration,
    key: RunCodeKey | None,
) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    signalled, forsaken = asyncio.create_task(stop.wait()), asyncio.create_task(starter.wait_until_gone())
    tls = _tls_context(settings)
    async with contextlib.AsyncExitStack() as stack:
        http_socket = stack.enter_context(bind(http, "--http")) if http else None
        failures = _failure_log(settings)
        metrics = Metrics(
            settings.timeout, [*REWARDS, *configuration.rewards, *(p.name for p in configuration.plugins)]
        )
        workers = Workers(settings.workers or usable_cpus())
        adopt_orphans()
        remove_stale_scratch()
        # The configuration holds the judges' addresses.
        hidden = (settings.token_file, settings.tls_key, settings.config if configuration.judges else None)
        secrets = tuple(str(path.resolve()) for path in hidden if path)
        functions = FunctionHosts(
            rules=SandboxRules(settings.memory_mb, secrets, allow_unconfined=settings.allow_unconfined),
            plugins=configuration.plugins,
            workers=workers.count,
            child_per_task=settings.isolation is Isolation.ITEM,
            in_use_since=starter.in_use_since,
            on_restart=metrics.count_restart,
        )
        judges = Judges(configuration.judges, JudgeMetrics(metrics.registry, configuration.judges).count)
        catalog = Catalog(functions, judges, configuration, settings.timeout)
        stack.push_async_callback(catalog.close)
        verdicts, deciding = None, ReplaySettings.of(settings)
        if settings.log:
            verdicts = VerdictLog(settings.log, settings.log_mb, deciding, metrics.log_dropped.inc)
            stack.callback(verdicts.close)
            log.info("The log of scored items goes to %s", verdicts.folder)
        observer = Observer(metrics, failures, verdicts, deciding)
        scorer = Scorer(catalog, workers, observer, settings.max_queue)
        executor = Executor(workers, metrics.registry, configuration.packages, settings.memory_mb, settings.sessions_mb)
        stack.push_async_callback(executor.close)

        url = ""
        if http and http_socket:
            application = new_application(scorer, observer, access, key.text if key else "")
            if key:
                RunCodeRoutes(executor, scorer, key).add_to(application)
            # There is no access log, because a URL may hold the token.
            runner = web.AppRunner(application, access_log=None, handler_cancellation=True, shutdown_timeout=1)
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            await web.SockSite(runner, http_socket, ssl_context=tls, backlog=4096).start()
            url = f"http{'s' if tls else ''}://{dataclasses.replace(http, port=http_socket.getsockname()[1])}"

        loading = asyncio.create_task(_load(catalog, starter))
        await asyncio.wait([loading, signalled, forsaken], return_when=asyncio.FIRST_COMPLETED)
        if loading.cancel():
            return
        loading.result()
        functions.log_layers()  # Not sooner, so that a mistake in the configuration is the only line.
        scorer.serving = True
        rpc = RpcServer(scorer, access, executor, stop)
        starter.tell(None, url)  # A rank reads this as soon as the socket answers.
        address = observer.address = await rpc.start(where, settings.tls_key, settings.tls_cert)
        stack.push_async_callback(rpc.stop, 1)
        log.info("Serving on %s with %d workers. Status page and metrics: %s", address, workers.count, url or NO_HTTP)
        if key and url:
            key.announce(url)
        if settings.failures_mb:
            log.info("Failure records go to %s", failures.path)
        starter.tell(address, url)

        upkeep = asyncio.create_task(starter.keep_watch(address, url, rpc.restore_socket))
        await asyncio.wait([signalled, forsaken], return_when=asyncio.FIRST_COMPLETED)
        upkeep.cancel()
        if signalled.done():  # Otherwise its clients have gone, though a fork of theirs may still hold a call open.
            log.info("Stopping, once the calls in flight have ended.")
            await scorer.drain()


async def _load(catalog: Catalog, starter: Starter) -> None:
    # A service for one job loads only what that job asks for. Any other should be quick from its first call.
    ahead = () if starter.is_for_one_job else ("accuracy", "format")
    try:
        await catalog.ready(ahead)
    except RewarddError as error:
        if not starter.in_use_since:
            raise
        # A run is under way. Its other rewards go on, and a rank that asks for this one is told the cause.
        log.error("%s", error)


def _failure_log(settings: Settings) -> FailureLog:
    try:
        path = settings.failures or runtime_folder() / f"failures-{os.getpid()}.jsonl"
    except UnavailableError as error:  # The built-in rewards can do without a temporary folder.
        log.warning("No failure records are kept. %s", error)
        return FailureLog(Path(os.devnull), 0)
    return FailureLog(path, settings.failures_mb * 2**20)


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
