"""Scores verl's samples, which come one at a time.

This is apart from `trainer_client.verl` because verl may load that file alone, by its path, and then pickle its
functions together with everything that they name. Clients and threads must not travel that way.
"""

import asyncio
import functools
import weakref
from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .client import Client
from .contract.columns import GROUP, Row, label_columns
from .contract.descriptions import Description
from .contract.errors import ColumnError, SpecError
from .contract.means import Means, lacks_verdict
from .contract.requests import groups_of, require_columns
from .contract.results import Result
from .contract.routing import DEFAULT, case_for
from .process.gathering import Gatherer, in_thread

Specs = str | Sequence[str]

_GATHER_SECONDS = 0.005


@dataclass(frozen=True)
class _Destination:
    address: str | None
    specs: tuple[str, ...]
    every_spec: tuple[str, ...]  # Those of all the data sources.


class _ScoredSample(NamedTuple):
    descriptions: Sequence[Description]
    results: Sequence[Result]
    group: str
    logged: Sequence[Description]  # verl stacks each key over a batch, so each sample logs every data source's terms.


_gatherers: MutableMapping[object, Gatherer[_Destination, _ScoredSample]] = weakref.WeakKeyDictionary()  # By loop.


class VerlSample:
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
        by_source = reward if isinstance(reward, Mapping) else {DEFAULT: reward}
        specs = {str(source): _distinct(value) for source, value in by_source.items()}
        self._case, self._cases = case_for(data_source, specs) or DEFAULT, list(specs)
        if not (own := specs.get(self._case)):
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
        return self._as_verl_wants(_score(self._destination, [self._row])[0])

    async def score_in_company(self) -> dict[str, Any]:
        gatherer = _gatherers.setdefault(asyncio.get_running_loop(), Gatherer(_score_in_thread, _GATHER_SECONDS))
        try:
            [scored] = await gatherer.submit(self._destination, [self._row])
        except ColumnError:  # The mistake may be another row's, and is raised to that row's caller alone.
            [scored] = await _score_in_thread(self._destination, [self._row])
        if any(map(lacks_verdict, scored.results)):  # The rest of its group may be in other calls.
            await gatherer.others(self._destination)
        return self._as_verl_wants(scored)

    def _as_verl_wants(self, scored: _ScoredSample) -> dict[str, Any]:
        require_columns([self._row], scored.descriptions)
        means = _means_at(self._destination.address)
        summed = means.total(scored.descriptions, scored.results, scored.group)
        terms: dict[str, float] = {}
        for description in scored.logged:
            terms |= {each.spec.label: 0.0 for each in (description, *description.descendants())}
            if description.spec.text not in self._destination.specs:
                terms |= means.by_case(description.spec.label, description.cases)
        logs = {f"reward_{label}": value for label, value in sorted((terms | summed.terms).items())}
        if len(self._cases) > 1:
            means.note_case("score", self._case, summed.score)
            logs |= means.by_case("score", self._cases, self._case, summed.score)
        status = summed.status.value
        return {"score": summed.score, "acc": float(summed.correct), "pred": summed.answer, "status": status, **logs}


async def _score_in_thread(destination: _Destination, rows: list[Row]) -> list[_ScoredSample]:
    return await in_thread(functools.partial(_score, destination, rows), "score")


def _score(destination: _Destination, rows: list[Row]) -> list[_ScoredSample]:
    client = client_at(destination.address)
    scored = client.score_by_reward(rows, destination.specs, check_columns=False, part_of_step=True)
    groups = groups_of(rows)
    for description, column in scored:
        _means_at(destination.address).note(description, column, groups)
    descriptions, columns = zip(*scored, strict=True)
    others = [spec for spec in destination.every_spec if spec not in destination.specs]
    logged = sorted([*descriptions, *(client.describe(others) if others else ())], key=lambda d: d.spec.text)
    return [
        _ScoredSample(descriptions, results, group, logged) for group, *results in zip(groups, *columns, strict=True)
    ]


def _distinct(specs: Specs) -> tuple[str, ...]:
    return (specs,) if isinstance(specs, str) else tuple(dict.fromkeys(specs))


@functools.cache
def _means_at(address: str | None) -> Means:
    return Means()


@functools.cache
def client_at(address: str | None) -> Client:
    """The Python tool shares it, so that the tool's outages count for the rewards."""
    return Client(address)
