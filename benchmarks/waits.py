"""Users' functions for the benchmarks. The plugins wait for as many seconds as their completion says."""

import asyncio
import time


async def awaits(completion: str) -> float:
    return await asyncio.sleep(float(completion), 1.0)


def blocks(completion: str) -> float:
    time.sleep(float(completion))
    return 1.0


def negate(completions: list[str]) -> list[float]:
    return [-float(completion) for completion in completions]
