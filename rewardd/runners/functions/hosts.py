"""The fork servers that host functions: one for each group of built-in rewards, plugin and shipped function."""

import asyncio
import functools
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from trainer_client.contract.errors import SpecError
from trainer_client.contract.shipment import Shipment
from trainer_client.contract.spec import Spec
from trainer_client.process import clock

from ...rewards.definition import Definition
from ...rewards.table import REWARDS
from ...sandbox.handles import ForkServer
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
from .review import Conduct
from .runner import FunctionRunner
from .usage import Usage, unwanted
from .user import load_shipment

log = logging.getLogger(__name__)

CONCURRENCY = 64
NETWORK_SECONDS = 60.0  # The least default timeout of a function that has the network.
_SWEEP_SECONDS = 2.0
_USER_SPARES = 2


@dataclass
class _Host:
    """A fork server, and what all the specs that it serves share."""

    fork_server: ForkServer
    usage: Usage | None = None  # Only a shipped function is ever unloaded.
    conduct: Conduct | None = None  # The built-in rewards have none.
    loaded: Ready | None = None  # From its first load, so that describing it never waits for a later one.
    in_flight: dict[int, Workers] = field(default_factory=dict)  # By concurrency. All callers share each.

    async def ready(self, subject: str) -> Ready:
        try:
            self.loaded = self.loaded or await self.fork_server.ready()
        except Edited as error:
            raise Broken(f"{subject} cannot go on: {error}.") from None
        except Unconfined as error:
            raise SpecError(f"{subject} was not loaded: {error}.") from None
        except LoadError as error:
            raise SpecError(
                f"{subject} did not load: {str(error).rstrip('.')}. Check that it imports where the service runs. "
                "It sees only the variables that are granted with env."
            ) from None
        return self.loaded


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
        self._builtins: dict[Callable[[], None] | None, _Host] = {}
        baseline = Baseline(since=in_use_since)
        self._plugins = {plugin.name: self._start_user(plugin.load, plugin.grants, baseline) for plugin in plugins}
        self._shipped: dict[str, _Host] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self._sweeping = asyncio.create_task(self._sweep())

    @property
    def plugin_names(self) -> list[str]:
        return list(self._plugins)

    def has(self, name: str) -> bool:
        return name in self._plugins or name in self._shipped

    def fault(self) -> str | None:
        """Why a reward cannot be scored until an operator acts. Asking starts another try at each load that failed."""
        hosts = [*self._builtins.values(), *self._plugins.values()]
        if failed := [host.fork_server for host in hosts if host.fork_server.failure]:
            for fork_server in failed:
                fork_server.try_again()
            return "A reward no longer loads. See the service's log."  # This route needs no token, so it says no more.
        return why_no_scratch() if self._plugins or self._shipped else None

    async def ready(self, ahead: Sequence[str]) -> None:
        """Waits for the plugins, and for the built-in rewards that are to be loaded ahead of their first call."""
        hosts = {f"The plugin {name!r}": host for name, host in self._plugins.items()}
        hosts |= {f"The reward {name!r}": self._host_of(REWARDS[name]) for name in ahead}
        for subject, host in hosts.items():
            self._note_load(await host.ready(subject))

    def log_layers(self) -> None:
        """Logs the layers of confinement, as soon as a fork server has shown which of them work here."""
        self._first_load.add_done_callback(lambda first: _log_layers(first.result()))

    async def builtin(self, definition: Definition[Any], binding: Binding, timeout: float) -> Reward:
        host = self._host_of(definition)
        return self._reward(host, await host.ready(f"The reward {definition.name!r}"), binding, timeout)

    async def function(self, spec: Spec, timeout: float) -> Reward:
        """The reward for a spec that names a plugin or a shipped function."""
        name = spec.reward.partition("@")[0]
        host = self._plugins.get(spec.reward) or self._shipped[spec.reward]
        if host.usage:
            host.usage.last_used = clock.now()
        loaded = await host.ready(f"The function {name!r}")
        signature = msgspec.convert(loaded.info, Signature)
        binding = bind_function(spec, name, signature)
        in_flight, has_network = None, host.fork_server.rules.grants.network
        if has_network and not spec.timeout:
            timeout = max(timeout, NETWORK_SECONDS)
        if binding.concurrency or signature.is_async or has_network:
            concurrency = binding.concurrency or CONCURRENCY
            in_flight = host.in_flight.setdefault(concurrency, Workers(concurrency))
        reward = self._reward(host, loaded, binding, timeout, in_flight)
        return replace(reward, takes_nulls=signature.convention != "plain")

    def load(self, shipment: Shipment) -> None:
        """Starts loading a shipped function. `function` waits for it."""
        if shipment.handle in self._shipped:
            return
        self._unload_unwanted()
        log.info("Loading %r.", shipment.handle)
        grants = Grants(shipment.env, tuple(shipment.writable), shipment.network)
        baseline = Baseline(shipment.digests, shipment.in_use_since)
        host = self._start_user(functools.partial(load_shipment, shipment), grants, baseline)
        self._shipped[shipment.handle] = replace(host, usage=Usage())

    async def close(self) -> None:
        self._sweeping.cancel()
        hosts = [*self._builtins.values(), *self._plugins.values(), *self._shipped.values()]
        await asyncio.gather(*(host.fork_server.close() for host in hosts), *self._closing)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            self._unload_unwanted()

    def _unload_unwanted(self) -> None:
        for handle in unwanted({handle: host.usage for handle, host in self._shipped.items() if host.usage}):
            log.info("Unloading %r.", handle)
            self._closing.add(closing := asyncio.create_task(self._shipped.pop(handle).fork_server.close()))
            closing.add_done_callback(self._closing.remove)

    def _reward(
        self, host: _Host, loaded: Ready, binding: Binding, timeout: float, in_flight: Workers | None = None
    ) -> Reward:
        self._note_load(loaded)
        description = binding.description
        runner = FunctionRunner(
            fork_server=host.fork_server,
            description=description,
            options=binding.options,
            timeout=timeout,
            child_per_task=self._child_per_task,
            in_flight=in_flight,
            usage=host.usage,
            conduct=host.conduct,
        )
        if missing := "; ".join(f"{layer} ({why})" for layer, why in loaded.layers.items() if why):
            notice = (
                f"the service runs rewards without these layers of confinement: {missing}. Faults are still "
                "contained, but a reward can do what those layers would stop. A newer kernel, or libseccomp, adds them."
            )
            description = replace(description, notices=(*description.notices, notice))
        return Reward(description, runner)

    def _note_load(self, loaded: Ready) -> None:
        if not self._first_load.done():
            self._first_load.set_result(loaded)

    def _host_of(self, definition: Definition[Any]) -> _Host:
        if definition.preload not in self._builtins:
            load = functools.partial(Builtins, definition.preload)
            self._builtins[definition.preload] = self._start(Assignment(load, self._rules, Baseline()), self._workers)
        return self._builtins[definition.preload]

    def _start_user(self, load: Callable[[], Program], grants: Grants, baseline: Baseline) -> _Host:
        rules = replace(self._rules, grants=grants, users_code=True)
        return replace(self._start(Assignment(load, rules, baseline), _USER_SPARES), conduct=Conduct())

    def _start(self, assignment: Assignment, spares: int) -> _Host:
        return _Host(ForkServer(assignment, min(spares, self._workers), self._on_restart))


def _log_layers(loaded: Ready) -> None:
    log.info("Confinement active: %s.", ", ".join(name for name, why in loaded.layers.items() if not why))
    for name, why in loaded.layers.items():
        if why:
            log.warning("Confinement missing: %s (%s). Rewards run with the other layers.", name, why)
