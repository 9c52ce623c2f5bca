"""Runs many programs, a tenth of them hostile, and counts what is left over. Usage: code_leaks.py [PROGRAMS]"""

import contextlib
import itertools
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import psutil

from benchmarks.measure import megabytes
from tests.harness import Server
from tests.jail import escapes
from tests.runners.code.grading import fenced
from tests.runners.code.test_cheats import KINDS, MAIN

BATCH = 500
SPEC = "code:cpu_seconds=0.3,memory_mb=200"
HONEST = "def f(n): return n * 7919" + MAIN
RUNAWAYS = [
    "while True: pass",
    "while True: print('x' * 9999)",
    "import ctypes\nctypes.string_at(0)",
    "import os\nos.closerange(0, 64)",
    "import os\nos._exit(0)",
]


def holdings(server: Any) -> dict[str, int]:
    processes = [server.process, *server.process.children(recursive=True)]
    descriptors = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            descriptors += process.num_fds()
    return {
        "processes": len(processes),
        "descriptors": descriptors,
        "mounts": len(Path("/proc/self/mounts").read_text().splitlines()),
        "folders": sum(path.is_dir() for path in server.folder.rglob("*")),
    }


def main(programs: str = "20000") -> None:
    counts: Counter[tuple[bool, str, float | None]] = Counter()
    with Server() as server, server.client() as client:
        with escapes.made_targets(server.folder / "targets", server.process.uids().real) as targets:
            hostile = itertools.cycle([*escapes.programs(targets).values(), *RUNAWAYS])
            # The comment makes each program distinct, so that each is run. 7 shares no factor with 10.
            kinds = itertools.cycle([*KINDS.values(), KINDS["calls"]])

            def run(start: int) -> None:
                numbers = range(start, start + BATCH)
                codes = [f"{HONEST if number % 10 else next(hostile)}\n# {number}" for number in numbers]
                rows = [{"completion": fenced(code), **next(kinds)} for code in codes]
                for number, results in zip(numbers, client.score(rows, [SPEC]), strict=True):
                    counts[bool(number % 10), str(results[SPEC].status), results[SPEC].reward] += 1

            run(0)  # This starts every jail.
            time.sleep(1)
            before, size, began = holdings(server), megabytes(server.process), time.monotonic()
            counts.clear()
            for start in range(0, int(programs), BATCH):
                run(start)
            seconds = time.monotonic() - began
            time.sleep(1)
            after = holdings(server)
        print(f"{counts.total():,} programs in {seconds:.0f} s. By (honest, status, reward): {dict(counts)}")
        print(f"Before: {before}, {size:.0f} MB\nAfter:  {after}, {megabytes(server.process):.0f} MB")
    sys.exit(set(counts) != {(True, "ok", 1.0), (False, "ok", 0.0)} or any(after[key] > before[key] for key in after))


if __name__ == "__main__":
    main(*sys.argv[1:])
