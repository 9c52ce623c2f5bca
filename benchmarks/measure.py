"""Measuring time and memory."""

import contextlib
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence

import psutil


def megabytes(process: psutil.Process) -> float:
    """The proportional set size, so that pages which forks share count once."""
    size = 0
    with contextlib.suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                info = member.memory_full_info()
                size += getattr(info, "pss", info.uss)
    return size / 1e6


def peak_megabytes(command: Sequence[str]) -> float:
    """Runs a command, and samples its processes' memory four times a second."""
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0.0
    while process.poll() is None:
        peak = max(peak, megabytes(process))
        time.sleep(0.25)
    if process.returncode:
        raise SystemExit(f"This failed. Run it to see why: {' '.join(command)}")
    return peak


def median_seconds(action: Callable[[], object], repeats: int, pause: float = 0.0) -> float:
    return medians_in_turn([action], repeats, pause)[0]


def medians_in_turn(actions: Sequence[Callable[[], object]], repeats: int, pause: float = 0.0) -> list[float]:
    """Each action's median seconds. They take turns, so that a change in the machine's load falls on all alike."""
    for action in actions:
        action()
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(repeats):
        for action, taken in zip(actions, times, strict=True):
            time.sleep(pause)
            began = time.perf_counter()
            action()
            taken.append(time.perf_counter() - began)
    return [statistics.median(taken) for taken in times]


def cpu_seconds(process: psutil.Process) -> float:
    """The CPU time of a process and its descendants, those that have ended included."""
    total = 0.0
    for member in [process, *process.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            times = member.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total
