"""The Python tool: recorded transcripts, latency beside a fresh interpreter, load, and sessions' memory."""

import argparse
import asyncio
import gzip
import json
import os
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from benchmarks.measure import cpu_seconds, medians_in_turn, megabytes
from tests.harness import Server
from trainer_client import Client
from trainer_client.tools import python

SOLVE = "import sympy\nx = sympy.Symbol('x')\nprint(sympy.solve(x**2 - {n}**2, x))"
WORKERS = 2


def transcripts(client: Client, rows: list[dict[str, Any]]) -> None:
    def difference(row: dict[str, Any]) -> str | None:
        session = uuid.uuid4().hex
        ran = [client.run(cell["code"], session=session) for cell in row["cells"]]
        client.end_session(session)
        for cell, execution in zip(row["cells"], ran, strict=True):
            if "error" in cell:
                agrees = execution.status == "error" and cell["error"] in execution.stderr
            else:
                agrees = execution.status == "ok" and execution.stdout.strip() == cell["output"].strip()
            if not agrees:
                return f"{row['problem']}: {execution!r:.400}"
        return None

    with ThreadPoolExecutor(WORKERS) as pool:
        differences = list(filter(None, pool.map(difference, rows)))
    print(
        f"Transcripts that give what was recorded: {len(rows) - len(differences)} of {len(rows)}",
        *differences,
        sep="\n",
    )


def latency(server: Server, client: Client, repeats: int) -> None:
    for name, code in (("print(1)", "print(1)"), ("sympy.solve", SOLVE.format(n=3))):

        def fresh(code: str = code) -> None:
            subprocess.run([sys.executable, "-I", "-c", code], check=True, capture_output=True)

        def jailed(code: str = code) -> None:
            assert client.run(code).status == "ok"

        ours, theirs = medians_in_turn([jailed, fresh], repeats)
        before = cpu_seconds(server.process) + time.process_time()
        for _ in range(10 * repeats):
            jailed()
        cpu = (cpu_seconds(server.process) + time.process_time() - before) / (10 * repeats)
        print(
            f"{name}: {ours * 1e3:.1f} ms ({cpu * 1e3:.1f} ms of CPU in all), "
            f"against {theirs * 1e3:.1f} ms in a fresh python -I: {theirs / ours:.1f} times as fast"
        )


def batch(server: Server, calls: int = 256) -> None:
    async def gathered() -> list[str]:
        return await asyncio.gather(*(python(SOLVE.format(n=n)) for n in range(1, calls + 1)))

    os.environ["REWARDD_ADDRESS"] = server.address
    cpu, began = cpu_seconds(server.process), time.perf_counter()
    texts = asyncio.run(gathered())
    seconds, cpu = time.perf_counter() - began, cpu_seconds(server.process) - cpu
    assert texts == [f"[-{n}, {n}]" for n in range(1, calls + 1)]
    print(f"{calls} calls through TRL's tool: {seconds:.2f} s, with {cpu / seconds:.2f} of {WORKERS} cores busy")


def load(client: Client, calls: int, in_flight: int = 128) -> None:
    """Each call needs a tenth of its timeout, and waits for several times the timeout."""
    code = "import time\nwhile time.process_time() < 0.1: pass\nprint(input())"
    with ThreadPoolExecutor(in_flight) as pool:
        ran = list(pool.map(lambda n: client.run(code, stdin=str(n), timeout=1), range(calls)))
    late = sum(execution.status == "timeout" for execution in ran)
    right = sum((execution.status, execution.stdout) == ("ok", f"{n}\n") for n, execution in enumerate(ran))
    print(f"With {in_flight} in flight, {right} of {calls} are right, and {late} time out")


def sessions(server: Server, client: Client, count: int) -> None:
    client.run("1", session="first")
    before = megabytes(server.process)
    with ThreadPoolExecutor(WORKERS) as pool:
        list(pool.map(lambda n: client.run(f"{SOLVE.format(n=n)}\nkept = {n}", session=f"s{n}"), range(count)))
        each = (megabytes(server.process) - before) / count
        kept = sum(pool.map(lambda n: client.run("kept", session=f"s{n}").stdout == f"{n}\n", range(count)))
    print(f"{count} idle sessions that have used sympy: {each:.1f} MB each, and {kept} still have their variables")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", help="A gzipped file of transcripts. Some need scipy to be installed.")
    parser.add_argument("--share", type=float, default=1.0, help="The share of the full size to run.")
    arguments = parser.parse_args()
    with Server(f"--workers={WORKERS}") as server, server.client() as client:
        latency(server, client, max(round(30 * arguments.share), 3))
        batch(server)
        load(client, max(round(512 * arguments.share), 128))
        sessions(server, client, round(1000 * arguments.share))
    with gzip.open(arguments.cells) as lines, Server("--packages=scipy") as server, server.client() as client:
        rows = list(map(json.loads, lines))
        transcripts(client, rows[: round(len(rows) * arguments.share)])


if __name__ == "__main__":
    main()
