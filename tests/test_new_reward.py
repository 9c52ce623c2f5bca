"""A new built-in reward takes one definition, and no other edit."""

import asyncio
import importlib
import json
import shutil
import sys
import types

import pytest

from tests.harness import ROOT, Server, fetch, rewardd
from trainer_client import reward
from trainer_client.verl import compute_score

DEFINITION = '''
from trainer_client.contract.descriptions import PROMPT_FIELD, Role
from trainer_client.contract.results import Result

from .definition import Definition
from .options import Options
from .probes import Probes, Remark


class Allowance(Options, frozen=True, kw_only=True):
    times: float = 1.0


def wordy(reply, options, prompt=""):
    """-1 for a reply that is longer than its prompt."""
    return Result(-1.0, reason="too long") if len(reply.content) > options.times * len(prompt or "") else Result(0.0)


WORDY = Definition(
    name="wordy",
    role=Role.SHAPING,
    function=wordy,
    options=Allowance,
    fields=(PROMPT_FIELD,),
    floor=lambda options: -1.0,
    probes=Probes(wrong=lambda sample: (), remarks=lambda sample: [] if sample.prompt else [Remark("no prompt")]),
)
'''
PROMPT, SHORTER, LONGER = "p" * 1000, "c" * 900, "c" * 1100  # Only the whole prompt tells these two apart.


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """A copy of the package, with that one file added."""
    folder = tmp_path_factory.mktemp("copy")
    shutil.copytree(ROOT / "rewardd", folder / "rewardd")
    (folder / "rewardd/rewards/wordy.py").write_text(DEFINITION)
    return folder


@pytest.fixture(scope="module")
def extended(copy):
    with Server(command=["env", f"--chdir={copy}", sys.executable, "-m", "rewardd"]) as server:
        yield server


def test_it_is_described_and_has_metrics_from_the_start(extended):
    assert any(sample.labels == {"reward": "wordy", "status": "ok"} for sample in extended.samples())
    [description] = extended.client().describe(["wordy:times=2"])
    assert (description.role, description.floor, [field.column for field in description.fields]) == (
        "shaping",
        -1,
        ["prompt"],
    )


def test_check_tries_it(extended, copy, tmp_path):
    (tmp_path / "rows.jsonl").write_text('{"prompt": "Why?"}\n{"prompt": ""}\n')
    flags = ("-r", "wordy", f"--address={extended.address}")
    done = rewardd("check", tmp_path / "rows.jsonl", *flags, cwd=copy)
    assert "wordy: no prompt, in 1 of the rows: 1\n" in done.stdout


def test_trl(extended):
    before = extended.metric("rewardd_scores_total", reward="wordy")
    assert reward("wordy", extended.client())([SHORTER, LONGER], prompts=[PROMPT] * 2) == [0, -1]
    assert extended.metric("rewardd_scores_total", reward="wordy") == before + 2


def test_verl(extended):
    """verl passes no prompt, but its datasets keep the question in extra_info."""
    options = {"address": extended.address, "reward": "wordy:prompt=extra_info.question"}
    scores = [asyncio.run(compute_score("", text, "", {"question": PROMPT}, **options)) for text in (SHORTER, LONGER)]
    assert [score["score"] for score in scores] == [0, -1]


def test_slime_and_openrlhf(extended):
    for text, expected in ((SHORTER, 0), (LONGER, -1)):
        assert (
            json.loads(fetch(f"{extended.http}/slime?reward=wordy", {"prompt": PROMPT, "response": text})[1])
            == expected
        )
        body = {"query": [PROMPT + text], "prompts": [PROMPT]}
        assert json.loads(fetch(f"{extended.http}/openrlhf?reward=wordy", body)[1])["rewards"] == expected


@pytest.mark.parametrize("module", ["swift.rewards", "swift.plugin"])
def test_ms_swift_under_either_name_of_its_module(extended, monkeypatch, module):
    registry = types.SimpleNamespace(ORM=object, orms={})
    monkeypatch.setitem(sys.modules, "swift", types.ModuleType("swift"))
    monkeypatch.setitem(sys.modules, module, registry)
    monkeypatch.setenv("REWARDD_ADDRESS", extended.address)
    try:
        importlib.import_module("trainer_client.swift").register("mine", "wordy")
    finally:
        del sys.modules["trainer_client.swift"]
    assert registry.orms["mine"]()([SHORTER, LONGER], prompts=[PROMPT] * 2) == [0, -1]
