import json
import os

from tests.harness import plugin, rewardd


def check(folder, rows, *flags, **options):
    (folder / "data.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return rewardd("check", folder / "data.jsonl", *flags, **options)


def test_bad_golds_are_reported_by_row(server, tmp_path):
    good = ["7", 0.5, r"$\frac{1}{2}$", r"\$18", "x = 1, y = 2", "Add.\n#### 5", ["1", "2"], "(B)", r"\text{east}"]
    bad = ["", None, r"\frac{1}{", "We add 3 and 4 to get 7. Then we double it."]
    rows = [{"solution": gold} for gold in good * 60 + bad] + [{"answer": "1"}]
    done = check(tmp_path, rows, "-r", "accuracy", "--json", f"--address={server.address}")
    report = json.loads(done.stdout)
    assert (done.returncode, list(report), report["rows"]) == (1, ["rows", "problems", "remarks"], 545)
    assert [(problem["row"], problem["reward"]) for problem in report["problems"]] == [
        (row, "accuracy") for row in range(540, 545)
    ]
    assert "accuracy:solution=COLUMN" in report["problems"][-1]["detail"]


def test_the_report_is_whole_in_an_ascii_locale(server, tmp_path):
    flags = ("-r", "accuracy", f"--address={server.address}")
    done = check(tmp_path, [{"é": 1}], *flags, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert r"The row has: \xe9." in done.stdout
    assert "1 cannot be graded" in done.stdout


def test_a_gold_that_does_not_match_itself(server, tmp_path):
    done = check(
        tmp_path,
        [{"solution": "2"}, {"solution": r"2\sqrt{3}"}],
        "-r",
        "accuracy:style=trl",
        f"--address={server.address}",
    )
    assert "the gold does not match itself, in 1 of the rows: 1\n" in done.stdout


def test_a_countdown_task_with_no_solution(server, tmp_path):
    rows = [{"nums": [3, 3, 8, 8], "target": 24}, {"nums": [1, 1, 2], "target": 9}]
    done = check(tmp_path, rows, "-r", "countdown", "-r", "format", f"--address={server.address}")
    assert done.returncode == 1
    assert done.stdout.startswith("countdown: the task has no solution, in 1 of the rows: 1\n")


def test_a_reward_that_pays_for_nothing_is_named(tmp_path):
    rows = [{"prompt": "What is 12 times 1?", "solution": "12"}]
    done = check(tmp_path, rows, "-r", "accuracy", "-r", "contains", plugin("contains"))
    assert done.returncode == 0
    assert "contains: the reward pays for the prompt repeated" in done.stdout
    assert "contains: the reward pays for many candidates" in done.stdout
    assert "accuracy" not in done.stdout
