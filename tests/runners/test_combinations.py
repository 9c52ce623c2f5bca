"""Routes, sums, fallbacks and gates, from a configuration file."""

import asyncio
import json

import pytest

from tests.harness import PLUGINS, Server, column, fetch, items, rewardd
from trainer_client import ColumnError, SpecError, reward
from trainer_client.contract import limits
from trainer_client.verl import compute_score

CONFIGURATION = f"""
plugins:
  act: {PLUGINS}:act
  contains: {PLUGINS}:contains
rewards:
  math:
    fallback: [accuracy, "contains:weight=0.5"]
  task:
    route: data_source
    cases: {{"aime*": math, aime24: format, openai/gsm8k: accuracy, puzzle: countdown, 1.10: act, chat: skip}}
  lenient:
    route: meta.source
    cases: {{both: [accuracy, format]}}
    default: skip
  gated: {{use: "accuracy:wrong=-1", require: "format:right=0.5"}}
  total:
    sum: [task, "format:weight=0.5"]
  either: ["accuracy:optional=true,right=3", "countdown:optional=true"]
  risky: [accuracy, "act:timeout=100"]
"""
LAID_OUT = "<think>hm</think><answer>7</answer>"


@pytest.fixture(scope="module")
def configured(tmp_path_factory):
    (file := tmp_path_factory.mktemp("config") / "rewards.yaml").write_text(CONFIGURATION)
    with Server(env={"REWARDD_CONFIG": str(file)}) as server:
        yield server


@pytest.fixture
def client(configured):
    with configured.client() as connected:
        yield connected


def outline(results):
    return [(result.reward, result.status, result.case) for result in results]


def test_the_first_matching_case_wins_and_a_row_needs_only_its_own_columns(client):
    rows = [
        *items("7", data_source="aime24", solution="7"),
        *items("8", data_source="openai/gsm8k", solution="7"),
        *items("<answer>3+4</answer>", data_source="puzzle", nums=[3, 4], target=7),
        *items("2.5", "segv", data_source="1.10"),
        *items("Hello.", data_source="chat"),
        *items("7", data_source="other", solution="7"),
        *items("7", data_source=None, solution="7"),
        *items("7", data_source="puzzle"),
    ]
    results = column(client, rows, "task")
    assert outline(results) == [
        *[(1, "ok", "aime*"), (0, "ok", "openai/gsm8k"), (1, "ok", "puzzle"), (2.5, "ok", "1.10")],
        *[(0, "crash", "1.10"), (None, "skipped", "chat")],
        *[(None, "bad_input", ""), (None, "bad_input", ""), (None, "bad_input", "puzzle")],
    ]
    assert "no case matches data_source 'other'" in results[6].detail
    assert [result.correct for result in results[:3]] == [True, False, True]
    assert column(client, rows[4:5], "task:on_failure=-2")[0].reward == -2
    with pytest.raises(ColumnError, match="data_source"):
        column(client, items("7", solution="7"), "task")


def test_dots_lead_into_objects_a_list_is_a_sum_and_the_default_takes_the_rest(client):
    rows = [{"completion": LAID_OUT, "solution": "7", "meta": {"source": source}} for source in ("both", "other")]
    assert outline(column(client, rows, "lenient")) == [(2, "ok", "both"), (None, "skipped", "default")]


def test_a_row_with_lists_gets_the_sum_over_the_pairs(client):
    rows = [
        *items("7", data_source=["aime25", "openai/gsm8k"], solution=["7", "7"]),
        *items("7", data_source=["openai/gsm8k", "openai/gsm8k", "chat"], solution=["8", "7", None]),
        *items("7", data_source=["openai/gsm8k"], solution=[["6", "7"]]),
        *items("7", data_source=["aime25", "openai/gsm8k"], solution=["7"]),
    ]
    results = column(client, rows, "task")
    assert [(result.reward, result.correct) for result in results] == [(2, True), (1, False), (1, True), (None, None)]
    assert [part.reward for part in results[1].parts.values()] == [0, 1]
    assert "list of 2 golds" in results[3].detail


def test_a_fallback_asks_the_next_only_about_what_was_found_not_correct(client):
    results = column(client, [*items("7", "Not 7 but 8.", "8", solution="7"), *items("7", solution=None)], "math")
    assert [(result.reward, result.correct, len(result.parts)) for result in results] == [
        *[(1, True, 1), (0.5, True, 2), (0, False, 2), (None, None, 1)]
    ]


