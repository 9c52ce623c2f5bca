"""Runs verl's prime_code over rows, in verl's environment. Usage: code_peer.py ROWS.json RESULT.json WORKERS"""

import json
import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from verl.utils.reward_score.prime_code import compute_score


def timed(row: list[str]) -> tuple[bool, float, float]:
    """Whether it is paid in full, its seconds, and the CPU seconds of all its processes."""
    began, before = time.perf_counter(), sum(os.times()[:4])
    score, _ = compute_score(*row, continuous=True)
    multiprocessing.active_children()  # This reaps them, so that their time is counted.
    return score == 1, time.perf_counter() - began, sum(os.times()[:4]) - before


def main(source: str, target: str, workers: str) -> None:
    with ProcessPoolExecutor(int(workers), multiprocessing.get_context("fork")) as pool:
        Path(target).write_text(json.dumps(list(pool.map(timed, json.loads(Path(source).read_text())))))


if __name__ == "__main__":
    main(*sys.argv[1:])
