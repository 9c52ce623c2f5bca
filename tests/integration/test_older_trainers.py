"""Older versions of the trainers. Each is installed in `older` in its environment, and goes first on the path."""

import json
import math

from tests.harness import ROOT
from tests.integration.tools import DRIVERS, EXAMPLES, OFFLINE, TWO_RANKS, result_of, run


def run_older(name, *command, cwd, **variables):
    path = f"{ROOT}/.venv-{name}/older:{EXAMPLES}:{ROOT}"
    return result_of(run(name, *command, cwd=cwd, PYTHONPATH=path, GLOO_SOCKET_IFNAME="lo", **variables))


def test_trl_1_13_awaits_async_reward_and_does_not_deadlock_on_a_name_that_one_rank_logs(tmp_path):
    cases = {task: f"format:think_tags=never,wrong={value}" for task, value in (("a", -1), ("b", -3))}
    (tmp_path / "c.yaml").write_text(json.dumps({"rewards": {"routed": {"route": "task", "cases": cases}}}))
    command = [*TWO_RANKS, DRIVERS / "older_trl.py"]
    version, ranks, history = run_older("trl", *command, cwd=tmp_path, REWARDD_CONFIG="c.yaml")
    for task, value in (("a", -1), ("b", -3)):
        means = [entry[f"rewardd/routed/case/{task}"] for entry in history]
        assert {mean for mean in means if mean is not None and not math.isnan(mean)} == {value}
    assert (version, ranks, len(history)) == ("1.13.0", 2, 3)
    for entry in history:
        assert (entry["only_here"], entry["rewards/one_sided/mean"]) == (3, 0.5)
        assert entry["rewardd/one_sided/key_of_rank_0"] == entry["rewardd/one_sided/key_of_rank_1"] == 1
    assert any(entry["rewards/accuracy_reward/mean"] > 0 for entry in history)


def test_verl_0_6_loads_the_file_and_calls_the_synchronous_function(tmp_path):
    assert run_older("verl", *OFFLINE, "python", DRIVERS / "older_verl.py", cwd=tmp_path) == ["0.6.1", [0, 1]]


def test_ms_swift_3_finds_the_rewards(tmp_path):
    script = """
import json, swift, trainer_client.swift
from swift.plugin import orms
print("RESULT", json.dumps([swift.__version__, orms["rewardd_accuracy"]()(["2", "3"], solution=["2", "2"])]))"""
    assert run_older("swift", *OFFLINE, "python", "-c", script, cwd=tmp_path) == ["3.12.6", [1, 0]]
