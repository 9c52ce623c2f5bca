"""What a report's tables hold, and which files it opens."""

import csv
import gzip
import html
import json
import re

import pyarrow
import pyarrow.parquet
import pytest

from rewardd.observing.report.database import open_database
from tests.harness import ROOT, rewardd
from tests.observing.runs import MadeUpRun, found, report_on, save, scored_row
from trainer_client import RewarddError

LOG_NAME = "verdicts-20260101T000000-node-1.000001.jsonl"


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
    [
        ([], None, "has no rows"),
        ([{"completion": "a"}], None, "score the rows first"),
        ([row("p", "a", mine=1) | {"solution|ground_truth": "1"}], "level", "'level', .*: prompt, solution[.]"),
        ([row("p", "a", mine=1) | {"record": 3, "item": "1"}], None, "Upgrade rewardd"),
    ],
)
def test_a_mistake_gets_its_remedy(tmp_path, rows, by, message):
    with pytest.raises(RewarddError, match=message):
        report_on(save(tmp_path / "a.jsonl", rows), by=by)


def test_a_completion_is_taken_from_the_column_that_the_spec_names(tmp_path):
    report = report_on(save(tmp_path / "a.jsonl", [{"text": "abc", "rewards": {"mine:completion=text": 0}}]))
    assert (report["steps"][0]["mean_length"], report["reasons"][0]["examples"][0]["completion"]) == (3, "abc")


def test_a_log_of_0_2_gives_the_keys_and_the_figures_that_0_2_gave():
    stored = ROOT / "tests/data/stored-0.2"
    then, now = json.loads((stored / "report.json").read_text()), report_on(stored / "log-v1")
    assert now.keys() > then.keys()
    assert now["prompts"].keys() == then["prompts"].keys()
    assert now["best_paid"][:3] == then["best_paid"]

    def rounded(report, key):
        entries = json.loads(json.dumps(report[key]), parse_float=lambda text: round(float(text), 9))
        return [entry | {"examples": len(entry.get("examples", ()))} for entry in entries]

    assert (now["rows"], now["completions"]) == (then["rows"], then["completions"])
    for key in ("findings", "rewards", "by", "steps", "reasons", "spread"):
        assert rounded(now, key) == rounded(then, key)


def page_text(path):
    return html.unescape(re.sub(r"(\s*<[^>]*>\s*)+", " ", path.read_text()))


def test_a_suspect_gold_is_the_one_that_was_used_and_shows_its_whole_prompt_and_rollouts(tmp_path):
    rows = [scored_row(item, step=step) for step, items in enumerate(MadeUpRun(12, 4, 4)) for item in items]
    prompt, wrong = "Long " * 200 + "the middle " + "long " * 200, {"reward": 0, "answer": "7", "gold_column": "key"}
    task = wrong | {"case": "math", "parts": {"accuracy:solution=key": wrong}}
    rows += [row(prompt, f"Try {n} gives 7", task=task) | {"solution": "Worked out", "key": "8"} for n in range(4)]
    rows[-4:] = [each | {"rewards": {"task": task | {"role": "correctness"}}} for each in rows[-4:]]
    report = report_on(save(tmp_path / "a.jsonl", rows), html=tmp_path / "a.html")
    assert [(each["gold"], each["answer"]) for each in report["prompts"]["suspect"]] == [("8", "7")]
    findings = page_text(tmp_path / "a.html").partition("The course of")[0]
    assert prompt in findings
    assert "Try 2 gives 7" in findings
    assert "Worked out" not in findings


