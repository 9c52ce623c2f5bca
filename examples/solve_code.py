"""Programming problems that are graded by their tests, as in open-r1."""

from typing import Any

import recipe
import tiny

TASKS = {"Double": "2*n", "Square": "n*n"}


def prompted(row: recipe.Row) -> recipe.Row:
    language = "C++" if row.get("language") == "cpp" else "Python"
    instruction = f"{recipe.INSTRUCTION} The answer is one {language} program, in a fenced block."
    problem = row.get("problem_statement") or row["prompt"]
    return {"prompt": [{"role": "system", "content": instruction}, {"role": "user", "content": problem}]}


def tiny_rows() -> list[recipe.Row]:
    def row(task: str, outputs: dict[int, int]) -> recipe.Row:
        cases = [{"type": "stdin_stdout", "input": f"{n}\n", "output": f"{out}\n"} for n, out in outputs.items()]
        return {"problem_statement": task, "verification_info": {"language": "python", "test_cases": cases}}

    return [row("Double", {3: 6, 5: 10}), row("Square", {3: 9, 5: 25})] * 100


def tiny_model() -> Any:
    programs = [f"n=int(input());print({formula})" for formula in TASKS.values()] + ["exit(0)", "print(6)"]
    return tiny.language_model([*TASKS, *(f"<answer>{program}</answer>" for program in programs)])


if __name__ == "__main__":
    recipe.train(prompted, tiny_rows, tiny_model)
