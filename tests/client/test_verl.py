"""The verl adapter, called as verl's reward loop calls it."""

import asyncio

import numpy as np
import pytest

from trainer_client import SpecError
from trainer_client.verl import compute_score


def gather(server, samples, **options):
    async def calls():
        return await asyncio.gather(
            *(compute_score(*sample, extra_info={}, address=server.address, **options) for sample in samples)
        )

    return asyncio.run(calls())


def test_concurrent_calls_are_one_batch_and_each_gets_its_own_score(server):
    calls = server.metric("rewardd_call_duration_seconds_count")
    results = gather(server, [("math", rf"\boxed{{{n}}}", str(n - n % 2)) for n in range(300)])
    assert [(r["score"], r["acc"], r["pred"]) for r in results] == [(1 - n % 2, 1 - n % 2, str(n)) for n in range(300)]
    assert server.metric("rewardd_call_duration_seconds_count") == calls + 1


def test_a_mapping_gives_weighted_sums_the_same_keys_and_never_none(server):
    reward = {"math": ["format:weight=0.5", "accuracy:wrong=-1"], "countdown": "countdown"}
    samples = [
        ("math", "<think>a</think><answer>2</answer>", "2"),
        ("math", "<think>a</think><answer>3</answer>", "2"),
        ("math", "2", ""),
        ("countdown", "<answer>2*3</answer>", {"target": np.int64(6), "numbers": np.array([2, 3])}),
    ]
    results = gather(server, samples, reward=reward)
    assert [(r["score"], r["acc"], r["status"]) for r in results] == [
        (1.5, 1, "ok"),
        (-0.5, 0, "ok"),
        (-1, 0, "bad_input"),
        (1, 1, "ok"),
    ]
    assert len({tuple(result) for result in results}) == 1
    with pytest.raises(SpecError, match="data_source 'code'"):
        gather(server, [("code", "a", "b")], reward=reward)
