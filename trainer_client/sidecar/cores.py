"""The cores for a sidecar. A launcher may bind each rank to a few, and the sidecar scores for all of the ranks."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator


def cores_of_job(launcher: int) -> set[int]:
    """Those that Slurm gave the job's tasks on this node, or else those of the process that started the rank."""
    with contextlib.suppress(KeyError, ValueError):
        if os.environ["SLURM_CPU_BIND_TYPE"].startswith("mask_cpu"):
            masks = [int(mask, 16) for mask in os.environ["SLURM_CPU_BIND_LIST"].split(",")]
            return {core for mask in masks for core in range(mask.bit_length()) if mask >> core & 1}
    with contextlib.suppress(OSError, AttributeError):  # The launcher has ended, or this is not Linux.
        return os.sched_getaffinity(launcher)
    return set()


@contextlib.contextmanager
def widened_to(cores: set[int]) -> Iterator[None]:
    """Lets this thread, and so a process that it starts, use these cores too. The kernel keeps it within its cgroup."""
    if not cores:
        yield
        return
    own = os.sched_getaffinity(0)
    os.sched_setaffinity(0, own | cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, own)
