import json
import re
import signal
import subprocess

import psutil
import pytest

from tests.harness import REWARDD, alive, items, plugin, rewardd, wait_until


@pytest.fixture
def saved(tmp_path):
    def save(rows, tail=""):
        (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows) + tail)
        return tmp_path / "in.jsonl"

    return save


def scored(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_it_starts_its_own_service_and_writes_each_row_with_its_rewards(saved):
    rows = [{"id": n, "completion": str(n), "solution": n - n % 2, "rewards": {"old": 1}} for n in range(1200)]
    rows += [{"completion": "spin"}] + [{"completion": "1"}] * 600
    done = rewardd("score", saved(rows), "--reward", "accuracy", "act", plugin("act"), "--timeout=0.5", "--output=-")
    output = scored(done)
    assert [row["rewards"]["accuracy"]["reward"] for row in output] == [1, 0] * 600 + [None] * 601
    assert (
        " ".join(output[3]["rewards"]["act"]) == "reward status answer detail seconds extras reason correct role floor"
    )
    assert output[3]["rewards"]["old"] == 1
    assert output[3] | {"rewards": {"old": 1}} == rows[3] | {key: output[3][key] for key in ("item", "settings")} | {
        "record": 2
    }
    assert (len({row["item"] for row in output}), output[3]["settings"]["timeout"]) == (len(rows), 0.5)
    assert re.search(r"accuracy +0.5000 +1,200 +601 +0\b", done.stderr)
    assert "first timeout, row 1200" in done.stderr


def test_specs_share_a_call(server, saved):
    calls = server.metric("rewardd_call_duration_seconds_count")
    scored(rewardd("score", saved(items("1", solution="1")), "-r", "accuracy", "format", f"--address={server.address}"))
    assert server.metric("rewardd_call_duration_seconds_count") == calls + 1


def test_a_column_that_a_whole_batch_lacks_is_bad_input_to_a_trainers_function_too(saved):
    rows = items("a", solution="a") + items(*"a" * 600)
    output = scored(rewardd("score", saved(rows), "-r", "for_verl", plugin("for_verl"), "--output=-"))
    assert [row["rewards"]["for_verl"]["status"] for row in output] == ["ok"] + ["bad_input"] * 600


def test_two_specs_of_one_reward_are_compared_each_way(server, saved):
    rows = items(r"\boxed{2}", r"\boxed{2\sqrt3}", r"[bold]\boxed{2\sqrt{3}}", r"\boxed{5}", solution=r"2\sqrt{3}")
    summary = rewardd(
        "score", saved(rows), "-r", "accuracy", "-r", "accuracy:style=trl", f"--address={server.address}"
    ).stderr
    assert "with accuracy higher, on 2 rows (50.00%)\n  row 1:" in summary
    assert "with accuracy:style=trl higher, on 1 rows (25.00%)\n  row 0:" in summary


def test_group_by_gives_pass_at_k_and_the_prompts_that_teach_nothing(server, saved):
    tries = {"a": "1111", "b": "0000", "c": "1000", "d": "0000"}
    rows = [
        {"id": name, "completion": answers[n], "solution": "1"} for n in range(4) for name, answers in tries.items()
    ]
    summary = rewardd("score", saved(rows), "-r", "accuracy", "--group-by=id", f"--address={server.address}").stderr
    assert re.search(
        r"always solved +never solved +pass@1 +pass@2 +pass@4\n.*\naccuracy +4 +25.0% +50.0% +31.2% +37.5% +50.0%",
        summary,
    )


@pytest.mark.parametrize(
    ("flags", "tail", "message"),
    [
        (["-r", "acuracy"], "", "Did you mean 'accuracy'"),
        (["-r", "accuracy:solution=gold"], "", "The columns are: completion, solution"),
        (["-r", "accuracy"], "{oops\n", "line 601, is not JSON"),
        (["-r", "accuracy", "--group-by=id"], "", "--group-by names 'id'"),
        ([], "", "--reward accuracy"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_the_old_output(server, saved, tmp_path, flags, tail, message):
    (tmp_path / "out.jsonl").write_text("good\n")
    done = rewardd(
        "score",
        saved(items(*"1" * 600, solution="1"), tail),
        *flags,
        f"--address={server.address}",
        "-o",
        tmp_path / "out.jsonl",
    )
    [line] = done.stderr.splitlines()
    assert (done.returncode, message in line) == (2, True), line
    assert (tmp_path / "out.jsonl").read_text() == "good\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_an_interrupted_run_keeps_the_old_output_and_leaves_no_process(saved, tmp_path, number):
    (tmp_path / "out.jsonl").write_text("good\n")
    rows = saved(items(f"gate {tmp_path}/gate"))
    flags = ["-r", "act:timeout=100", plugin("act", f",writable={tmp_path}"), "-o", tmp_path / "out.jsonl"]
    process = psutil.Popen([*REWARDD, "score", rows, *flags], stderr=subprocess.PIPE, text=True)
    wait_until((tmp_path / "gate.started").exists)
    descendants = process.children(recursive=True)
    process.send_signal(number)
    assert "Traceback" not in process.communicate(timeout=30)[1]
    wait_until(lambda: not alive(descendants))
    assert (tmp_path / "out.jsonl").read_text() == "good\n"


def test_a_reward_is_compared_with_a_column_of_earlier_rewards_across_files(server, tmp_path):
    (tmp_path / "10.csv").write_text("completion,solution,score\n1,1,0\n2,1,0.0\n")
    (tmp_path / "9.jsonl").write_text('{"output": "2", "gts": "1", "score": 1}\n{"output": "1", "gts": "1"}\n')
    done = rewardd("score", tmp_path, "-r", "accuracy", "--compare=score", "-o", "-", f"--address={server.address}")
    assert [row["differs"] for row in scored(done)] == [True, False, True, False]
    assert [row["rewards"]["accuracy"]["gold_column"] for row in scored(done)] == ["gts"] * 2 + ["solution"] * 2
    assert f"with accuracy higher, on 1 rows (25.00%)\n  row 2 (row 0 of {tmp_path}/10.csv): 1.0" in done.stderr
    assert "with the column score higher, on 1 rows (25.00%)\n  row 0" in done.stderr


def test_a_column_named_like_a_records_key_is_kept_and_read_again(server, saved):
    flags = ("-o", "-", f"--address={server.address}")
    [first] = scored(rewardd("score", saved(items("4", item="4", rewards=0.5)), "-r", "accuracy:solution=item", *flags))
    [again] = scored(rewardd("score", saved([first]), *flags))
    assert (first["input_item"], first["input_rewards"], again["item"]) == ("4", 0.5, first["item"])
    assert again["rewards"]["accuracy:solution=item"]["reward"] == 1


def test_it_opens_no_port(saved, tmp_path):
    flags = ["-r", "act:timeout=100", plugin("act", f",writable={tmp_path}")]
    with psutil.Popen([*REWARDD, "score", saved(items(f"gate {tmp_path}/gate")), *flags]) as process:
        wait_until((tmp_path / "gate.started").exists)
        [service] = process.children()
        ports = process.net_connections("inet") + service.net_connections("inet")
        (tmp_path / "gate").touch()
    assert (ports, process.returncode) == ([], 0)
