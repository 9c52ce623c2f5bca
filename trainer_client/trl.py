"""Reward functions for TRL's trainers."""

import os
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from .client import Client, default_client
from .contract.columns import ARGUMENTS, Attributes, plain_prompt
from .contract.errors import SpecError
from .contract.means import Means
from .contract.requests import groups_of
from .contract.spec import parse_options, parse_spec, with_options
from .shipping import Shipper, function_name
from .trl_logs import log_results
from .trl_trainer import Rounds, TrainerView

Rewards = list[float | None]

_HISTORY_ENTRIES = 1000
# These are logged as NAME_reward, as in the recipes that they replace.
_NAMED_AS_IN_TRL = ("accuracy", "format", "countdown", "cosine", "tag_count", "code")
_rounds = Rounds()


class RewardFunction:
    """A reward function with TRL's signature. It is a class, because a closure could not be pickled."""

    def __init__(self, spec: str, client: Client | None, shipper: Shipper | None = None) -> None:
        parsed = parse_spec(spec)
        if "weight" in dict(parse_options(spec.partition(":")[2])):
            raise SpecError(f"TRL weights rewards itself. Take weight out of {spec!r} and set reward_weights.")
        self._spec, self._client, self._shipper = spec, client, shipper
        self._means = Means()
        builtin = "_reward" if parsed.reward in _NAMED_AS_IN_TRL else ""
        self.__name__ = parsed.name or f"{parsed.reward}{builtin}{parsed.suffix}"

    def __call__(self, completions: Sequence[Any], *positional: Sequence[Any], **arguments: Any) -> Rewards:
        if positional:  # TRL's own accuracy_reward can be called as (completions, solution).
            [arguments["solution"]] = positional
        rows, shared = _rows_of(completions, arguments)
        spec, shipment = self._spec, None
        if self._shipper:
            shipment = self._shipper.shipment
            shared |= self._shipper.shared()
            spec = shipment.handle + "".join(spec.partition(":")[1:])
        step = (shared.get("trainer_state") or {}).get("global_step")
        trainer = TrainerView(arguments, rows)
        [scored] = (self._client or default_client).score_by_reward(
            rows,
            [spec],
            step=step if isinstance(step, int) else None,
            split=trainer.split,
            ask=trainer.ask,
            since=_rounds.began(spec, arguments),
            shared=shared,
            shipment=shipment,
        )
        if self._shipper:
            self._shipper.take_back(scored.results)
        if rows:
            log_results(self.__name__, scored, rows, arguments.get("log_metric"), arguments.get("log_extra"))
        return [result.reward for result in self._means.filled_batch(*scored, groups_of(rows))]

    def __repr__(self) -> str:
        return f"<rewardd reward {self._spec}>"


def reward(spec: str, client: Client | None = None, **options: object) -> RewardFunction:
    """A TRL reward function for a spec. Keyword arguments are further options."""
    return RewardFunction(with_options(spec, options), client)


class Wrapper:
    """A reward function under another signature. It is a class, because a closure could not be pickled."""

    def __init__(self, function: RewardFunction) -> None:
        self._function, self.__name__ = function, function.__name__


class AsyncRewardFunction(Wrapper):
    """An asynchronous callable with TRL's signature."""

    async def __call__(self, completions: Sequence[Any], **arguments: Any) -> Rewards:
        import asyncio

        return await asyncio.to_thread(self._function, completions, **arguments)

    # Before 1.14, TRL awaits only what `inspect.iscoroutinefunction` accepts. With these, it takes this for a function.
    __code__, __defaults__, __kwdefaults__ = __call__.__code__, None, None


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
    preload: Sequence[str] | str = (),
    **options: object,
) -> RewardFunction:
    """Runs a TRL reward function in the sandbox, with the variables, folders and network that it is granted.

    `preload` names modules that the function imports in its body. They are imported once, and not in every call.
    """
    if not callable(function):
        raise SpecError(f"sandboxed takes a function, not {function!r}. For a spec, use reward().")
    names = [env] if isinstance(env, str) else list(env)
    folders = [os.fspath(folder) for folder in ([writable] if isinstance(writable, str | os.PathLike) else writable)]
    modules = [preload] if isinstance(preload, str) else list(preload)
    spec = with_options("function", {"name": function_name(function), **options})
    return RewardFunction(spec, client, Shipper(function, names, folders, network, modules))


def _rows_of(completions: Sequence[Any], arguments: dict[str, Any]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The items, and what they share: the trainer's state, other single values, and the names of all the arguments."""
    rows = [{"completion": completion} for completion in completions]
    shared: dict[str, Any] = {ARGUMENTS: list(arguments)}
    for name, values in arguments.items():
        if name == "trainer_state":
            shared[name] = _plain_state(values)
        elif isinstance(values, str | dict) or not hasattr(values, "__len__") or len(values) != len(rows):
            shared[name] = values
        else:
            for row, value in zip(rows, values, strict=True):
                if name == "prompts":
                    row["prompt"] = plain_prompt(value)
                elif name == "environments" and not isinstance(value, dict | list | str | int | float | None):
                    row[name] = Attributes(value)
                else:
                    row.setdefault(name, value)
    return rows, shared


def _plain_state(state: Any) -> dict[str, Any] | None:
    if state is None:
        return None
    values = state if isinstance(state, dict) else getattr(state, "__dict__", {})
    plain = {key: value for key, value in values.items() if isinstance(value, str | int | float | None)}
    return plain | {"log_history": list(values.get("log_history") or ())[-_HISTORY_ENTRIES:]}


format_reward = reward("format")
countdown_reward = reward("countdown")
code_reward = reward("code")
