"""A program that follows the manual of version 0.2 keeps working. The text files here were made from that release."""

import doctest
import json
import subprocess
import sys
from pathlib import Path

from tests.harness import fetch, items

HERE = Path(__file__).parent


def test_every_released_export_flag_and_proto_field_is_still_there():
    released = set((HERE / "surface.txt").read_text().splitlines())
    today = set(subprocess.check_output([sys.executable, HERE / "surface.py"], text=True).splitlines())
    # The log no longer deletes anything unless it is told to.
    assert {line for line in released - today if "--log-mb" not in line} == set()


def test_the_released_examples_give_what_they_gave(server, monkeypatch):
    monkeypatch.setenv("REWARDD_ADDRESS", server.address)
    flags = doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.testfile(str(HERE / "examples.txt"), module_relative=False, optionflags=flags)
    assert (failed, attempted > 50) == (0, True)


def test_the_released_routes_answer_as_they_did(server):
    assert [fetch(server.http + path)[0] for path in ("/", "/metrics", "/healthz")] == [200] * 3
    slime = {"prompt": "?", "response": "2", "label": "2"}
    assert fetch(f"{server.http}/slime?reward=accuracy&reward=format:weight=0.5", slime) == (200, "1.0")
    answer = json.loads(fetch(f"{server.http}/openrlhf", {"query": ["Q 2"], "prompts": ["Q "], "labels": ["2"]})[1])
    assert (answer["rewards"], answer["scores"]) == (1, 1)
    assert answer["extra_logs"].items() >= {"accuracy": 1, "rewardd_not_ok": 0}.items()


def test_every_released_metric_keeps_its_name_and_labels(server, client):
    client.score(items("2", solution="2"), ["accuracy", "format"])
    today = {" ".join([sample.name, *sorted(sample.labels)]) for sample in server.samples()}
    assert set((HERE / "metrics.txt").read_text().splitlines()) - today == set()
