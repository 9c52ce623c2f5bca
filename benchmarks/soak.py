"""A soak: 8 ranks score items with known scores, while a cluster does its worst. Usage: soak.py [ITEMS]

Some items crash, hang or eat memory. Some go to a function that waits, to a shipped one, to `code`, or through a gate
and a fallback to a mock judge. Meanwhile ranks fork during their calls, processes are killed, the job or one side of it
is suspended, the temporary folder is emptied, and twice the server is killed.
It exits with 1 if a score is lost, wrong or out of order, if a rank dies, or if anything grows.
"""

import itertools
import json
import logging
import multiprocessing
import os
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, MutableSequence, Sequence
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.synchronize import Event
from pathlib import Path

import psutil

from benchmarks.waits import negate
from tests.harness import ROOT, Server, alive, column, empty, items, kill, plugin, suspended, wait_until
from tests.mock_judge import MockJudge
from trainer_client import Client, sandboxed

RANKS, ITEMS, BATCH = 8, 1_000_000, 500
FAULTS = {"segv": "crash", "fpe": "crash", "raise": "error", "spin": "timeout", "eat": "memory"}
TIMEOUT_SECONDS, SUSPENDED_SECONDS, CALM_SECONDS, MOST_SECONDS = 2, 3, 1.5, 1800
GROWTH = 1.1  # Memory may differ by this factor, and nothing else at all.
CODE = "code:cpu_seconds=1"
CHAIN = {"require": "contains", "fallback": ["accuracy", "judge:using=mock,weight=0.5"]}
# For the gold "city #": a right answer, one that only the judge accepts, a wrong one, and one that the gate stops.
CHAINED = [(r"\boxed{city #}", 1), (r"\boxed{old city #}", 0.5), (r"Not city #. \boxed{town}", 0), ("town", 0)]
PROGRAMS = [("def f(): return #", 1), ("def f(): return -1", 0), ("import os\ndef f(): os.abort()", 0)] * 2
SLOW_PROGRAMS = [("def f():\n  while True: pass", 0), ("import time\ndef f(): time.sleep(10**6)", 0)]


