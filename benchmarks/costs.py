"""What the service itself costs, and what hangs cost, each beside its target. Name some measures to run only those."""

import asyncio
import contextlib
import functools
import json
import logging
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import grpc

from benchmarks.measure import median_seconds, megabytes, peak_megabytes
from tests.harness import REWARDD, Server, items, plugin
from trainer_client._proto import rewardd_pb2 as pb
from trainer_client.verl import compute_score

Rows = list[dict[str, str]]

LOOPS = {
    "prose": "so we go on with 12 ",
    "open boxes": "\\boxed{",
    "repeated tags": "</think><answer>",
    "open $": "it is $x ",
}


def show(what: str, measured: float, most: float | None, how: str = "") -> None:
    verdict = "" if most is None else f" (target: at most {most:g}{'' if measured <= most else ', MISSED'})"
    print(f"{what}: {measured:.2f}{verdict} {how}", flush=True)


def plain(count: int) -> Rows:
    return [{"completion": f"Adding them gives \\boxed{{{n}}}.", "solution": str(n - n % 2)} for n in range(count)]


@contextlib.contextmanager
def echoing() -> Iterator[Callable[[bytes], bytes]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with subprocess.Popen([sys.executable, "-m", "benchmarks.echo", address]) as process:
        try:
            yield functools.partial(grpc.insecure_channel(address).unary_unary("/bench/Echo"), wait_for_ready=True)
        finally:
            process.kill()


def encoded(rows: Rows) -> bytes:
    sent = [pb.Item(completion=row["completion"], fields_json=row.get("solution", "")) for row in rows]
    return pb.ScoreRequest(items=sent).SerializeToString()


def overhead() -> None:
    laid_out = items(*(f"<think>{'We go on. ' * 200}</think><answer>{n}</answer>" for n in range(1024)))
    with Server() as server, echoing() as send:
        client = server.client()

        def echo(rows: Rows) -> list[str]:
            """From Python's values to Python's values, as a call to the client is."""
            return [item.completion for item in pb.ScoreRequest.FromString(send(encoded(rows))).items]

        for what, rows, spec, pause, most in (
            ("format on 1,024 items of 2 kB", laid_out, "format", 0.0, 4),
            ("8 plain items after a pause", plain(8), "accuracy", 0.1, 10),
        ):
            ours = median_seconds(functools.partial(client.score, rows, [spec]), 40, pause)
            echoes: dict[str, Callable[[], object]] = {
                "an echo": functools.partial(echo, rows),
                "an echo of ready bytes": functools.partial(send, encoded(rows)),
            }
            for name, action in echoes.items():
                floor = median_seconds(action, 40, pause)
                show(f"{what}, times {name}", ours / floor, most, f"[{ours * 1000:.1f} ms and {floor * 1000:.2f} ms]")


def scaling() -> None:
    with Server() as server:
        client = server.client()

        def ratio(small: Rows, large: Rows) -> float:
            times = [
                median_seconds(functools.partial(client.score, rows, ["accuracy", "format"]), 7)
                for rows in (small, large)
            ]
            return times[1] / times[0]

        show("10 times the items, times the time", ratio(plain(1000), plain(10_000)), 15)
        for name, loop in LOOPS.items():
            small, large = (items(*[loop * (size // len(loop))] * 16, solution="1") for size in (40_000, 400_000))
            show(f"10 times the length ({name}), times the time", ratio(small, large), 15)


def memory() -> None:
    with Server() as server:
        server.client().score(plain(256), ["accuracy"])
        time.sleep(1)
        show("idle service with 2 workers, MB", megabytes(server.process), 400)
    peaks = []
    with tempfile.TemporaryDirectory() as folder:
        for count in (10_000, 100_000):
            lines = (
                json.dumps(row | {"completion": "We go on. " * 200 + row["completion"]}) + "\n" for row in plain(count)
            )
            with Path(folder, "in.jsonl").open("w") as file:
                file.writelines(lines)
            peaks.append(peak_megabytes([*REWARDD, "score", file.name, "-r", "accuracy", "-o", f"{folder}/out.jsonl"]))
    show(
        "score on 10 times the rows, times the peak memory",
        peaks[1] / peaks[0],
        1.2,
        f"[{peaks[0]:.0f} and {peaks[1]:.0f} MB]",
    )


def importing() -> None:
    def seconds(module: str) -> float:
        script = f"import time; began = time.perf_counter(); import {module}; print(time.perf_counter() - began)"
        return min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(9))

    ours, theirs = seconds("trainer_client"), seconds("grpc")
    show(
        "import trainer_client, times import grpc", ours / theirs, 2, f"[{ours * 1000:.0f} and {theirs * 1000:.0f} ms]"
    )


def isolation() -> None:
    for level in ("call", "item"):
        with Server(f"--isolation={level}") as server:
            seconds = median_seconds(functools.partial(server.client().score, plain(256), ["accuracy"]), 5)
            show(f"--isolation {level}, ms per plain item", seconds / 256 * 1000, None)


def hangs() -> None:
    with Server("--timeout=1", plugin("act")) as server:
        client = server.client()
        for where, places in (("side by side", (0, 1, 2, 3)), ("spread out", (10, 90, 170, 250))):
            rows = items(*("spin" if n in places else "1" for n in range(256)))
            show(f"four hangs in 256, {where}, s", median_seconds(functools.partial(client.score, rows, ["act"]), 1), 3)

        async def calls() -> None:
            samples = [("spin" if n == 500 else str(n)) for n in range(1000)]
            scores = await asyncio.gather(
                *(compute_score("", text, "", address=server.address, reward="act") for text in samples)
            )
            assert [score["score"] for score in scores] == [0 if n == 500 else n for n in range(1000)]

        show("1,000 concurrent verl calls with one hang, s", median_seconds(lambda: asyncio.run(calls()), 1), 3)


if __name__ == "__main__":
    logging.disable()  # these batches earn nothing, and the client would say so
    measures = {measure.__name__: measure for measure in (overhead, scaling, memory, importing, isolation, hangs)}
    for name in sys.argv[1:] or measures:
        measures[name]()
