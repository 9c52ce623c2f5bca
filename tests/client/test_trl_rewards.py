"""The names of `trl.rewards`. tests/integration/test_peers.py compares them with TRL's own."""

import pickle

import pytest

import trainer_client as ours


@pytest.fixture(autouse=True)
def shared_server(server, monkeypatch):
    monkeypatch.setenv("REWARDD_ADDRESS", server.address)


def test_each_pickles_and_takes_a_trainers_call_under_trls_name():
    functions = [
        ours.accuracy_reward,
        ours.think_format_reward,
        ours.reasoning_accuracy_reward,
        ours.get_cosine_scaled_reward(8),
        ours.get_repetition_penalty_reward(2),
        ours.get_soft_overlong_punishment(6, 4),
    ]
    logged = set()
    call = {
        "prompts": ["Add.<think>"],
        "completions": [[{"role": "assistant", "content": r"<think>Easy.</think>\boxed{2}"}]],
        "completion_ids": [[1, 1, 1, 2]],
        "solution": ["2"],
        "style": ["a dataset's column"],
        "log_metric": lambda name, value: logged.add(name),
    }
    rewards = {function.__name__: pickle.loads(pickle.dumps(function))(**call)[0] for function in functions}
    assert rewards == {
        "accuracy_reward": 1,
        "think_format_reward": 1,
        "reasoning_accuracy_reward": 1,
        "cosine_scaled_reward": 0.75,
        "repetition_penalty_reward": pytest.approx(-1 / 3),
        "soft_overlong_punishment_reward": -0.5,
    }
    assert logged >= {f"rewardd/{name}/failed" for name in rewards}


def test_reasoning_must_end_unless_a_chat_template_has_taken_it_out():
    apart = [{"role": "assistant", "reasoning_content": "Easy.", "content": r"\boxed{2}"}]
    completions = [r"Easy.</think>\boxed{2}", r"\boxed{2}", r"\boxed{2}</think>\boxed{3}", apart, r"Easy.|\boxed{2}"]
    assert ours.reasoning_accuracy_reward(completions, ["2"] * 5) == [1, 0, 0, 1, 0]
    assert ours.reasoning_accuracy_reward(completions, ["2"] * 5, ["|"]) == [0, 0, 0, 1, 1]


def test_accuracy_takes_a_style_and_names_a_missing_column():
    assert [ours.accuracy_reward([r"\boxed{2}"], [r"2\sqrt{3}"], style=style) for style in (None, "trl")] == [[0], [1]]
    with pytest.raises(ours.ColumnError, match="answer"):
        ours.accuracy_reward(["2"], answer=["2"])


def test_a_positive_penalty_raises_at_once_as_in_trl():
    with pytest.raises(ValueError, match="max_penalty"):
        ours.get_repetition_penalty_reward(max_penalty=1)
