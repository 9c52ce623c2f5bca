import json
import os

import pyarrow
import pyarrow.parquet

from tests.harness import plugin, rewardd


def check(folder, rows, *flags, **options):
    (folder / "data.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return rewardd("check", folder / "data.jsonl", *flags, **options)


def test_bad_golds_are_reported_by_row(server, tmp_path):
    good = [
        "7",
        0.5,
        r"$\frac{1}{2}$",
        r"\$18",
        "x = 1, y = 2",
        "Add.\n#### 5",
        ["1/2", "0.5"],
        "(B)",
        "The rocket lands.",
    ]
    bad = ["", None, r"\frac{1}{", "We add 3 and 4 to get 7. Then we double it."]
    rows = [{"solution": gold} for gold in good * 60 + bad] + [{"answer": "1"}]
    done = check(tmp_path, rows, "-r", "accuracy", "--json", f"--address={server.address}")
    report = json.loads(done.stdout)
    assert (done.returncode, list(report), report["rows"]) == (1, ["rows", "problems", "remarks"], 545)
    assert [(problem["row"], problem["reward"]) for problem in report["problems"]] == [
        (row, "accuracy") for row in range(540, 545)
    ]
    assert "accuracy:solution=COLUMN" in report["problems"][-1]["detail"]
    assert all(f"  row {row}: " in done.stderr for row in range(540, 545))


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


def test_rows_whose_references_are_not_paid_are_named_and_left_out(server, tmp_path):
    right, wrong = r"So \boxed{4}.", r"So \boxed{5}."
    references = [right, wrong, [wrong, right], [{"role": "assistant", "content": right}], None, [wrong, wrong]]
    rows = [{"solution": "4", "worked": reference} for reference in references] + [{"solution": "", "worked": right}]
    flags = ("--reference=worked", f"--keep={tmp_path}/kept.jsonl", "--json", f"--address={server.address}")
    done = check(tmp_path, rows, "-r", "accuracy", "-r", "repetition", *flags)
    problems = json.loads(done.stdout)["problems"]
    assert (done.returncode, [problem["row"] for problem in problems]) == (1, [1, 5, 6])
    assert problems[0]["detail"].startswith("the reference is not paid (differs from the gold)")
    kept = [json.loads(line) for line in (tmp_path / "kept.jsonl").read_text().splitlines()]
    assert kept == [rows[row] for row in (0, 2, 3, 4)]


def test_a_plugins_rows_are_proved_by_their_references_and_not_by_made_up_answers(server, tmp_path):
    """`act` gives the number that the completion is, and raises for a boxed gold."""
    rows = [{"solution": "1", "right": text} for text in ("1", "0", "segv", "0.5")]
    done = check(tmp_path, rows, "-r", "act", "--reference=right", "--json", f"--address={server.address}")
    report = json.loads(done.stdout)
    assert [[entry["row"] for entry in report[key]] for key in ("problems", "remarks")] == [[1, 2], [3]]
    assert "crash: " in report["problems"][1]["detail"]


def test_programs_are_proved_only_by_a_reference(server, tmp_path):
    tests = {"inputs": ["1\n", "2\n"], "outputs": ["2\n", "4\n"]}
    programs = ["print(2 * int(input()))", "print(input())"]
    rows = [{"input_output": json.dumps(tests), "program": program} for program in programs]
    pyarrow.parquet.write_table(table := pyarrow.Table.from_pylist(rows), tmp_path / "data.parquet")
    command = ("check", tmp_path / "data.parquet", "-r", "code", f"--address={server.address}")
    done = rewardd(*command)
    assert (done.returncode, "All can be graded" in done.stdout) == (0, False)
    assert "It is not proved that code pays a right completion, in 2 of the rows" in done.stdout
    done = rewardd(*command, "--reference=program", f"--keep={tmp_path}/kept.parquet")
    assert "code: the reference is not paid (wrong answer), in 1 of the rows: 1\n" in done.stdout
    assert pyarrow.parquet.read_table(tmp_path / "kept.parquet") == table.slice(0, 1)


def test_a_reference_column_that_no_row_has_is_a_mistake(server, tmp_path):
    done = check(tmp_path, [{"solution": "1"}], "-r", "accuracy", "--reference=right", f"--address={server.address}")
    assert (done.returncode, "--reference names 'right', which no row has" in done.stderr) == (2, True)
