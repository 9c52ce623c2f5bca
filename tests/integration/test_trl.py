"""Real TRL trainers, scoring through rewardd."""

import json
import math
import re

import pytest

from rewardd.files.records import own_columns
from tests.harness import ROOT, Server, wait_until
from tests.integration.rows import ROWS
from tests.integration.tools import DEPLOY, DRIVERS, EXAMPLES, OFFLINE, TWO_RANKS, prometheus, result_of, run

ACCURACY = "rewards/accuracy_reward/mean"
ON_CPU = {"DS_ACCELERATOR": "cpu", "GLOO_SOCKET_IFNAME": "lo"}


def history(folder):
    return json.loads((folder / "trainer_state.json").read_text())["log_history"][:-1]


@pytest.fixture(scope="module")
def watched_run(tmp_path_factory):
    """GRPOTrainer, `rewardd serve` as its sidecar, and Prometheus."""
    folder = tmp_path_factory.mktemp("grpo")
    with Server() as server, prometheus(server, folder) as query:
        log = result_of(run("trl", "python", DRIVERS / "grpo.py", cwd=folder, REWARDD_ADDRESS=server.address))
        yield log, query


def test_grpo_learns_although_the_policy_writes_towers(watched_run):
    log, _ = watched_run
    assert log[0][ACCURACY] < 0.4 < 0.75 < log[-1][ACCURACY]
    assert log[0]["rewardd/as_trl/failed"] > 0
    assert log[0]["rewardd/accuracy_reward/failed"] == 0


def test_promql_gives_the_runs_99th_percentile(watched_run):
    _, query = watched_run
    wait_until(lambda: query('sum(rewardd_scores_total{reward="format"})') == [250 * 48])
    [seconds] = query('histogram_quantile(0.99, rate(rewardd_reward_duration_seconds_bucket{reward="accuracy"}[10m]))')
    assert 0 < seconds <= 5


def test_every_query_of_the_dashboard_returns_data(watched_run):
    _, query = watched_run
    panels = json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]
    answers = {target["expr"]: query(target["expr"]) for panel in panels for target in panel["targets"]}
    answers = {expr: values for expr, values in answers.items() if not re.search("_(case|part|judge|tool)_", expr)}
    assert len(answers) == 12  # This run has no combination, judge or tool. tests/observing checks the rest.
    assert [expression for expression, values in answers.items() if not values or any(map(math.isnan, values))] == []


def test_a_template_that_opens_the_think_block_needs_no_option_and_evaluation_is_logged_apart(tmp_path):
    with Server(f"--log={tmp_path}/log") as server:
        output = run("trl", "python", DRIVERS / "framing.py", cwd=tmp_path, REWARDD_ADDRESS=server.address)

        def splits():
            lines = [line for path in tmp_path.glob("log/*.jsonl") for line in path.read_text().splitlines()[:-1]]
            return {(row["step"], row["split"]) for row in map(json.loads, lines)}

        wait_until(lambda: splits() == {(0, "train"), (1, "train"), (2, "train"), (3, "eval")})
    opened, plain = result_of(output)
    for name in ("accuracy", "format"):
        assert opened[f"{name}_found"] == opened[f"{name}_true"] != opened[f"{name}_false"]
        assert plain[f"{name}_found"] == plain[f"{name}_false"] != plain[f"{name}_true"]


def test_rloo_with_an_asynchronous_reward_and_then_the_trl_grpo_command(tmp_path):
    log = result_of(run("trl", "python", DRIVERS / "rloo.py", cwd=tmp_path))
    assert log[-1][ACCURACY] > log[0][ACCURACY]
    flags = """--model_name_or_path model --dataset_name data --output_dir cli --max_steps 2 --max_completion_length 2
        --use_cpu --bf16 false --report_to none --logging_steps 1 --log_completions
        --reward_funcs trainer_client.accuracy_reward trainer_client.format_reward"""
    assert "rewardd/format_reward/failed" in run("trl", *OFFLINE, "trl", "grpo", *flags.split(), cwd=tmp_path)

    # Its dump of completions can be scored as it is.
    dump = next(tmp_path.glob("cli/completions/*.parquet"))
    rows = [
        json.loads(line)
        for line in run("trl", "rewardd", "score", dump, "-r", "accuracy", "-o", "-", cwd=tmp_path).splitlines()
    ]
    assert [row["rewards"]["accuracy"]["reward"] for row in rows] == [row["accuracy_reward"] for row in rows] != []


