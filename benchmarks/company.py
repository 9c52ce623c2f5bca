"""What slow items cost the others on 2 workers, and what a batch without any costs against the last release."""

import argparse
import contextlib
import json
import logging
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE
from typing import NamedTuple

import psutil

from benchmarks.costs import Rows, plain, show
from benchmarks.measure import cpu_seconds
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


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float  # Those of the rank and the service.
    rewards: object


@contextlib.contextmanager
def rank(python: Path) -> Iterator[Callable[[str, Rows], Timing]]:
    """A rank and a service of the release that this Python has installed."""
    with contextlib.ExitStack() as stack:
        config = Path(stack.enter_context(tempfile.TemporaryDirectory()), "rewards.yaml")
        config.write_text(json.dumps({"rewards": COMBINATIONS}))
        own = {"PYTHONPATH": ""}
        server = stack.enter_context(Server(f"--config={config}", env=own, command=[python.with_name("rewardd")]))
        command, env = (
            [python, ROOT / "benchmarks/timed_rank.py"],
            os.environ | own | {"REWARDD_ADDRESS": server.address},
        )
        process = stack.enter_context(psutil.Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=env))

        def timed(spec: str, rows: Rows) -> Timing:
            before = cpu_seconds(process) + cpu_seconds(server.process)
            print(json.dumps([spec, rows]), file=process.stdin, flush=True)
            seconds, rewards = json.loads(process.stdout.readline())
            time.sleep(0.2)  # The service replaces its spare children after it has answered.
            return Timing(seconds, cpu_seconds(process) + cpu_seconds(server.process) - before, rewards)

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
            assert ours(spec, rows).rewards == theirs(spec, rows).rewards
            both = list(zip(*((ours(spec, rows), theirs(spec, rows)) for _ in range(rounds)), strict=True))
            now, before = (statistics.median(timing.seconds for timing in side) for side in both)
            cpu_now, cpu_before = (statistics.fmean(timing.cpu_seconds for timing in side) for side in both)
            how = f"[{now:.3f} and {before:.3f} s; CPU {cpu_now:.3f} and {cpu_before:.3f} s]"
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
