"""Broken training signals are reported in the rank's log within 50 steps, and a healthy run stays quiet."""

import dataclasses
import random
import subprocess
import sys

import pytest

from trainer_client import Result, Status, reward
from trainer_client.analytics.monitor import Monitor
from trainer_client.contract.descriptions import Description, Role
from trainer_client.contract.spec import parse_spec


def run(client, caplog, completion, gold=lambda: "1", steps=50):
    """Two prompts a step, with four completions each."""
    functions = [reward("accuracy", client), reward("format", client)]
    random.seed(0)
    for step in range(steps):
        call = {"prompts": [f"{step}a"] * 4 + [f"{step}b"] * 4, "solution": [gold() for _ in range(8)]}
        call["completions"] = [completion() for _ in range(8)]
        for function in functions:
            function(**call)
    return [record.getMessage() for record in caplog.records]


def laid_out(answer):
    return f"<think>hm</think><answer>{answer}</answer>"


def test_a_healthy_run_is_quiet_even_on_hard_data_with_a_rare_bad_gold(client, caplog):
    gold = lambda: "" if random.random() < 0.01 else "1"  # noqa: E731
    assert run(client, caplog, lambda: laid_out(random.randrange(12)), gold, steps=130) == []


def test_a_format_reward_stuck_at_zero_is_reported_once_with_its_reason(client, caplog):
    [warning] = run(client, caplog, lambda: f"<answer>{random.randrange(3)}</answer>", steps=130)
    assert "format is stuck" in warning
    assert "there is no think block" in warning


def test_reward_from_format_alone_is_reported_with_an_answer_that_was_read(client, caplog):
    [warning, *_] = warnings = run(client, caplog, lambda: laid_out("7"))
    assert "format alone" in warning
    assert "read: '7'" in warning
    assert len(warnings) == 1


def test_no_spread_within_any_group(client, caplog):
    [warning] = run(client, caplog, lambda: laid_out(1))
    assert "no spread within any group" in warning


def test_many_bad_golds(client, caplog):
    [warning] = run(client, caplog, lambda: laid_out(random.randrange(3)), lambda: random.choice(["1", "1", ""]))
    assert "bad_input" in warning
    assert "rewardd check" in warning


@pytest.mark.parametrize(
    ("name", "values", "stuck"),
    [
        ("judge", [0, 0], "judge is stuck at its floor of 0"),
        ("judge", [-1, -1], "judge is stuck at its floor of -1"),
        ("judge", [-1, 0], None),
        ("repetition_penalty", [0, 0], None),
        ("repetition_penalty", [-1, -1], "repetition_penalty is stuck at its floor of -1"),
    ],
)
def test_a_users_function_is_stuck_at_its_lowest_value_but_a_penalty_may_rest_at_zero(name, values, stuck):
    warnings = []
    monitor = Monitor(warnings.append)
    description = Description.assumed(parse_spec(f"{name}:on_failure=-1,name={name}"))
    description = dataclasses.replace(description, role=Role.SHAPING if "penalty" in name else Role.UNSTATED)
    for _ in range(50):
        monitor.observe(description, [Result(value, Status.OK) for value in values])
    assert [warning.partition(" (")[0] for warning in warnings] == [stuck] * bool(stuck)


def test_many_faults_reach_stderr_where_logging_is_not_configured(server):
    script = f"""
from trainer_client import Client, reward
function = reward("act", Client({server.address!r}))
for _ in range(20): function(["1", "raise"])"""
    [warning] = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr.splitlines()
    assert "ZeroDivisionError" in warning


def test_a_function_that_raises_on_every_item_is_reported_at_the_first_call(client, caplog):
    reward("act", client)(["raise"] * 4)
    [warning] = caplog.messages
    assert "act failed on every item" in warning
    assert "ZeroDivisionError" in warning


def test_a_reward_that_skips_every_row_is_reported(client, caplog):
    function = reward("accuracy:optional=true", client)
    for _ in range(50):
        function(["1"] * 4, solution=[None] * 4)
    [warning] = caplog.messages
    assert "skipped all of" in warning


def test_each_package_that_programs_lack_is_named_once_with_the_flag_and_invented_names_end():
    warnings = []
    monitor, code = Monitor(warnings.append), Description.assumed(parse_spec("code"))
    for package in ["pandas", "pandas", "scipy", *"abcdefg"]:
        monitor.observe(code, [Result(0.0, extras={"missing_package": package})] * 3 + [Result(1.0)])
    assert len(warnings) == 5
    assert "3 of 4 programs" in warnings[0]
    assert ("--packages pandas " in warnings[0], "--packages scipy " in warnings[1]) == (True, True)


@pytest.mark.parametrize(("high", "expected"), [(7.5, ["reward_model clipped 8 of 32 scores"]), (0.9, [])])
def test_a_reward_model_whose_scores_leave_its_scale_is_named_with_their_range(high, expected):
    warnings = []
    monitor, model = Monitor(warnings.append), Description.assumed(parse_spec("reward_model"))
    results = [Result(min(raw, 1), extras={"raw": raw, "clipped": raw > 1}) for raw in (0.1, 0.5, 0.7, high)]
    for _ in range(30):
        monitor.observe(model, results)
    assert [warning.partition(",")[0] for warning in warnings] == expected
    assert all("from 0.1 to 7.5" in warning for warning in warnings)
