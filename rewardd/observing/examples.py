"""Whole items, kept to be shown."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from trainer_client.contract.columns import ABSENT, lookup, split_completion
from trainer_client.contract.descriptions import Description
from trainer_client.contract.results import Result

# The names under which trainers, datasets and the log keep an item's texts.
COMPLETION_COLUMNS = ("completion", "output", "response")
PROMPT_COLUMNS = ("prompt", "input", "problem", "question")
_GOLD_COLUMNS = "solution|ground_truth|reward_model.ground_truth|gts|gold|answer|label|target"


@dataclass(frozen=True, eq=False)
class Example:
    """An item as a row that `score` can read, with what one reward said of it."""

    row: Mapping[str, Any]
    description: Description
    result: Result
    step: int | None = None
    time: float | None = None
    place: str = ""  # Where the row is in the files that were read.

    @property
    def completion(self) -> str:
        return as_text(first_of(self.row, self.description.completion_column, *COMPLETION_COLUMNS))

    @property
    def prompt(self) -> str:
        return as_text(first_of(self.row, *PROMPT_COLUMNS))

    @property
    def gold(self) -> str:
        return gold_of(self.row, self.description)

    @property
    def replay(self) -> str:
        """A shell command that scores it again. The row is one line of ASCII, so it cannot end the quotation."""
        spec = shlex.quote(self.description.spec.portable)
        return f"rewardd score - --reward {spec} --output - <<'ROW'\n{json.dumps(self.row, default=str)}\nROW"

    @cached_property
    def size(self) -> int:
        return sum(len(value if isinstance(value, str) else repr(value)) for value in self.row.values())


def first_of(row: Mapping[str, Any], *columns: str) -> Any:
    return next((row[column] for column in columns if row.get(column) is not None), None)


def gold_of(row: Mapping[str, Any], description: Description) -> str:
    named = description.spec.options.get("solution")
    gold = lookup(row, named or ("solution" if row.get("solution") is not None else _GOLD_COLUMNS))
    return "" if gold is ABSENT or gold is None else gold if isinstance(gold, str) else _as_json(gold)


def as_text(value: Any) -> str:
    """A prompt or a completion for people to read. Of several messages, each is headed by its role."""
    if value is None or isinstance(value, str):
        return value or ""
    messages = [value] if isinstance(value, Mapping) else value
    if not (isinstance(messages, list) and all(isinstance(message, Mapping) for message in messages)):
        return _as_json(value)
    if len(messages) == 1:
        return _message_text(messages[0])
    return "\n\n".join(f"[{message.get('role')}]\n{_message_text(message)}" for message in messages)


def _message_text(message: Mapping[str, Any]) -> str:
    try:
        content, reasoning = split_completion({**message, "role": "assistant"}) or (_as_json(message), None)
    except TypeError:  # A part's text is not text.
        return _as_json(message)
    calls = _as_json(message["tool_calls"]) if message.get("tool_calls") else ""
    return "\n".join(filter(None, (reasoning and f"<think>{reasoning}</think>", content, calls)))


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
