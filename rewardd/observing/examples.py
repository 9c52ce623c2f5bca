"""Whole items, kept to be shown."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from trainer_client.analytics.tallies import part_spec
from trainer_client.contract.columns import ABSENT, GOLD_COLUMNS, lookup, split_completion
from trainer_client.contract.descriptions import GOLD_FIELD, Description
from trainer_client.contract.results import Result

from ..files.replay import replay_command

# The names under which trainers, datasets and the log keep an item's texts.
COMPLETION_COLUMNS = ("completion", "output", "response")
PROMPT_COLUMNS = ("prompt", "input", "problem", "question")
GROUP_COLUMNS = ("group", "group_id", "uid", "prompt_id", "problem_id")
# Where a line does not say which column held the gold, it is the first of these.
USUAL_GOLDS = (*GOLD_COLUMNS, "gts", "gold", "answer", "label", "target")

_SOLUTION_OPTION = re.compile(r'[:,]\s*solution\s*=\s*"?([^,"]+)')


@dataclass(frozen=True, eq=False)
class Example:
    """A record, with what one reward, or one part of a reward, said of it."""

    row: Mapping[str, Any]
    description: Description
    result: Result
    step: int | None = None
    time: float | None = None
    place: str = ""  # Where the row is in the files that were read.
    item: str = ""  # What the viewer calls its rollout.

    @property
    def completion(self) -> str:
        return as_text(first_of(self.row, self.description.completion_column, *COMPLETION_COLUMNS))

    @property
    def prompt(self) -> str:
        return as_text(first_of(self.row, *PROMPT_COLUMNS))

    @property
    def question(self) -> str:
        """The prompt, or a conversation's last message from the user, or else the name of the group."""
        prompt = first_of(self.row, *PROMPT_COLUMNS)
        if isinstance(prompt, list):
            asked = [message for message in prompt if isinstance(message, Mapping) and message.get("role") == "user"]
            prompt = asked[-1:] or prompt
        named = (f"{column} {self.row[column]}" for column in GROUP_COLUMNS if self.row.get(column) is not None)
        return as_text(prompt) or next(named, "")

    @property
    def gold(self) -> str:
        """The gold that this reward used, or else one that another reward used."""
        used = _gold_columns(self.row.get("rewards"), self.description.spec.portable)
        columns = [column for _, column in sorted(used, key=lambda pair: not pair[0])]
        gold = lookup(self.row, "|".join(columns or USUAL_GOLDS * uses_a_gold(self.description)))
        return "" if gold is ABSENT or gold is None else gold if isinstance(gold, str) else as_json(gold)

    @property
    def replay(self) -> str:
        return replay_command(self.row, self.description.spec.portable)

    @cached_property
    def size(self) -> int:
        return sum(len(value if isinstance(value, str) else repr(value)) for value in self.row.values())


def first_of(row: Mapping[str, Any], *columns: str) -> Any:
    """A file from a spreadsheet may spell a column's name in any letter case."""
    folded = {name.strip().lower(): value for name, value in row.items() if value is not None}
    return next((folded[column.lower()] for column in columns if column.lower() in folded), None)


def uses_a_gold(description: Description) -> bool:
    """Whether a reward may compare an answer with a gold. A program or a puzzle is checked against rules instead."""
    fields = [field.name for field in description.fields]
    return not description.builtin or bool(description.parts) or GOLD_FIELD.name in fields


def _gold_columns(results: object, spec: str, within: bool = False) -> Iterator[tuple[bool, str]]:
    """The gold columns of some stored results, each after whether it belongs to this spec or to a part of it."""
    for key, result in results.items() if isinstance(results, Mapping) else ():
        stored, own = result if isinstance(result, Mapping) else {}, within or part_spec(key) == spec
        # Version 0.2 did not store the column, so only a spec can name it.
        named = _SOLUTION_OPTION.search(key)
        if column := stored.get("gold_column") or (named and named[1]):
            yield own, str(column)
        yield from _gold_columns(stored.get("parts"), spec, own)


def as_text(value: Any) -> str:
    """A prompt or a completion for people to read. Of several messages, each is headed by its role."""
    if value is None or isinstance(value, str):
        return value or ""
    messages = [value] if isinstance(value, Mapping) else value
    if not (isinstance(messages, list) and all(isinstance(message, Mapping) for message in messages)):
        return as_json(value)
    if len(messages) == 1:
        return _message_text(messages[0])
    return "\n\n".join(f"[{message.get('role')}]\n{_message_text(message)}" for message in messages)


def _message_text(message: Mapping[str, Any]) -> str:
    try:
        content, reasoning = split_completion({**message, "role": "assistant"}) or (as_json(message), None)
    except TypeError:  # A part's text is not text.
        return as_json(message)
    calls = as_json(message["tool_calls"]) if message.get("tool_calls") else ""
    closing = "</think>" if content or calls else ""  # With nothing after it, the thinking was cut off.
    return "\n".join(filter(None, (reasoning and f"<think>{reasoning}{closing}", content, calls)))


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
