"""What a real service stores of an item, and that `score` makes the same of it again."""

import contextlib
import io
import json
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rewardd.cli.score import score_files
from rewardd.files.folders import Tables
from rewardd.files.replay import replay_command
from rewardd.settings import Settings
from tests.harness import ROOT, Server, after, column, items, plugin, rewardd, wait_until
from trainer_client.contract.errors import RewarddError
from trainer_client.contract.framing import Framing

DATA = ROOT / "tests/data"
ECHO = "```python\nprint(input())\n```"
TURNS = [
    {"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "add", "arguments": {"a": 2}}}]},
    {"role": "tool", "content": "4"},
    {"role": "assistant", "content": r"\boxed{4}"},
]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    flags = [f"--log={runs}/log", f"--failures={runs}/failures.jsonl", "--failures-mb=1", "--timeout=2", plugin("act")]
    (source := tmp_path_factory.mktemp("plugins") / "places.py").write_text(
        "def places(completions, **columns):\n    return list(range(len(completions)))\n"
    )
    flags.append(f"--plugin=places={source}:places")
    with Server(*flags, f"--config={DATA}/stored-0.2/rewards.yaml") as server:
        server.runs = runs
        yield server


@pytest.fixture
def log(service):
    """The service's log, which is emptied after each test, once all has been written."""
    yield (folder := service.runs / "log")
    column(service.client(), items("the last record"), "format")
    wait_until(lambda: any(b"the last record" in path.read_bytes() for path in folder.glob("*.jsonl")))
    for path in service.runs.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def records_in(log, count):
    wait_until(lambda: sum(path.read_bytes().count(b"\n") for path in log.glob("*.jsonl")) == count)
    return [row for batch in Tables([log]).batches() for row in batch]


def replayed(service, path, folder):
    """What `rewardd score PATH` writes, without the cost of starting it."""
    score_files(Settings(), service.address, [path], [], folder / "again.jsonl", None, None, frozenset())
    return [json.loads(line) for line in (folder / "again.jsonl").read_bytes().splitlines()]


def timeless(results):
    return {spec: each | {"seconds": 0, "parts": timeless(each.get("parts", {}))} for spec, each in results.items()}


def test_a_record_explains_its_item(service, log):
    row = {"prompt": "2+2?", "completion": TURNS, "answer": "4", "solution": "So 4.", "data_source": "math"}
    row |= {"level": 3, "group": "b", "split": "dev", "essay": "x" * 201}
    client = service.client()
    for spec in ("total", "format"):
        client.score([row], [spec], step=3)
    client.score_by_reward([row], ["format"], step=3, split="eval")
    total, layout, evaluated = records_in(log, 3)
    assert {key: total[key] for key in ("record", "run", "split", "step", "completion", "level", "input_group")} == {
        "record": 2,
        "run": "log",
        "split": "dev",
        "step": 3,
        "completion": TURNS,
        "level": 3,
        "input_group": "b",
    }
    assert not [key for key in total if key == "essay" or not key.isidentifier()]
    assert (total["item"] == layout["item"] != evaluated["item"], evaluated["split"]) == (True, "eval")
    assert total["rewards"]["total"]["gold_column"] == "answer"
    assert "gold_column" not in layout["rewards"]["format"]


def random_row(rng):
    gold = rng.choice(["4", 4, "1/2", "Paris", "", None, 10**30, "x" * 20_000])
    text = rng.choice(["", "<think>so</think>", "so</think>", "Maybe "]) + rng.choice(
        [r"\boxed{4}", "<answer>4</answer>", "<answer>Paris", "0.5", "é\u2028\ud800", "1"]
    )
    thought = [{"role": "assistant", "content": text, "reasoning_content": "hm"}]
    row = {"completion": rng.choice([text, text, thought, TURNS]), "response": rng.choice(["4", "5"])}
    row["data_source"] = rng.choice(["math", "math", "facts", "facts", "other", None])
    row |= rng.choice([{"solution": gold}, {"ground_truth": gold}, {"reward_model": {"ground_truth": gold}}])
    extras = {"answer": "4", "step": "4", "prompt": rng.choice(["Q", "Q <think>", TURNS]), "completion_ids": [1, 2, 1]}
    row |= {name: value for name, value in extras.items() if rng.random() < 0.7}
    if rng.random() < 0.04:
        tests = {"inputs": ["1\n"], "outputs": [rng.choice(["1\n", "2\n" + " " * 20_000])]}
        row |= {"data_source": "code", "completion": ECHO, "input_output": json.dumps(tests)}
    return row


def test_random_mixed_calls_replay_to_the_same_results(service, log, tmp_path):
    rng, client = random.Random(0), service.client()
    specs = ["total", "task", "accuracy", "accuracy:solution=step", "match", "format", "cosine:max_len=9", "repetition"]
    framings = [Framing(), Framing(), Framing("<think>"), Framing("<think>", "</answer>")]
    for step in range(60):
        chosen = rng.sample(specs, rng.randint(1, 3)) if step % 10 else ["accuracy:completion=response"]
        rows = [random_row(rng) for _ in range(5)]
        client.score_by_reward(rows, chosen, step=step, framing=rng.choice(framings), check_columns=False)
    live = [timeless(record["rewards"]) for record in records_in(log, 300)]
    for again, results in zip(replayed(service, log, tmp_path), live, strict=True):
        assert timeless(again["rewards"]) == results, again
    assert len({(each["status"], each["reward"]) for results in live for each in results.values()}) >= 5


def test_a_function_that_compares_its_batch_gets_each_call_again(service, log, tmp_path):
    for step in range(2):
        service.client().score(items(*map(str, range(300))), ["places:batch=true"], step=step)
    records_in(log, 600)
    again = replayed(service, log, tmp_path)
    assert [record["rewards"]["places:batch=true"]["reward"] for record in again] == [*range(300)] * 2


def test_a_programs_long_tests_are_replayed_and_a_row_that_lacks_them_is_bad_input(service, log, tmp_path):
    public, private = {"input": ["1\n"], "output": ["1\n"]}, {"input": ["1\n"], "output": ["2" * 1_400_000]}
    row = {"completion": ECHO, "public_tests": public, "private_tests": private}
    assert column(service.client(), [row], "code")[0].reward == 0
    records_in(log, 1)
    old = {"completion": ECHO, "public_tests": public, "left_out": ["private_tests"], "rewards": {"code": 0.0}}
    (log / "old.jsonl").write_text(json.dumps(old | {"rewards": {"code": 0.0, "format": 0.0}}))
    lacking, whole = replayed(service, log, tmp_path)
    assert (whole["rewards"]["code"]["reward"], whole["private_tests"] == private) == (0, True)
    assert [(each["reward"], each["status"]) for each in lacking["rewards"].values()] == [
        (None, "bad_input"),
        (0, "ok"),
    ]


@pytest.mark.slow
def test_a_timeout_replays_under_its_services_settings(serve, tmp_path):
    relative = f"--plugin=act={plugin('act').rpartition('=')[2].removeprefix(f'{ROOT}/')}"
    server = serve("--timeout=0.2", relative, f"--failures={tmp_path}/failures.jsonl")
    column(server.client(), items("sleep 1"), "act")
    [record] = next(Tables([tmp_path]).batches())
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    pasted = subprocess.run(
        ["bash", "-c", replay_command(record, "act")], cwd=tmp_path, env=environment, capture_output=True, timeout=100
    )
    own_limits = rewardd("score", tmp_path, plugin("act"), "-o", "-")
    assert [json.loads(done.stdout)["rewards"]["act"]["status"] for done in (pasted, own_limits)] == ["timeout"] * 2


def test_a_file_loads_no_plugin_but_its_error_shows_the_command_that_does(service, tmp_path):
    record = {"record": 2, "item": "", "completion": "1", "rewards": {"own": 1}, "settings": {"plugin": ["own=a:f"]}}
    (tmp_path / "in.jsonl").write_text(json.dumps(record))
    with pytest.raises(RewarddError, match=f"run: rewardd score {tmp_path}/in.jsonl --plugin own=a:f$"):
        replayed(service, tmp_path / "in.jsonl", tmp_path)


def test_failures_past_the_cap_are_counted_and_said_once(service, log, tmp_path):
    column(service.client(), items(*["é" * 50_000] * 30, "x" * 600_000, "segv"), "act")
    files = list(service.runs.glob("failures.jsonl*"))
    kept = sum(path.read_bytes().count(b"\n") for path in files)
    assert sum(path.stat().st_size for path in files) <= 2**20
    assert (service.metric("rewardd_failures_dropped_total"), kept > 5) == (32 - kept, True)
    assert service.log.count("Failure records are being dropped") == 1
    assert {path.stat().st_mode & 0o777 for path in files} == {0o600}
    *_, last = replayed(service, service.runs / "failures.jsonl", tmp_path)
    assert (last["record"], last["failure"]["status"], last["rewards"]["act"]["status"]) == (2, "crash", "crash")


@pytest.mark.parametrize(
    "name", ["log-v1", "scored.jsonl", "failures.jsonl", "../scored-v1.jsonl", "../failures-v1.jsonl"]
)
def test_what_earlier_releases_stored_replays_whole(service, log, tmp_path, name):
    def verdicts(rows):
        return [
            {spec: each["status"] == "ok" and each["reward"] for spec, each in row["rewards"].items()} for row in rows
        ]

    rows = [row for batch in Tables([DATA / "stored-0.2" / name]).batches() for row in batch]
    again = replayed(service, DATA / "stored-0.2" / name, tmp_path)
    assert verdicts(again) == verdicts(rows)
    assert not [key for row in again for key in row if "|" in key]


@pytest.mark.parametrize("row", [{"format_version": 2, "failure": {}}, {"record": 3, "item": "", "rewards": {}}])
def test_a_later_format_is_refused(tmp_path, row):
    (tmp_path / "later.jsonl").write_text(json.dumps(row))
    with pytest.raises(RewarddError, match="Upgrade rewardd"):
        next(Tables([tmp_path]).batches())


def test_the_manuals_examples_read_a_log(service, log, monkeypatch):
    for step, completions in enumerate([("4", TURNS), ("4", "\ud800 5")]):
        service.client().score(items(*completions, solution="4", prompt="\ud800"), ["accuracy"], step=step)
    records_in(log, 4)
    monkeypatch.chdir(service.runs)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/records.md").read_text(), re.DOTALL)
    for example in examples:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(example, {})
        assert re.search(r"\b0\W+1\.0\W+1\W+0\.5\b", printed.getvalue()), printed.getvalue()
    assert len(examples) == 2


def test_a_fault_in_a_warning_a_metric_or_the_log_fails_no_call(serve, tmp_path):
    broken = """
from rewardd.files.recording import ScoredCall
from rewardd.observing.metrics import Metrics
from trainer_client.analytics.monitor import Monitor
start = Metrics.__init__
def start_and_break(*arguments):
    start(*arguments)
    Metrics.observe = None
Metrics.__init__, Monitor.observe_shares, ScoredCall.drafts = start_and_break, None, None
"""
    server = serve(plugin("act"), f"--log={tmp_path}", command=after(broken))
    for completions in (["1", "1"], ["1", "1"], ["1", "segv"]):
        assert column(server.client(), items(*completions), "act")[0].reward == 1
    wait_until(lambda: server.metric("rewardd_log_dropped_total") == 6)
    assert [server.log.count(f"missing from the {duty}") for duty in ("warnings", "metrics", "failure")] == [1, 1, 1]


def test_an_old_logs_column_that_is_named_like_a_key_replays_as_the_rows_own(service, log, tmp_path):
    spec = "accuracy:solution=time"
    row = {"step": 3, "group": None, "time": "2026-01-01", "completion": "6", "input_time": "6", "rewards": {spec: 1}}
    (tmp_path / "old.jsonl").write_text(json.dumps(row))
    [again] = replayed(service, tmp_path / "old.jsonl", tmp_path)
    assert again["rewards"][spec]["reward"] == 1
