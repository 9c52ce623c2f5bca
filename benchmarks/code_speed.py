"""`code` beside verl's prime_code, in one run, each with two workers, on the rows that both can run."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.code_agreement import Row, python_rows, scored
from benchmarks.measure import cpu_seconds
from rewardd.rewards.code.datasets import read_problem
from rewardd.rewards.code.problem import Calls, Stdin
from tests.harness import Server

WORKERS = 2
SLOW_SECONDS = 1.5


def for_the_peer(row: Row) -> str | None:
    """The tests in the one form that prime_code reads. It runs no asserts, and calls only as LiveCodeBench has them."""
    if "test" in row or "test_list" in row:
        return None
    problem = read_problem(row)
    tests = {"inputs": [case.input for case in problem.cases], "outputs": [case.expected for case in problem.cases]}
    if isinstance(problem.kind, Calls) and "public_test_cases" in row:
        return json.dumps(tests | {"fn_name": problem.kind.function})
    return json.dumps(tests) if isinstance(problem.kind, Stdin) else None


def run_peer(python: str, rows: list[Row]) -> list[tuple[bool, float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "rows.json"), Path(folder, "result.json")
        source.write_text(json.dumps([(row["completion"], for_the_peer(row)) for row in rows]))
        command = [python, str(Path(__file__).with_name("code_peer.py")), str(source), str(target), str(WORKERS)]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return [tuple(found) for found in json.loads(target.read_text())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--verl", required=True, help="the Python that has verl")
    parser.add_argument("--every", type=int, default=1, help="take only every nth row")
    arguments = parser.parse_args()
    rows = [row for row in python_rows(arguments.file) if for_the_peer(row)][:: arguments.every]
    peer = run_peer(str(Path(arguments.verl).absolute()), rows)
    quick = [(row, found) for row, found in zip(rows, peer, strict=True) if found[1] < SLOW_SECONDS]
    print(f"{len(quick)} of {len(rows)} rows take prime_code under {SLOW_SECONDS} s.")
    rows = [row for row, _ in quick]
    with Server(f"--workers={WORKERS}") as server, server.client() as client:
        scored(client, rows[:: len(rows) // 16])  # As the peer's imports are not timed, nor are the jails' starts.
        began, before = time.perf_counter(), cpu_seconds(server.process) + time.process_time()
        results = scored(client, rows)
        seconds, cpu = time.perf_counter() - began, cpu_seconds(server.process) + time.process_time() - before
    paid, peer_seconds, peer_cpu = zip(*(found for _, found in quick), strict=True)
    table = {
        "rewardd": (seconds, cpu, [result.correct for result in results]),
        "verl's prime_code": (sum(peer_seconds) / WORKERS, sum(peer_cpu), list(paid)),
    }
    print("| Grader | Items a second | CPU ms an item | Agrees with the labels |\n| --- | --- | --- | --- |")
    for name, (wall, used, verdicts) in table.items():
        same = [
            row["label"] == verdict for row, verdict in zip(rows, verdicts, strict=True) if row["label"] is not None
        ]
        print(f"| {name} | {len(rows) / wall:.1f} | {1000 * used / len(rows):.1f} | {sum(same) / len(same):.1%} |")
    ratio = sum(peer_seconds) / WORKERS / seconds
    print(f"rewardd is {ratio:.1f} times as fast, on 1/{sum(peer_cpu) / cpu:.1f} of the CPU.")


if __name__ == "__main__":
    main()
