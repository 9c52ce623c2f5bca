"""Scores contest programs in C++, and compares the CPU time with plain g++, once and for each test."""

import argparse
import contextlib
import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.code_agreement import Row, rows_of, scored
from benchmarks.measure import cpu_seconds
from tests.harness import Server

HEADER = "bits/stdc++.h"


def plain_seconds(row: Row) -> tuple[float, float]:
    """The CPU time of one compile with no jail, and of running the result on every test. The programs are a jury's."""

    def timed(*command: str, given: str = "") -> float:
        before = sum(os.times()[2:4])
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run(command, input=given.encode(), capture_output=True, cwd=folder, timeout=30, check=False)
        return sum(os.times()[2:4]) - before

    with tempfile.TemporaryDirectory() as folder:
        source = row["completion"].partition("\n")[2].rpartition("```")[0]
        compiling = timed("g++", "-std=gnu++17", "-O2", "-x", "c++", "-", "-o", "program", given=source)
        return compiling, sum(timed("./program", given=test["input"]) for test in row["official_tests"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take only every nth program")
    parser.add_argument("--timed", type=int, default=20, help="how many accepted programs to time beside plain g++")
    arguments = parser.parse_args()
    problems = rows_of(arguments.file)
    rows = [{**row, **program, "programs": None} for row in problems for program in row["programs"]][:: arguments.every]
    timed = [row for row in rows if row["label"] and HEADER in row["completion"]][: arguments.timed]
    with Server() as server, server.client() as client:
        results = scored(client, rows)
        before = cpu_seconds(server.process)
        scored(client, timed)
        ours = cpu_seconds(server.process) - before
    differing = [(row, result) for row, result in zip(rows, results, strict=True) if row["label"] != result.correct]
    for row, result in differing:
        print(f"{row['problem']}: labelled {row['label']}, {result.reason or 'paid'} {result.detail!a}")
    print(f"{1 - len(differing) / len(rows):.1%} of {len(rows)} programs agree with the jury.", end=" ")
    print(f"Statuses: {dict(Counter(str(result.status) for result in results))}")
    plain = [plain_seconds(row) for row in timed]
    table = {
        "rewardd": ours,
        "g++, compiling once": sum(map(sum, plain)),
        "g++, compiling for each test (one compile timed, and multiplied)": sum(
            compiling * len(row["official_tests"]) + running
            for row, (compiling, running) in zip(timed, plain, strict=True)
        ),
    }
    print(f"| {len(timed)} accepted programs that include {HEADER} | CPU seconds each |\n| --- | --- |")
    for name, seconds in table.items():
        print(f"| {name} | {seconds / len(timed):.2f} |")


if __name__ == "__main__":
    main()
