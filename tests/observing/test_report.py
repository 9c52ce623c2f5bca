"""What a report's tables hold, and which files it opens."""

import json
import re

import pyarrow
import pyarrow.parquet
import pytest

from tests.harness import ROOT, rewardd
from tests.observing.runs import MadeUpRun, found, report_on, save
from trainer_client import RewarddError


def row(prompt, completion, step=0, **rewards):
    return {"prompt": prompt, "completion": completion, "step": step, "rewards": rewards}


def test_means_lengths_reasons_and_the_best_paid(tmp_path):
    wrong, cut = {"reward": 0, "reason": "wrong"}, {"reward": 0, "reason": "cut off"}
    rows = [row("p", "aa", accuracy=cut), row("p", "bbbb", accuracy=wrong)]
    rows += [row("q", "long " * 999, 1, accuracy=wrong), row("q", "right", 1, accuracy={"reward": 1})]
    report = report_on(save(tmp_path / "a.jsonl", rows))
    assert [(s["step"], s["means"], s["mean_length"]) for s in report["steps"]] == [
        (0, {"accuracy": 0}, 3),
        (1, {"accuracy": 0.5}, 2500),
    ]
    assert [(reason["reason"], reason["items"]) for reason in report["reasons"]] == [("wrong", 2), ("cut off", 1)]
    assert report["reasons"][0]["examples"][0]["completion"] == "long " * 999
    assert (report["best_paid"][0]["completion"], report["best_paid"][0]["total"]) == ("right", 1)
    assert [prompt["prompt"] for prompt in report["prompts"]["never"]] == ["p"]


def test_shares_of_the_spread_count_weights_and_can_be_negative(tmp_path):
    """The sums are 1 and 0.25, so the first reward's difference is 4/3 of theirs."""
    rows = [row("p", "a", good=1, steady=1, **{"against:weight=0.25": 0})]
    rows += [row("p", "b", good=0, steady=1, **{"against:weight=0.25": 1})]
    shares = {entry["reward"]: entry["share"] for entry in report_on(save(tmp_path / "a.jsonl", rows))["spread"]}
    assert shares == pytest.approx({"good": 4 / 3, "steady": 0, "against:weight=0.25": -1 / 3})


def test_files_of_version_1_open_in_report_and_in_score(server, tmp_path):
    scored, failures = (ROOT / f"tests/data/{name}-v1.jsonl" for name in ("scored", "failures"))
    report = report_on(scored, html=tmp_path / "report.html")
    assert [(entry["reward"], entry["statuses"]) for entry in report["rewards"]] == [
        (spec, {"ok": 2, "bad_input": 1}) for spec in ("accuracy", "cosine:max_len=4")
    ]
    assert [reason["status"] for reason in report_on(failures)["reasons"]] == ["timeout", "crash"]
    again = rewardd("score", scored, "-r", "accuracy", "--compare=rewards.accuracy", f"--address={server.address}")
    assert "Scored 3 rows" in again.stderr
    assert again.stderr.count("higher, on 0 rows") == 2


def dump_as_trl(folder, step, items):
    rows = [{"step": step, **item, "accuracy_reward": 0.0, "advantage": 0.0} for item in items]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), folder / f"completions_{step:05}.parquet")


def dump_as_verl(folder, step, items):
    rows = [{"input": i["prompt"], "output": i["completion"], "gts": i["solution"], "score": 0.0} for i in items]
    save(folder / f"{step}.jsonl", [row | {"step": step} for row in rows])


@pytest.mark.parametrize("dump", [dump_as_trl, dump_as_verl])
def test_a_trainers_folder_of_dumps_is_scored_in_order_and_reported_on(server, tmp_path, dump):
    for step, items in enumerate(MadeUpRun(12, 4, 4, dead_format=True, wrong_gold=True, collapse=0.2)):
        dump(tmp_path, step, items)
    output = tmp_path / "scored.jsonl"
    done = rewardd("score", tmp_path, "-r", "accuracy", "format", "-o", output, f"--address={server.address}")
    assert done.returncode == 0, done.stderr
    assert [json.loads(line)["step"] for line in output.read_text().splitlines()] == sorted([*range(12)] * 16)
    assert [kind for kind, _ in found(report_on(output))] == ["collapse", "stuck", "suspect_gold"]


def test_hostile_text_cannot_reach_the_terminal_or_become_markup(tmp_path):
    hostile = "<script>\x1b[2J\ud800"
    result = {"reward": 0, "answer": hostile, "detail": hostile, "case": hostile}
    rows = [row(hostile + str(n // 4), hostile, **{hostile: result}) | {"data_source": hostile} for n in range(64)]
    done = rewardd("report", save(tmp_path / "a.jsonl", rows), "--by=data_source", "--html", tmp_path / "a.html")
    assert done.returncode == 0, done.stderr
    assert "stuck: " in done.stdout
    assert "\x1b" not in done.stdout
    assert not re.search("<script|https?:", (tmp_path / "a.html").read_text())


@pytest.mark.parametrize(
    ("rows", "by", "message"),
    [([{"completion": "a"}], None, "score the rows first"), ([row("p", "a", mine=1)], "level", "--by names 'level'")],
)
def test_a_mistake_gets_its_remedy(tmp_path, rows, by, message):
    with pytest.raises(RewarddError, match=message):
        report_on(save(tmp_path / "a.jsonl", rows), by=by)


def test_a_completion_is_taken_from_the_column_that_the_spec_names(tmp_path):
    report = report_on(save(tmp_path / "a.jsonl", [{"text": "abc", "rewards": {"mine:completion=text": 0}}]))
    assert (report["steps"][0]["mean_length"], report["reasons"][0]["examples"][0]["completion"]) == (3, "abc")
