"""Mathematics, code, instructions and tool calls through one configuration, under TRL and under verl."""

import json
import re

import pytest

from tests.harness import ROOT, Server, rewardd
from tests.integration.tools import DRIVERS, EXAMPLES, on_two_ray_nodes, result_of, run

CONFIG = EXAMPLES / "configs/mixed_rewards.yaml"
TASKS = [json.loads(line) for line in (EXAMPLES / "mixed_tasks.jsonl").read_text().splitlines()]
REWARDS = {"math": "accuracy", "code": "code", "instructions": "instructions", "tools": "tool_calls"}
# A fifth dataset, whose gold was saved with the tool's old name, so that no reply can match it.
DEAD = TASKS[3] | {"data_source": "tools/old", "solution": TASKS[3]["solution"].replace("weather", "get_weather")}


@pytest.fixture
def server(tmp_path):
    """Its socket is a file, which Ray can reach from a namespace with no network."""
    config = tmp_path / "rewards.yaml"
    config.write_text(CONFIG.read_text().replace("tools: tool_calls", "tools: tool_calls\n      tools/old: tool_calls"))
    with Server(f"--config={config}", f"--listen=unix:{tmp_path}/s") as running:
        yield running


def saved(rows, path):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def mean_by_case(server):
    def mean(case):
        labels = {"reward": "total", "case": case}
        return server.metric("rewardd_case_reward_summed", **labels) / server.metric(
            "rewardd_case_scores_total", **labels
        )

    return {case: mean(case) for case in (*REWARDS, "tools/old")}


def cases_named_as_stuck(log):
    return set(re.findall(r"case ([\w/]+), is stuck", log))


def test_the_recipes_rows_pass_check():
    checked = rewardd("check", EXAMPLES / "mixed_tasks.jsonl", "--config", CONFIG, "--reward", "total")
    assert checked.returncode == 0 and "pays for" not in checked.stdout, checked.stdout + checked.stderr


def test_the_gpu_configuration_loads_in_trls_parser():
    command = ["python", DRIVERS / "trl_itself.py", "parse", EXAMPLES / "configs/mixed_gpu.yaml"]
    assert result_of(run("trl", *command, cwd=ROOT, DS_ACCELERATOR="cpu"))[1:] == [["total"], 3]


def test_grpo_learns_four_tasks_and_the_dead_one_is_named(server, tmp_path):
    rows = [{key: task[key] for key in ("data_source", "problem", "solution")} for task in (*TASKS, DEAD)] * 40
    flags = ["--config", EXAMPLES / "configs/mixed_cpu.yaml", "--output_dir", tmp_path / "out"]
    flags += ["--dataset", saved(rows, tmp_path / "data/train.jsonl").parent]
    command = ["sh", "-c", '"$@" 2>&1', "both", "python", EXAMPLES / "mixed.py", *flags]
    output = run("trl", *command, cwd=tmp_path, REWARDD_ADDRESS=server.address, HF_DATASETS_CACHE=f"{tmp_path}/cache")
    assert "Trained 50 steps" in output
    history = json.loads((tmp_path / "out/trainer_state.json").read_text())["log_history"]
    first, last = history[0], history[-2]
    assert last["reward"] > 2 * first["reward"]
    assert all(last[f"rewardd/total/{name}"] > 0 for name in REWARDS.values())
    assert not any(entry.get(f"rewardd/total/{share}") for entry in history for share in ("failed", "bad_input"))
    means = mean_by_case(server)
    assert means.pop("tools/old") == 0 and min(means.values()) > 0.05
    assert cases_named_as_stuck(output) == cases_named_as_stuck(server.log) == {"tools/old"}


def test_verls_reward_loop_scores_four_tasks_and_the_dead_one_is_named(server, tmp_path):
    # Each task gets each task's reply, so that one in four is right.
    rows = [task | {"completion": other["completion"]} for task in (*TASKS, DEAD) for other in TASKS]
    variables = {"ROWS": str(saved(rows, tmp_path / "rows.jsonl")), "REWARDD_ADDRESS": server.address}
    step = on_two_ray_nodes("verl", "verl_mixed", **variables)
    assert step["scores"] == step["acc"] == [float(row in TASKS) for row in rows]
    assert set(step["status"]) == {"ok"}
    for case, name in REWARDS.items():
        assert step[f"reward_{name}"] == [float(row in TASKS and row["data_source"] == case) for row in rows]
    assert mean_by_case(server) == dict.fromkeys(REWARDS, 0.25) | {"tools/old": 0}
    assert cases_named_as_stuck(server.log) == {"tools/old"}
