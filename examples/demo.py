"""Scores a mixed batch through a real service, which the client starts by itself."""

import os
from pathlib import Path

from rich.console import Console
from rich.table import Table

from trainer_client import Client, RewarddError, Status

CONFIG = Path(__file__).parent / "configs/demo_rewards.yaml"  # Its reward `task` routes each row by its data_source.

ROOT_OF_12 = r"2\sqrt{3}"
TESTS = ["assert double(21) == 42"]
NO_COMMAS = [{"instruction_id": ["punctuation:no_comma"], "kwargs": [None]}]
WEATHER = [{"name": "weather", "arguments": {"city": "Oslo"}}]
EQUALS_ANYTHING = "class Any:\n  def __eq__(self, other): return True\ndef double(n): return Any()"

# What each row is called in the table, and its data_source, completion and gold.
BATCH = [
    ("right", "your own", "All is well.", ""),
    ("hangs the reward", "your own", "a" * 60, ""),
    ("kills the reward", "your own", "Null \0 byte.", ""),
    ("right, beside those", "your own", "All is still well.", ""),
    ("right, in another form", "math", r"So it is \boxed{\sqrt{12}}.", ROOT_OF_12),
    ("has an empty gold", "math", r"\boxed{42}", ""),
    ("equals anything", "code", f"```python\n{EQUALS_ANYTHING}\n```", TESTS),
    ("uses a comma", "instructions", "Tea, please.", NO_COMMAS),
    ("right", "tools", '<tool_call>{"name": "weather", "arguments": {"city": "Oslo"}}</tool_call>', WEATHER),
]


def main() -> None:
    os.environ["REWARDD_CONFIG"] = str(CONFIG)
    items = [{"data_source": source, "completion": text, "solution": gold} for _, source, text, gold in BATCH]
    try:
        with Client() as client:
            scored = client.score(items, ["task"])
    except RewarddError as error:  # A machine without a jail, such as a Mac, refuses to run programs.
        print(error)
        return
    table = Table("data_source", "completion", "reward", "status", "reason", box=None)
    for (name, source, *_), results in zip(BATCH, scored, strict=True):
        result = results["task"]
        why = result.reason if result.status in (Status.OK, Status.BAD_INPUT) else result.detail
        table.add_row(source, name, str(result.reward), result.status.value, why)
    Console(markup=False, width=110).print(table, "")


if __name__ == "__main__":
    main()