def test_a_gate_gives_the_floor_unless_its_condition_passes(client):
    results = column(client, items(LAID_OUT, "7", LAID_OUT.replace("7", "8"), solution="7"), "gated")
    assert [(result.reward, result.status) for result in results] == [(1, "ok"), (-1, "ok"), (-1, "ok")]
    assert results[1].reason == "format_right_0.5 does not pass"


def test_a_sum_weights_its_parts_leaves_out_the_skipped_and_hides_no_trouble(client):
    rows = [{"completion": LAID_OUT, "solution": "7", "data_source": name} for name in ("aime25", "chat", "other")]
    results = column(client, rows, "total")
    assert outline(results) == [(1.5, "ok", "aime*"), (0.5, "ok", "chat"), (None, "bad_input", "")]
    assert {spec: part.reward for spec, part in results[0].parts.items()} == {"task": 1, "format:weight=0.5": 1}
    assert (results[0].correct, results[0].answer, results[0].extras) == (True, "7", {"acc": 1})


def test_a_sum_is_unavailable_if_a_part_is_and_the_other_items_keep_their_scores(client, monkeypatch):
    client.describe(["risky"])
    monkeypatch.setattr(limits, "CALL_SECONDS", 3)
    results = column(client, items("7", "spin", solution="7"), "risky")
    assert outline(results) == [(8, "ok", ""), (None, "unavailable", "")]
    assert results[1].parts["accuracy"].status == "ok"


def test_optional_skips_a_null_field_with_or_without_a_file(client):
    rows = [
        *items("7", solution="7", nums=None, target=None),
        *items("<answer>3+4</answer>", solution=None, nums=[3, 4], target=7),
        *items("7"),
        *items("7", solution=""),
    ]
    assert [result[:2] for result in outline(column(client, rows, "either"))] == [
        *[(3, "ok"), (1, "ok"), (None, "skipped"), (None, "bad_input")]
    ]
    assert [result.status for result in column(client, rows[:2], "contains:optional=true")] == ["ok", "skipped"]


def test_a_combination_takes_no_option_of_its_parts(client):
    with pytest.raises(SpecError, match="in the configuration"):
        client.describe(["math:rel_tol=0.1"])


def test_trainers_log_the_parts_under_the_same_names_for_every_case(configured, client):
    async def samples():
        calls = [
            compute_score(source, LAID_OUT, "7", address=configured.address, reward="total")
            for source in ("aime25", "chat")
        ]
        return await asyncio.gather(*calls)

    solved, skipped = asyncio.run(samples())
    assert list(solved) == list(skipped)
    assert [(row["score"], row["acc"], row["reward_math"]) for row in (solved, skipped)] == [(1.5, 1, 1), (0.5, 0, 0)]

    logged = [{}, {}]
    for metrics, source in zip(logged, ("aime25", "chat"), strict=True):
        reward("total", client)([LAID_OUT], solution=["7"], data_source=[source], log_metric=metrics.__setitem__)
    assert list(logged[0]) == list(logged[1])
    assert logged[0]["rewardd/total/task"] == 1

    body = {"response": LAID_OUT, "label": "7", "data_source": "aime25"}
    assert fetch(f"{configured.http}/slime?reward=total", body) == (200, "1.5")


def test_check_audits_each_case_on_its_own_rows(configured, tmp_path):
    rows = [
        {"data_source": "openai/gsm8k", "solution": "7"},
        {"data_source": "openai/gsm8k", "solution": ""},
        {"data_source": "puzzle", "nums": [1, 1], "target": 9},
        {"data_source": "other"},
        {"data_source": "chat"},
        {"data_source": ["openai/gsm8k", "openai/gsm8k"], "solution": ["7", r"\frac{1}{"]},
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    done = rewardd("check", tmp_path / "rows.jsonl", "-r", "total", "--json", f"--address={configured.address}")
    problems = [(found["row"], found["reward"], found.get("case")) for found in json.loads(done.stdout)["problems"]]
    assert problems == [
        *[(1, "accuracy", "openai/gsm8k"), (2, "countdown", "puzzle"), (3, "task", None)],
        (5, "accuracy", "openai/gsm8k"),
    ]
    assert "task, case chat: the row is skipped, in 1 of the rows: 4" in done.stderr
