"""The verl adapter, called as verl's reward loop calls it."""

import asyncio
import importlib.util
import itertools
import pickle
import subprocess
import sys

import cloudpickle
import numpy as np
import pytest

import trainer_client.verl
from trainer_client import ColumnError, SpecError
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


def test_a_fork_scores_after_its_parent_has(server):
    script = f"""
import asyncio, os, signal
from trainer_client.verl import compute_score
def score():
    return asyncio.run(compute_score("math", "4", "4", address={server.address!r}))["score"]
score()
if not os.fork():
    signal.alarm(20)
    os._exit(int(score()))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60) == b"1\n"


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


def test_a_row_that_lacks_a_column_gets_the_same_answer_alone_and_in_company(server):
    task = {"target": 6, "numbers": [2, 3]}

    async def calls(golds):
        samples = [
            compute_score("", "<answer>2*3</answer>", g, address=server.address, reward="countdown") for g in golds
        ]
        return await asyncio.gather(*samples, return_exceptions=True)

    [alone] = asyncio.run(calls([{"target": 6}]))
    before, in_company, after = asyncio.run(calls([task, {"target": 6}, task]))
    assert (type(alone), str(alone)) == (ColumnError, str(in_company))
    assert before["score"] == after["score"] == 1


def test_acc_does_not_depend_on_the_order_or_the_names_of_the_specs(server):
    specs = ["tag_count", "act:role=shaping,name=accuracy", "accuracy:weight=0.1"]
    for order in itertools.permutations(specs):
        results = gather(server, [("", "5", "5"), ("", "5", "6")], reward=order)
        assert [(result["acc"], result["pred"]) for result in results] == [(1, "5"), (0, "5")]


def test_the_file_loads_alone_and_has_a_synchronous_function_that_pickles_by_value(server):
    spec = importlib.util.spec_from_file_location("custom_module", trainer_client.verl.__file__)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    function = pickle.loads(cloudpickle.dumps(module.compute_score_sync))
    sample = {"data_source": "math", "solution_str": "2", "ground_truth": "2", "address": server.address}
    assert function(**sample) == asyncio.run(module.compute_score(**sample))
    assert function(**sample)["score"] == 1
