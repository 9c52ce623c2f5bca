"""Reward functions for TRL's trainers."""

from __future__ import annotations

import functools
import os
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from .client import Client, default_client
from .contract.columns import lookup, without_media
from .contract.errors import SpecError
from .contract.results import FAULTS, Result, Status
from .contract.shipment import Shipment
from .contract.spec import parse_options, parse_spec, with_options
from .shipping import function_name, pack

Rewards = list[float | None]

_HISTORY_ENTRIES = 1000
# These are logged as NAME_reward, as in the recipes that they replace.
_NAMED_AS_IN_TRL = ("accuracy", "format", "countdown", "cosine", "tag_count", "code")


class RewardFunction:
    """A callable with TRL's signature. It is a class so that it pickles."""

    def __init__(self, spec: str, client: Client | None, pack: Callable[[], Shipment] | None = None) -> None:
        parsed = parse_spec(spec)
        if "weight" in dict(parse_options(spec.partition(":")[2])):
            raise SpecError(f"TRL weights rewards itself. Take weight out of {spec!r} and set reward_weights.")
        self._spec, self._client, self._pack = spec, client, pack
        self._shipment: Shipment | None = None
        builtin = "_reward" if parsed.reward in _NAMED_AS_IN_TRL else ""
        self.__name__ = parsed.name or f"{parsed.reward}{builtin}{parsed.suffix}"

    def __call__(self, completions: Sequence[Any], *positional: Sequence[Any], **columns: Any) -> Rewards:
        if positional:  # TRL's own accuracy_reward can be called as (completions, solution)
            [columns["solution"]] = positional
        rows = [{"completion": completion} for completion in completions]
        state = _plain_state(columns.pop("trainer_state", None))
        shared, step = {"trainer_state": state}, (state or {}).get("global_step")
        if (prompts := columns.pop("prompts", None)) is not None:
            columns["prompt"] = [without_media(prompt) for prompt in prompts]
        for name, values in columns.items():
            if not isinstance(values, str | dict) and hasattr(values, "__len__") and len(values) == len(rows):
                for row, value in zip(rows, values, strict=True):
                    row.setdefault(name, value)
        spec = self._spec
        if shipment := self._shipped():
            spec = shipment.handle + "".join(spec.partition(":")[1:])
        [(description, results)] = (self._client or default_client).score_by_reward(
            rows, [spec], step=step, shared=shared, shipment=shipment
        )
        if results:
            self._log(results, columns.get("log_metric"), columns.get("log_extra"))
        if self.__name__ == "accuracy_reward" and columns.get("log_extra") and description.fields:
            # As TRL's own does, so that its dumps of completions can be scored again.
            gold = description.fields[0].column
            columns["log_extra"]("solution", [str(lookup(row, gold)) for row in rows])
        return [result.reward for result in results]

    def __getstate__(self) -> dict[str, Any]:
        # The function may be a lambda or a closure, which plain pickle refuses. Its shipment is plain data.
        return vars(self) | {"_shipment": self._shipped(), "_pack": None}

    def __repr__(self) -> str:
        return f"<rewardd reward {self._spec}>"

    def _shipped(self) -> Shipment | None:
        """Packs the function at first use, when the script has defined everything that it refers to."""
        if self._pack and not self._shipment:
            self._shipment = self._pack()
        return self._shipment

    def _log(self, results: list[Result], log_metric: Any, log_extra: Any) -> None:
        """The same names on every rank and step, since TRL gathers them."""
        if log_metric:
            kinds = {"failed": FAULTS, "bad_input": {Status.BAD_INPUT}, "unavailable": {Status.UNAVAILABLE}}
            for kind, statuses in kinds.items():
                share = sum(result.status in statuses for result in results) / len(results)
                log_metric(f"rewardd/{self.__name__}/{kind}", share)
        if log_extra:
            for attribute in ("answer", "status", "detail"):
                log_extra(f"{self.__name__}_{attribute}", [str(getattr(result, attribute)) for result in results])
        # What a sandboxed function gave to the same hooks comes back in its extras.
        for key in sorted({key for result in results for key in result.extras}):
            hook, _, name = key.partition(":")
            values = [result.extras.get(key) for result in results]
            if hook == "log_extra" and log_extra:
                log_extra(name, values)
            elif hook == "log_metric" and log_metric:
                numbers = [value for value in values if value is not None]
                log_metric(name, sum(numbers) / len(numbers))


def reward(spec: str, client: Client | None = None, **options: object) -> RewardFunction:
    """A TRL reward function for a spec. Keyword arguments are further options."""
    return RewardFunction(with_options(spec, options), client)


class AsyncRewardFunction:
    def __init__(self, function: RewardFunction) -> None:
        self._function = function
        self.__name__ = function.__name__

    async def __call__(self, completions: Sequence[Any], **columns: Any) -> Rewards:
        import asyncio

        return await asyncio.to_thread(self._function, completions, **columns)


def async_reward(spec: str, client: Client | None = None, **options: object) -> Callable[..., Awaitable[Rewards]]:
    """Like `reward`, but asynchronous, so that TRL runs it beside its other asynchronous rewards."""
    return AsyncRewardFunction(reward(spec, client, **options))


def sandboxed(
    function: Callable[..., Any],
    *,
    client: Client | None = None,
    env: Sequence[str] | str = (),
    writable: Sequence[str | os.PathLike[str]] | str = (),
    network: bool = False,
    **options: object,
) -> RewardFunction:
    """Runs a TRL reward function in the sandbox, with the variables, folders and network that it is granted."""
    if not callable(function):
        raise SpecError(f"sandboxed takes a function, not {function!r}. For a spec, use reward().")
    names = [env] if isinstance(env, str) else list(env)
    folders = [os.fspath(folder) for folder in ([writable] if isinstance(writable, str | os.PathLike) else writable)]
    spec = with_options("function", {"name": function_name(function), **options})
    return RewardFunction(spec, client, functools.partial(pack, function, names, folders, network))


def _plain_state(state: Any) -> dict[str, Any] | None:
    if state is None:
        return None
    values = state if isinstance(state, dict) else getattr(state, "__dict__", {})
    plain = {key: value for key, value in values.items() if isinstance(value, str | int | float | None)}
    return plain | {"log_history": list(values.get("log_history") or ())[-_HISTORY_ENTRIES:]}


accuracy_reward = reward("accuracy")
format_reward = reward("format")
countdown_reward = reward("countdown")
code_reward = reward("code")
