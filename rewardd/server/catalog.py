"""Turns a spec into a reward that is ready to be scored, with the runner that its shape of work needs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cachetools

from trainer_client.contract.descriptions import Role
from trainer_client.contract.errors import SpecError
from trainer_client.contract.framing import Framing
from trainer_client.contract.spec import Spec, parse_spec, unknown

from ..configuration.reading import Configuration, Part
from ..rewards.definition import Definition, RunnerName
from ..rewards.options import Options, PassFail
from ..rewards.table import REWARDS
from ..runners.code.processes import Graders
from ..runners.code.runner import CodeRunner
from ..runners.functions.binding import Binding, bind_builtin
from ..runners.functions.hosts import FunctionHosts
from ..runners.judge.judges import Judges
from ..runners.seam import Reward
from .combining import combine

_MOST_KEPT = 1024
_UNFRAMED = Framing()


class NotLoaded(Exception):
    """A spec names a shipped function that is not here. The message is its handle."""


class Catalog:
    """The rewards that this service has."""

    def __init__(self, functions: FunctionHosts, judges: Judges, configuration: Configuration, timeout: float) -> None:
        self.functions, self._judges = functions, judges
        self._graders = Graders(configuration.packages)
        self._combinations, self._timeout = configuration.rewards, timeout
        self._resolved: cachetools.LRUCache[tuple[str, Framing], Reward] = cachetools.LRUCache(_MOST_KEPT)
        self._runners = {
            RunnerName.FUNCTIONS: self._in_sandbox,
            RunnerName.CODE: self._in_jail,
            RunnerName.JUDGE: self._by_a_model,
        }

    async def ready(self, ahead: Sequence[str]) -> None:
        """Waits until the plugins and the configuration's rewards can be scored, and raises for a mistake in them.

        `ahead` names the built-in rewards to load now, and not at their first call.
        """
        await self.functions.ready(ahead)
        for name in self._combinations:
            await self.resolve(name)

    async def resolve(self, text: str, framing: Framing = _UNFRAMED) -> Reward:
        if reward := self._resolved.get((text, framing)):
            return reward
        spec = parse_spec(text)
        if "@" in spec.reward and not self.functions.has(spec.reward):
            raise NotLoaded(spec.reward)
        reward = await self._make(spec, spec.reward, framing)
        if "@" not in spec.reward:  # A shipped function may be unloaded, so it is not kept.
            self._resolved[text, framing] = reward
        return reward

    async def close(self) -> None:
        await self._graders.close()
        await self._judges.close()
        await self.functions.close()

    async def _make(self, spec: Spec, outermost: str, framing: Framing) -> Reward:
        """`outermost` names the reward that the caller asked for, of which this spec may be a part."""
        if spec.reward in REWARDS:
            return await self._builtin(spec, REWARDS[spec.reward], framing)
        if combination := self._combinations.get(spec.reward):
            parts = [await self._part(part, spec, outermost, framing) for part in combination.parts]
            return combine(spec, combination, parts)
        if self.functions.has(spec.reward):
            return await self.functions.function(spec, spec.timeout or self._timeout)
        raise unknown("reward", spec.reward, [*REWARDS, *self._combinations, *self.functions.plugin_names])

    async def _part(self, part: Part, whole: Spec, outermost: str, framing: Framing) -> Reward:
        spec = part.spec
        if "completion" in spec.options:
            raise part.written.mistake(f"All parts read one completion. Use the spec {outermost}:completion=COLUMN.")
        try:
            return await self._make(replace(spec, timeout=spec.timeout or whole.timeout), outermost, framing)
        except SpecError as error:
            raise part.written.mistake(str(error)) from None

    async def _builtin(self, spec: Spec, definition: Definition[Any], framing: Framing) -> Reward:
        binding, options = bind_builtin(_framed(spec, bind_builtin(spec, definition)[1], framing), definition)
        description = replace(
            binding.description,
            notices=tuple(definition.notices(options)),
            tags=() if getattr(options, "style", None) else tuple(options.tags),
            # A penalty is at its best when it is 0.
            top=options.right if isinstance(options, PassFail) else float(definition.role is not Role.SHAPING),
        )
        timeout = spec.timeout or definition.timeout or self._timeout
        binding = replace(binding, description=description)
        return await self._runners[definition.runner](definition, binding, options, timeout)

    async def _in_sandbox(self, definition: Definition[Any], binding: Binding, options: Any, timeout: float) -> Reward:
        return await self.functions.builtin(definition, binding, timeout)

    async def _in_jail(self, definition: Definition[Any], binding: Binding, options: Any, timeout: float) -> Reward:
        await self._graders.prove()
        return Reward(binding.description, CodeRunner(self._graders, options, timeout))

    async def _by_a_model(self, definition: Definition[Any], binding: Binding, options: Any, timeout: float) -> Reward:
        """The spec's timeout is for the model. Finding the answer keeps the service's."""
        return await self._judges.reward(
            binding, options, lambda bound: self.functions.builtin(definition, bound, self._timeout)
        )


def _framed(spec: Spec, options: Options, framing: Framing) -> Spec:
    """The spec with the options that the client found out. Its own win, and a style copies a scorer that has none."""
    found = {}
    if framing.prefilled == options.tags.think_open:
        found["prefilled"] = "true"
    if framing.stop == options.tags.answer_close and hasattr(options, "stop"):
        found["stop"] = "answer"
    return spec if getattr(options, "style", None) else replace(spec, options=found | dict(spec.options))
