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
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.costs import Rows, plain, show
from benchmarks.measure import median_seconds, medians_in_turn
from tests.harness import Server, column, items
from tests.mock_judge import MockJudge, says

ITEMS = 1024
CRITERIA = 8
ROUNDS = 15
CASES = {"taco": "code", "ifeval": "instructions", "aime*": "accuracy", "openai/gsm8k": "accuracy"}


def judging(server: Server, mock: MockJudge, rows: Rows) -> None:
    mock.reply = lambda text: says("VERDICT: YES", seconds=1)
    client, other = server.client(), server.client()
    small_call = functools.partial(median_seconds, functools.partial(other.score, rows[:64], ["accuracy"]), 1, 0.1)
    column(client, items("0", solution="0"), "judge:using=mock")
    answers = items(*map(str, range(ITEMS)), solution="0", rubric=[f"It meets rule {n}." for n in range(CRITERIA)])

    def timed(spec: str, requests: int) -> float:
        mock.requests.clear()
        began = time.perf_counter()
        results = column(client, answers, spec)
        assert {result.reward for result in results} == {1} and len(mock.requests) == requests
        return time.perf_counter() - began

    for what, spec, requests, most_seconds, most_ratio in [
        ("concurrency 256", "judge:using=mock", ITEMS, 5, 1.1),
        (f"{CRITERIA} criteria each, concurrency 1,024", "judge:using=wide,criteria=rubric", ITEMS * CRITERIA, 12, 1.2),
    ]:
        alone = [small_call() for _ in range(ROUNDS)]
        with ThreadPoolExecutor() as threads:
            call, beside = threads.submit(timed, spec, requests), []
            while not call.done():
                beside.append(small_call())
        show(f"{ITEMS:,} items, a judge that takes 1 s, {what}, s", call.result(), most_seconds)
        times = f"({1000 * statistics.median(beside):.0f} ms, and at worst {1000 * max(beside):.0f} ms)"
        ratio = statistics.median(beside) / statistics.median(alone)
        show("  64 items of accuracy beside them, median over the median alone", ratio, most_ratio, times)

    mock.reply = lambda text: says("VERDICT: YES", seconds=1000)
    began = time.perf_counter()
    assert {result.reward for result in column(client, answers, "judge:using=mock,timeout=4")} == {None}
    show(f"{ITEMS:,} questions for a judge that hangs, in timeouts", (time.perf_counter() - began) / 4, 2)


def routing(server: Server, rows: Rows, what: str, most: float | None) -> None:
    sources = itertools.cycle(["aime24", "openai/gsm8k"])
    client, rows = server.client(), [row | {"data_source": next(sources)} for row in rows]
    assert [r.reward for r in column(client, rows, "task")] == [r.reward for r in column(client, rows, "accuracy")]
    calls = [functools.partial(client.score, rows, [spec]) for spec in ("accuracy", "task")]
    direct, routed = medians_in_turn(calls, ROUNDS)
    times = f"({1000 * routed:.0f} ms against {1000 * direct:.0f} ms)"
    show(f"What a route adds to accuracy on {len(rows):,} {what}, %", 100 * (routed / direct - 1), most, times)


def main(file: str) -> None:
    logging.getLogger("rewardd").setLevel(logging.ERROR)
    with gzip.open(file, "rt") as lines:
        rows = [json.loads(line) for line in itertools.islice(lines, ITEMS)]
    rows = [{name: row[name] for name in ("completion", "solution")} for row in rows]
    with MockJudge() as mock, tempfile.TemporaryDirectory() as folder:
        entry = {"url": mock.url, "model": "mock"}
        judges = {"mock": entry | {"concurrency": 256}, "wide": entry | {"concurrency": 1024}}
        config = Path(folder, "rewards.yaml")
        config.write_text(json.dumps({"judges": judges, "rewards": {"task": {"route": "data_source", "cases": CASES}}}))
        with Server(f"--config={config}") as server:
            judging(server, mock, rows)
            routing(server, rows, "real completions", 20)
            routing(server, plain(ITEMS), "one-line completions, the worst case", None)


if __name__ == "__main__":
    main(sys.argv[1])
