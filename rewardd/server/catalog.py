"""The rewards that this service has, and the keeper that runs each."""

from __future__ import annotations

import asyncio
import functools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from trainer_client.errors import SpecError
from trainer_client.results import Description
from trainer_client.shipping import Shipment
from trainer_client.spec import parse_spec, unknown

from ..programs.binding import Binding, Signature, bind
from ..programs.builtin import Builtins, bind_builtin
from ..programs.plugin import Plugin
from ..programs.user import load_shipment
from ..rewards.table import REWARDS
from ..sandbox.handles import Keeper
from ..sandbox.messages import Grants, LoadError, Rules
from ..sandbox.pool import Pool

log = logging.getLogger(__name__)

_SHIPPED_KEEPERS = 32  # past this, the least recently used that is idle goes, and its client loads it again
_USER_SPARES = 2


class NotLoaded(Exception):
    """A spec names a shipped function that is not here. The message is its handle."""


@dataclass(frozen=True)
class Reward:
    description: Description
    binding: Binding
    keeper: Keeper


class Catalog:
    def __init__(self, pool: Pool, rules: Rules, plugins: Sequence[Plugin]) -> None:
        self._pool, self._rules = pool, replace(rules, notes_refusals=True)
        self._builtins = pool.keep(Builtins, rules, pool.workers)
        self._plugins = {
            plugin.name: pool.keep(plugin.load, replace(self._rules, grants=plugin.grants), _USER_SPARES)
            for plugin in plugins
        }
        self._shipped: dict[str, Keeper] = {}
        self._builtin = functools.lru_cache(1024)(self._bind_builtin)

    async def ready(self) -> dict[str, str]:
        """Waits until every reward can be scored. Returns the report on the layers of confinement."""
        for name, keeper in self._plugins.items():
            await _signature(f"The plugin {name!r}", keeper)
        try:
            return (await self._builtins.ready()).layers
        except LoadError as error:
            raise SpecError(f"The built-in rewards did not load: {error}. Install rewardd again.") from None

    async def resolve(self, text: str) -> Reward:
        spec = parse_spec(text)
        if spec.reward in REWARDS:
            return self._builtin(text)
        name, shipped, _ = spec.reward.partition("@")
        if shipped:
            if spec.reward not in self._shipped:
                raise NotLoaded(spec.reward)
            keeper = self._shipped[spec.reward] = self._shipped.pop(spec.reward)
        elif name in self._plugins:
            keeper = self._plugins[name]
        else:
            raise unknown("reward", name, [*REWARDS, *self._plugins])
        signature = await _signature(f"The function {name!r}", keeper)
        binding = bind(spec, name, signature)
        column = spec.options.get("completion", "completion")
        takes_lists = signature.kind == "trl"
        description = Description(spec, name, column, binding.fields, signature.open_ended, 0.0, False, takes_lists)
        return Reward(description, binding, keeper)

    async def load(self, shipment: Shipment) -> None:
        """Starts loading a shipped function. `resolve` waits for it."""
        if shipment.handle in self._shipped:
            return
        idle = [handle for handle, keeper in self._shipped.items() if not self._pool.uses(keeper)]
        rules = replace(self._rules, grants=Grants(shipment.env, tuple(shipment.writable), shipment.network))
        self._shipped[shipment.handle] = self._pool.keep(
            functools.partial(load_shipment, shipment), rules, _USER_SPARES
        )
        log.info("Loading %r.", shipment.handle)
        if idle and len(self._shipped) > _SHIPPED_KEEPERS:
            await asyncio.shield(self._shipped.pop(idle[0]).close())

    async def close(self) -> None:
        keepers = [self._builtins, *self._plugins.values(), *self._shipped.values()]
        await asyncio.gather(*(keeper.close() for keeper in keepers))

    def _bind_builtin(self, text: str) -> Reward:
        spec = parse_spec(text)
        binding, floor = bind_builtin(spec)
        column = spec.options.get("completion", "completion")
        description = Description(spec, spec.reward, column, binding.fields, False, floor, True, False)
        return Reward(description, binding, self._builtins)


async def _signature(subject: str, keeper: Keeper) -> Signature:
    try:
        return msgspec.convert((await keeper.ready()).info, Signature)
    except LoadError as error:
        raise SpecError(
            f"{subject} did not load: {str(error).rstrip('.')}. Check that it imports in the service's environment. "
            "It sees only the variables that are granted with env."
        ) from None
