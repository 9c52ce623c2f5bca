"""The reward function for verl: `reward.custom_reward_function.path=pkg://trainer_client.verl`."""

from __future__ import annotations

import asyncio
import functools
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .client import Client
from .columns import label_columns
from .errors import SpecError
from .monitor import SMALL_CALLS
from .results import Total, total
from .spec import parse_spec

__all__ = ["compute_score"]

_GATHER_SECONDS = 0.005
_threads = ThreadPoolExecutor(32, thread_name_prefix="rewardd")

_Key = tuple[str | None, tuple[str, ...]]
_Batch = tuple[list[dict[str, Any]], "asyncio.Task[list[Total]]"]
_gathering: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, dict[_Key, _Batch]] = weakref.WeakKeyDictionary()


async def compute_score(
    data_source: str | None = None,
    solution_str: str = "",
    ground_truth: Any = None,
    extra_info: Mapping[str, Any] | None = None,
    *,
    address: str | None = None,
    reward: str | Sequence[str] | Mapping[str, str | Sequence[str]] = "accuracy",
    **_: Any,
) -> dict[str, Any]:
    """Scores one sample. Calls that are made at the same time go to the service as one batch."""
    by_source = reward if isinstance(reward, Mapping) else {data_source: reward}
    specs = {source: _distinct(value) for source, value in by_source.items()}
    if not specs.get(data_source):
        raise SpecError(f"reward_kwargs.reward has no spec for the data_source {data_source!r}. Add one.")
    row = label_columns(ground_truth) | {
        "completion": solution_str,
        "data_source": data_source,
        "extra_info": extra_info,
        "reward_model": {"ground_truth": ground_truth},
    }
    batches = _gathering.setdefault(asyncio.get_running_loop(), {})
    key = (address, specs[data_source])
    if key not in batches:
        batches[key] = ([], asyncio.create_task(_send(batches, key)))
    rows, sending = batches[key]
    index = len(rows)
    rows.append(row)
    summed = (await asyncio.shield(sending))[index]
    # verl stacks each key over a batch, so every sample needs the terms of every data source.
    labels = [parse_spec(spec).label for group in specs.values() for spec in group]
    terms = {f"reward_{label}": summed.terms.get(label, 0.0) for label in labels}
    return {
        "score": summed.score,
        "acc": float(summed.correct),
        "pred": summed.answer,
        "status": summed.status.value,
        **terms,
    }


async def _send(batches: dict[_Key, _Batch], key: _Key) -> list[Total]:
    await asyncio.sleep(_GATHER_SECONDS)
    rows, _ = batches.pop(key)
    # Not the loop's own executor, where verl decodes tokens: a slow batch would hold that up.
    scored = await asyncio.wrap_future(_threads.submit(_client(key[0])._score, rows, key[1]))
    descriptions, columns = zip(*scored, strict=True)
    return [total(descriptions, results) for results in zip(*columns, strict=True)]


def _distinct(specs: str | Sequence[str]) -> tuple[str, ...]:
    return (specs,) if isinstance(specs, str) else tuple(dict.fromkeys(specs))


@functools.cache
def _client(address: str | None) -> Client:
    client = Client(address)
    client._monitor.first_items = SMALL_CALLS  # rollouts that finish one by one make batches of one
    return client
