"""What waiting functions, requests of one item and fork servers cost. Name some measures to run only those."""

import asyncio
import functools
import logging
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import aiohttp

from benchmarks.costs import plain, show
from benchmarks.measure import cpu_seconds, median_seconds, medians_in_turn, megabytes
from tests.harness import ROOT, Server, column, fetch, items
from trainer_client import sandboxed

PLUGINS = (
    f"--plugin=awaits={ROOT}/benchmarks/waits.py:awaits",
    f"--plugin=blocks={ROOT}/benchmarks/waits.py:blocks,network=true",
)


def waiting() -> None:
    with Server(*PLUGINS) as server, ThreadPoolExecutor() as threads:
        client, other = server.client(), server.client()
        for name, what in (("awaits", "an async function"), ("blocks", "a plain function with the network")):
            spec = f"{name}:concurrency=128"
            client.describe([spec])
            other.describe(["accuracy"])
            began, beside = time.perf_counter(), []
            call = threads.submit(lambda spec: (column(client, items(*["0.5"] * 256), spec), time.perf_counter()), spec)
            while not call.done():
                beside.append(median_seconds(functools.partial(other.score, plain(8), ["accuracy"]), 1, 0.2))
            results, ended = call.result()
            assert {result.reward for result in results} == {1}
            show(f"256 items that wait 0.5 s, {what}, s", ended - began, 2)
            show("  the slowest small call beside them, s", max(beside), 0.3)


def single_items() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    rows = [row | {"completion": "We go on. " * 200 + row["completion"]} for row in plain(2000)]

    async def post_all(url: str) -> list[float]:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

            async def post(row: dict[str, str]) -> Any:
                body = {"prompt": "?", "response": row["completion"], "label": row["solution"]}
                async with session.post(url, json=body) as response:
                    return await response.json()

            return list(await asyncio.gather(*map(post, rows)))

    with Server() as server:
        client = server.client()

        def in_batches() -> list[float | None]:
            return [
                r.reward for start in range(0, 2000, 256) for r in column(client, rows[start : start + 256], "accuracy")
            ]

        def cost(action: Callable[[], object]) -> tuple[object, float]:
            before = cpu_seconds(server.process)
            scores = [action() for _ in range(3)]
            time.sleep(0.5)
            return scores, (cpu_seconds(server.process) - before) / 3 / len(rows) * 1000

        in_batches()
        (expected, batched), (scores, posted) = (
            cost(in_batches),
            cost(lambda: asyncio.run(post_all(f"{server.http}/slime"))),
        )
        assert scores == expected
        how = f"[{posted:.2f} and {batched:.2f} ms an item]"
        show("2,000 concurrent requests to /slime, times the CPU of batches", posted / batched, 5, how)


def lone_request() -> None:
    body = {"prompt": "?", "response": "It is \\boxed{2}.", "label": "2"}
    with Server() as server, Server(command=[ROOT / ".venv-released/bin/rewardd"]) as released:
        posts = [functools.partial(fetch, f"{each.http}/slime", body) for each in (server, released)]
        ours, theirs = medians_in_turn(posts, 100, 0.05)
    show("a lone request, times the release's", ours / theirs, 1, f"[{ours * 1000:.1f} and {theirs * 1000:.1f} ms]")


def fork_servers() -> None:
    """Five functions on each of 8 ranks, which differ by the rank's number."""
    with tempfile.TemporaryDirectory() as folder, Server(f"--listen=unix:{folder}/socket") as server:
        idle, before = megabytes(server.process), cpu_seconds(server.process)
        clients = [server.client() for _ in range(8)]
        functions = [sandboxed(lambda completions, n=n: [n], client=clients[n % 8]) for n in range(40)]
        for _ in range(2):
            assert [function(["a"]) for function in functions] == [[n] for n in range(40)]
        show("40 functions in use, loads for each", server.log.count("Loading") / 40, 1)
        show("  CPU seconds to load each", (cpu_seconds(server.process) - before) / 40, None)
        show("  MB for each, with its spare children", (megabytes(server.process) - idle) / 40, None)


if __name__ == "__main__":
    logging.disable()
    measures = {measure.__name__: measure for measure in (waiting, single_items, lone_request, fork_servers)}
    for name in sys.argv[1:] or measures:
        measures[name]()
