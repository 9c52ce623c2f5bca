"""What the log costs while scoring, and what a report and the viewer cost on a long run.

It exits 1 if a target is missed.

python -m benchmarks.reporting ../shared/data/math.jsonl.gz
"""

import argparse
import gzip
import html
import itertools
import json
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import msgspec

from rewardd.files.folders import Tables
from rewardd.files.reading import Row
from rewardd.files.scored import stored
from tests.harness import REWARDD, Server, fetch, wait_until
from tests.observing.runs import MadeUpRun
from tests.observing.viewing import viewing
from trainer_client import Client

from .measure import cpu_seconds

CALL_ITEMS = 256
FILE_ROWS = 20_000  # About as many as the log puts in one file.
THINKING = "First I work out each of the terms, and then I add them up. " * 16


def workloads(rollouts: Path) -> dict[str, list[Row]]:
    """The log costs most, in proportion, where scoring is quickest."""
    real = [row for batch in Tables([rollouts]).batches() for row in batch]
    return {
        "real rollouts": [row | {"prompt": f"{THINKING[:250]} {row['group']}"} for row in real],
        "one-line completions": [item for items in MadeUpRun(steps=256) for item in items],
    }


def log_costs(title: str, rows: list[Row], rounds: int, folder: Path) -> bool:
    """Calls follow each other without a pause, so the log's thread has no idle time to write in."""
    times: dict[str, list[tuple[float, float]]] = {"off": [], "on": []}
    with Server() as plain, Server(f"--log={folder}") as logging:
        for _, (name, server) in itertools.product(range(rounds + 1), (("off", plain), ("on", logging))):
            with server.client() as client:
                client.describe(["accuracy"])
                began, cpu = time.perf_counter(), cpu_seconds(server.process) + time.process_time()
                for step, start in enumerate(range(0, len(rows), CALL_ITEMS)):
                    client.score(rows[start : start + CALL_ITEMS], ["accuracy"], step=step)
                seconds = time.perf_counter() - began
                time.sleep(0.5)  # The last rows are written after their call has been answered.
                times[name].append((seconds, cpu_seconds(server.process) + time.process_time() - cpu))
        wait_until(lambda: sum(map(len, Tables([folder]).batches())) == (rounds + 1) * len(rows))
    added = []
    for index, what in enumerate(("time", "CPU time")):
        off, on = (statistics.median(each[index] for each in times[name][1:]) for name in ("off", "on"))
        added.append(on / off - 1)
        print(f"accuracy on {len(rows):,} {title}, {what}: {off:.2f} s, and {on:.2f} s with the log ({added[-1]:+.0%})")
    return added[0] <= 0.2


