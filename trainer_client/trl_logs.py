"""Passes a batch's results to the hooks that TRL gives a reward function, `log_metric` and `log_extra`."""

import math
import os
import re
import statistics
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .client import Scored
from .contract.columns import ABSENT, Row, lookup
from .contract.means import case_keys
from .contract.results import FAULTS, Status

Hook = Callable[[str, Any], object]
T = TypeVar("T")

_SHARES = {"failed": FAULTS, "bad_input": {Status.BAD_INPUT}, "unavailable": {Status.UNAVAILABLE}}


@dataclass
class _Logs:
    metrics: dict[str, list[float]] = field(default_factory=dict)  # The values whose mean is logged.
    columns: dict[str, list[Any]] = field(default_factory=dict)


def log_results(
    name: str, scored: Scored, rows: Sequence[Row], log_metric: Hook | None, log_extra: Hook | None
) -> None:
    if not (log_metric or log_extra):
        return
    own = _on_every_rank(_from_the_function(name, scored), len(rows))
    for logs in (_fixed(name, scored, rows), _by_case(name, scored), own):
        if log_metric:
            for key, numbers in logs.metrics.items():
                log_metric(key, statistics.fmean(numbers) if numbers else math.nan)
        if log_extra:
            for key, values in logs.columns.items():
                log_extra(key, values)


def _fixed(name: str, scored: Scored, rows: Sequence[Row]) -> _Logs:
    """These names are the same on every rank and at every step."""
    description, results = scored
    logs = _Logs()
    for share, statuses in _SHARES.items():
        logs.metrics[f"rewardd/{name}/{share}"] = [result.status in statuses for result in results]
    # A part counts as 0 for the rows that did not reach it, because ranks that have other cases must log it too.
    for part in description.descendants():
        logs.metrics[f"rewardd/{name}/{part.spec.label}"] = [0.0] * len(results)
    for place, result in enumerate(results if description.parts else ()):
        for part, inner in description.walk(result):
            logs.metrics[f"rewardd/{name}/{part.spec.label}"][place] = inner.reward or 0.0
    for attribute in ("answer", "status", "detail", *(["case"] if description.cases else [])):
        logs.columns[f"{name}_{attribute}"] = [str(getattr(result, attribute)) for result in results]
    gold = next((field.column for field in description.fields if field.name == "solution"), None)
    if gold and name == "accuracy_reward":  # TRL's own logs it too, and so its dumps can be scored again.
        golds = [lookup(row, gold) for row in rows]
        logs.columns["solution"] = [None if value is None or value is ABSENT else str(value) for value in golds]
    return logs


def _by_case(name: str, scored: Scored) -> _Logs:
    """Each case's mean over its own rows. A case that has none logs NaN, which TRL leaves out of its averages."""
    description, results = scored
    rewards: dict[str, list[float]] = {case: [] for case in description.cases}
    for result in results:
        if result.case in rewards and result.reward is not None:
            rewards[result.case].append(result.reward)
    # TRL averages over the ranks, so one rank's NaN would hide the others' rows.
    everyone = (_gathered(rewards) if rewards else None) or [rewards]
    keys = case_keys(f"rewardd/{name}", description.cases)
    return _Logs({key: [reward for theirs in everyone for reward in theirs[case]] for key, case in keys.items()})


def _from_the_function(name: str, scored: Scored) -> _Logs:
    """What a user's function gave to the hooks, or returned beside its reward, comes back in its extras."""
    logs = _Logs()
    description, results = scored
    extras = [
        {
            key: value
            for part, inner in ((description, result), *description.walk(result))
            if not (part.builtin or part.parts)
            for key, value in inner.extras.items()
        }
        for result in (() if description.builtin else results)
    ]
    for key in sorted({key for entries in extras for key in entries}):
        hook, _, own_name = key.partition(":")
        values = [entries.get(key) for entries in extras]
        given = [value for value in values if value is not None]
        if hook == "log_extra":
            logs.columns[own_name] = values
        elif hook == "log_metric":
            logs.metrics[own_name] = given
        elif all(isinstance(value, int | float) for value in given):
            logs.metrics |= {f"rewardd/{name}/{key}": given} if given else {}
        else:
            logs.columns[f"{name}_{key}"] = [value if value is None else str(value) for value in values]
    return logs


def _on_every_rank(logs: _Logs, count: int) -> _Logs:
    """Before 1.14, TRL makes one collective call for each name, so one that only some ranks log deadlocks the job."""
    version = [int(number) for number in re.findall(r"\d+", getattr(sys.modules.get("trl"), "__version__", ""))[:2]]
    if not version or version >= [1, 14]:
        return logs
    if not (everyone := _gathered((logs.metrics, list(logs.columns)))):
        return _Logs()
    metrics = sorted({key for theirs, _ in everyone for key in theirs})
    columns = sorted({key for _, theirs in everyone for key in theirs})
    return _Logs(
        {key: [value for theirs, _ in everyone for value in theirs.get(key, ())] for key in metrics},
        {key: logs.columns.get(key, [None] * count) for key in columns},
    )


def _gathered(own: T) -> list[T] | None:
    """Every rank's value, or None if the other ranks cannot be asked."""
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not (distributed.is_available() and distributed.is_initialized()):
        return [own] if int(os.environ.get("WORLD_SIZE") or 1) == 1 else None
    everyone = [own] * distributed.get_world_size()
    if len(everyone) > 1:
        if threading.current_thread() is not threading.main_thread():
            return None  # Asynchronous rewards end in another order on each rank.
        distributed.all_gather_object(everyone, own)
    return everyone
