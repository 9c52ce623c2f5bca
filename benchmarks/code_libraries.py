"""Scores BigCodeBench's solutions in both modes, with their packages granted, and says what is left unpaid."""

import argparse
import re
import time
from collections import Counter
from pathlib import Path

from benchmarks.code_agreement import Row, rows_of, scored
from benchmarks.measure import cpu_seconds
from tests.harness import Server
from trainer_client import Result

PACKAGES = "pandas,scipy,scikit-learn,matplotlib,seaborn"
SHORT_PROGRAMS = 300


def report(mode: str, rows: list[Row], results: list[Result]) -> None:
    pairs = list(zip(rows, results, strict=True))
    for row, result in pairs:
        if result.correct != row["label"] and (mode == "together" or result.status == "ok"):
            print(f"  {row['problem']}: labelled {row['label']}, {result.reason or 'paid'} {result.detail!a}")
    right = Counter(result.reward for row, result in pairs if row["label"])
    shares = ", ".join(f"{right[reward] / right.total():.1%} get {reward}" for reward in (1.0, 0.0, None))
    agreeing = sum(result.correct == row["label"] for row, result in pairs)
    print(f"{mode}: {agreeing / len(rows):.1%} of {len(rows)} labels agree. Of the right programs, {shares}.")
    refusals = (result.detail for row, result in pairs if row["label"] and result.reward is None)
    print(
        f"  Refused: {Counter(re.sub(r'(?<=patch) .*|, so they.*', '', detail) for detail in refusals).most_common()}"
    )


def short_program_seconds(*flags: str) -> float:
    """The CPU time that a program which imports nothing costs a service."""
    tests = {"inputs": ["1", "2", "3"], "outputs": ["1", "2", "3"]}
    rows = [{"completion": f"```python\nprint(input())  # {n}\n```", "tests": tests} for n in range(SHORT_PROGRAMS)]
    with Server(*flags) as server, server.client() as client:
        scored(client, rows[:32])
        before = cpu_seconds(server.process)
        assert all(result.correct for result in scored(client, rows))
        return (cpu_seconds(server.process) - before) / len(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take only every nth row")
    parser.add_argument("--only", choices=("together", "apart", "cost"))
    arguments = parser.parse_args()
    rows = rows_of(arguments.file)[:: arguments.every]
    with Server(f"--packages={PACKAGES}") as server, server.client() as client:
        for mode in (mode for mode in ("together", "apart") if arguments.only in (None, mode)):
            began, before = time.perf_counter(), cpu_seconds(server.process)
            report(mode, rows, scored(client, rows, f"code:mode={mode}"))
            cpu = (cpu_seconds(server.process) - before) / len(rows)
            print(f"  {time.perf_counter() - began:.0f} s, and {cpu:.2f} s of CPU a row, the jails' starts included.")
    if arguments.only in (None, "cost"):
        plain, granted = short_program_seconds(), short_program_seconds("--packages=pandas")
        print(f"A program that imports nothing: {1000 * plain:.1f} ms of CPU, and {1000 * granted:.1f} with pandas.")


if __name__ == "__main__":
    main()
