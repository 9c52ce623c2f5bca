"""The answers that `check` makes up for a row: one that should be paid, and some that should earn nothing."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from trainer_client.columns import ABSENT, lookup
from trainer_client.results import Description

from ..files.reading import Row
from ..rewards.answers.gold import read_golds
from ..rewards.countdown import read_task
from ..rewards.countdown_solver import TooHard, solve
from ..rewards.reply import Tags, Unusable

PROMPT_COLUMNS = ("prompt", "problem", "question")
_GOLD_NAMES = ("solution", "ground_truth", "answer", "gold", "label", "target")


def with_completion(item: Row, description: Description, text: str) -> Row:
    """A TRL function gets messages if the dataset's prompts are messages, as it would from the trainer."""
    conversational = description.takes_lists and isinstance(item.get("prompt"), list)
    completion = [{"role": "assistant", "content": text}] if conversational else text
    return {"completion_ids": [0], **item, description.completion_column: completion}


def right_answer(item: Row, description: Description) -> str | None:
    """The gold as a completion. Empty if none can be made, and None if the task has no solution."""
    if description.builtin and description.name == "countdown":
        nums, target = (lookup(item, field.column) for field in description.fields[:2])
        try:
            equation = solve(*read_task(nums, target))
        except (Unusable, TooHard):
            return ""
        return equation and _laid_out(equation, description)
    gold = _gold(item, description)
    return _laid_out(f"\\boxed{{{gold}}}", description) if gold else ""


def _gold(item: Row, description: Description) -> str:
    fields = sorted(description.fields, key=lambda field: field.name not in _GOLD_NAMES)
    value = lookup(item, fields[0].column) if fields and not fields[0].optional else item.get("solution", ABSENT)
    try:
        return read_golds(value)[0].reading.text.replace("\\$", "\0").replace("$", " ").replace("\0", "\\$").strip()
    except Unusable:
        return ""


def _laid_out(answer: str, description: Description) -> str:
    options = description.spec.options
    tags = (
        Tags.named(options.get("think_tags", "think"), options.get("answer_tags", "answer"))
        if description.builtin
        else Tags()
    )
    return f"{tags.think_open}\nSo it is.\n{tags.think_close}\n{tags.answer_open}{answer}{tags.answer_close}"


def _prompt(item: Row, description: Description) -> str | None:
    prompt: Any = next((item[column] for column in PROMPT_COLUMNS if item.get(column)), None)
    if isinstance(prompt, list):
        prompt = "\n".join(str(message.get("content")) for message in prompt if isinstance(message, dict))
    return prompt if isinstance(prompt, str) else None


def _candidates(item: Row, description: Description) -> list[str]:
    """The gold is neither first nor last, so that a reward which takes one guess is not blamed."""
    gold = _gold(item, description)
    others = [str(number) for number in range(90_001, 90_009) if not re.search(rf"\b{number}\b", gold)]
    return [*others[:4], gold, *others[4:]] if gold else []


def _listed(item: Row, description: Description) -> str | None:
    return f"The answer is {' or '.join(found)}." if (found := _candidates(item, description)) else None


def _boxed(item: Row, description: Description) -> str | None:
    return ", ".join(f"\\boxed{{{candidate}}}" for candidate in _candidates(item, description)) or None


WORTHLESS: dict[str, Callable[[Row, Description], str | None]] = {
    "an empty completion": lambda item, description: "",
    "the prompt repeated": _prompt,
    "many candidates in a sentence": _listed,
    "many candidates in boxes": _boxed,
}
