"""Scores a made-up run with the log on, and reports on it. Three faults are planted for the report to find."""

import logging
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

from trainer_client import Client

FOLDER = Path("outputs/demo")
STEPS, PROMPTS_PER_STEP, GROUP_SIZE = 120, 8, 8
COLLAPSE_STEP = 95


def problem(first: int, second: int) -> dict[str, str]:
    gold = 398 if (first, second) == (17, 23) else first * second  # The first fault is one wrong gold.
    return {"prompt": f"What is {first} times {second}?", "solution": str(gold)}


def completion(step: int, first: int, second: int) -> str:
    """What a policy might write. It never uses answer tags, which is the second fault."""
    if random.random() < (step - COLLAPSE_STEP) / 4:  # The third is that it learns to give one answer.
        return r"<think>It is the usual number.</think> \boxed{42}"
    thoughts = f"<think>{first} times {second} is {first} times {second - 1}, plus {first}. "
    checks = random.random() < step / COLLAPSE_STEP  # A habit that pays, for the viewer's search to find.
    thoughts += f"Let me check by the last digits, {first % 10} and {second % 10}. " * checks
    if random.random() < 0.05:
        return thoughts + "But wait, let me"
    skill = 0.3 + 0.2 * step / COLLAPSE_STEP + 0.35 * checks + (20 - first) / 50
    answer = first * second + (0 if random.random() < skill else random.randint(1, 40))
    return rf"{thoughts}</think> The answer is \boxed{{{answer}}}."


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    os.environ["REWARDD_LOG"] = str(FOLDER / "log")  # The service that the client starts reads this.
    logging.getLogger("rewardd").setLevel(logging.ERROR)  # The report says all that the warnings would.
    random.seed(0)
    factors = [(first, second) for first in range(12, 28) for second in range(21, 33)]
    random.shuffle(factors)
    with Client() as client:
        for step in range(STEPS):
            chosen = [factors[(step * PROMPTS_PER_STEP + n) % len(factors)] for n in range(PROMPTS_PER_STEP)]
            items = [problem(*pair) | {"completion": completion(step, *pair)} for pair in chosen * GROUP_SIZE]
            client.score(items, ["accuracy", "format"], step=step)
    time.sleep(2)  # The log is at most this far behind.
    report = ["report", str(FOLDER / "log"), "--html", str(FOLDER / "report.html")]
    subprocess.run([sys.executable, "-m", "rewardd", *report], check=True)


if __name__ == "__main__":
    main()
