"""Made-up training runs, healthy unless a fault is asked for."""

import contextlib
import io
import json
import random
from dataclasses import dataclass

from rewardd.cli.report import report_files
from rewardd.files.folders import Tables

WRONG_GOLD, TRUE_ANSWER, ONE_ANSWER = "777001", "777002", "424242"


@dataclass
class MadeUpRun:
    steps: int = 40
    prompts_per_step: int = 8
    group_size: int = 8
    dataset: int = 10_000  # A run that needs more prompts than this goes through them again.
    options: tuple[str, ...] = ()  # With these, every gold and every answer is one of them.
    mistakes: int = 50  # How many wrong answers a prompt has.
    skill: tuple[float, float] = (0.3, 0.7)  # The share of right answers, at the start and at the end.
    hard: float = 0.0  # The share of prompts that are never solved.
    dead_format: bool = False
    wrong_gold: bool = False
    collapse: float = 0.0  # The share of the run, at its end, in which the policy gives one answer.
    seed: int = 0

    def __iter__(self):
        """Yields each step's items."""
        self._random = random.Random(self.seed)
        for step in range(self.steps):
            numbers = [(step * self.prompts_per_step + n) % self.dataset for n in range(self.prompts_per_step)]
            yield [item for number in numbers for item in self._group(step, number)]

    def _group(self, step, number):
        fixed, chance = random.Random(f"{self.seed} {number}"), self._random
        truth = fixed.choice(self.options) if self.options else str(fixed.randrange(100, 10_000))
        start, end = self.skill
        skill = (
            0 if fixed.random() < self.hard else start + (end - start) * step / self.steps + fixed.uniform(-0.2, 0.2)
        )
        gold = truth
        if self.wrong_gold and number == 3:
            gold, truth, skill = WRONG_GOLD, TRUE_ANSWER, 1
        for _ in range(self.group_size):
            if step >= (1 - self.collapse) * self.steps:
                answer = self.options[0] if self.options else ONE_ANSWER
            elif chance.random() < skill:
                answer = truth
            elif self.options:
                answer = chance.choice([option for option in self.options if option != truth])
            else:
                answer = str(int(truth) + chance.randint(1, self.mistakes))
            thinking = f"Let me see{'.' * chance.randrange(40)}"
            laid_out = not self.dead_format and chance.random() > 0.1
            completion = f"{f'<think>{thinking}</think>' if laid_out else thinking}<answer>{answer}</answer>"
            yield {"prompt": f"Problem {number}?", "completion": completion, "solution": gold}


def scored_row(item, **columns):
    """The item as `score` would write it for accuracy and format. This is much quicker than a service."""
    answer = item["completion"].partition("<answer>")[2].removesuffix("</answer>")
    right, laid_out = answer == item["solution"], item["completion"].startswith("<think>")
    rewards = {
        "accuracy": {
            "reward": float(right),
            "answer": answer,
            "correct": right,
            "detail": "" if right else "it differs",
        },
        "format": {"reward": float(laid_out), "detail": "" if laid_out else "no think block"},
    }
    return {**item, **columns, "rewards": rewards}


def save(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def report_on(*paths, by=None, html=None, prompts=None):
    """What `rewardd report --json` prints, without the cost of starting it."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        report_files(list(paths), by, html, True, prompts)
    return json.loads(printed.getvalue())


def found(report):
    return sorted((finding["kind"], finding["reward"]) for finding in report["findings"])


def logged_lines(folder):
    return sum(path.read_bytes().count(b"\n") for path in folder.glob("*.jsonl"))


def logged_rows(folder):
    return [row for batch in Tables([folder]).batches() for row in batch]
