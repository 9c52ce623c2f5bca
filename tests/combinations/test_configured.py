"""Routes, sums, fallbacks and gates, from a configuration file."""

import asyncio
import functools
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import pytest

from tests.harness import PLUGINS, ROOT, Server, column, fetch, items, rewardd, wait_until
from tests.mock_judge import MockJudge, says
from trainer_client import ColumnError, SpecError, reward, samples
from trainer_client.verl import compute_score

OWN = Path(__file__).with_name("own_rewards.py")
CONFIGURATION = f"""
judges:
  grader: {{url: "MOCK", model: m}}
  down: {{url: "CLOSED", model: m, timeout: 0.2}}
plugins:
  toxic: {OWN}:toxic
  signed: {OWN}:signed
  picky: {OWN}:picky
  held: {OWN}:held
  opens: {OWN}:opens,writable=FOLDER
  batch_size: {OWN}:batch_size
  remote: {OWN}:signed,network=true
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
  polite: [accuracy, "toxic:weight=-1"]
  rudeness: [toxic]
  polite_too: [accuracy, "rudeness:weight=-1"]
  gated_task: {{use: task, require: format}}
  gated_signed: {{use: "signed:table=1", require: accuracy}}
  uneven: {{route: data_source, cases: {{slow: "held:timeout=60,concurrency=2", quick: accuracy}}}}
  after_uneven: {{use: opens, require: uneven}}
  instead_of_uneven: {{fallback: [uneven, opens]}}
  whole_batch: {{use: "batch_size:batch=true", require: act}}
  judged: {{fallback: [accuracy, "judge:using=grader"]}}
  judged_later: {{use: "judge:using=grader", require: held}}
  gated_judge: {{use: "judge:using=grader", require: format}}
  judged_sum: ["judge:using=grader", "format:weight=0.5"]
  gated_pair: {{use: [picky, "judge:using=grader"], require: format}}
  mixed: {{route: data_source, cases: {{math: accuracy, ifeval: instructions}}}}
"""
LAID_OUT = "<think>hm</think><answer>7</answer>"


@pytest.fixture(scope="module")
def mock():
    with MockJudge() as running:
        running.script("Mute", says("I cannot say."))
        yield running


@pytest.fixture(scope="module")
def configured(tmp_path_factory, mock, gates):
    with socket.socket() as closed:  # It is bound and never listens, so connections to it are refused.
        closed.bind(("127.0.0.1", 0))
        text = CONFIGURATION.replace("MOCK", mock.url).replace("FOLDER", str(gates))
        file = tmp_path_factory.mktemp("config") / "rewards.yaml"
        file.write_text(text.replace("CLOSED", f"http://127.0.0.1:{closed.getsockname()[1]}/v1"))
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
        *items("7", data_source=["openai/gsm8k"], solution=[["7.0", "7"]]),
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


def test_a_sum_is_unavailable_if_a_part_is_and_the_other_items_keep_their_scores(client):
    results = column(client, items("Paris", "Mute", solution="Paris"), "judged_sum")
    assert outline(results) == [(1, "ok", ""), (None, "unavailable", "")]
    assert results[1].parts["format:weight=0.5"].status == "ok"


@pytest.mark.parametrize(("spec", "completion"), [("after_uneven", "7"), ("instead_of_uneven", "8")])
def test_a_quick_row_goes_on_while_a_slow_one_is_still_in_the_first_part(client, gates, spec, completion):
    """The slow row ends only once the quick one has reached the second part."""
    rows = [
        {"completion": completion, "solution": "7", "data_source": source, "path": str(gates / spec)}
        for source in ("slow", "quick")
    ]
    assert [(result.reward, result.status) for result in column(client, rows, spec)] == [(1, "ok")] * 2


def test_a_function_that_takes_its_batch_gets_all_that_pass_a_gate_at_once(client):
    results = column(client, items("1", "sleep 0.4", "0", "1"), "whole_batch")
    assert [result.reward for result in results] == [3, 3, 0, 3]


def test_equal_items_are_judged_once_though_they_arrive_apart(client, mock, gates):
    mock.script("Lyon", says("VERDICT: YES"))
    rows = [{"completion": "Lyon", "solution": "Paris", "path": str(gates / name)} for name in ("", "asked")]
    with ThreadPoolExecutor() as threads:
        call = threads.submit(column, client, rows, "judged_later")
        wait_until(lambda: mock.about("Lyon"))
        (gates / "asked").touch()
    assert [result.reward for result in call.result()] == [1, 1]
    assert len(mock.about("Lyon")) == 1


def test_a_fault_gets_the_lowest_value_that_its_function_has_given(client):
    def rewards(spec, *completions):
        return [result.reward for result in column(client, items(*completions, solution="-4"), spec)]

    assert rewards("signed", "raise", "3") == [0, 3]
    assert rewards("signed", "raise", "1", "-1") == [-1, 1, -1]
    assert rewards("signed:name=again", "raise") == [-1]
    assert rewards("signed:weight=-2", "raise") == [3]
    assert rewards("signed:on_failure=0.5", "raise") == [0.5]
    assert rewards("gated_signed", "1", "-4") == [-4, -4]


