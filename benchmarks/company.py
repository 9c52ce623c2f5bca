"""What slow items cost the others on 2 workers, and what a batch without any costs against the last release."""

import argparse
import contextlib
import json
import logging
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.costs import Rows, plain, show
from tests.harness import ROOT, Server, column, items, plugin, wait_until

WORKERS, GROUP = 2, 8
CPU_SECONDS = 6  # The default limit of `code` for a test.
WALL_SECONDS = 2 * CPU_SECONDS + 3
SLEEPS, LOOPS = "import time\ntime.sleep(10**6)", "while True: pass"
COMBINATIONS = {
    "gated": {"use": "accuracy", "require": "format"},
    "fallen_back": {"fallback": ["accuracy", "match"]},
    "summed": ["accuracy", "format:weight=0.5"],
}


def programs(count: int, slow: str = "", every: int = 20) -> Rows:
    """Groups of different programs, each of which adds its problem's number to its input."""
    rows: Rows = []
    for n in range(count):
        body = slow if slow and n % every == 0 else f"print(int(input()) + {n // GROUP})"
        tests = {"inputs": ["1\n", "2\n"], "outputs": [f"{given + n // GROUP}\n" for given in (1, 2)]}
        rows.append({"completion": f"```python\nnumber = {n}\n{body}\n```", "solution": json.dumps(tests)})
    return rows


def slow_programs(count: int) -> None:
    with Server() as server:
        client = server.client()

        def seconds(count: int, slow: str = "", every: int = 20) -> float:
            began = time.perf_counter()
            results = column(client, programs(count, slow, every), "code")
            expected = [0 if slow and n % every == 0 else 1 for n in range(count)]
            assert [result.reward for result in results] == expected, "a score is lost or wrong"
            return time.perf_counter() - began

        seconds(GROUP)
        honest = seconds(count)
        show(f"{count:,} honest programs, s", honest, None)
        show("  what it adds if 5% sleep for ever, s", seconds(count, SLEEPS) - honest, WALL_SECONDS)
        allowed = 1.2 * len(range(0, count, 20)) * CPU_SECONDS / WORKERS + honest
        show("  all of it if 5% loop, s", seconds(count, LOOPS), round(allowed, 1))
        show(
            f"{count // 2:,} programs of which a quarter loop, with every score right, s",
            seconds(count // 2, LOOPS, 4),
            None,
        )


def small_call() -> None:
    """The deadline is 1 s. The small call's client has just had both workers for 6 s."""
    with Server("--timeout=1", plugin("act")) as server, ThreadPoolExecutor() as threads:
        busy, other = server.client(), server.client()
        busy.score(plain(8), ["accuracy"])
        busy.score(items(*["sleep 0.1"] * 120), ["act"])
        hanging = threads.submit(other.score, items(*["spin"] * 16), ["act"])
        wait_until(lambda: server.metric("rewardd_busy_workers") == WORKERS)
        began = time.perf_counter()
        busy.score(plain(8), ["accuracy"])
        show("a small call from a busy client behind 16 hangs, deadlines", time.perf_counter() - began, 1.3)
        hanging.result()


@contextlib.contextmanager
def rank(python: Path) -> Iterator[Callable[[str, Rows], tuple[float, object]]]:
    with tempfile.TemporaryDirectory(prefix="rd") as folder:
        (config := Path(folder, "rewards.yaml")).write_text(json.dumps({"rewards": COMBINATIONS}))
        own = {"TMPDIR": folder, "PYTHONPATH": "", "REWARDD_CONFIG": str(config), "REWARDD_WORKERS": str(WORKERS)}
        command = [python, ROOT / "benchmarks/timed_rank.py"]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=folder, env=os.environ | own) as process:

            def timed(spec: str, rows: Rows) -> tuple[float, object]:
                assert process.stdin and process.stdout
                print(json.dumps([spec, rows]), file=process.stdin, flush=True)
                seconds, rewards = json.loads(process.stdout.readline())
                return seconds, rewards

            yield timed


def against_the_release(count: int, released: Path) -> None:
    """Three in four replies are laid out, and half are right. The two take turns, so that load falls on both."""
    replies = [
        {
            "completion": f"<think>{'We go on. ' * 100}</think>" * bool(n % 4)
            + f"<answer>{n // GROUP + n % 2}/7</answer>"
        }
        | {"solution": f"{n // GROUP}/7"}
        for n in range(count)
    ]
    with rank(Path(sys.executable)) as ours, rank(released) as theirs:
        for spec in ("code", "accuracy", *COMBINATIONS):
            rows, rounds = (programs(count), 3) if spec == "code" else (replies, 21)
            assert ours(spec, rows)[1] == theirs(spec, rows)[1]
            times = [(ours(spec, rows)[0], theirs(spec, rows)[0]) for _ in range(rounds)]
            now, before = map(statistics.median, zip(*times, strict=True))
            how = f"[{now * 1000:.0f} and {before * 1000:.0f} ms]"
            show(f"{count:,} items of {spec}, times the last release's", now / before, 1.1, how)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", help="slow_programs, small_call or against_the_release")
    parser.add_argument("--items", type=int, default=1024)
    parser.add_argument("--released", type=Path, default=ROOT / ".venv-released/bin/python", help="its Python")
    given = parser.parse_args()
    logging.disable()
    measures: dict[str, Callable[[], None]] = {
        "slow_programs": lambda: slow_programs(given.items),
        "small_call": small_call,
        "against_the_release": lambda: against_the_release(given.items, given.released),
    }
    for name in given.measures or measures:
        measures[name]()
