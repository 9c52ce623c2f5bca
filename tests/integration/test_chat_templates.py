"""`tool_calls` on random calls, as each model family's own chat template in the installed TRL writes them."""

import functools
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tests.harness import ROOT
from tests.rewards.calling import scored

FAMILIES = """qwen2_5 qwen3 qwen3_coder qwen3_5_nothink qwen3_6 nemotron_3_nano glm4moe glm4_7 glm5 llama3_1 llama3_2
    mistral_medium_3_5 gptoss gemma4 olmo3_instruct deepseekv3""".split()
ONE_CALL_A_TURN = ("llama3_1", "llama3_2", "gptoss")

PIECES = [*"ab1 ,:=()[]{}'\"\\\n<>é漢😀", "true", "None", "</s>", "</think>", "<think>", "</tool_call>", "```", "<pad>"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
KEYS = st.sampled_from(["city", "n", "from", "max_days", "name", "type", "arguments", "user-id"])
SCALARS = TEXTS | st.booleans() | st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3), max_leaves=5
)
CALLS = st.fixed_dictionaries(
    {
        "name": st.sampled_from(["f", "get_weather", "math.gcd", "look-up"]),
        "arguments": st.dictionaries(KEYS, VALUES, max_size=3),
    }
)


@functools.cache
def template(family):
    """With the settings that transformers renders by."""
    [path] = ROOT.glob(f".venv-trl/lib/*/site-packages/trl/chat_templates/{family}.jinja")
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = lambda value, ensure_ascii=False, **more: json.dumps(
        value, ensure_ascii=ensure_ascii, **more
    )
    environment.globals |= {"strftime_now": lambda form: "", "tools": None, "bos_token": "", "eos_token": "</s>"}
    return environment.from_string(path.read_text())


def rollout(family, calls, *, answered):
    """What follows the prompt: the calls, and if they are answered, each one's result and a last turn."""
    messages = [{"role": "user", "content": "Go."}]
    prompt = template(family).render(messages=messages, add_generation_prompt=True)
    for turn in [[call] for call in calls] if family in ONE_CALL_A_TURN else [calls]:
        spelled = [
            {**call, "arguments": json.dumps(call["arguments"])} if "deepseek" in family else call for call in turn
        ]
        made = [{"type": "function", "id": "abcdefghi", "function": call} for call in spelled]
        messages += [{"role": "assistant", "content": "", "tool_calls": made}]
        messages += [
            {"role": "tool", "name": call["name"], "tool_call_id": "abcdefghi", "content": "4"} for call in turn
        ]
    messages = [*messages, {"role": "assistant", "content": "Done."}] if answered else messages[: -len(turn)]
    header = re.sub(r"<think>.*", "", prompt.partition("Go.")[2], flags=re.DOTALL)
    return template(family).render(messages=messages).partition("Go." + header)[2]


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=60)
@given(st.lists(CALLS, min_size=1, max_size=3), CALLS, st.booleans())
def test_the_right_calls_are_paid_and_no_others(family, calls, another, answered):
    def reward(made, gold):
        return scored("tool_calls", rollout(family, made, answered=answered), {"solution": gold}).reward

    key = next(iter(calls[0]["arguments"]), "added")
    changed = [{**calls[0], "arguments": {**calls[0]["arguments"], key: "changed"}}, *calls[1:]]
    assert reward(calls, calls[::-1]) == 1
    assert [reward(changed, calls), reward([*calls, another], calls), reward(calls, [])] == [0, 0, 0]
