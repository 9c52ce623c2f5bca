"""`judge` against a real `transformers serve`. Its model is too small to judge, so this tests the protocol alone."""

import contextlib
import json

import pytest

from tests.harness import Server, column, fetch, items, wait_until
from tests.integration.tools import daemon, environment, free_port
from trainer_client import RewarddError

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("judge"), free_port()
    entry = {"url": f"http://127.0.0.1:{port}/v1", "model": MODEL, "timeout": 200}
    judges = {
        "brief": entry | {"max_tokens": 2},
        # The model can be trusted with no more than this, so the word that it gives stands in for a verdict.
        "capital": entry
        | {
            "max_tokens": 40,
            "template": "What is the capital of {answer}? {gold}",
            "verdict": "(?P<yes>Paris)|(?P<no>Rome)",
        },
        "unknown": entry | {"model": "no-such-model"},
        "odd": entry | {"params": {"no_such_parameter": 1}},
    }
    (folder / "rewards.yaml").write_text(json.dumps({"judges": judges}))
    command = ["transformers", "serve", MODEL, "--host=127.0.0.1", f"--port={port}", "--device=cpu", "--dtype=float32"]
    variables = environment("trl", HF_HUB_OFFLINE="0", HF_HUB_DISABLE_UPDATE_CHECK="1")
    with (
        daemon(*command, log=folder / "log", env=variables) as model,
        Server(f"--config={folder}/rewards.yaml") as running,
    ):

        def is_up():
            assert model.poll() is None, (folder / "log").read_text()
            with contextlib.suppress(OSError):
                return fetch(f"http://127.0.0.1:{port}/health")[0] == 200

        wait_until(is_up, 300)
        yield running


def test_real_replies_become_rewards_and_their_tokens_are_counted(server, client):
    results = column(client, items("France", "Italy", "France", solution="Be brief."), "judge:using=capital")
    assert [result.reward for result in results] == [1, 0, 1], results
    assert server.metric("rewardd_judge_requests_total", judge="capital", outcome="answered") == 2
    assert server.metric("rewardd_judge_tokens_total", judge="capital", kind="prompt") > 20
    assert server.metric("rewardd_judge_tokens_total", judge="capital", kind="completion") > 1


def test_a_reply_that_is_cut_off_is_unavailable(client):
    [result] = column(client, items("Lutetia", solution="Paris"), "judge:using=brief")
    assert (result.reward, result.status) == (None, "unavailable")
    assert "cut off" in result.reason


@pytest.mark.parametrize(("name", "message"), [("unknown", "no-such-model"), ("odd", "no_such_parameter")])
def test_an_unknown_model_or_parameter_raises_at_the_first_call(client, name, message):
    with pytest.raises(RewarddError, match=message):
        column(client, items("Lutetia", solution="Paris"), f"judge:using={name}")
