"""Scores a small batch through a real service, which the client starts by itself."""

from rich.console import Console
from rich.table import Table

from trainer_client import Client, SpecError


def laid_out(answer: str) -> str:
    return f"<think>Let me see.</think><answer>{answer}</answer>"


BATCH = {
    "right": (laid_out(r"\boxed{\sqrt{12}}"), r"2\sqrt{3}"),
    "wrong": (laid_out(r"\boxed{2}"), r"2\sqrt{3}"),
    "badly formatted": ("Half of 84 is **42**.", "42"),
    "hedged": (laid_out(r"\boxed{41} or \boxed{42}"), "42"),
    "empty gold": (laid_out(r"\boxed{42}"), ""),
    "hangs sympy": (laid_out(r"\boxed{9^{9^{9^{9}}}}"), "42"),
}
# The style scores as TRL's own reward does, through sympy, and so meets the deadline.
SPECS = {"accuracy": "accuracy", "format": "format", "TRL's way": "accuracy:style=trl,timeout=2"}

TEST = "assert double(21) == 42"
PROGRAMS = {
    "right": "def double(n): return n + n",
    "exits with 0": "exit(0)",
    "equals anything": "class Any:\n  def __eq__(self, other): return True\ndef double(n): return Any()",
}


def answers(client: Client) -> Table:
    rows = client.score([{"completion": text, "solution": gold} for text, gold in BATCH.values()], list(SPECS.values()))
    table = Table("completion", "answer read", "gold", *SPECS, box=None)
    for (name, (_, gold)), results in zip(BATCH.items(), rows, strict=True):
        table.add_row(name, results["accuracy"].answer, gold, *(f"{r.reward} {r.status}" for r in results.values()))
    return table


def programs(client: Client) -> Table | str:
    items = [{"completion": laid_out(program), "tests": [TEST]} for program in PROGRAMS.values()]
    try:
        rows = client.score(items, ["code"])
    except SpecError as error:  # This machine has no jail, as on macOS.
        return str(error)
    table = Table("program", "test", "verdict", "code", box=None)
    for name, results in zip(PROGRAMS, rows, strict=True):
        result = results["code"]
        table.add_row(name, TEST, result.extras["verdict"], f"{result.reward} {result.status}")
    return table


def main() -> None:
    with Client() as client:
        Console(markup=False, width=100).print(answers(client), "", programs(client))


if __name__ == "__main__":
    main()