def test_evaluation_and_other_runs_are_kept_apart_and_evaluation_has_pass_at_k(tmp_path):
    training = [row(f"p{n // 2}", "a", n // 4, accuracy=n % 2) | {"data_source": "x"} for n in range(8)]
    evaluation = [
        row(source, "a", 1, accuracy=int(n == 0 and source == "x")) | {"split": "eval", "data_source": source}
        for source in "xy"
        for n in range(4)
    ]
    paths = save(tmp_path / "a.jsonl", training + evaluation), save(tmp_path / "b.jsonl", [row("p", "a", accuracy=1)])
    report = report_on(*paths, html=tmp_path / "a.html")
    a, b = map(str, paths)
    assert [(each["run"], each["means"]["accuracy"]) for each in report["steps"]] == [(a, 0.5), (a, 0.5), (b, 1)]
    assert report["prompts"]["never"] == []
    [evaluated] = report["evaluation"]
    assert (evaluated["step"], evaluated["pass@1"], evaluated["pass@4"]) == (1, 0.125, 0.5)
    assert evaluated["cases"]["x"] == {"pass@1": 0.25, "pass@2": 0.5, "pass@4": 1}
    text = page_text(tmp_path / "a.html")
    assert f"{a} ends at 0.5 {b} ends at 1" in text
    assert "too small to judge" in text
    assert "Nothing looks wrong" not in text


def test_rows_without_a_step_cost_the_others_nothing_and_any_column_breaks_them_down(tmp_path):
    rows = [row("p", "a", None, mine=0)] * 128 + [row("q", "b", 5, mine=1) | {"extra": {"level": 3}}]
    report = report_on(save(tmp_path / "a.jsonl", rows), by="extra.level")
    assert [(each["step"], each["means"]) for each in report["steps"]] == [(5, {"mine": 1})]
    assert [(each["value"], each["items"]) for each in report["by"]] == [("(none)", 128), ("3", 1)]
    assert "no step, and so count in the totals but in no plot: 128" in report["runs"][0]["notes"][0]


def test_what_a_log_has_lost_is_said_and_the_rest_is_read(tmp_path):
    line = json.dumps(row("p", "a", mine=1)).encode() + b"\n"
    (tmp_path / f"{LOG_NAME}.gz").write_bytes(gzip.compress(line + b'{"step": \xff\0\n' + line))
    (tmp_path / LOG_NAME.replace("001.", "002.")).write_bytes(line + line[:20])
    (tmp_path / "verdicts-20260101T000000-node-1.losses").write_text('{"dropped": 4, "deleted": 5}')
    report = report_on(tmp_path, html=tmp_path / "a.html")
    [run] = report["runs"]
    assert (report["rows"], run["damaged"], run["dropped"], run["deleted"]) == (3, 1, 4, 5)
    assert "--log-mb: 5." in page_text(tmp_path / "a.html")


def test_reasons_past_the_tenth_are_others_and_cases_of_one_reward_are_apart(tmp_path):
    results = [("a", {"reward": 0, "reason": f"reason {n}"}) for n in [0, *range(13)]] + [("b", {"reward": 0})]
    rows = [row("p", "a", task=result | {"case": case, "parts": {"match": result}}) for case, result in results]
    reasons = [(r["case"], r["reason"], r["items"]) for r in report_on(save(tmp_path / "a.jsonl", rows))["reasons"]]
    assert (reasons[0], *reasons[10:]) == (("a", "reason 0", 2), ("a", "others", 3), ("b", "it gives no reason", 1))


def test_criteria_are_ranked_by_misses_and_a_penalty_is_missed_when_it_is_met(tmp_path):
    def judged(*met):
        points = {"Cites": 2, "Is polite": 1, "Invents facts": -3}
        criteria = [{"criterion": c, "points": p, "met": m} for (c, p), m in zip(points.items(), met, strict=True)]
        return row("p", str(met), judge={"reward": 0.5, "extras": {"criteria": criteria}})

    report = report_on(save(tmp_path / "a.jsonl", [judged(True, True, True), judged(False, True, True)]))
    assert [(c["criterion"], c["missed"], c["items"]) for c in report["criteria"]] == [
        ("Invents facts", 2, 2),
        ("Cites", 1, 2),
    ]


def test_a_name_has_one_colour_in_all_plots_and_a_point_names_its_range(tmp_path):
    parts = {"parts": {"format": {"reward": 1}}}
    rows = [row("p", "a", step, total={"reward": 1} | parts, format=1) for step in range(60)]
    report_on(save(tmp_path / "a.jsonl", rows), html=tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    assert re.findall(r'<i class="([^"]*)"></i><a>format<', page) == ["c1 d0"] * 2
    assert "<title>steps 3 to 5\n" in page


@pytest.mark.parametrize("name", ["p.csv", "p.jsonl.gz", "p.parquet"])
def test_prompts_are_written_with_their_own_columns_and_no_cell_is_a_formula(tmp_path, name):
    own = [
        {"prompt": "=1+1", "solution": "-5", "@id": 1, "day": "2021-11-04"},
        {"prompt": 'a,"b"\nc', "solution": "-x", "@id": 2, "day": "2021-11-05"},
    ]
    rows = [row("", "a", n, accuracy=int(n < each["@id"])) | each for each in own for n in range(4)]
    report_on(
        save(tmp_path / "a.jsonl", [*rows, row("e", "a", accuracy=0) | {"split": "eval"}]), prompts=tmp_path / name
    )
    expected = [each | {"rollouts": 4, "pass_rate": each["@id"] / 4} for each in own]
    if name == "p.csv":
        assert list(csv.reader((tmp_path / name).open(newline=""))) == [
            ["prompt", "solution", "'@id", "day", "rollouts", "pass_rate"],
            ["'=1+1", "-5", "1", "2021-11-04", "4", "0.25"],
            ['a,"b"\nc', "'-x", "2", "2021-11-05", "4", "0.5"],
        ]
    elif name == "p.parquet":
        assert pyarrow.parquet.read_table(tmp_path / name).to_pylist() == expected
    else:
        assert list(map(json.loads, gzip.decompress((tmp_path / name).read_bytes()).splitlines())) == expected


@pytest.mark.parametrize("flag", ["html", "prompts"])
def test_an_output_is_no_wider_than_its_input_and_never_replaces_it(tmp_path, flag):
    path = save(tmp_path / "a.jsonl", [row("p", "a", mine=1)])
    path.chmod(0o600)
    for given in (path, tmp_path):
        with pytest.raises(RewarddError, match="would replace"):
            report_on(given, **{flag: path})
    assert report_on(tmp_path, **{flag: tmp_path / "out.csv"})["rows"] == 1
    assert (tmp_path / "out.csv").stat().st_mode & 0o777 == 0o600


def test_duckdb_downloads_nothing_and_spills_only_to_a_private_folder_that_goes(tmp_path):
    with open_database([tmp_path]) as database:
        settings, folder = dict(database.query("SELECT name, value FROM duckdb_settings()")), database.spool.folder
        assert settings["autoinstall_known_extensions"] == settings["autoload_known_extensions"] == "false"
        assert settings["temp_directory"].startswith(f"{folder}/")
        assert folder.stat().st_mode & 0o077 == 0
    assert not folder.exists()


def test_a_rollout_whose_judge_was_away_is_not_taken_for_a_worse_one(tmp_path):
    away = {"reward": None, "status": "unavailable"}
    rows = [row("p", "a", judge=1, format=1), row("p", "b", judge=1, format=1), row("p", "c", judge=away, format=1)]
    [step] = report_on(save(tmp_path / "a.jsonl", rows))["steps"]
    assert (step["groups"], step["groups_with_spread"]) == (1, 0)


def test_columns_keep_their_values_in_any_letter_case_and_of_any_type(tmp_path):
    rows = [{"Prompt": str(gold), "Output": "x", "gold": gold, "rewards": {"mine": 1}} for gold in ("a", 10**30)]
    report = report_on(save(tmp_path / "a.jsonl", rows), prompts=tmp_path / "p.parquet")
    assert (report["best_paid"][1]["prompt"], report["best_paid"][1]["completion"]) == ("a", "x")
    written = pyarrow.parquet.read_table(tmp_path / "p.parquet").to_pylist()
    assert written == [{"Prompt": gold, "gold": gold, "rollouts": 1, "pass_rate": 1} for gold in ("a", str(10**30))]


def test_prompts_keep_columns_and_keys_that_differ_only_in_letter_case(tmp_path):
    rows = [row("p", "a", mine=1) | {"ID": 1, "at": {"x": 1}}, row("q", "a", mine=1) | {"id": 2, "at": {"X": 2}}]
    report_on(save(tmp_path / "a.jsonl", rows), prompts=tmp_path / "p.json")
    written = [(each["ID"], each["id_"], each["at"]) for each in json.loads((tmp_path / "p.json").read_text())]
    assert written == [(1, None, {"x": 1}), (None, 2, {"X": 2})]


def test_prompts_keep_a_long_integer_at_any_depth(tmp_path):
    report_on(save(tmp_path / "a.jsonl", [row("p", "a", mine=1) | {"at": {"x": [3**70]}}]), prompts=tmp_path / "p.json")
    assert json.loads((tmp_path / "p.json").read_text())[0]["at"] == {"x": [str(3**70)]}
