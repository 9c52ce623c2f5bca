"""The rewards for ms-swift, called as it calls them. tests/integration does the same through its own code."""

import importlib
import sys
import types

import pytest


def said(role, content):
    return {"role": role, "content": content}


PROMPT = [said("user", "An example?"), said("assistant", "Like this."), said("user", "Now you.")]
ROLLOUT = [said("assistant", "A call."), said("tool", "4"), said("assistant", "It is 4.")]


@pytest.fixture
def passed_on(monkeypatch):
    """Calls a registered reward, and returns the completion and the prompt that it would have scored."""
    orms = {}
    monkeypatch.setitem(sys.modules, "swift.rewards", types.SimpleNamespace(ORM=object, orms=orms))
    monkeypatch.delitem(sys.modules, "trainer_client.swift", raising=False)
    adapter = importlib.import_module("trainer_client.swift")
    monkeypatch.setattr(adapter, "reward", lambda spec: lambda completions, prompts, **_: (*completions, *prompts))
    adapter.register("mine", "format")
    yield lambda messages, **columns: orms["mine"]()([messages[-1]["content"]], messages=[messages], **columns)
    del sys.modules["trainer_client.swift"]


@pytest.mark.parametrize(
    "columns", [{}, {"rollout_infos": [{"num_turns": 2}]}, {"response_token_ids": [[[7], [7]]], "rollout_infos": [{}]}]
)
def test_a_rollout_has_all_its_turns_and_none_of_the_prompts(passed_on, columns):
    assert passed_on(PROMPT + ROLLOUT, **columns) == (ROLLOUT, PROMPT)


def test_an_environment_may_answer_as_the_user(passed_on):
    rollout = [said("assistant", "5"), said("user", "Try again."), said("assistant", "4")]
    assert passed_on(PROMPT + rollout, rollout_infos=[{"num_turns": 2}]) == (rollout, PROMPT)


def test_a_single_turn_stays_text(passed_on):
    assert passed_on([*PROMPT, said("assistant", "4")], response_token_ids=[[7, 7]]) == ("4", PROMPT)
