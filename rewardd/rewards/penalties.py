"""overlong and repetition: penalties that rest at 0 while a completion behaves."""

import itertools
from collections.abc import Hashable, Sequence
from typing import Literal

from trainer_client.contract.descriptions import MESSAGES_FIELD, Field, Role
from trainer_client.contract.results import Result

from .definition import Definition, Unusable
from .json_values import Json
from .options import Options
from .reading import written
from .reply import Reply
from .shaping import LENGTH_FIELDS, length_of


class OverlongOptions(Options, frozen=True, kw_only=True):
    max_len: int
    cache: int
    length: Literal["tokens", "chars"] = "tokens"

    def __post_init__(self) -> None:
        if self.max_len < 1:
            raise ValueError("max_len must be at least 1. Give the trainer's longest completion.")
        if not 0 <= self.cache <= self.max_len:
            raise ValueError("cache must be from 0 to max_len. Give the length over which the penalty grows.")


def overlong(reply: Reply, options: OverlongOptions, completion_ids: Json = None, messages: Json = None) -> Result:
    length = length_of(reply._replace(messages=messages), options.length, completion_ids)
    free = options.max_len - options.cache
    if length <= free:
        return Result(0.0)
    penalty = -1.0 if length > options.max_len else (free - length) / options.cache
    return Result(penalty, reason="too long", detail=f"{length:,} {options.length}, of which {free:,} are free")


class RepetitionOptions(Options, frozen=True, kw_only=True):
    ngram_size: int = 3
    max_penalty: float = -1.0
    unit: Literal["tokens", "words"] = "tokens"

    def __post_init__(self) -> None:
        if self.ngram_size < 1:
            raise ValueError("ngram_size must be at least 1.")
        if self.max_penalty > 0:
            raise ValueError(f"a positive max_penalty would pay for repeating. Write -{self.max_penalty}.")


def repetition(reply: Reply, options: RepetitionOptions, completion_ids: Json = None, messages: Json = None) -> Result:
    in_words = options.unit == "words"
    units = " ".join(written(reply._replace(messages=messages))).lower().split() if in_words else _ids(completion_ids)
    if (count := len(units) - options.ngram_size + 1) < 1:
        return Result(0.0)
    shifted = (itertools.islice(units, start, None) for start in range(options.ngram_size))
    if (distinct := len(set(zip(*shifted, strict=False)))) == count:
        return Result(0.0)
    detail = f"{count - distinct:,} of {count:,} n-grams are repeats"
    return Result((1 - distinct / count) * options.max_penalty, reason="repeats itself", detail=detail)


def _ids(completion_ids: Json) -> Sequence[Hashable]:
    if not isinstance(completion_ids, list) or not set(map(type, completion_ids)) <= {int}:
        raise Unusable("completion_ids must be a list of token ids. Or set unit=words")
    return completion_ids  # type: ignore[return-value]


OVERLONG = Definition(
    name="overlong",
    role=Role.SHAPING,
    function=overlong,
    options=OverlongOptions,
    fields=LENGTH_FIELDS,
    unread=lambda options: {"completion_ids" if options.length == "chars" else "messages"},
    floor=lambda options: -1.0,
)

REPETITION = Definition(
    name="repetition",
    role=Role.SHAPING,
    function=repetition,
    options=RepetitionOptions,
    fields=(Field("completion_ids", "completion_ids"), MESSAGES_FIELD),
    unread=lambda options: {"completion_ids" if options.unit == "words" else "messages"},
    floor=lambda options: options.max_penalty,
)