def test_two_ranks_under_zero3_outlast_a_reward_that_hangs_and_crashes(tmp_path):
    flags = ["--config", EXAMPLES / "configs/math_cpu.yaml", "--output_dir", tmp_path]
    output = run(
        "trl",
        *TWO_RANKS,
        DRIVERS / "zero3.py",
        *flags,
        cwd=ROOT,
        REWARDD_FAILURES=f"{tmp_path}/failures.jsonl",
        **ON_CPU,
    )
    assert "Trained 40 steps. World size 2, ZeRO stage 3." in output
    failures = (tmp_path / "failures.jsonl").read_text()
    assert "SIGFPE" in failures
    assert {json.loads(line)["failure"]["status"] for line in failures.splitlines()} == {"timeout", "crash"}


@pytest.mark.parametrize(
    ("script", "config", "name"), [("countdown", "countdown", "countdown"), ("solve_math", "math", "accuracy")]
)
def test_a_zero3_recipe(tmp_path, script, config, name):
    flags = ["--config", EXAMPLES / f"configs/{config}_cpu.yaml", "--output_dir", tmp_path, "--max_steps=10"]
    assert "World size 2, ZeRO stage 3." in run(
        "trl", *TWO_RANKS, EXAMPLES / f"{script}.py", *flags, cwd=ROOT, **ON_CPU
    )
    assert history(tmp_path)[0][f"rewards/{name}_reward/mean"] > 0


def test_the_image_recipe_trains_at_batch_size_2_and_sends_no_image(tmp_path):
    # Every item times out under this deadline, and so the failure records show all that the service was sent.
    with Server(f"--failures={tmp_path}/sent.jsonl") as server:
        flags = ["--config", EXAMPLES / "configs/count_objects_cpu.yaml", "--output_dir", tmp_path, "--rewards"]
        flags += ["accuracy", "format", "accuracy:timeout=1e-9"]
        output = run(
            "trl", "python", EXAMPLES / "count_objects.py", *flags, cwd=tmp_path, REWARDD_ADDRESS=server.address
        )
    assert "Trained 20 steps" in output
    assert any(entry[ACCURACY] > 0 for entry in history(tmp_path))
    sent = [json.loads(line) for line in (tmp_path / "sent.jsonl").read_text().splitlines()]
    assert len(sent) == 40
    kept = {key for record in sent for key, value in own_columns(record).items() if value is not None}
    assert kept == {"completion", "solution"}


@pytest.mark.parametrize("name", ["countdown", "math", "count_objects"])
def test_a_gpu_configuration_loads_in_trls_parser(client, name):
    output = run(
        "trl", "python", DRIVERS / "trl_itself.py", "parse", EXAMPLES / f"configs/{name}_gpu.yaml", cwd=ROOT, **ON_CPU
    )
    model, specs, stage = result_of(output)
    assert (model.split("/")[0], stage, client.score([], specs)) == ("Qwen", 3, [])


def test_the_styles_give_trls_own_numbers(client, tmp_path):
    specs = ["accuracy:style=trl", "format:style=trl", "cosine:style=trl,max_len=30"]
    theirs = result_of(run("trl", "python", DRIVERS / "trl_itself.py", "score", json.dumps(ROWS), cwd=tmp_path))
    assert set(theirs[0]) == {0, 1, None}
    ours = client.score(ROWS, specs)
    for spec, expected in zip(specs, theirs, strict=True):
        assert [results[spec].reward for results in ours] == pytest.approx(expected)
