"""The built-in rewards as a program for a fork server."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from trainer_client.contract.descriptions import Role
from trainer_client.contract.results import Status

from ...rewards.definition import Definition, Unusable
from ...rewards.options import PassFail
from ...rewards.reply import Reply
from ...rewards.table import REWARDS
from ...sandbox.messages import Slice
from ..seam import clip
from .binding import PROMPT_END
from .exchange import Item, Packed, Setup, bad_input, columns_of


class Builtins:
    """The rewards that share one `preload`."""

    info = None

    def __init__(self, preload: Callable[[], None] | None) -> None:
        if preload:
            preload()
        self.rehearsals: Sequence[Slice] = [
            _rehearsal(definition.name, completion, fields)
            for definition in REWARDS.values()
            if definition.preload is preload
            for completion, fields in definition.rehearsal
        ]

    def start(self, setup: object) -> Callable[[Sequence[Item]], list[Packed]]:
        given = msgspec.convert(setup, Setup)
        return _scorer(REWARDS[given.reward], given.options, given.columns)


def _rehearsal(reward: str, completion: str, fields: Mapping[str, Any]) -> Slice:
    item = completion, None, *map(json.dumps, fields.values())
    return Slice(Setup(reward, {}, list(fields), ""), 0, [[item]])


def _scorer(
    definition: Definition[Any], given: dict[str, Any], names: list[str]
) -> Callable[[Sequence[Item]], list[Packed]]:
    options = msgspec.convert(given, definition.options)
    pass_fail, says_correct = isinstance(options, PassFail), definition.role is Role.CORRECTNESS
    plain = options.reply("", None, None)[2:]  # This much is the same for all items that have no prompt.
    ok = Status.OK

    def score(items: Sequence[Item]) -> list[Packed]:
        [item] = items
        try:
            fields = columns_of(item, names)
            prompt = fields.pop(PROMPT_END.name, fields.get("prompt"))
            text, thinking = item[0] or "", item[1]
            reply = Reply(text, thinking, *plain) if prompt is None else options.reply(text, thinking, prompt)
            result = definition.score(reply, options, fields)
        except Unusable as error:
            return [bad_input(error)]
        reward, correct = result.reward, result.correct
        if pass_fail and reward is not None and result.status is ok:
            correct = reward >= 1 if says_correct and correct is None else correct
            reward = options.scaled(reward)
        reason = result.reason and clip(result.reason)
        detail = clip(result.detail) if result.detail else reason
        extras = json.dumps(result.extras) if result.extras else ""
        return [Packed(reward, result.status, result.answer and clip(result.answer), detail, extras, reason, correct)]

    return score