@pytest.mark.parametrize("spec", ["polite", "polite_too"])
def test_a_fault_gets_the_worst_end_of_a_negative_weights_range(client, spec):
    [failed] = column(client, items(r"\boxed{7} very rude", solution="7"), spec)
    [rude] = column(client, items(r"\boxed{7} rude", solution="7"), spec)
    assert (failed.reward, failed.status, rude.reward) == (0, "error", 0)


def test_a_completion_that_cannot_be_sent_gets_a_routes_floor(client):
    [result] = column(client, items("7" * 5 * 2**20, data_source="aime25", solution="7"), "task")
    assert (result.reward, result.status) == (0, "error")


def test_a_closed_gate_keeps_a_skipped_row_and_a_bad_gold_apart_and_asks_no_judge(client, mock):
    rows = [
        *items("7", data_source="chat"),
        *items("7", data_source="openai/gsm8k", solution=""),
        *items("7", data_source="openai/gsm8k", solution=None),
        *items("7", data_source="other", solution="7"),
        *items("7", data_source="openai/gsm8k", solution="7"),
    ]
    assert outline(column(client, rows, "gated_task")) == [
        *[(None, "skipped", "chat"), (None, "bad_input", "openai/gsm8k"), (None, "bad_input", "openai/gsm8k")],
        *[(None, "bad_input", ""), (0, "ok", "openai/gsm8k")],
    ]
    asked = len(mock.requests)
    results = column(client, [*items("Nice", solution=""), *items("Nice", solution="Paris")], "gated_judge")
    assert (outline(results), len(mock.requests)) == ([(None, "bad_input", ""), (0, "ok", "")], asked)


@pytest.mark.parametrize("gold", [{"ground_truth": "Paris"}, {"reward_model": {"ground_truth": "Paris"}}])
def test_a_fallback_to_a_judge_finds_the_gold_under_any_of_its_names(client, gold):
    results = column(client, items("Paris", "Paris, France", "Rome", **gold), "judged")
    assert [(result.reward, result.status) for result in results] == [(1, "ok"), (1, "ok"), (0, "ok")]


def test_a_description_has_its_form_and_its_range(client):
    descriptions = client.describe(["gated", "polite", "either", "task"])
    assert [(each.form.value, each.floor, each.top) for each in descriptions] == [
        *[("require", -1, 1), ("sum", -1, 1), ("sum", 0, 4), ("route", 0, 1)]
    ]


def verl(server, reward, *given):
    """Each sample is a data source, a completion, a gold and its row's index."""

    async def calls():
        options = {"address": server.address, "reward": reward}
        return await asyncio.gather(*(compute_score(*s[:3], {"index": s[3]}, **options) for s in given))

    return asyncio.run(calls())


def test_verl_gets_the_groups_mean_or_else_the_recent_mean_for_an_item_with_no_verdict(configured):
    spec = "judge:using=grader,wrong=-1"
    groups = {1: ["Mute", "Paris", "Paris", "Paris", "Rome"], 2: ["Rome"] * 4 + ["Oslo"] * 2, 3: ["Mute"]}
    results = verl(configured, spec, *(("", text, "Paris", index) for index in groups for text in groups[index]))
    assert [(r["score"], r["status"], r["acc"]) for r in (results[0], results[-1])] == [
        *[(0.5, "unavailable", 0), (-0.4, "unavailable", 0)]
    ]
    assert verl(configured, f"{spec},ungraded=0.25", ("", "Mute", "Paris", 1))[0]["score"] == 0.25


@pytest.mark.parametrize("reward", ["judged_sum", ["judge:using=grader", "format:weight=0.5"]])
def test_only_the_missing_term_of_a_sum_gets_a_mean(configured, reward):
    texts = ["Paris", "Rome", LAID_OUT.replace("7", "Mute")]
    results = verl(configured, reward, *(("", text, "Paris", 4) for text in texts))
    assert [result["score"] for result in results] == [1, 0, 1]


def test_a_fault_beside_a_missing_verdict_gets_the_lowest_recent_score(configured):
    texts = [LAID_OUT.replace("7", answer) for answer in ("Paris", "Rome", "Mute")]
    results = verl(configured, "gated_pair", *(("", text, "Paris", 5) for text in texts))
    assert [(r["score"], r["status"]) for r in results] == [(2, "ok"), (-1, "ok"), (-1, "unavailable")]


def test_openrlhf_gets_503_for_an_outage_and_not_for_one_item(configured):
    def post(text, prompt="Q ", judge="grader"):
        body = {"query": [prompt + text], "prompts": [prompt], "labels": ["Paris"]}
        status, answer = fetch(f"{configured.http}/openrlhf?reward=judge:using={judge}%2Cname=j", body)
        return json.loads(answer) if status == 200 else status

    assert post("Rome", "Another ")["rewards"] == 0
    counted = configured.metric("rewardd_scores_total", reward="judge", status="unavailable")
    with ThreadPoolExecutor(5) as threads:
        answers = list(threads.map(post, ["Paris", "Paris", "Paris", "Rome"]))
        answers += threads.map(post, ["Mute"] * 5)
    assert [(a["rewards"], a["extra_logs"]["rewardd_not_ok"]) for a in answers[4:]] == [(0.75, 1)] * 5
    assert configured.metric("rewardd_scores_total", reward="judge", status="unavailable") == counted + 5
    assert post("Paris", judge="down") == 503


