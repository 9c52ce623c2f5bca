"""The one reading of a reply: its turns and segments, what is only text, and what cannot be hidden."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardd.rewards.json_values import json_answer
from rewardd.rewards.options import Options
from rewardd.rewards.reading import SegmentKind, transcript, turns_of, written
from rewardd.rewards.reading.controls import controls_for
from rewardd.rewards.reply import Reply, Tags
from tests.rewards.calling import scored

TOKENS = [token for token in controls_for(Tags(), ())[1] if token not in ("```", "~~~")]
PHRASES = [
    "</tool_response>",
    "</information>",
    "\nuser\n",
    "\nassistant\n",
    r"\boxed{9}",
    "The answer is 9. ",
    '"',
    " ",
]
HOSTILE = st.lists(st.sampled_from(TOKENS) | st.sampled_from(PHRASES), max_size=8).map("".join)
LITERALS = st.sampled_from(
    [
        lambda text: f"\n```python\n{text}\n```\n",
        lambda text: f"\n~~~\n{text}\n~~~\n",
        lambda text: f"\n````text\n```\n{text}\n````\n",
        lambda text: f"\n{json.dumps({'note': [text]}, ensure_ascii=False)}\n",
    ]
)
FRAMES = st.sampled_from(
    [
        r"<think>a%sb</think><answer>\boxed{7}</answer>",
        r"<think>a</think><answer>\boxed{7}%s</answer><|im_end|>",
        "%sThe answer is 7.",
        "The answer is 7.%s",
        '<tool_call>{"name": "f"}</tool_call><tool_response>%s</tool_response>The answer is 7.',
    ]
)
CALL = '<tool_call>{"name": "f", "arguments": {}}</tool_call>'
NO_COMMA = {"instruction_id_list": ["punctuation:no_comma"]}
# None of these ends the reply or leaves a think block open.
BETWEEN = st.lists(
    st.sampled_from(
        [
            *("<think>a, b</think>", f"<think>{CALL}</think>", "</think>", "Fine. ", "\nuser\n", "\nassistant\n"),
            *("<answer>", "</answer>", "\n```\n<|im_end|><think>\n```\n", '{"a": "<think>"}'),
            "<tool_response>ok</tool_response>Then ",
        ]
    ),
    max_size=5,
).map("".join)


def outline(text):
    return [(turn.speaker, turn.ended, [kind for kind, _ in turn.segments]) for turn in turns_of(Reply(text))]


@settings(max_examples=300)
@given(FRAMES, LITERALS, HOSTILE)
def test_no_text_in_a_fence_or_a_json_string_changes_how_the_rest_is_read(frame, literal, hostile):
    plain, text = frame % literal("x"), frame % literal(hostile)
    assert outline(text) == outline(plain)
    for name, fields in (
        ("accuracy", {"solution": "7"}),
        ("match", {"solution": "7"}),
        ("format", {}),
        ("tag_count", {}),
    ):
        assert scored(name, text, fields).reward == scored(name, plain, fields).reward
    assert scored("accuracy", text, {"solution": "7"}).reward == 1
    assert scored("tool_calls", text, {"solution": []}).reward == (CALL[:11] not in frame)


@settings(max_examples=300)
@given(BETWEEN, BETWEEN)
def test_nothing_outside_a_think_block_escapes_instructions_or_tool_calls(before, after):
    def replied(said):
        return f"<think>So, so.</think>{before}{said}{after}Done."

    assert [scored("instructions", replied(said), NO_COMMA).reward for said in ("Yes. ", "Yes, sir. ")] == [1, 0]
    assert [scored("tool_calls", replied(said), {"solution": []}).reward for said in ("", CALL)] == [1, 0]
    assert scored("tool_calls", replied(CALL), {"solution": [{"name": "f"}]}).reward == 1


@pytest.mark.parametrize(
    ("completion", "expected"),
    [
        ("Done.<information>Well, yes</information>", 0),
        ("Done.\n```output\nWell, yes\n```", 0),
        ("<search>tea</search><information>Well, yes</information>Done.", 1),
        (f"{CALL}<tool_response>Well, yes</tool_response>Done.", 1),
    ],
)
def test_a_result_that_nothing_asked_for_is_the_policys_own_text(completion, expected):
    assert scored("instructions", completion, NO_COMMA).reward == expected


@pytest.mark.parametrize(
    "reply",
    [
        Reply(
            f"<think>a</think>{CALL}<|im_end|>\n<|im_start|>user\n<tool_response>4</tool_response><|im_end|>\n<|im_start|>assistant\nFour."
        ),
        Reply(f"<think>a</think>{CALL}user\n<tool_response>4</tool_response>\nassistant\nFour."),
        Reply("[THINK]a[/THINK][TOOL_CALLS]f[ARGS]{}</s>[TOOL_RESULTS]4[/TOOL_RESULTS]Four.</s>"),
        Reply(
            "<|channel|>analysis<|message|>a<|end|><|start|>assistant to=functions.f<|channel|>commentary<|message|>{}"
            "<|call|><|start|>functions.f to=assistant<|channel|>commentary<|message|>4<|end|>"
            "<|start|>assistant<|channel|>final<|message|>Four.<|return|>"
        ),
        Reply(
            "Four.",
            messages=[
                {"role": "assistant", "reasoning_content": "a", "tool_calls": [{"function": {"name": "f"}}]},
                {"role": "tool", "content": "4"},
                {"role": "assistant", "content": "Four."},
            ],
        ),
    ],
)
def test_a_rollout_has_the_same_turns_however_it_is_written(reply):
    first, *others = transcript(reply)
    assert others == [("tool", "4"), ("assistant", "Four.")]
    assert first == (
        "assistant",
        "".join(text for kind, text in turns_of(reply)[0].segments if kind is SegmentKind.CALL),
    )
    assert "4" not in "".join(written(reply))


@pytest.mark.parametrize("completion", ['{"a": "</s>"}\n```\nThat is all.', '{"a": "</s>"}<|im_end|>'])
def test_a_completion_continues_the_fence_that_its_prompt_opens(completion):
    assert json_answer(Options().reply(completion, None, "Describe it.\n```json\n"))[1] == {"a": "</s>"}


STRETCH = st.lists(st.sampled_from([*PHRASES[3:], ": ", ",", "[", "<", "```\n", "[THINK]", *Tags()]), max_size=2)


@given(st.tuples(*(part for tag in Tags() for part in (st.sampled_from([tag, tag, ""]), STRETCH.map("".join)))))
def test_the_usual_layouts_are_read_as_the_scanner_reads_them(pieces):
    text = "".join(pieces) + "."
    assert turns_of(Reply(text)) == turns_of(Reply(text, end_tokens=("<never>",)))  # An option rules out the shortcut.
