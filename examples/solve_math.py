"""Competition mathematics, as in open-r1."""

from typing import Any

import recipe
import tiny


def prompted(row: recipe.Row) -> recipe.Row:
    return {"prompt": [{"role": "system", "content": recipe.INSTRUCTION}, {"role": "user", "content": row["problem"]}]}


def tiny_rows() -> list[recipe.Row]:
    return [{"problem": f"Halve {2 * n}", "answer": str(n)} for n in range(1, 5)] * 50


def tiny_model() -> Any:
    return tiny.language_model([*"2468", *map(tiny.answer, "1234")])


if __name__ == "__main__":
    recipe.train(prompted, tiny_rows, tiny_model)
