"""Runs one scorer, as shipped, over a file of rows, in the environment that it is installed in.

Usage: scorer.py trl|verl|SPEC ROWS.json RESULT.json
"""

import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BATCH = 256
Rows = list[dict[str, str]]


def load(name: str) -> Callable[[Rows], list[float | None]]:
    if name == "trl":
        from trl.rewards import accuracy_reward

        return lambda rows: accuracy_reward(
            [[{"content": r["completion"]}] for r in rows], [r["solution"] for r in rows]
        )
    if name == "verl":
        from verl.utils.reward_score.math_verify import compute_score

        threads = ThreadPoolExecutor(8)
        return lambda rows: list(threads.map(lambda row: compute_score(row["completion"], row["solution"]), rows))
    from trainer_client import Client

    client = Client()
    return lambda rows: [results[name].reward for results in client.score(rows, [name])]


def main(name: str, source: str, target: str) -> None:
    score, rows = load(name), json.loads(Path(source).read_text())
    timed = len(rows) - min(BATCH, len(rows) // 10 + 1)  # the last rows are the warm-up
    warm_up = score(rows[timed:])
    rewards, seconds = [], []
    for start in range(0, timed, BATCH):
        began = time.perf_counter()
        rewards += score(rows[start : min(start + BATCH, timed)])
        seconds.append(time.perf_counter() - began)
    Path(target).write_text(json.dumps({"rewards": rewards + warm_up, "seconds": seconds, "timed": timed}))


if __name__ == "__main__":
    main(*sys.argv[1:])
