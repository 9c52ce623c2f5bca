"""Rewards for ms-swift. Importing this file registers `rewardd_accuracy`, `rewardd_format` and `rewardd_countdown`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .trl import reward

try:
    from swift.rewards import ORM, orms
except ImportError:  # This is its name in ms-swift 3.
    from swift.plugin import ORM, orms

__all__ = ["register"]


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
            columns.setdefault("prompts", [messages[:-1] for messages in conversations])
        return function(completions, **columns)

    orms[name] = type(name, (ORM,), {"__call__": score})


for _name in ("accuracy", "format", "countdown"):
    register(f"rewardd_{_name}", _name)
