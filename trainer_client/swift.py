"""Rewards for ms-swift. Importing this file registers `rewardd_accuracy`, `rewardd_format` and `rewardd_countdown`."""

from collections.abc import Mapping, Sequence
from typing import Any

from .trl import reward

try:
    from swift.rewards import ORM, orms
except ImportError:  # This is its name in ms-swift 3.
    from swift.plugin import ORM, orms

__all__ = ["register"]

Messages = Sequence[Mapping[str, Any]]


def register(name: str, spec: str) -> None:
    """Makes a spec available as `--reward_funcs NAME`, and logged under that name."""
    function = reward(spec)

    def score(self: object, completions: Sequence[str], **columns: Any) -> list[float | None]:
        if tokens := columns.get("response_token_ids"):
            # ms-swift gives either a list of tokens for each turn, or one flat list.
            columns["completion_ids"] = [
                [token for turn in ids for token in turn] if ids and isinstance(ids[0], list) else ids for ids in tokens
            ]
        if conversations := columns.get("messages"):
            missing = [None] * len(conversations)
            starts = list(
                map(_rollout_start, conversations, columns.get("rollout_infos") or missing, tokens or missing)
            )
            columns.setdefault("prompts", [messages[:at] for messages, at in zip(conversations, starts, strict=True)])
            return function(list(map(_rollout, completions, conversations, starts)), **columns)
        return function(completions, **columns)

    orms[name] = type(name, (ORM,), {"__call__": score})


def _rollout_start(messages: Messages, infos: Mapping[str, Any] | None, tokens: Sequence[Any] | None) -> int:
    """Where the prompt ends. It may hold examples of the assistant's turns, so the rollout's own are counted."""
    replies = [at for at, message in enumerate(messages) if message.get("role") == "assistant"]
    count = (infos or {}).get("num_turns") or (len(tokens) if tokens and isinstance(tokens[0], list) else 0)
    if count and replies:
        return replies[-min(count, len(replies))]
    asked = [at for at, message in enumerate(messages[:-1]) if message.get("role") in ("system", "user")]
    return asked[-1] + 1 if asked else 0


def _rollout(last: str, messages: Messages, start: int) -> str | Messages:
    """ms-swift passes only the last message as the completion."""
    if start >= len(messages) - 1:
        return last
    return [{**turn, "role": "tool"} if turn.get("role") == "tool_response" else turn for turn in messages[start:]]


for _name in ("accuracy", "format", "countdown"):
    register(f"rewardd_{_name}", _name)
