"""Programs and files from the last release keep working. `make test` installs that release in .venv-released."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import ROOT, Server, column, fetch, items, plugin, rewardd
from trainer_client import Client, SpecError, sandboxed

RELEASED = ROOT / ".venv-released/bin"
ALONE = {"PYTHONPATH": ""}  # so that the release does not import this checkout

ROWS = [
    {"completion": r"<think>hm</think><answer>\boxed{2}</answer>", "solution": "2", "completion_ids": [1] * 5},
    {"completion": [{"role": "assistant", "thinking": "hm", "content": "3"}], "solution": "2", "completion_ids": []},
    {"completion": "2", "solution": None, "completion_ids": [1]},
    {"completion": None, "solution": "2", "completion_ids": [1]},
]
SPECS = ["accuracy", "format", "cosine:max_len=10", "tag_count"]
EXPECTED = [
    [[1, "ok"], [1, "ok"], [0.75, "ok"], [1, "ok"]],
    [[0, "ok"], [0, "ok"], [-1, "ok"], [0.5, "ok"]],
    [[None, "bad_input"], [0, "ok"], [None, "bad_input"], [0, "ok"]],
    [[None, "bad_input"]] * 4,
]
CLIENT = """
import asyncio, json, sys
import trainer_client, trainer_client.verl
assert ".venv-released" in trainer_client.__file__
address, rows, specs = json.loads(sys.argv[1])
client = trainer_client.Client(address)
print(json.dumps({
    "scores": [[[r.reward, r.status] for r in row.values()] for row in client.score(rows, specs)],
    "fault": client.score([{"completion": "segv"}], "act")[0]["act"].status,
    "shipped": trainer_client.sandboxed(lambda completions, n: [n[0] * 2], client=client)(["ab"], n=[2]),
    "verl": asyncio.run(trainer_client.verl.compute_score("", "2", "2", address=address))["score"],
}))
"""


@pytest.fixture(scope="module")
def released_server(tmp_path_factory):
    listen = f"--listen=unix:{tmp_path_factory.mktemp('r')}/socket"
    with Server(listen, plugin("act"), command=[RELEASED / "rewardd"], env=ALONE) as server:
        yield server


@pytest.fixture(scope="module")
def todays_server(tmp_path_factory):
    with Server(f"--listen=unix:{tmp_path_factory.mktemp('t')}/socket", plugin("act")) as server:
        yield server


def in_the_release(*arguments):
    return subprocess.check_output([RELEASED / "python", "-I", *arguments], env=os.environ | ALONE, text=True)


def test_every_released_export_flag_and_proto_field_is_still_there():
    script = Path(__file__).with_name("surface.py")
    released = set(in_the_release(script).splitlines())
    assert len(released) > 150
    assert released - set(subprocess.check_output([sys.executable, script], text=True).splitlines()) == set()


def test_the_released_client_scores_through_todays_server(todays_server):
    found = json.loads(in_the_release("-c", CLIENT, json.dumps([todays_server.address, ROWS, SPECS])))
    assert found == {"scores": EXPECTED, "fault": "crash", "shipped": [4], "verl": 1}


def test_todays_client_scores_through_the_released_server(released_server):
    client = released_server.client()
    assert [[[r.reward, r.status] for r in row.values()] for row in client.score(ROWS, SPECS)] == EXPECTED
    assert column(client, items("segv"), "act")[0].status == "crash"
    assert sandboxed(lambda completions, n: [n[0] * len(completions[0])], client=client)(["ab"], n=[2]) == [4]
    with pytest.raises(SpecError, match="Did you mean 'accuracy'"):
        client.score(ROWS, "acuracy")


@pytest.mark.parametrize("spec", ["code", "accuracy:optional=true", "act:concurrency=8", "act:on_failure=null"])
def test_a_feature_that_the_released_server_lacks_gives_a_clear_error(released_server, spec):
    with pytest.raises(SpecError, match=r"runs rewardd 0\.1.*upgrade it"):
        released_server.client().score(ROWS, spec)


def test_a_client_goes_on_scoring_when_its_server_is_replaced_by_the_released_one(
    released_server, todays_server, tmp_path
):
    (link := tmp_path / "socket").symlink_to(todays_server.address.removeprefix("unix:"))
    client = Client(f"unix:{link}")
    client.describe(SPECS)
    link.unlink()
    link.symlink_to(released_server.address.removeprefix("unix:"))
    todays_server.kill()
    try:
        assert [[[r.reward, r.status] for r in row.values()] for row in client.score(ROWS, SPECS)] == EXPECTED
    finally:
        todays_server.start()


def test_the_released_routes_answer_as_they_did(released_server, todays_server):
    requests = [
        ("/healthz", None),
        ("/slime?reward=accuracy&reward=format:weight=0.5", {"prompt": "?", "response": "2", "label": "2"}),
        ("/openrlhf", {"query": ["Q 2"], "prompts": ["Q "], "labels": ["2"]}),
    ]
    for path, body in requests:
        assert fetch(todays_server.http + path, body) == fetch(released_server.http + path, body)
    assert [fetch(todays_server.http + path)[0] for path in ("/", "/metrics")] == [200, 200]


def test_every_released_metric_keeps_its_name_and_labels(released_server, todays_server):
    def names(server):
        server.client().score(ROWS, SPECS)
        return {(sample.name, *sorted(sample.labels)) for sample in server.samples()}

    assert names(released_server) - names(todays_server) == set()


def test_a_released_scored_file_opens_whole_and_is_scored_again(todays_server):
    path = ROOT / "tests/data/scored-v1.jsonl"
    done = rewardd("score", path, "-r", "accuracy:name=again", "-o", "-", f"--address={todays_server.address}")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [row["rewards"].pop("accuracy:name=again")["reward"] for row in rows] == [1, 0, None]
    assert rows == [json.loads(line) for line in path.read_text().splitlines()]


def test_a_failure_record_that_the_release_writes_is_replayed(released_server, todays_server):
    column(released_server.client(), items("raise"), "act:name=mine")
    [path] = released_server.temporary.glob("rewardd-*/failures-*.jsonl")
    done = rewardd("score", path, "-o", "-", f"--address={todays_server.address}")
    replayed = json.loads(done.stdout.splitlines()[-1])
    assert replayed.pop("rewards")["act:name=mine"]["status"] == "error"
    assert replayed == json.loads(path.read_text().splitlines()[-1])


def test_version():
    assert rewardd("--version").stdout == "rewardd 0.2.0\n"
