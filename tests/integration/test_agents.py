"""The Python tool under TRL's trainer and verl's agent loop, and /run_code under its real clients."""

import json

import pytest

from tests.harness import ROOT
from tests.integration.test_trl import ON_CPU
from tests.integration.tools import DRIVERS, EXAMPLES, result_of, run
from tests.jail.escapes import RUN_CODE_KEY


@pytest.mark.parametrize("script", [EXAMPLES / "solve_with_python.py", DRIVERS / "trl_tool.py"])
def test_grpo_trains_with_the_tool(server, tmp_path, script):
    before = server.metric("rewardd_tool_calls_total", status="ok")
    flags = ["--config", EXAMPLES / "configs/tool_cpu.yaml", "--output_dir", tmp_path, "--max_steps=5"]
    run("trl", "python", script, *flags, cwd=tmp_path, REWARDD_ADDRESS=server.address)
    *log, _ = json.loads((tmp_path / "trainer_state.json").read_text())["log_history"]
    assert log[0]["tools/call_frequency"] > 0.5 and not any(entry["tools/failure_frequency"] for entry in log)
    assert server.metric("rewardd_tool_calls_total", status="ok") - before > 40
    assert 0.1 < log[0]["rewards/accuracy_reward/mean"] < 0.9 and log[0]["grad_norm"] > 0


def test_the_gpu_configuration_loads_in_trls_parser(client):
    command = ["python", DRIVERS / "trl_itself.py", "parse", EXAMPLES / "configs/tool_gpu.yaml"]
    model, specs, stage = result_of(run("trl", *command, cwd=ROOT, **ON_CPU))
    assert (model.split("/")[0], stage, client.score([], specs)) == ("Qwen", 3, [])


def test_verls_agent_loop_and_sandbox_fusions_clients(serve, tmp_path):
    server = serve("--run-code", env={"REWARDD_RUN_CODE_KEY": RUN_CODE_KEY})
    endpoint = f"{server.http}/{RUN_CODE_KEY}"
    output = run("verl", "python", DRIVERS / "verl_tool.py", endpoint, cwd=tmp_path, REWARDD_ADDRESS=server.address)
    assert result_of(output) == {
        "rollouts": [["[No output.]", "42"], ["[No output.]", "49"], ["False"]],
        "verdicts": {"python": [[True, True], [True, False], [-2, -2], [-3, -3]], "cpp": [[True, True], [-4, -4]]},
        "official": ["8", "8"],
    }
