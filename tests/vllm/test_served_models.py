"""`judge`, `criteria` and `reward_model` against `vllm serve`. The model is too small to judge well."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import Server, column, items, wait_until
from tests.integration.tools import free_port, result_of, run
from tests.vllm.stack import MODELS, served
from trainer_client import RewarddError

KEY = "sk-4Hd82LqPz0Xv"
TOO_LONG = "Paris is a city on the Seine. " * 400
RUBRIC = [{"criterion": "It names a city.", "points": 3}, {"criterion": "It is rude.", "points": -1}]
RAW_SCORES = """
import json, sys, torch, transformers
model = transformers.AutoModelForSequenceClassification.from_pretrained(sys.argv[1], dtype=torch.float32)
tokenizer = transformers.AutoTokenizer.from_pretrained(sys.argv[1])
model.config.pad_token_id = None  # It is the end of a turn too, and the score is that of the very last token.
chats = json.loads(sys.argv[2])
inputs = [tokenizer.apply_chat_template(chat, return_tensors="pt", return_dict=True) for chat in chats]
print("RESULT", json.dumps([model(**each).logits.item() for each in inputs]))
"""


@pytest.fixture(scope="module")
def port():
    return free_port()


@pytest.fixture(scope="module")
def server(port, tmp_path_factory):
    entry = {"url": f"http://127.0.0.1:{port}/v1", "model": "judge", "key_env": "KEY", "timeout": 400}

    def giving(*verdicts):
        return entry | {"max_tokens": 16, "params": {"structured_outputs": {"choice": verdicts}}}

    judges = {
        "free": giving("VERDICT: YES", "VERDICT: NO"),
        "yes": giving("VERDICT: YES"),
        "no": giving("VERDICT: NO"),
        "stranger": entry | {"key_env": "WRONG_KEY"},
        "scorer": entry | {"model": "scorer", "scale": [-20, 20]},
    }
    (config := tmp_path_factory.mktemp("judges") / "rewards.yaml").write_text(json.dumps({"judges": judges}))
    with Server(f"--config={config}", env={"KEY": KEY, "WRONG_KEY": "sk-0000000000"}) as running:
        yield running


def judged(client, spec, *answers):
    return column(client, items(*answers, prompt="Where is the Louvre?", solution="Paris", rubric=RUBRIC), spec)


def test_a_judge_gives_verdicts_through_a_long_prompt_a_wrong_key_and_a_restart(server, client, port, tmp_path):
    with served("judge", port, tmp_path / "log", f"--api-key={KEY}"):
        for spec, expected in [
            ("judge:using=yes", 1),
            ("judge:using=no", 0),
            ("judge:using=yes,criteria=rubric", 2 / 3),
        ]:
            short, long = judged(client, spec, "Paris", f"<answer>{TOO_LONG}</answer>")
            assert (short.reward, short.status) == (pytest.approx(expected), "ok"), short
            assert (long.reward, long.status) == (0, "ok") and "context length" in long.detail, long
        assert {result.reward for result in judged(client, "judge:using=free", "Paris", "Rome")} <= {0, 1}
        [result] = judged(client, "judge:using=free,criteria=rubric", "In Paris.")
        assert [criterion["reason"][:8] for criterion in result.extras["criteria"]] == ["VERDICT:"] * 2
        with pytest.raises(RewarddError, match=r"401.*refused the key"):
            judged(client, "judge:using=stranger", "Paris")

    [result] = judged(client, "judge:using=yes,timeout=2", "Paris")
    assert (result.reward, result.status) == (None, "unavailable")
    with ThreadPoolExecutor() as threads, contextlib.ExitStack() as stack:
        failed = server.metric("rewardd_judge_requests_total", outcome="transient")
        call = threads.submit(judged, client, "judge:using=yes", "Paris", "Lutetia")
        wait_until(lambda: server.metric("rewardd_judge_requests_total", outcome="transient") > failed)
        stack.enter_context(served("judge", port, tmp_path / "log", f"--api-key={KEY}"))
        assert [result.reward for result in call.result()] == [1, 1]


def test_a_reward_model_gives_the_raw_score_that_transformers_gives(client, port, tmp_path):
    replies = ["It is in Paris.", "I do not know, and I do not care.", "Rome"]
    with served("scorer", port, tmp_path / "log", "--runner=pooling"):
        *results, long = judged(client, "reward_model:using=scorer", *replies, TOO_LONG)
    question = {"role": "user", "content": "Where is the Louvre?"}
    conversations = json.dumps([[question, {"role": "assistant", "content": reply}] for reply in replies])
    theirs = result_of(run("vllm", "python", "-c", RAW_SCORES, MODELS / "scorer", conversations, cwd=tmp_path))
    assert [result.extras["raw"] for result in results] == pytest.approx(theirs, abs=2e-3)
    assert [result.reward for result in results] == pytest.approx([(raw + 20) / 40 for raw in theirs], abs=1e-4)
    assert max(theirs) - min(theirs) > 0.05
    assert (long.reward, long.status) == (0, "ok")
