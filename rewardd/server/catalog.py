"""Turns a spec into a reward that is ready to be scored, with the runner that its shape of work needs."""

from __future__ import annotations

from dataclasses import replace

from trainer_client.contract.spec import Spec, parse_spec, unknown

from ..rewards.definition import Shape
from ..rewards.table import REWARDS
from ..runners.code.processes import Graders
from ..runners.code.runner import CodeRunner
from ..runners.functions.binding import bind_builtin
from ..runners.functions.hosts import FunctionHosts
from ..runners.seam import Reward

_MOST_KEPT = 1024


class NotLoaded(Exception):
    """A spec names a shipped function that is not here. The message is its handle."""


class Catalog:
    """The rewards that this service has."""

    def __init__(self, functions: FunctionHosts, timeout: float) -> None:
        self.functions = functions
        self._graders = Graders()
        self._timeout = timeout
        self._resolved: dict[str, Reward] = {}

    async def resolve(self, text: str) -> Reward:
        if reward := self._resolved.get(text):
            return reward
        spec = parse_spec(text)
        if "@" in spec.reward:  # A shipped function may be unloaded, so it is not kept.
            if not self.functions.has(spec.reward):
                raise NotLoaded(spec.reward)
            return await self.functions.function(spec, spec.timeout or self._timeout)
        if spec.reward in REWARDS:
            reward = await self._builtin(spec)
        elif self.functions.has(spec.reward):
            reward = await self.functions.function(spec, spec.timeout or self._timeout)
        else:
            raise unknown("reward", spec.reward, [*REWARDS, *self.functions.plugin_names])
        if len(self._resolved) >= _MOST_KEPT:
            del self._resolved[next(iter(self._resolved))]
        self._resolved[text] = reward
        return reward

    async def close(self) -> None:
        await self._graders.close()
        await self.functions.close()

    async def _builtin(self, spec: Spec) -> Reward:
        definition = REWARDS[spec.reward]
        binding, options = bind_builtin(spec, definition)
        binding = replace(binding, description=replace(binding.description, notices=tuple(definition.notices(options))))
        timeout = spec.timeout or definition.timeout or self._timeout
        match definition.shape:
            case Shape.COMPUTE:
                return await self.functions.builtin(definition, binding, timeout)
            case Shape.EXECUTE:
                await self._graders.prove()
                return Reward(binding.description, CodeRunner(self._graders, options, timeout))
        raise AssertionError(definition.shape)
