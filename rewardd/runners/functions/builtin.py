"""The built-in rewards as a program for a fork server."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from trainer_client.contract.descriptions import Role
from trainer_client.contract.results import Status

from ...rewards.definition import Definition, Unusable
from ...rewards.options import PassFail
from ...rewards.table import REWARDS
from ..seam import clip
from .binding import PROMPT_END
from .exchange import Item, Packed, Setup, bad_input, columns_of


class Builtins:
    """The rewards that share one `preload`."""

    info = None

    def __init__(self, preload: Callable[[], None] | None) -> None:
        self._definitions = [each for each in REWARDS.values() if each.preload is preload]
        if preload:
            preload()
        for _ in range(10):  # The interpreter specialises code that has run, and every child inherits that.
            self.rehearse()

    def rehearse(self) -> None:
        for definition in self._definitions:
            for completion, fields in definition.rehearsal:
                score = _scorer(definition, {}, list(fields))
                score([(completion, None, *map(json.dumps, fields.values()))])

    def start(self, setup: Any) -> Callable[[Sequence[Item]], list[Packed]]:
        given = msgspec.convert(setup, Setup)
        return _scorer(REWARDS[given.reward], given.options, given.columns)


def _scorer(
    definition: Definition[Any], given: dict[str, Any], names: list[str]
) -> Callable[[Sequence[Item]], list[Packed]]:
    options, function = msgspec.convert(given, definition.options), definition.function
    assert function is not None
    pass_fail, says_correct = isinstance(options, PassFail), definition.role is Role.CORRECTNESS

    def score(items: Sequence[Item]) -> list[Packed]:
        [item] = items
        try:
            fields = columns_of(item, names)
            prompt = fields.pop(PROMPT_END.name, fields.get("prompt"))
            result = function(options.reply(item[0], item[1], prompt), options, **fields)
        except Unusable as error:
            return [bad_input(error)]
        reward, correct = result.reward, result.correct
        if pass_fail and reward is not None and result.status is Status.OK:
            correct = reward >= 1 if says_correct and correct is None else correct
            reward = options.scaled(reward)
        reason = result.reason and clip(result.reason)
        detail = clip(result.detail) if result.detail else reason
        extras = json.dumps(result.extras) if result.extras else ""
        return [Packed(reward, result.status, result.answer and clip(result.answer), detail, extras, reason, correct)]

    return score
