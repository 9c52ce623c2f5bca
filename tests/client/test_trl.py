"""The reward functions, called as TRL calls them."""

import asyncio
import inspect
import json
import math
import pickle
import threading

import numpy as np
import pytest

from tests.harness import TOWER
from trainer_client import SpecError, accuracy_reward, async_reward, countdown_reward, format_reward, reward
from trainer_client.client import Scored
from trainer_client.contract.columns import ATTRIBUTES, LEFT_OUT, Attributes, to_json
from trainer_client.contract.descriptions import Description
from trainer_client.contract.results import Result
from trainer_client.contract.spec import parse_spec
from trainer_client.trl_logs import log_results


class Image:
    def __repr__(self):
        return "an image"

    def __reduce__(self):
        raise AssertionError("an image must not be sent")


def test_names_keep_users_charts_and_tell_specs_apart():
    assert [f.__name__ for f in (accuracy_reward, format_reward, countdown_reward)] == [
        "accuracy_reward",
        "format_reward",
        "countdown_reward",
    ]
    specs = ["format", "format:wrong=-1", "format:wrong=1", "format:think_tags=<a> </a>", "format:think_tags=[a] [/a]"]
    assert len({reward(spec).__name__ for spec in specs}) == len(specs)
    assert reward("format", name="layout").__name__ == "layout"


def test_weight_is_refused():
    with pytest.raises(SpecError, match="reward_weights"):
        reward("format:weight=2")


def test_plain_and_conversational_completions(client):
    with_tools = [
        {"role": "assistant", "content": r"\boxed{1}", "tool_calls": []},
        {"role": "assistant", "content": [{"type": "text", "text": r"\boxed{2}"}]},
        {"role": "tool", "content": r"\boxed{3}"},
    ]
    completions = [
        r"\boxed{2}",
        [{"role": "assistant", "content": r"\boxed{2}"}],
        with_tools,
        [{"role": "assistant", "content": None}],
    ]
    assert reward("accuracy", client)(completions=completions, solution=["2"] * 4, image=[Image()] * 4) == [1, 1, 1, 0]


@pytest.mark.parametrize("key", ["reasoning_content", "thinking"])
@pytest.mark.parametrize("spec", ["format", "format:prefilled=true", "format:think_tags=reasoning"])
def test_a_think_block_that_the_template_moved_out_still_counts(client, key, spec):
    assert reward(spec, client)([[{"role": "assistant", key: "hm", "content": "<answer>1</answer>"}]]) == [1]


def test_prefilled_follows_the_prompt_unless_it_is_set(client):
    call = {"prompts": ["x" * 1000 + "<think>\n", "Go."], "completions": ["hm</think><answer>1</answer>"] * 2}
    assert [
        reward("format", client, **options)(**call) for options in ({}, {"prefilled": True}, {"prefilled": False})
    ] == [[1, 0], [1, 1], [0, 0]]


def test_columns_may_be_arrays(client):
    call = {"prompts": ["<think>"] * 2, "completions": ["hm</think>1", "1"], "solution": [1, 1]}
    assert reward("accuracy", client)(**{name: np.array(values) for name, values in call.items()}) == [1, 0]


def test_failure_rates_and_answers_go_to_the_trainers_hooks(client):
    metrics, columns = {}, {}
    function = reward("accuracy:style=trl,timeout=1,name=accuracy_reward", client)
    hooks = {"log_metric": metrics.__setitem__, "log_extra": columns.__setitem__}
    rewards = function(completions=[r"\boxed{1}", r"\boxed{2}", TOWER, "a"], solution=["$1$"] * 3 + [None], **hooks)
    assert rewards == [1, 0, 0, None]
    assert metrics == {
        f"rewardd/accuracy_reward/{kind}": share
        for kind, share in (("failed", 0.25), ("bad_input", 0.25), ("unavailable", 0))
    }
    assert columns["accuracy_reward_answer"] == ["1", "2", "", ""]
    assert columns["accuracy_reward_status"] == ["ok", "ok", "timeout", "bad_input"]
    assert columns["solution"] == ["$1$"] * 3 + [None]


def test_each_case_logs_its_own_mean_under_the_same_names_at_every_step():
    description = Description(parse_spec("mixed"), "mixed", cases=("aime*", "aime?", "code"))

    def logged(*results):
        metrics = {}
        log_results("mixed", Scored(description, results), [{}] * len(results), metrics.__setitem__, None)
        return {name.removeprefix("rewardd/mixed/case/"): value for name, value in metrics.items() if "/case/" in name}

    results = [
        Result(1.0, case="aime*"),
        Result(0.0, case="aime*"),
        Result(None, case="aime*"),
        Result(3.0, case="code"),
    ]
    assert logged(*results) == pytest.approx({"aime_": 0.5, "aime__": math.nan, "code": 3}, nan_ok=True)
    assert logged(results[0]).keys() == logged(*results).keys()


def test_an_environment_travels_as_its_plain_attributes():
    class Environment:
        def __init__(self):
            self.solved, self._moves, self.lock = True, ["a"], threading.Lock()

        @property
        def count(self):
            return len(self._moves)

        def step(self):
            pass

    plain = {"solved": True, "_moves": ["a"], "count": 1, LEFT_OUT: ["lock", "step"]}
    assert json.loads(to_json(Attributes(Environment()))) == {ATTRIBUTES: plain}


def test_cosine_counts_the_trainers_tokens(client):
    function = reward("cosine", client, max_len=100)
    rewards = function(completions=[r"\boxed{1}", r"\boxed{2}"], solution=["1"] * 2, completion_ids=[[7] * 50] * 2)
    assert rewards == pytest.approx([0.75, -0.75])


def test_functions_pickle_and_the_asynchronous_one_runs_in_any_event_loop(client):
    plain, asynchronous = pickle.loads(pickle.dumps([reward("accuracy", client), async_reward("accuracy", client)]))
    call = {"completions": ["3"], "solution": [3]}
    assert [plain(**call), asyncio.run(asynchronous(**call)), asyncio.run(asynchronous(**call))] == [[1]] * 3
    assert asynchronous.__name__ == "accuracy_reward"


def test_the_asynchronous_one_passes_the_check_of_trl_before_1_14():
    assert inspect.iscoroutinefunction(async_reward("accuracy"))
    assert not inspect.iscoroutinefunction(accuracy_reward)
