"""The fork servers that host functions: one for each group of built-in rewards, plugin and shipped function."""

import asyncio
import functools
import logging
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from trainer_client.contract.descriptions import Description
from trainer_client.contract.errors import SpecError
from trainer_client.contract.shipment import Shipment
from trainer_client.contract.spec import Spec
from trainer_client.process import clock

from ...rewards.definition import Definition
from ...rewards.table import REWARDS
from ...sandbox.handles.supervisor import ForkServer
from ...sandbox.messages import (
    Assignment,
    Baseline,
    Edited,
    Grants,
    LoadError,
    Program,
    Ready,
    Restart,
    SandboxRules,
    Unconfined,
)
from ...sandbox.scratch import why_no_scratch
from ..call import Broken
from ..seam import Reward
from ..workers import Workers
from .binding import Binding, Signature, bind_function
from .builtin import Builtins
from .plugin import Plugin
from .runner import FunctionRunner, Host
from .usage import Usage, unwanted
from .user import load_shipment

log = logging.getLogger(__name__)

CONCURRENCY = 64
NETWORK_SECONDS = 60.0  # The least default timeout of a function that has the network.
_SWEEP_SECONDS = 2.0
_USER_SPARES = 2


class FunctionHosts:
    """Owns the fork servers, and makes the runner for a spec of any function."""

    def __init__(
        self,
        *,
        rules: SandboxRules,
        plugins: Sequence[Plugin],
        workers: int,
        child_per_task: bool,
        in_use_since: float,
        on_restart: Callable[[Restart], None],
    ) -> None:
        self._rules, self._workers, self._child_per_task = rules, workers, child_per_task
        self._on_restart = on_restart
        self._first_load: asyncio.Future[Ready] = asyncio.get_running_loop().create_future()
        self._hosts: dict[Hashable, Host] = {}  # By a plugin's name, a function's handle, or a group's `preload`.
        self.plugin_names = [plugin.name for plugin in plugins]
        for plugin in plugins:
            self._start(plugin.name, plugin.load, plugin.grants, Baseline(since=in_use_since))
        self._closing: set[asyncio.Task[None]] = set()
        self._sweeping = asyncio.create_task(self._sweep())

    def has(self, name: str) -> bool:
        return name in self._hosts

    def fault(self) -> str | None:
        """Why a reward cannot be scored until an operator acts. Asking starts another try at each load that failed."""
        hosts = self._hosts.values()
        if failed := [host.fork_server for host in hosts if host.fork_server.failure and not host.usage]:
            for fork_server in failed:
                fork_server.try_again()
            return "A reward no longer loads. See the service's log."  # This route needs no token, so it says no more.
        return why_no_scratch() if any(host.fork_server.rules.users_code for host in hosts) else None

    async def ready(self, ahead: Sequence[str]) -> None:
        """Waits for the plugins, and for the built-in rewards that are to be loaded ahead of their first call."""
        hosts = {f"The plugin {name!r}": self._hosts[name] for name in self.plugin_names}
        hosts |= {f"The reward {name!r}": self._host_of(REWARDS[name]) for name in ahead}
        for subject, host in hosts.items():
            await self._loaded(host.fork_server, subject)

    def log_layers(self) -> None:
        """Logs the layers of confinement, as soon as a fork server has shown which of them work here."""
        self._first_load.add_done_callback(lambda first: _log_layers(first.result()))

    async def builtin(self, definition: Definition[Any], binding: Binding, timeout: float) -> Reward:
        host = self._host_of(definition)
        loaded = await self._loaded(host.fork_server, f"The reward {definition.name!r}")
        return Reward(_with_notice(binding.description, loaded), FunctionRunner(host, binding, timeout, None))

    async def function(self, spec: Spec, timeout: float) -> Reward:
        """The reward for a spec that names a plugin or a shipped function."""
        name, host = spec.reward.partition("@")[0], self._hosts[spec.reward]
        if host.usage:
            host.usage.last_used = clock.now()
        loaded = await self._loaded(host.fork_server, f"The function {name!r}")
        signature = msgspec.convert(loaded.info, Signature)
        binding = bind_function(spec, name, signature)
        in_flight, has_network = None, host.fork_server.rules.grants.network
        if has_network and not spec.timeout:
            timeout = max(timeout, NETWORK_SECONDS)
        if binding.concurrency or signature.is_async or has_network:
            concurrency = binding.concurrency or CONCURRENCY
            in_flight = host.in_flight.setdefault(concurrency, Workers(concurrency))
        runner = FunctionRunner(host, binding, timeout, in_flight)
        return Reward(_with_notice(binding.description, loaded), runner, takes_nulls=signature.convention != "plain")

    def load(self, shipment: Shipment) -> None:
        """Starts loading a shipped function. `function` waits for it."""
        if shipment.handle in self._hosts:
            return
        self._unload_unwanted()
        log.info("Loading %r.", shipment.handle)
        grants = Grants(shipment.env, tuple(shipment.writable), shipment.network)
        baseline = Baseline(shipment.digests, shipment.in_use_since)
        self._start(shipment.handle, functools.partial(load_shipment, shipment), grants, baseline).usage = Usage()

    async def close(self) -> None:
        self._sweeping.cancel()
        await asyncio.gather(*(host.fork_server.close() for host in self._hosts.values()), *self._closing)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            self._unload_unwanted()

    def _unload_unwanted(self) -> None:
        for handle in unwanted({str(handle): host.usage for handle, host in self._hosts.items() if host.usage}):
            log.info("Unloading %r.", handle)
            self._closing.add(closing := asyncio.create_task(self._hosts.pop(handle).fork_server.close()))
            closing.add_done_callback(self._closing.remove)

    async def _loaded(self, fork_server: ForkServer, subject: str) -> Ready:
        try:
            while not fork_server.loaded:
                await fork_server.ready()
        except Edited as error:
            raise Broken(f"{subject} cannot go on: {error}.") from None
        except Unconfined as error:
            raise SpecError(f"{subject} was not loaded: {error}.") from None
        except LoadError as error:
            raise SpecError(
                f"{subject} did not load: {str(error).rstrip('.')}. Check that it imports where the service runs. "
                "It sees only the variables that are granted with env."
            ) from None
        if not self._first_load.done():
            self._first_load.set_result(fork_server.loaded)
        return fork_server.loaded

    def _host_of(self, definition: Definition[Any]) -> Host:
        load = functools.partial(Builtins, definition.preload)
        return self._hosts.get(definition.preload) or self._start(definition.preload, load, None, Baseline())

    def _start(self, key: Hashable, load: Callable[[], Program], grants: Grants | None, baseline: Baseline) -> Host:
        """Only a user's code has grants."""
        rules = replace(self._rules, grants=grants, users_code=True) if grants else self._rules
        spares = min(_USER_SPARES, self._workers) if grants else self._workers
        fork_server = ForkServer(Assignment(load, rules, baseline), spares, self._on_restart)
        return self._hosts.setdefault(key, Host(fork_server, self._child_per_task))


def _with_notice(description: Description, loaded: Ready) -> Description:
    if not (missing := "; ".join(f"{layer} ({why})" for layer, why in loaded.layers.items() if why)):
        return description
    notice = (
        f"the service runs rewards without these layers of confinement: {missing}. Faults are still "
        "contained, but a reward can do what those layers would stop. A newer kernel, or libseccomp, adds them."
    )
    return replace(description, notices=(*description.notices, notice))


def _log_layers(loaded: Ready) -> None:
    log.info("Confinement active: %s.", ", ".join(name for name, why in loaded.layers.items() if not why))
    for name, why in loaded.layers.items():
        if why:
            log.warning("Confinement missing: %s (%s). Rewards run with the other layers.", name, why)
