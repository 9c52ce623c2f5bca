"""Rewards that R1 recipes add to the main ones."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, Literal

from .accuracy import Form, accuracy, check_accuracy
from .accuracy_styles import Style
from .answers.locate import Require
from .reply import Reply, Unusable, Verdict


def tag_count(reply: Reply, *, style: Literal["open-r1"] | None = None) -> Verdict:
    tags = reply.tags
    marks: tuple[str, ...] = tags
    text = reply.text
    if style:
        marks = (f"{tags[0]}\n", f"\n{tags[1]}\n", f"\n{tags[2]}\n", f"\n{tags[3]}")
        text = f"{tags.think_open}\n{reply.content}" if reply.prefilled else reply.content
    missed = [mark.strip() for mark in marks if text.count(mark) != 1]
    return Verdict(1 - len(missed) / 4, "", f"not exactly once: {' '.join(missed)}" if missed else "")


def cosine(
    reply: Reply,
    solution: Any,
    completion_ids: Any = None,
    *,
    max_len: int,
    min_value_wrong: float = -1.0,
    max_value_wrong: float = -0.5,
    min_value_correct: float = 0.5,
    max_value_correct: float = 1.0,
    length: Literal["tokens", "chars"] = "tokens",
    style: Style | None = None,
    require: Require | None = None,
    rel_tol: float = 0.0,
    form: Form = "any",
) -> Verdict:
    """A right answer is worth more the shorter it is, and a wrong one costs less the longer it is."""
    size = len(reply.content) + len(reply.reasoning or "") if length == "chars" else _tokens(completion_ids)
    verdict = accuracy(reply, solution, style=style, require=require, rel_tol=rel_tol, form=form)
    short, long = (max_value_correct, min_value_correct) if verdict.reward else (min_value_wrong, max_value_wrong)
    shortness = (1 + math.cos(math.pi * min(size / max_len, 1))) / 2
    return verdict._replace(reward=long + (short - long) * shortness, correct=bool(verdict.reward))


def cosine_floor(options: Mapping[str, Any]) -> float:
    values = {**(cosine.__kwdefaults__ or {}), **options}
    return float(min(value for key, value in values.items() if "_value_" in key))


def cosine_unread(options: Mapping[str, Any]) -> set[str]:
    return {"completion_ids"} if options.get("length") == "chars" else set()


def check_cosine(options: Mapping[str, Any]) -> None:
    check_accuracy(options)
    if options["max_len"] < 1:
        raise ValueError("max_len must be at least 1. Give the trainer's longest completion.")


def _tokens(completion_ids: Any) -> int:
    """The client sends only the count."""
    if not isinstance(completion_ids, int | list):
        raise Unusable("completion_ids must be a list of tokens, or their number. Or set length=chars")
    return completion_ids if isinstance(completion_ids, int) else len(completion_ids)
