"""Rewards that R1 recipes add to the main ones."""

import dataclasses
import math
from typing import Literal

from trainer_client.contract.descriptions import GOLD_FIELD, MESSAGES_FIELD, Extent, Field, Role
from trainer_client.contract.results import Result

from .accuracy.reward import PROBES, AccuracyOptions, accuracy, preload
from .accuracy.styles import version_notices
from .definition import Definition, Unusable
from .options import Options
from .reading import layout_of, written
from .reply import Reply

LENGTH_FIELDS = (Field("completion_ids", "completion_ids", extent=Extent.LENGTH), MESSAGES_FIELD)


class TagCountOptions(Options, frozen=True, kw_only=True):
    style: Literal["open-r1"] | None = None


def tag_count(reply: Reply, options: TagCountOptions) -> Result:
    tags = reply.tags
    marks: tuple[str, ...] = tags
    text = layout_of(reply)
    if options.style:
        marks = (f"{tags[0]}\n", f"\n{tags[1]}\n", f"\n{tags[2]}\n", f"\n{tags[3]}")
        text = f"{tags.think_open}\n{reply.content}" if reply.prefilled else reply.content
    missed = [mark.strip() for mark in marks if text.count(mark) != 1]
    if not missed:
        return Result(1.0)
    detail = f"not exactly once: {' '.join(missed)}"
    return Result(1 - len(missed) / 4, reason="a tag does not come exactly once", detail=detail)


class CosineOptions(AccuracyOptions, frozen=True, kw_only=True):
    max_len: int
    min_value_wrong: float = -1.0
    max_value_wrong: float = -0.5
    min_value_correct: float = 0.5
    max_value_correct: float = 1.0
    length: Literal["tokens", "chars"] = "tokens"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_len < 1:
            raise ValueError("max_len must be at least 1. Give the trainer's longest completion.")
        if (self.wrong, self.right) != (0, 1):
            raise ValueError("cosine has its own scale. Set min_value_wrong and its like, not wrong or right.")


def cosine(
    reply: Reply, options: CosineOptions, solution: object, completion_ids: object = None, messages: object = None
) -> Result:
    """A right answer is worth more the shorter it is, and a wrong one costs less the longer it is."""
    if options.style and options.length == "chars":
        size = len(reply.content) + len(reply.reasoning or "")
    else:
        size = length_of(reply._replace(messages=messages), options.length, completion_ids)
    result = accuracy(reply, options, solution)
    if correct := bool(result.reward):
        short, long = options.max_value_correct, options.min_value_correct
    else:
        short, long = options.min_value_wrong, options.max_value_wrong
    shortness = (1 + math.cos(math.pi * min(size / options.max_len, 1))) / 2
    reward = long + (short - long) * shortness
    return dataclasses.replace(result, reward=reward, correct=correct, extras={"acc": float(correct)})


def length_of(reply: Reply, unit: Literal["tokens", "chars"], completion_ids: object) -> int:
    """Of the tokens, the client sends only the count."""
    if unit == "chars":
        return sum(map(len, written(reply)))
    if not isinstance(completion_ids, int | list):
        raise Unusable("completion_ids must be a list of tokens, or their number. Or set length=chars")
    return completion_ids if isinstance(completion_ids, int) else len(completion_ids)


TAG_COUNT = Definition(name="tag_count", role=Role.LAYOUT, function=tag_count, options=TagCountOptions)

COSINE = Definition(
    name="cosine",
    role=Role.CORRECTNESS,
    function=cosine,
    options=CosineOptions,
    fields=(GOLD_FIELD, *LENGTH_FIELDS),
    unread=lambda options: {"completion_ids" if options.length == "chars" else "messages"},
    floor=lambda o: min(o.min_value_wrong, o.max_value_wrong, o.min_value_correct, o.max_value_correct),
    probes=PROBES,
    preload=preload,
    notices=lambda options: version_notices(options.style),
)