def write_long_log(rows: int, folder: Path) -> None:
    """A run with three faults, in which no prompt comes twice. Its results are a real right and wrong one, reused."""
    run = MadeUpRun(rows // 1024 + 1, 128, 8, rows, dead_format=True, wrong_gold=True, collapse=0.1)
    specs, encode = ["accuracy", "format"], msgspec.json.Encoder().encode
    with Server() as server, Client(server.address) as client:
        descriptions = client.describe(specs)
        samples = [{"completion": f"So.<answer>{answer}</answer>", "solution": "1"} for answer in "21"]
        by_verdict = [
            msgspec.to_builtins(
                {d.spec.text: stored(d, results[d.spec.text], lambda _: "solution") for d in descriptions}
            )
            for results in client.score(samples, specs)
        ]
    items, chance = ((step, item) for step, items in enumerate(run) for item in items), random.Random(0)
    words = [f"{chance.choice(THINKING.split())}{chance.randrange(50)}" for _ in range(10_000)]
    for number, start in enumerate(range(0, rows, FILE_ROWS)):
        lines = []
        for step, item in itertools.islice(items, min(FILE_ROWS, rows - start)):
            answer = item["completion"].partition("<answer>")[2].removesuffix("</answer>")
            rewards: dict[str, Any] = by_verdict[answer == item["solution"]]
            rewards["accuracy"]["answer"] = answer
            head = {"record": 2, "item": chance.randbytes(8).hex(), "run": "long", "split": "train", "step": step}
            own = {
                "group": item["prompt"],
                "time": f"2026-01-01T{step // 60 % 24:02}:{step % 60:02}:00Z",
                "level": step % 5,
            }
            thinking = " ".join(words[(first := chance.randrange(9800)) : first + 160])
            lines.append(encode(head | own | item | {"completion": thinking + item["completion"], "rewards": rewards}))
        with gzip.open(folder / f"verdicts-20260101T000000-node-1.{number + 1:06}.jsonl.gz", "wb", 1) as file:
            file.writelines(line + b"\n" for line in lines)


def report_costs(folder: Path) -> bool:
    gigabytes = sum(path.stat().st_size for path in folder.iterdir()) / 1e9
    began = time.perf_counter()
    command = [*REWARDD, "report", str(folder), "--json", f"--html={folder / 'report.html'}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        report = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    seconds, megabytes = time.perf_counter() - began, usage.ru_maxrss / 1e3
    kinds = sorted({finding["kind"] for finding in report["findings"]})
    print(
        f"report on {report['rows']:,} rows ({gigabytes:.2f} GB compressed, two rewards): {seconds:.1f} s, "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {megabytes:.0f} MB. It found: {', '.join(kinds)}"
    )
    return seconds < 20 and megabytes < 1000 and kinds == ["collapse", "stuck", "suspect_gold"]


def viewer_costs(folder: Path) -> bool:
    """The first page's time counts from the start of the command. A search is also any page that reads every line."""
    began = time.perf_counter()
    met: list[bool] = []

    def visit(name: str, address: str, most_seconds: float, since: float | None = None) -> str:
        since = since or time.perf_counter()
        status, page = fetch(urljoin(viewer.url, html.unescape(address)))
        print(f"viewer, {name}: {(seconds := time.perf_counter() - since):.2f} s")
        met.append(status == 200 and seconds < most_seconds)
        return str(page)

    with viewing(folder) as viewer:
        overview = visit("first page", "/", 20, began)
        visit("first page again", "/", 1)
        for number, address in enumerate(re.findall(r'href="([^"]*)">Read these', overview), 1):
            visit(f"finding {number}", address, 1)
        visit("all by length", "rollouts?sort=longest&page=3", 1)
        page = visit("one step", "rollouts?from=7&to=7&reward=accuracy", 1)
        for name in ("group", "rollout"):
            visit(f"a {name}", re.findall(rf'href="(\./{name}\?[^"]*)"', page)[-1], 1)
        visit("a search", "rollouts?text=WORK7+", 5)
        visit("its next page", "rollouts?text=WORK7+&page=2", 1)
        visit("a column's first search", "rollouts?column=level&value=3", 5)
        visit("another of its values", "rollouts?column=level&value=4", 1)
        megabytes = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{viewer.pid}/status").read_text())[0]) / 1e3
    print(f"viewer: {megabytes:.0f} MB at most")
    return all(met) and megabytes < 2000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rollouts", type=Path, help="a file with the columns completion, solution and group")
    parser.add_argument("--rounds", type=int, default=5, help="how often the rollouts are scored; 0 skips that")
    parser.add_argument("--rows", type=int, default=1_000_000, help="the rows to report on; 0 skips that")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak memory starts at its parent's, so the report runs while this process is small.
        met = []
        if arguments.rows:
            write_long_log(arguments.rows, Path(folder))
            met += [report_costs(Path(folder)), viewer_costs(Path(folder))]
        for title, rows in workloads(arguments.rollouts).items() if arguments.rounds else ():
            met.append(log_costs(title, rows, arguments.rounds, Path(folder, title)))
    raise SystemExit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