def act_for(n: int) -> tuple[str, float, str]:
    """What item n makes the `act` plugin do, with the reward and the status that it must get."""
    if n % 5000 == 1234:
        fault = list(FAULTS)[n // 5000 % len(FAULTS)]
        return fault, 0, FAULTS[fault]
    return ("carefully write SCRATCH/sample", len("changed"), "ok") if n % 50 == 7 else (str(n), n, "ok")


def require(numbers: Sequence[int], got: Sequence[object], expected: Sequence[object]) -> None:
    for n, one, other in zip(numbers, got, expected, strict=True):
        if one != other:
            sys.exit(f"Item {n} should give {other}, and gave {one}.")


def negated(client: Client) -> Callable[[list[str]], Sequence[object]]:
    return sandboxed(negate, client=client, on_failure=1)


def require_scripted(client: Client, start: int, spec: str, gold: str, script: Sequence[tuple[str, float]]) -> None:
    """# stands for each item's number."""
    numbers = range(start, start + len(script))
    rows = [
        {"completion": text.replace("#", str(n)), "solution": gold.replace("#", str(n))}
        for n, (text, _) in zip(numbers, script, strict=True)
    ]
    results = column(client, rows, spec)
    require(numbers, [(r.reward, r.status) for r in results], [(reward, "ok") for _, reward in script])


def fork_and_score(client: Client, number: int) -> None:
    """A child scores with its parent's client, as a data loader's worker might."""
    if not (pid := os.fork()):
        right = False
        try:
            right = column(client, items(str(number)), "act")[0].reward == number
        finally:
            os._exit(not right)
    require([number], [os.waitpid(pid, 0)[1]], [0])


def run_rank(address: str, rank: int, count: int, done: MutableSequence[int], released: Event) -> None:
    logging.disable()  # The faults are on purpose.
    client = Client(address)
    shipped = negated(client)
    for step, start in enumerate(range(rank * BATCH, count, RANKS * BATCH)):
        numbers = range(start, min(start + BATCH, count))
        acts = list(map(act_for, numbers))
        rows = [
            {"act": act[0], "completion": f"\\boxed{{{n}/2}}", "solution": (n - n % 3) / 2}
            for n, act in zip(numbers, acts, strict=True)
        ]
        with ThreadPoolExecutor(1) as thread:
            call = thread.submit(client.score, rows, ["act:completion=act", "accuracy"], step=step)
            if step % 8 == 1:
                time.sleep(0.002 * rank)  # So the fork falls before the call, or during it.
                fork_and_score(client, start)
        scored = call.result()
        require(
            numbers,
            [[(result.reward, result.status) for result in results.values()] for results in scored],
            [[act[1:], (n % 3 == 0, "ok")] for n, act in zip(numbers, acts, strict=True)],
        )
        if step % 4 == 0:
            waits = [act_for(n) if n % 2 else ("sleep 0.2", 1, "ok") for n in numbers[:15]] + [("segv", 0, "crash")]
            waited = column(client, items(*(act[0] for act in waits)), "wait")
            require(range(start, start + len(waits)), [(r.reward, r.status) for r in waited], [a[1:] for a in waits])
            require(numbers, shipped(list(map(str, numbers))), [-n for n in numbers])
        if step % 4 == 2:
            require_scripted(client, start, "chain", "city #", CHAINED * 8)
        if step % 8 == 3:
            programs = PROGRAMS + SLOW_PROGRAMS * (step // 8 % RANKS == rank)
            fenced = [(f"```python\n{program}\n```", reward) for program, reward in programs]
            require_scripted(client, start, CODE, "assert f() == #", fenced)
            with Client(address) as passing:  # A fork just after a channel has closed is the hardest for gRPC.
                passing.describe(["act"])
            fork_and_score(client, start)
        done[rank] += len(numbers)
    released.wait(MOST_SECONDS)  # Its memory is measured at the end, and its function stays loaded.


def footprint(server: Server, ranks: Sequence[psutil.Process], folder: Path) -> dict[str, float]:
    """It is taken with the ranks stopped, once the server has come to rest."""

    def megabytes(processes: Sequence[psutil.Process]) -> float:
        return round(sum(process.memory_info().rss for process in alive(processes)) / 1e6, 1)

    with suspended(ranks):
        wait_until(lambda: not server.metric("rewardd_busy_workers") + server.metric("rewardd_queue_depth"), 60)
        with server.client() as client:  # This replaces the spare children that were killed or lost their folders.
            for _ in range(3):
                client.score(items("1", solution="1"), ["act", "wait", "accuracy", "format", "chain"])
                require_scripted(client, 0, CODE, "assert f() == #", [("```python\ndef f(): return #\n```", 1)] * 4)
                negated(client)(["1"])
        time.sleep(3)
        sockets = server.process.net_connections("all")
        return {
            "MB of the server": megabytes([server.process]),
            "MB of its fork servers": megabytes(server.fork_servers()),
            "MB of the ranks": megabytes(ranks),
            "descriptors": server.process.num_fds() - sum(bool(socket.laddr) for socket in sockets),
            "processes": len(server.fork_servers() + server.children()),
            "scratch folders": len(list(folder.glob("rewardd-*/scratch-*"))),
        }


def troubles(server: Server, ranks: list[psutil.Process], folder: Path) -> list[tuple[str, Callable[[], None]]]:
    """What happens to the job, in turn."""
    chance = random.Random(0)
    sides = itertools.cycle([lambda: [server.process, *ranks], lambda: [server.process], lambda: ranks])

    def suspend() -> None:
        with suspended(next(sides)()):
            time.sleep(SUSPENDED_SECONDS)

    killing = "processes killed", lambda: kill(chance.sample(server.descendants(), 1))
    cleaning = "cleanings", lambda: empty(folder)
    return [("suspensions", suspend), *[killing, cleaning, killing] * 4]


def soak(count: int, folder: Path, config: Path) -> None:
    context = multiprocessing.get_context("spawn")
    done, released = context.RawArray("q", RANKS), context.Event()  # A suspended rank must not hold a lock.
    flags = f"--listen=unix:{folder}/socket", f"--timeout={TIMEOUT_SECONDS}", "--memory-mb=128"
    plugins = [f"--plugin={name}={ROOT}/benchmarks/soak_plugin.py:{name}" for name in ("act", "wait")]
    with Server(*flags, f"--config={config}", *plugins, plugin("contains"), env={"TMPDIR": str(folder)}) as server:
        started = [
            context.Process(target=run_rank, args=(server.address, rank, count, done, released), daemon=True)
            for rank in range(RANKS)
        ]
        for process in started:
            process.start()
        ranks = [psutil.Process(process.pid) for process in started]
        coming, happened = itertools.cycle(troubles(server, ranks, folder)), Counter[str]()
        began, restarts, warm = time.monotonic(), [0.05, 0.15], None
        while sum(done) < count and len(alive(ranks)) == RANKS and time.monotonic() - began < MOST_SECONDS:
            if restarts and sum(done) > restarts[0] * count:
                restarts.pop(0)
                server.kill()
                server.start()
                happened["servers killed"] += 1
            elif not warm and sum(done) > 0.4 * count:
                warm = footprint(server, ranks, folder)
            else:
                name, trouble = next(coming)
                trouble()
                happened[name] += 1
            time.sleep(CALM_SECONDS)
        seconds, end = time.monotonic() - began, footprint(server, ranks, folder)
        released.set()
    print(f"{sum(done):,} of {count:,} items right in {seconds:.0f} s, through {dict(happened)}.")
    print(f"Warm: {warm}\nAt the end: {end}")
    grown = [key for key in end if not warm or end[key] > warm[key] * (GROWTH if key.startswith("MB") else 1)]
    if grown or sum(done) < count:
        sys.exit(f"FAILED. These grew: {grown}")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory(prefix="rd") as temporary,
        tempfile.NamedTemporaryFile("w") as file,
        MockJudge() as mock,
    ):
        json.dump({"judges": {"mock": {"url": mock.url, "model": "mock"}}, "rewards": {"chain": CHAIN}}, file)
        file.flush()
        soak(int(sys.argv[1]) if sys.argv[1:] else ITEMS, Path(temporary), Path(file.name))
