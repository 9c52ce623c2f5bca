import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardd.rewards.reply import Reply
from tests.rewards.calling import format_, tag_count

GOOD = "<think>a</think><answer>b</answer>"
PIECES = ["<think>", "</think>", "<answer>", "</answer>", "\n", " ", "a"]
BASES = [
    ["<think>", "\n", "a", "\n", "</think>", "\n", "<answer>", "\n", "a", "\n", "</answer>"],
    ["a", "</think>", "\n", "<answer>", "a", "</answer>"],
]

_BODY = r"(?=\s*a)[a\s]+"
DEFINITIONS = {
    None: rf"\s*<think>{_BODY}</think>\s*<answer>{_BODY}</answer>\s*",
    "trl": r"<think>(?=.*</think>)((?!<think>).)*",
    "open-r1": r"<think>\n.*\n</think>\n<answer>\n.*\n</answer>(\n.*)?",
    "mini-r1": r"((?!</?think>).)*</think>\n<answer>.*</answer>\n?",
}


@st.composite
def nearly_right(draw):
    pieces = list(draw(st.sampled_from(BASES)))
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(pieces)))
        pieces[at : at + draw(st.integers(0, 1))] = draw(st.lists(st.sampled_from(PIECES), max_size=2))
    return "".join(pieces)


@settings(max_examples=500)
@given(nearly_right())
def test_each_style_agrees_with_its_definition_as_a_regular_expression(text):
    for style, pattern in DEFINITIONS.items():
        assert format_(Reply(text), style=style).reward == bool(re.fullmatch(pattern, text, re.DOTALL)), style


@pytest.mark.parametrize(
    ("text", "options", "detail"),
    [
        (GOOD + "<|im_end|>\n<|endoftext|>", {}, ""),
        ("a</think><answer>b</answer>", {}, "prefilled=true"),
        ("<think>a</think><answer>b", {}, "stop=answer"),
        ("<think>a</think><answer>b", {"stop": "answer"}, ""),
        ("<think>a</think><answer> ", {"stop": "answer"}, "empty"),
        (r"<think>a</think> So \boxed{1}.", {}, "layout=boxed"),
        (r"<think>a</think> So \boxed{1}.", {"layout": "boxed"}, ""),
        (r"<think>\boxed{1}</think> So.", {"layout": "boxed"}, "no box"),
        (r"<think>a</think> \boxed{", {"layout": "boxed"}, "cut off"),
        ("<reasoning>a</reasoning><answer>b</answer>", {}, "think_tags"),
        ("<think>a</think><SOLUTION>b</SOLUTION>", {}, "answer_tags"),
        ("<think>and on and", {}, "cut off"),
    ],
)
def test_a_failure_says_what_to_try(text, options, detail):
    verdict = format_(Reply(text), **options)
    assert verdict.reward == (not detail)
    assert detail in verdict.detail


@pytest.mark.parametrize(
    ("text", "layout", "reward"),
    [
        ("<think>a</think><answer>b</answer><tool_response>more", "tags", 0),
        ("<think>a</think><interpreter>\\boxed{4}</interpreter>", "boxed", 0),
        ("<think>a</think><interpreter>4</interpreter>\\boxed{4}", "boxed", 1),
        ("<think>a<interpreter></answer></interpreter></think><answer>b</answer>", "tags", 1),
    ],
)
def test_a_tools_result_is_text_but_holds_no_tag_or_box(text, layout, reward):
    assert format_(Reply(text), layout=layout).reward == reward


def test_a_wrong_prefilled_is_named():
    assert "prefilled=false" in format_(Reply(GOOD, prefilled=True)).detail


def test_tag_count():
    texts = [GOOD, GOOD + "<answer>", "a</think>", "<think>\na\n</think>\n<answer>\nb\n</answer>"]
    assert [tag_count(Reply(text)).reward for text in texts] == [1, 0.75, 0.25, 1]
    assert [tag_count(Reply(text), style="open-r1").reward for text in texts] == [0, 0, 0, 1]
