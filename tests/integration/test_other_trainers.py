"""verl, Ray, OpenRLHF and ms-swift, each through its own calling code."""

import json

import pytest

from tests.harness import ROOT, Server, column
from tests.integration.rows import ROWS
from tests.integration.tools import DRIVERS, EXAMPLES, OFFLINE, on_two_ray_nodes, result_of, run


def test_verls_reward_loop_on_two_nodes():
    assert on_two_ray_nodes("verl", "verl") == {"scores": [1.5, 0.5] * 32, "acc": [1, 0] * 32}


def test_verls_remote_manager_calls_the_synchronous_function():
    assert on_two_ray_nodes("verl", "verl_remote") == {"scores": [1.5, 0.5] * 32, "acc": [1, 0] * 32}


@pytest.fixture(scope="module")
def nodes():
    return on_two_ray_nodes("trl", "nodes")


def test_both_nodes_score_and_removing_one_loses_nothing(nodes):
    assert nodes["both_scored"] == [True, True]
    assert nodes["scores"] == list(range(1800))


def test_ray_restarts_a_server_on_its_address(nodes):
    assert nodes["after_restart"] == 7


def test_asking_for_three_nodes_fails_within_a_minute_and_says_how_many_there_are(nodes):
    assert "asks for 3 Ray nodes, but found 2" in nodes["refusal"]
    assert nodes["refused_in"] < 60


def test_verls_gpu_configuration_loads_and_its_scorer_keeps_its_numbers_as_a_style_and_as_a_plugin(client, tmp_path):
    command = ["python", DRIVERS / "verl_itself.py", EXAMPLES / "configs/verl_gpu.yaml", json.dumps(ROWS)]
    count, saves_every, module, theirs = result_of(
        run("verl", *OFFLINE, *command, cwd=tmp_path, REWARDD_ADDRESS="a:1,b:2", REWARDD_TOKEN="t")
    )
    assert (count, saves_every, module) == (2, 7, "trainer_client.verl")
    assert [result.reward for result in column(client, ROWS, "accuracy:style=verl")] == theirs

    # It uses a process pool, and returns 0 if that fails.
    scorer = "--plugin=verl=verl.utils.reward_score.math_verify:compute_score"
    with Server(scorer, "--timeout=60", command=[ROOT / ".venv-verl/bin/rewardd"]) as server:
        assert [result.reward for result in column(server.client(), ROWS, "verl:ground_truth=solution")] == theirs


def test_openrlhfs_executor_with_a_whole_and_a_truncated_prompt(server, tmp_path):
    url = f"{server.http}/openrlhf?reward=accuracy&reward=format:weight=0.5%2Cwrong=-1"
    rewards = result_of(run("verl", "python", DRIVERS / "openrlhf_executor.py", url, cwd=tmp_path))
    assert rewards == [[[1.5, 1], [0.5, 0], [-0.5, 0]]] * 2


def test_ms_swifts_reward_code(tmp_path):
    names, rewards = result_of(
        run("swift", *OFFLINE, "python", DRIVERS / "swift_rewards.py", EXAMPLES / "swift_plugin.py", cwd=tmp_path)
    )
    assert names == ["rewardd_accuracy", "rewardd_format", "length_cosine"]
    assert rewards == [[1, 1, 0.75], [0, 0, -0.75]]
