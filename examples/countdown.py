"""Countdown, as in mini-R1: reach a target from a few numbers."""

from typing import Any

import recipe
import tiny

TASKS = {"2+3": ([2, 3], 5), "2*3": ([2, 3], 6), "7-3": ([3, 7], 4), "6/2": ([2, 6], 3)}


def prompted(row: recipe.Row) -> recipe.Row:
    task = f"Write an expression that uses each of {row['nums']} once, with only + - * /, and equals {row['target']}"
    return {"prompt": [{"role": "user", "content": f"{recipe.INSTRUCTION} {task}"}]}


def tiny_rows() -> list[recipe.Row]:
    return [{"nums": nums, "target": target} for nums, target in TASKS.values()] * 50


def tiny_model() -> Any:
    model, tokenizer = tiny.language_model([*"3456", *map(tiny.answer, TASKS)])
    # It reads only the target. Among thirty words that it does not know, it would learn the format and no more.
    tokenizer.chat_template = "{{ messages[-1].content.split()[-1] }}"
    return model, tokenizer


if __name__ == "__main__":
    recipe.train(prompted, tiny_rows, tiny_model)
