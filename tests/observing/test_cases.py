"""Metrics, warnings, `score`, `check` and the report tell a route's cases apart."""

import json
import random
import re

import pytest

from rewardd.observing.metrics import Metrics
from tests.harness import ROOT, Server, fetch, rewardd, wait_until
from tests.mock_judge import MockJudge
from tests.observing.runs import logged_lines, report_on, save
from trainer_client import reward
from trainer_client.analytics.tallies import Tally

CONFIG = """
judges:
  unused: {url: "http://127.0.0.1:PORT/v1", model: none}
rewards:
  task:
    route: data_source
    cases: {"aime*": accuracy, gsm8k: accuracy, trivia: match}
    default: skip
  total:
    sum: [task, format]
  both:
    sum: [accuracy, "match:solution=never"]
  either:
    fallback: [accuracy, "match:solution=never"]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("routed")


@pytest.fixture(scope="module")
def routed(folder):
    with MockJudge() as judge:
        (folder / "rewards.yaml").write_text(CONFIG.replace("PORT", str(judge.port)))
        with Server(f"--config={folder}/rewards.yaml", f"--log={folder}/log") as server:
            yield server


def item(source, answer, gold="1"):
    return {"data_source": source, "completion": f"<think>So.</think><answer>{answer}</answer>", "solution": gold}


def test_one_dead_case_is_named_within_50_steps_and_in_metrics_and_the_report(routed, folder, caplog):
    """Each step has two prompts, from four datasets of which one is meant to be skipped."""
    function, chance, trivia = reward("total", routed.client()), random.Random(0), 0
    for step in range(50):
        sources = [source for source in chance.choices([f"aime{step}", "gsm8k", "trivia", "chat"], k=2) for _ in "1234"]
        rows = [
            item(s, f"city {chance.random()}" if s == "trivia" else chance.choice([1, chance.random()]))
            for s in sources
        ]
        columns = {name: [row[name] for row in rows] for name in ("data_source", "solution")}
        function([row["completion"] for row in rows], prompts=[f"{step} {n // 4}" for n in range(8)], **columns)
        trivia += sources.count("trivia")
    [warning] = caplog.messages
    assert "task in total, case trivia, is stuck" in warning

    cases = {s.labels["case"] for s in routed.samples() if s.name == "rewardd_case_scores_total"}
    assert cases == {"aime*", "gsm8k", "trivia", "default"}
    assert routed.metric("rewardd_case_scores_total", reward="total", case="trivia", status="ok") == trivia
    assert routed.metric("rewardd_part_rewarded_total", reward="total", part="match") == trivia
    assert routed.metric("rewardd_part_reward_summed", reward="total", part="match") == 0

    wait_until(lambda: logged_lines(folder / "log") == 400)
    [finding] = report_on(folder / "log")["findings"]
    assert (finding["kind"], finding["case"]) == ("stuck", "trivia")


@pytest.mark.parametrize(("spec", "dead"), [("both", ["match:solution=never"]), ("either", [])])
def test_a_dead_term_of_a_sum_is_named_but_a_fallback_may_find_nothing_more(routed, tmp_path, caplog, spec, dead):
    client, rows = routed.client(), [item("any", answer) | {"never": "Paris"} for answer in "1234"]
    for _ in range(45):
        client.score(rows, [spec])
    assert ["match_solution_never in both is stuck" in warning for warning in caplog.messages] == [True] * len(dead)
    path = save(tmp_path / "a.jsonl", [row | {"group": number} for number in range(20) for row in rows])
    rewardd("score", path, "-r", spec, "-o", tmp_path / "b.jsonl", f"--address={routed.address}")
    assert [finding["reward"] for finding in report_on(tmp_path / "b.jsonl")["findings"]] == dead


def test_score_and_check_name_the_case(routed, tmp_path):
    path = save(tmp_path / "a.jsonl", [item("aime24", 1), item("gsm8k", 2), item("gsm8k", 1, ""), item("chat", 1)])
    flags = ("-r", "task", f"--address={routed.address}")
    summary = rewardd("score", path, *flags).stderr
    assert re.search(r"case aime\* +1.0000 +1 +0 +0\n.*\n +case gsm8k +0.0000 +1 +1 +0", summary)
    problems = json.loads(rewardd("check", path, "--json", *flags).stdout)["problems"]
    assert [(problem["row"], problem["case"]) for problem in problems] == [(2, "gsm8k")]


def test_labels_are_bounded_however_many_cases_a_row_of_several_tasks_makes():
    metrics = Metrics(1, ["task"])
    for number in range(1000):
        metrics.cases.observe("task", f"case {number}", Tally(rewarded=1))
    assert metrics.registry.get_sample_value("rewardd_case_rewarded_total", {"reward": "task", "case": "other"}) == 744


def test_the_manual_lists_every_metric_and_the_dashboard_names_no_other(routed):
    served = set(re.findall(r"# TYPE (rewardd_\w+)", fetch(f"{routed.http}/metrics")[1]))
    listed = set(re.findall(r"`(rewardd_\w+)`", (ROOT / "docs/monitoring.md").read_text()))
    assert {name for name in served if not name.endswith("_created")} == listed
    plotted = re.findall(r"(rewardd_\w+?)(?:_bucket|_count)?\b", (ROOT / "deploy/grafana/dashboard.json").read_text())
    assert {"rewardd_case_reward_summed", "rewardd_judge_tokens_total"} < set(plotted) <= served
