"""Mathematics, code, instructions and tool calls in one run. configs/mixed_rewards.yaml sends each row to its reward.

A dataset needs `data_source`, `problem` and `solution`, as in mixed_tasks.jsonl. Each `solution` is text, since a
column has one type. That file's `completion` is a right reply, for the tiny model to learn.
"""

import json
from pathlib import Path
from typing import Any

import recipe
import tiny

TASKS = [json.loads(line) for line in Path(__file__).with_name("mixed_tasks.jsonl").read_text().splitlines()]
HOW_TO_ANSWER = {
    "math": " Put the final answer in \\boxed{}.",
    "code": " Give a Python program in a fenced block.",
    "tools": ' Write each call as <tool_call>{"name": ..., "arguments": {...}}</tool_call>.',
}


def prompted(row: recipe.Row) -> recipe.Row:
    return {"prompt": [{"role": "user", "content": row["problem"] + HOW_TO_ANSWER.get(row["data_source"], "")}]}


def tiny_rows() -> list[recipe.Row]:
    return [{column: task[column] for column in ("data_source", "problem", "solution")} for task in TASKS] * 50


def tiny_model() -> Any:
    # It knows the word that ends each kind of prompt, and so can tell them apart.
    last_words = [prompted(task)["prompt"][0]["content"].split()[-1] for task in TASKS]
    return tiny.language_model([*last_words, *(task["completion"] for task in TASKS)])


if __name__ == "__main__":
    recipe.train(prompted, tiny_rows, tiny_model)
