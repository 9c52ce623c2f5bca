"""The recipes' small configurations, generating with vLLM."""

import json
import subprocess
from types import SimpleNamespace

import pytest

from tests.harness import ROOT, wait_until
from tests.integration.tools import EXAMPLES, daemon, environment, free_port, prometheus, run
from tests.vllm.stack import gpus, variables

WITH_VLLM = ["--use_vllm", "true", "--vllm_mode", "colocate"]


def launcher(ranks):
    return ["python", "-m", "torch.distributed.run", f"--nproc-per-node={ranks}", "--master-addr=127.0.0.1"]


def flags(config, folder):
    on_gpu = ["--use_cpu", "false"] if gpus() else []
    return ["--config", EXAMPLES / f"configs/{config}_cpu.yaml", "--output_dir", folder, *WITH_VLLM, *on_gpu]


def history(folder):
    return json.loads((folder / "trainer_state.json").read_text())["log_history"][:-1]


def test_countdown_learns_on_two_ranks_under_zero3_while_rewards_hang_and_die(tmp_path):
    assert gpus() != 1, "Two ranks need two GPUs, or a build of vLLM for the CPU."
    http, log = f"127.0.0.1:{free_port()}", tmp_path / "log"
    command = ["rewardd", "run", f"--http={http}", "--", *launcher(2), ROOT / "tests/vllm/fragile_countdown.py"]
    command += [*flags("countdown", tmp_path), "--max_steps=200"]
    with (
        daemon(*command, log=log, env=environment("vllm", **variables()), cwd=ROOT, stdin=subprocess.PIPE) as job,
        prometheus(SimpleNamespace(http=http), tmp_path) as query,
    ):
        wait_until(lambda: (tmp_path / "trainer_state.json").exists() or job.poll() is not None, 800)
        assert "Trained 200 steps. World size 2, ZeRO stage 3." in log.read_text(), log.read_text()[-6000:]
        wait_until(lambda: query('sum(rewardd_scores_total{reward="countdown"})') == [200 * 16])
        assert query('rewardd_scores_total{reward="hangs",status="timeout"}')[0] > 0
        assert query('rewardd_scores_total{reward="dies",status="crash"}')[0] > 0
        [seconds] = query('histogram_quantile(0.99, rewardd_reward_duration_seconds_bucket{reward="countdown"})')
        assert 0 < seconds <= 5
        job.stdin.close()
        assert job.wait(120) == 0
    assert "SIGFPE" in log.read_text()
    first, *_, last = (entry["rewards/countdown_reward/mean"] for entry in history(tmp_path))
    print(f"countdown went from {first:.2f} to {last:.2f}")
    assert last > first + 0.3


@pytest.mark.parametrize(
    ("script", "config"),
    [("solve_math", "math"), ("solve_code", "code"), ("mixed", "mixed"), ("solve_with_python", "tool")],
)
def test_a_recipe_trains(tmp_path, script, config):
    service = ["rewardd", "run", *[f"--config={EXAMPLES}/configs/mixed_rewards.yaml"] * (config == "mixed"), "--"]
    python = launcher(2) if config == "math" else ["python"]
    command = [*service, *python, EXAMPLES / f"{script}.py", *flags(config, tmp_path), "--max_steps=10"]
    assert "Trained 10 steps" in run("vllm", *command, cwd=ROOT, **variables())
    assert history(tmp_path)[0]["reward"] > 0
