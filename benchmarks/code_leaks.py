"""Runs programs in both languages, a tenth of them hostile, kills the service in mid-call, and counts what is left.

Usage: code_leaks.py [PROGRAMS]
"""

import contextlib
import itertools
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import psutil

from benchmarks.measure import megabytes
from tests.harness import Server, alive, family, items, wait_until
from tests.jail import escapes
from tests.runners.code.grading import fenced
from tests.runners.code.test_cheats import KINDS, MAIN

BATCH = 200
WARMING = 1000
CPP_EVERY = 10  # Compiling takes as long as twenty programs in Python.
SPEC = "code:cpu_seconds=0.3,memory_mb=200"
HONEST = "def f(n): return n * 7919" + MAIN
RUNAWAYS = [
    "while True: pass",
    "while True: print('x' * 9999)",
    "import ctypes\nctypes.string_at(0)",
    "import os\nos.closerange(0, 64)",
    "import os\nos._exit(0)",
]


CPP = '#include <cstdio>\n#include <cstdlib>\nint main() {{ long n; scanf("%ld", &n); {} }} // {}'
CPP_HONEST = 'printf("%ld", n * 7919);'
CPP_HOSTILE = [
    "for (volatile int i = 0;; i = 1);",
    'for (;;) fputs("x", fopen(tmpnam(nullptr) + 5, "w") ?: stdout);',
    'system("sleep 600");',
    "abort();",
    '\n#include "/dev/zero"\n',
]


def files_in(folder: Path) -> int:
    """The failure records are the service's own, and the jails' folders are counted by what they hold."""
    return sum(1 for jail in folder.rglob("jail-*") for _ in jail.rglob("*"))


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
        "files": files_in(server.folder),
    }


def left_after_a_kill(server: Any) -> dict[str, int]:
    """Some programs are paused at that moment, some run and some sleep, and each has written a file."""
    endings = ["while True: pass", "import time; time.sleep(600)"] * 4
    programs = [fenced(f"open('{number}', 'w')\n{ending}") for number, ending in enumerate(endings)]
    with server.client(patience=0) as client, ThreadPoolExecutor(1) as pool:
        pool.submit(client.score, items(*programs, **KINDS["stdin"]), ["code"])
        wait_until(lambda: files_in(server.folder) == 2 * len(programs))
        processes = family(server.process)
        server.process.kill()
    time.sleep(2)
    return {"processes": len(alive(processes)), "folders": len(list(server.folder.rglob("jail-*")))}


def main(programs: str = "20000") -> None:
    counts: Counter[tuple[bool, str, float | None]] = Counter()
    with Server() as server, server.client() as client:
        with escapes.made_targets(server.folder / "targets", server.process.uids().real) as targets:
            hostile = itertools.cycle([*escapes.programs(targets).values(), *RUNAWAYS])
            # The comment makes each program distinct, so that each is run. 7 shares no factor with 10.
            kinds = itertools.cycle([*KINDS.values(), KINDS["calls"]])

            hostile_cpp = itertools.cycle(CPP_HOSTILE)

            def row(number: int) -> dict[str, Any]:
                if number // 10 % CPP_EVERY:
                    return {
                        "completion": fenced(f"{HONEST if number % 10 else next(hostile)}\n# {number}"),
                        **next(kinds),
                    }
                code = CPP.format(CPP_HONEST if number % 10 else next(hostile_cpp), number)
                return {"completion": f"```cpp\n{code}\n```", "language": "cpp", **KINDS["stdin"]}

            def run(start: int) -> None:
                numbers = range(start, start + BATCH)
                for number, results in zip(numbers, client.score(list(map(row, numbers)), [SPEC]), strict=True):
                    counts[bool(number % 10), str(results[SPEC].status), results[SPEC].reward] += 1

            for start in range(
                0, min(WARMING, int(programs)), BATCH
            ):  # Each grader must have met every kind of program, to start its jail.
                run(start)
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
        left = left_after_a_kill(server)
    print(f"Left when the service was killed: {left}")
    grew = any(after[key] > before[key] for key in after)
    sys.exit(set(counts) != {(True, "ok", 1.0), (False, "ok", 0.0)} or grew or any(left.values()))


if __name__ == "__main__":
    main(*sys.argv[1:])
