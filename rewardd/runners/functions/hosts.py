"""The fork servers that host functions: one for each group of built-in rewards, plugin and shipped function."""

from __future__ import annotations

import asyncio
import functools
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from trainer_client.contract.errors import SpecError
from trainer_client.contract.shipment import Shipment
from trainer_client.contract.spec import Spec

from ...rewards.definition import Definition
from ...rewards.table import REWARDS
from ...sandbox.handles import ForkServer
from ...sandbox.messages import Grants, LoadError, Program, Ready, Restart, Rules
from ..seam import Reward
from ..workers import Workers
from .binding import Binding, Signature, bind_function
from .builtin import Builtins
from .plugin import Plugin
from .runner import FunctionRunner
from .user import load_shipment

log = logging.getLogger(__name__)

CONCURRENCY = 64
_SHIPPED_HOSTS = 32  # Past this, the idle one that was used longest ago goes. Its client loads it again if need be.
_USER_SPARES = 2


@dataclass
class _Host:
    fork_server: ForkServer
    loaded: Ready | None = None  # From its first load, so that describing it never waits for a later one.
    in_flight: dict[int, Workers] = field(default_factory=dict)  # By concurrency. All callers share each.

    async def ready(self, subject: str) -> Ready:
        try:
            self.loaded = self.loaded or await self.fork_server.ready()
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
        rules: Rules,
        plugins: Sequence[Plugin],
        workers: int,
        child_per_task: bool,
        folder: Path,
        on_restart: Callable[[Restart], None],
    ) -> None:
        self._rules, self._workers, self._child_per_task = rules, workers, child_per_task
        self._folder, self._on_restart = folder, on_restart
        self._builtins: dict[Callable[[], None] | None, _Host] = {}
        self._plugins = {plugin.name: self._start_user(plugin.load, plugin.grants) for plugin in plugins}
        self._shipped: dict[str, _Host] = {}

    @property
    def plugin_names(self) -> list[str]:
        return list(self._plugins)

    def has(self, name: str) -> bool:
        return name in self._plugins or name in self._shipped

    async def ready(self) -> dict[str, str]:
        """Waits for the plugins and the commonest rewards. Returns why each layer of confinement is missing, or ""."""
        common = [self._host_of(REWARDS[name]) for name in ("accuracy", "format")]
        for name, host in self._plugins.items():
            await host.ready(f"The plugin {name!r}")
        loaded = [await host.ready("A built-in reward") for host in common]
        return loaded[0].layers

    async def builtin(self, definition: Definition[Any], binding: Binding, timeout: float) -> Reward:
        host = self._host_of(definition)
        return self._reward(host, await host.ready(f"The reward {definition.name!r}"), binding, timeout)

    async def function(self, spec: Spec, timeout: float) -> Reward:
        """The reward for a spec that names a plugin or a shipped function."""
        name = spec.reward.partition("@")[0]
        if not (host := self._plugins.get(spec.reward)):
            host = self._shipped[spec.reward] = self._shipped.pop(spec.reward)
        loaded = await host.ready(f"The function {name!r}")
        signature = msgspec.convert(loaded.info, Signature)
        binding = bind_function(spec, name, signature)
        in_flight = None
        if binding.concurrency or signature.is_async or host.fork_server.rules.grants.network:
            concurrency = binding.concurrency or CONCURRENCY
            in_flight = host.in_flight.setdefault(concurrency, Workers(concurrency))
        reward = self._reward(host, loaded, binding, timeout, in_flight)
        return replace(reward, takes_nulls=signature.convention != "plain")

    async def load(self, shipment: Shipment) -> None:
        """Starts loading a shipped function. `function` waits for it."""
        if shipment.handle in self._shipped:
            return
        idle = [handle for handle, host in self._shipped.items() if not host.fork_server.users]
        grants = Grants(shipment.env, tuple(shipment.writable), shipment.network)
        self._shipped[shipment.handle] = self._start_user(functools.partial(load_shipment, shipment), grants)
        log.info("Loading %r.", shipment.handle)
        if idle and len(self._shipped) > _SHIPPED_HOSTS:
            await asyncio.shield(self._shipped.pop(idle[0]).fork_server.close())

    async def close(self) -> None:
        hosts = [*self._builtins.values(), *self._plugins.values(), *self._shipped.values()]
        await asyncio.gather(*(host.fork_server.close() for host in hosts))

    def _reward(
        self, host: _Host, loaded: Ready, binding: Binding, timeout: float, in_flight: Workers | None = None
    ) -> Reward:
        description = binding.description
        runner = FunctionRunner(
            fork_server=host.fork_server,
            reward=description.name,
            options=binding.options,
            timeout=timeout,
            child_per_task=self._child_per_task,
            whole_batch=description.takes_whole_batch,
            in_flight=in_flight,
        )
        if missing := "; ".join(f"{layer} ({why})" for layer, why in loaded.layers.items() if why):
            notice = (
                f"the service runs rewards without these layers of confinement: {missing}. Faults are still "
                "contained, but a reward can do what those layers would stop. A newer kernel, or libseccomp, adds them."
            )
            description = replace(description, notices=(*description.notices, notice))
        return Reward(description, runner)

    def _host_of(self, definition: Definition[Any]) -> _Host:
        if definition.preload not in self._builtins:
            load = functools.partial(Builtins, definition.preload)
            self._builtins[definition.preload] = self._start(load, self._rules, self._workers)
        return self._builtins[definition.preload]

    def _start_user(self, load: Callable[[], Program], grants: Grants) -> _Host:
        return self._start(load, replace(self._rules, grants=grants, notes_refusals=True), _USER_SPARES)

    def _start(self, load: Callable[[], Program], rules: Rules, spares: int) -> _Host:
        return _Host(ForkServer(load, rules, min(spares, self._workers), self._folder, self._on_restart))