def test_a_function_with_the_network_is_out_only_once_it_fails_on_several_items(configured):
    texts = ["1", *["bad"] * 5, "worse", "worst", "1"]
    statuses = [fetch(f"{configured.http}/slime?reward=remote", {"response": text})[0] for text in texts]
    assert statuses == [200] * 7 + [503, 200]


@pytest.mark.parametrize(
    ("name", "text"), [("opened", "hm</think><answer>7</answer>"), ("stopped", "<think>hm</think><answer>7")]
)
def test_each_trainer_without_a_template_finds_out_which_tag_it_leaves_out(configured, monkeypatch, name, text):
    url = f"{configured.http}/%s?reward=format:name={name}"
    assert json.loads(fetch(url % "openrlhf", {"query": [text] * 8})[1])["rewards"] == [1] * 8
    assert [fetch(url % "slime", {"response": text})[1] for _ in range(9)] == ["0.0"] * 7 + ["1.0"] * 2
    for cached in ("_means_at", "client_at"):  # It is a new run.
        monkeypatch.setattr(samples, cached, functools.cache(getattr(samples, cached).__wrapped__))
    assert {result["score"] for result in verl(configured, "format", *[("", text, "7", 0)] * 8)} == {1}


NO_COMMA = {"instruction_id_list": ["punctuation:no_comma"], "kwargs": [{}]}


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    "label",
    [
        {"data_source": "math", "solution": "7"},
        {"data_source": "math", "ground_truth": "7"},
        {"data_source": "math", "reward_model": {"ground_truth": "7"}},
        {"data_source": "math", "label": "7"},
        {"data_source": "ifeval", **NO_COMMA},
        {"data_source": "ifeval", "ground_truth": [{"instruction_id": ["punctuation:no_comma"], "kwargs": [None]}]},
    ],
)
def test_a_label_that_is_an_object_supplies_slimes_columns(configured, label, as_text):
    bodies = [{"prompt": "?", "response": text, "label": json.dumps(label) if as_text else label} for text in "7,"]
    assert [fetch(f"{configured.http}/slime?reward=mixed", body) for body in bodies] == [(200, "1.0"), (200, "0.0")]


def test_a_labels_json_may_begin_with_white_space(configured):
    body = {"response": "7", "label": '\n {"data_source": "math", "solution": "7"}'}
    assert fetch(f"{configured.http}/slime?reward=mixed", body) == (200, "1.0")


def test_the_manuals_function_for_slime_sends_a_samples_metadata(configured):
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/trainers/http.md").read_text(), re.DOTALL)[1], defined := {})
    args = SimpleNamespace(rm_url=f"{configured.http}/slime?reward=mixed")
    given = [
        SimpleNamespace(prompt="?", response="7", label="7", metadata={"data_source": "math"}),
        SimpleNamespace(prompt="?", response="8", label=None, metadata={"data_source": "math", "solution": "7"}),
        SimpleNamespace(prompt="?", response="Tea.", label=None, metadata={"data_source": "ifeval", **NO_COMMA}),
    ]
    assert [asyncio.run(defined["reward"](args, sample)) for sample in given] == [1, 0, 1]


def test_verl_and_openrlhf_log_each_cases_own_mean(configured):
    rows = [("aime25", "7")] * 3 + [("aime25", "8")] + [("openai/gsm8k", "8")] * 12
    given = [(source, text, "7", None) for source, text in rows]
    results = verl(configured, "task", *given)
    assert [fmean(r[key] for r in results) for key in ("reward_task", "reward_task/case/aime_")] == [3 / 16, 3 / 4]

    by_source = {"aime*": "accuracy", "default": "accuracy:wrong=-1"}
    verl(configured, by_source, *given)
    results = verl(configured, by_source, *given)
    assert [fmean(r[f"score/case/{key}"] for r in results) for key in ("aime_", "default")] == [3 / 4, -1]

    labels = [{"data_source": source, "solution": "7"} for source, _ in rows]
    body = {"query": [text for _, text in rows], "labels": labels}
    logs = json.loads(fetch(f"{configured.http}/openrlhf?reward=task", body)[1])["extra_logs"]
    assert (logs["task"], logs["task/case/aime_"], logs["task/case/openai/gsm8k"]) == (3 / 16, 3 / 4, 0)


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
    async def both():
        calls = [
            compute_score(source, LAID_OUT, "7", address=configured.address, reward="total")
            for source in ("aime25", "chat")
        ]
        return await asyncio.gather(*calls)

    solved, skipped = asyncio.run(both())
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
