"""Makes sense of scored rows, whether the log wrote them, or `score` did from some trainer's dump."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from trainer_client.analytics.tallies import part_spec
from trainer_client.contract.descriptions import Description, Role
from trainer_client.contract.errors import SpecError
from trainer_client.contract.results import Result, Status
from trainer_client.contract.spec import parse_spec
from trainer_client.contract.totals import is_correct

from ...rewards.reading import NoAnswer, final_answer
from ...rewards.reply import Reply
from ...rewards.table import REWARDS
from ...runners.functions.binding import bind_builtin
from ..examples import COMPLETION_COLUMNS, PROMPT_COLUMNS

_ENDING_CHARS = 300


class Layout(NamedTuple):
    """The columns in which a row keeps what a report needs. One that it lacks is named "", which no row has."""

    completion: str
    prompt: str
    group: str
    step: str
    time: str
    gold: str


_CHOICES = (
    COMPLETION_COLUMNS,
    PROMPT_COLUMNS,
    ("group", "group_id", "uid", "prompt_id", "problem_id"),
    ("step", "global_step"),
    ("time",),
    ("solution", "gts"),
)


@functools.lru_cache(maxsize=256)
def layout_of(columns: tuple[str, ...]) -> Layout:
    folded = {str(column).strip().casefold(): column for column in columns}
    return Layout(*(next((folded[name] for name in names if name in folded), "") for names in _CHOICES))


def step_of(value: Any) -> int | None:
    """A CSV file's step is text, and a data frame's may be a float."""
    if value is None or type(value) is int:
        return value if value is None or abs(value) < 2**53 else None
    try:
        return step_of(int(float(value)))
    except (TypeError, ValueError, OverflowError):
        return None


def time_of(value: Any) -> float | None:
    return _parse_time(value) if isinstance(value, str) else None


@functools.lru_cache(maxsize=256)
def _parse_time(text: str) -> float | None:
    try:
        return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def with_answer(result: Result, completion: str, gold: str) -> Result:
    """A user's function seldom says which answer it read. The one marked at the completion's end stands in for it."""
    if result.answer or result.status is not Status.OK or result.reward is None:
        return result
    answer = ""
    if correct := is_correct(result):
        answer = gold
    elif result.reward <= 0:  # Partial credit does not say that the answer is wrong.
        with contextlib.suppress(NoAnswer):
            found = final_answer(Reply(completion[-_ENDING_CHARS:]))
            answer = found.text if found.marked and found.text != gold else ""
    return Result(result.reward, answer=answer, correct=correct)


def described(spec: str, entry: Any, result: Result, known: Description | None) -> Description:
    """A reward's description, with the parts that this result shows added. `entry` is the result as it was stored."""
    description = known or _first_description(spec, entry if isinstance(entry, Mapping) else {})
    if result.case and not description.route and all(part.case != result.case for part in result.parts.values()):
        description = replace(description, route="?")  # The file does not say by which column it routes.
    for key, inner in result.parts.items():
        inner_spec = part_spec(key)
        old = next((part for part in description.parts if part.spec.text == inner_spec), None)
        if (not old or inner.parts) and (new := described(inner_spec, entry["parts"][key], inner, old)) is not old:
            parts = [new if part is old else part for part in description.parts] + [new] * (not old)
            description = replace(description, parts=tuple(parts))
    return description


def _first_description(text: str, entry: Mapping[str, Any]) -> Description:
    """Version 0.1 stored no role and no floor. A built-in reward's spec gives both."""
    try:
        spec = parse_spec(text)
    except SpecError:  # Another program wrote this entry.
        spec = replace(parse_spec("unknown"), reward=text, name=text)
    description = Description.assumed(replace(spec, text=text))
    description = replace(description, completion_column=spec.options.get("completion", description.completion_column))
    if spec.reward in REWARDS:
        description = replace(description, role=REWARDS[spec.reward].role, builtin=True)
        with contextlib.suppress(SpecError):
            description = bind_builtin(description.spec, REWARDS[spec.reward])[0].description
    with contextlib.suppress(ValueError, TypeError):
        role = Role(entry.get("role") or spec.options.get("role") or description.role)
        description = replace(description, role=role, floor=float(entry.get("floor") or description.floor))
    return description
