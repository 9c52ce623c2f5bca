"""What a judge and a route cost, each beside its target. Give a .jsonl.gz file of completions and solutions."""

import functools
import gzip
import itertools
import json
import logging
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.costs import Rows, plain, show
from benchmarks.measure import median_seconds
from tests.harness import Server, column, items
from tests.mock_judge import MockJudge, says

ITEMS = 1024
ROUNDS = 15
CASES = {"taco": "code", "ifeval": "instructions", "aime*": "accuracy", "openai/gsm8k": "accuracy"}


def judging(server: Server, mock: MockJudge, rows: Rows) -> None:
    mock.reply = lambda text: says("VERDICT: YES", seconds=1)
    client, other = server.client(), server.client()
    small_call = functools.partial(median_seconds, functools.partial(other.score, rows[:64], ["accuracy"]), 1, 0.1)
    column(client, items("0", solution="0"), "judge:using=mock")
    alone = [small_call() for _ in range(ROUNDS)]

    def timed() -> float:
        began = time.perf_counter()
        results = column(client, items(*map(str, range(ITEMS)), solution="0"), "judge:using=mock")
        assert {result.reward for result in results} == {1} and len(mock.requests) == ITEMS + 1
        return time.perf_counter() - began

    with ThreadPoolExecutor() as threads:
        call, beside = threads.submit(timed), []
        while not call.done():
            beside.append(small_call())
    show(f"{ITEMS:,} different items, a judge that takes 1 s, concurrency 256, s", call.result(), 5)
    times = f"({1000 * statistics.median(beside):.0f} ms, and at worst {1000 * max(beside):.0f} ms)"
    ratio = statistics.median(beside) / statistics.median(alone)
    show("  64 items of accuracy beside them, median over the median alone", ratio, 1.1, times)


def routing(server: Server, rows: Rows, what: str, most: float | None) -> None:
    sources = itertools.cycle(["aime24", "openai/gsm8k"])
    client, rows = server.client(), [row | {"data_source": next(sources)} for row in rows]
    calls: list[Callable[[], object]] = [functools.partial(client.score, rows, [spec]) for spec in ("accuracy", "task")]
    assert [r.reward for r in column(client, rows, "task")] == [r.reward for r in column(client, rows, "accuracy")]
    # The two take turns, so that a change in the machine's load falls on both.
    rounds = [[median_seconds(call, 1) for call in calls] for _ in range(ROUNDS)]
    direct, routed = map(statistics.median, zip(*rounds, strict=True))
    times = f"({1000 * routed:.0f} ms against {1000 * direct:.0f} ms)"
    show(f"What a route adds to accuracy on {len(rows):,} {what}, %", 100 * (routed / direct - 1), most, times)


def main(file: str) -> None:
    logging.getLogger("rewardd").setLevel(logging.ERROR)
    with gzip.open(file, "rt") as lines:
        rows = [json.loads(line) for line in itertools.islice(lines, ITEMS)]
    rows = [{name: row[name] for name in ("completion", "solution")} for row in rows]
    with MockJudge() as mock, tempfile.TemporaryDirectory() as folder:
        judges = {"mock": {"url": mock.url, "model": "mock", "concurrency": 256}}
        config = Path(folder, "rewards.yaml")
        config.write_text(json.dumps({"judges": judges, "rewards": {"task": {"route": "data_source", "cases": CASES}}}))
        with Server(f"--config={config}") as server:
            judging(server, mock, rows)
            routing(server, rows, "real completions", 20)
            routing(server, plain(ITEMS), "one-line completions, the worst case", None)


if __name__ == "__main__":
    main(sys.argv[1])
