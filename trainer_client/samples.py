"""Scores verl's samples, which come one at a time.

This is apart from `trainer_client.verl` because verl may load that file alone, by its path, and then pickle its
functions together with everything that they name. Clients and threads must not travel that way.
"""

from __future__ import annotations

import asyncio
import functools
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from .client import Client
from .contract.columns import GROUP, label_columns
from .contract.errors import ColumnError, SpecError
from .contract.requests import Row, require_columns
from .contract.totals import Total, total
from .process.gathering import Gatherer

Specs = str | Sequence[str]

_GATHER_SECONDS = 0.005
_threads = ThreadPoolExecutor(32, thread_name_prefix="rewardd")


@dataclass(frozen=True)
class _Destination:
    address: str | None
    specs: tuple[str, ...]
    every_spec: tuple[str, ...]  # Those of all the data sources.


Answer = dict[str, Any] | ColumnError
_gatherers: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, Gatherer[_Destination, Answer]] = (
    weakref.WeakKeyDictionary()
)


class Sample:
    """One call of verl's reward function."""

    def __init__(
        self,
        data_source: str | None,
        solution_str: str,
        ground_truth: Any,
        extra_info: Mapping[str, Any] | None,
        address: str | None,
        reward: Specs | Mapping[str, Specs],
    ) -> None:
        by_source = reward if isinstance(reward, Mapping) else {None: reward}
        specs = {source: _distinct(value) for source, value in by_source.items()}
        if not (own := specs.get(data_source if isinstance(reward, Mapping) else None)):
            raise SpecError(f"reward_kwargs.reward has no spec for the data_source {data_source!r}. Add one.")
        every_spec = _distinct([spec for some in specs.values() for spec in some])
        self._destination = _Destination(address, own, every_spec)
        self._row = label_columns(ground_truth) | {
            "completion": solution_str,
            "data_source": data_source,
            "extra_info": extra_info,
            "reward_model": {"ground_truth": ground_truth},
        }
        # verl passes no prompt, but its datasets number their rows.
        if isinstance(extra_info, Mapping) and (index := extra_info.get("index")) is not None:
            self._row[GROUP] = f"{data_source}/{extra_info.get('split')}/{index}"

    def score(self) -> dict[str, Any]:
        return _unwrapped(_score(self._destination, [self._row])[0])

    async def score_in_company(self) -> dict[str, Any]:
        gatherer = _gatherers.setdefault(asyncio.get_running_loop(), Gatherer(_score_in_thread, _GATHER_SECONDS))
        return _unwrapped((await gatherer.submit(self._destination, [self._row]))[0])


async def _score_in_thread(destination: _Destination, rows: list[Row]) -> list[Answer]:
    # The loop's own executor is where verl decodes tokens, and a slow batch would hold that up.
    return await asyncio.wrap_future(_threads.submit(_score, destination, rows))


def _score(destination: _Destination, rows: list[Row]) -> list[Answer]:
    """A row's mistake is raised to its own caller alone, whichever rows were gathered with it."""
    client = _client(destination.address)
    try:
        scored = client.score_by_reward(rows, destination.specs, check_columns=False, part_of_step=True)
    except ColumnError as error:
        return [error] if len(rows) == 1 else [_score(destination, [row])[0] for row in rows]
    descriptions, columns = zip(*scored, strict=True)
    # verl stacks each key over a batch, so every sample needs the terms of every data source.
    others = [spec for spec in destination.every_spec if spec not in destination.specs]
    labelled = sorted([*descriptions, *(client.describe(others) if others else ())], key=lambda d: d.spec.text)
    labels = [each.spec.label for description in labelled for each in (description, *description.descendants())]
    answers: list[Answer] = []
    for row, results in zip(rows, zip(*columns, strict=True), strict=True):
        try:
            require_columns([row], descriptions)
            answers.append(_as_verl_wants(total(descriptions, results), labels))
        except ColumnError as error:
            answers.append(error)
    return answers


def _as_verl_wants(summed: Total, labels: Sequence[str]) -> dict[str, Any]:
    terms = {f"reward_{label}": summed.terms.get(label, 0.0) for label in labels}
    return {
        "score": summed.score,
        "acc": float(summed.correct),
        "pred": summed.answer,
        "status": summed.status.value,
        **terms,
    }


def _unwrapped(answer: Answer) -> dict[str, Any]:
    if isinstance(answer, ColumnError):
        raise answer
    return answer


def _distinct(specs: Specs) -> tuple[str, ...]:
    return (specs,) if isinstance(specs, str) else tuple(dict.fromkeys(specs))


@functools.cache
def _client(address: str | None) -> Client:
    return Client(address)
