"""What a group of 16 completions with 100 MB of tests adds to a fresh service's memory, graders and jails included."""

import base64
import contextlib
import json
import os
import pickle
import random
import threading
import zlib
from collections.abc import Iterator

import psutil

from benchmarks.measure import megabytes
from tests.harness import Server

TESTS, LINE_BYTES = 100, 10**6
PROGRAM = "```python\nimport sys\nprint(len(sys.stdin.buffer.read().split()))  # %d\n```"


def stored_forms() -> Iterator[tuple[str, dict[str, object]]]:
    chance = random.Random(0)
    inputs = [chance.randbytes(LINE_BYTES // 21 * 10).hex("\n", 10) for _ in range(TESTS)]
    outputs = [str(len(text.split())) for text in inputs]
    yield "values", {"tests": {"inputs": inputs, "outputs": outputs}}
    yield "JSON text", {"input_output": json.dumps({"inputs": inputs, "outputs": outputs})}
    listed = json.dumps([{"input": given, "output": want} for given, want in zip(inputs, outputs, strict=True)])
    yield "a compressed pickle", {"private_test_cases": base64.b64encode(zlib.compress(pickle.dumps(listed))).decode()}


def megabytes_with_files(root: psutil.Process) -> float:
    """Files in memory belong to no process's size, so they are added, each once."""
    files = {}
    for process in (root, *root.children(recursive=True)):
        with contextlib.suppress(OSError):
            for entry in os.scandir(f"/proc/{process.pid}/fd"):
                with contextlib.suppress(OSError):
                    if os.readlink(entry).startswith("/memfd:"):
                        files[entry.stat().st_ino] = entry.stat().st_blocks * 512
    return megabytes(root) + sum(files.values()) / 1e6


def added_megabytes(columns: dict[str, object]) -> float:
    with Server() as server, server.client() as client:
        sizes, done = [megabytes_with_files(server.process)], threading.Event()

        def sample() -> None:
            while not done.wait(0.02):
                sizes.append(megabytes_with_files(server.process))

        sampler = threading.Thread(target=sample)
        sampler.start()
        try:
            results = client.score([{"completion": PROGRAM % number, **columns} for number in range(16)], ["code"])
        finally:
            done.set()
            sampler.join()
    assert [found["code"].extras.get("passed") for found in results] == [TESTS] * 16, results[0]
    return max(sizes) - sizes[0]


if __name__ == "__main__":
    for form, columns in stored_forms():
        print(f"As {form}: {added_megabytes(columns):.0f} MB more at the peak", flush=True)
