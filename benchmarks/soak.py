"""A soak: 8 clients and 200,000 items with known scores, under faults, killed workers and two killed servers.

Exits 1 if a score is lost, wrong or out of order, if a client dies, or if the server leaks.
"""

import multiprocessing
import random
import sys
import time
from typing import Any

import psutil

from tests.harness import Server, kill, plugin, wait_until
from trainer_client import Client

CLIENTS, ITEMS, BATCH = 8, 200_000, 100
FAULTS = {"segv": "crash", "fpe": "crash", "raise": "error", "spin": "timeout", "eat": "memory"}
MOST_SECONDS = 1200


def run_client(address: str, rank: int, done: Any) -> None:
    client, chance = Client(address), random.Random(rank)
    share = ITEMS // CLIENTS
    for start in range(rank * share, (rank + 1) * share, BATCH):
        numbers = range(start, start + BATCH)
        acts = [chance.choice(list(FAULTS)) if n % 2000 == 1234 else str(n) for n in numbers]
        rows = [
            {"act": act, "completion": f"\\boxed{{{n}/2}}", "solution": (n - n % 3) / 2}
            for n, act in zip(numbers, acts, strict=True)
        ]
        for n, act, results in zip(numbers, acts, client.score(rows, ["act:completion=act", "accuracy"]), strict=True):
            expected = [(0, FAULTS[act]) if act in FAULTS else (n, "ok"), (n % 3 == 0, "ok")]
            if [(result.reward, result.status) for result in results.values()] != expected:
                sys.exit(f"Item {n} should give {expected}, and gave {results}")
        with done.get_lock():
            done.value += BATCH


def footprint(server: Server) -> dict[str, float]:
    """Taken with the clients stopped, once the server has come to rest."""
    wait_until(lambda: not server.metric("rewardd_busy_workers") + server.metric("rewardd_queue_depth"), 60)
    time.sleep(4)  # for a killed keeper to be back
    return {
        # Resident, not proportional: that would grow when the clients exit and stop sharing libraries with it.
        "MB": round(server.process.memory_info().rss / 1e6, 1),
        "MB of its descendants": round(sum(process.memory_info().rss for process in server.descendants()) / 1e6, 1),
        "descriptors": server.process.num_fds() - len(server.process.net_connections("tcp")),
        "processes": len(server.descendants()),
        "scratch folders": len(server.scratch_folders()),
    }


def main() -> None:
    context, chance = multiprocessing.get_context("spawn"), random.Random(0)
    done = context.Value("q", 0)
    with Server("--timeout=1", "--memory-mb=128", plugin("act")) as server:
        clients = [
            context.Process(target=run_client, args=(server.address, n, done), daemon=True) for n in range(CLIENTS)
        ]
        for client in clients:
            client.start()
        began = last_kill = time.monotonic()
        restarts, kills, warm = [0.1, 0.2], 0, None
        while any(client.is_alive() for client in clients) and time.monotonic() - began < MOST_SECONDS:
            time.sleep(0.05)
            if restarts and done.value > restarts[0] * ITEMS:
                restarts.pop(0)
                server.kill()
                server.start()
            elif not warm and done.value > 0.35 * ITEMS:
                running = [psutil.Process(client.pid) for client in clients if client.is_alive()]
                for process in running:
                    process.suspend()
                warm = footprint(server)
                for process in running:
                    process.resume()
            elif time.monotonic() - last_kill > 2:
                kill(chance.sample(server.descendants(), 1))
                kills, last_kill = kills + 1, time.monotonic()
        seconds, end = time.monotonic() - began, footprint(server)
    print(f"{done.value:,} of {ITEMS:,} items right in {seconds:.0f} s, with {kills} processes killed at random.")
    print(f"Warm: {warm}\nAt the end: {end}")
    leaks = [key for key in end if not warm or end[key] > warm[key] * (1.1 if "MB" in key else 1)]
    if leaks or done.value < ITEMS or any(client.exitcode for client in clients):
        sys.exit(f"FAILED. Clients' exit codes: {[client.exitcode for client in clients]}. Grew: {leaks}")


if __name__ == "__main__":
    main()
