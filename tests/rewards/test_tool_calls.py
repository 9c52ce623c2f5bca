import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardd.rewards.definition import Unusable
from tests.harness import column
from tests.rewards.calling import scored

WEATHER = {"name": "weather", "arguments": {"city": "Oslo", "days": 1}}
TIME = {"name": "time", "arguments": {}}


def blocks(*calls):
    return "\n".join(f"<tool_call>\n{json.dumps(call)}\n</tool_call>" for call in calls)


def called(completion, gold, **options):
    return scored("tool_calls", completion, {"solution": gold}, **options)


@pytest.mark.parametrize(
    "completion",
    [
        blocks(TIME, WEATHER),
        f"<think>{blocks(TIME)}</think>Let me look. {blocks(WEATHER, TIME)}<|im_end|>",
        blocks([WEATHER, TIME]),
        blocks({"name": "time"}, {"name": "weather", "parameters": '{"days": 1.0, "city": "Oslo"}'}),
        blocks(WEATHER, TIME).removesuffix("</tool_call>"),
        f"{blocks(WEATHER)}<tool_response>{blocks(WEATHER)}</tool_response>{blocks(TIME)}<tool_response>9</tool_response>Fine.",
    ],
)
def test_the_same_calls_are_paid_in_any_order_and_spelling(completion):
    assert called(completion, [WEATHER, TIME]).reward == 1


@pytest.mark.parametrize(
    "gold",
    [
        WEATHER,
        json.dumps([WEATHER]),
        [json.dumps(WEATHER)],
        [{"type": "function", "function": {"name": "weather", "arguments": json.dumps(WEATHER["arguments"])}}],
        [{"name": "weather", "arguments": None, "parameters": {**WEATHER["arguments"], "padding": None}}],
    ],
)
def test_golds_are_read_as_datasets_store_them(gold):
    assert [called(blocks(call), gold).reward for call in (WEATHER, TIME)] == [1, 0]


@pytest.mark.parametrize(
    ("completion", "reason", "share"),
    [
        (blocks(TIME), "a call is missing", 2 / 3),
        ("It is sunny.", "a call is missing", 0),
        (blocks(TIME, TIME, WEATHER), "a call was not asked for", 0.8),
        (blocks(TIME, {**WEATHER, "arguments": {"city": "Oslo", "days": True}}), "a call differs from the gold's", 0.5),
        (blocks(TIME, {**WEATHER, "arguments": {"city": "Oslo"}}), "a call differs from the gold's", 0.5),
        (blocks(WEATHER, {**TIME, "arguments": {"zone": None}}), "a call differs from the gold's", 0.5),
        (blocks(TIME, WEATHER) + "<tool_call>time(</tool_call>", "a call cannot be read", 0.8),
        ("<think>" + blocks(TIME, WEATHER), "the think block is never closed", 0),
    ],
)
def test_other_calls_earn_nothing_or_their_f1(completion, reason, share):
    result = called(completion, [WEATHER, TIME])
    assert (result.reward, result.reason) == (0, reason)
    assert called(completion, [WEATHER, TIME], credit="share").reward == pytest.approx(share)


@pytest.mark.parametrize("credit", ["all", "share"])
def test_an_empty_gold_asks_for_no_call(credit):
    hidden = f"{blocks(TIME)}<tool_response>9</tool_response>Hello."
    completions = ["Hello.", blocks(TIME), "<tool_call>{", blocks([]), hidden]
    assert [called(completion, [], credit=credit).reward for completion in completions] == [1, 0, 0, 0, 0]


@pytest.mark.parametrize(
    "gold",
    [
        "weather()",
        [{"arguments": {}}],
        [{"name": "f", "arguments": [1]}],
        [{"name": "f", "kwargs": {"a": 1}}],
        [{"f": {"a": 1}}],
        3,
    ],
)
def test_a_gold_that_holds_no_calls_is_unusable(gold):
    with pytest.raises(Unusable):
        called("", gold)


@pytest.mark.parametrize(
    "completion",
    [
        '[weather(city="Oslo", days=1)]',
        "<|python_tag|>[weather(days=1.0, city='Oslo')]<|eom_id|>",
        'weather(city="Oslo", days=1)',
        f"I will look.\n```json\n{json.dumps(WEATHER)}\n```",
        f"I will look. {json.dumps(WEATHER)}",
        f"[TOOL_CALLS] [{json.dumps(WEATHER)}]",
        f"<TOOLCALL>[{json.dumps(WEATHER)}]</TOOLCALL>",
        '<function=weather>{"city": "Oslo", "days": 1}</function>',
        '<｜tool▁call▁begin｜>weather<｜tool▁sep｜>{"city": "Oslo", "days": 1}<｜tool▁call▁end｜>',
        'analysisHm.assistantcommentary to=functions.weather json{"city": "Oslo", "days": 1}',
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>commentary to=functions.weather "
        '<|constrain|>json<|message|>{"city": "Oslo", "days": 1}<|call|>',
        [{"role": "assistant", "function_call": {"name": "weather", "arguments": '{"city": "Oslo", "days": 1}'}}],
        [
            {"type": "function_call", "call_id": "1", **WEATHER},
            {"type": "function_call_output", "output": blocks(TIME)},
        ],
        [
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": "1", "name": "weather", "input": WEATHER["arguments"]}],
            }
        ],
    ],
)
def test_a_call_is_read_in_any_syntax_and_is_a_call_where_none_is_wanted(completion):
    fields = {} if isinstance(completion, str) else {"messages": completion}
    text = completion if isinstance(completion, str) else ""
    other = {**WEATHER, "arguments": {"city": "Oslo", "days": 2}}
    assert [scored("tool_calls", text, {"solution": gold, **fields}).reward for gold in ([WEATHER], [other], [])] == [
        1,
        0,
        0,
    ]


@pytest.mark.parametrize(
    "stray",
    [
        '<invoke name="time"></invoke>',
        "<tool_call></tool_call>",
        "<tool_call>",
        "{'name': 'time', 'arguments': {}}",
        '{"name": "time", "parameters": {',
        "[time(zone=here)]",
        '{"tool": "time", "arguments": {}}',
        '{"name" : "time", "arguments" : {}}',
        "Action: time\nAction Input: {}",
        '```tool_code\nprint(time(zone="x"))\n```',
        '```json\n{"name": "time", "arguments": {}}\n```',
        blocks({**TIME, "force": True}),
        blocks({**TIME, "args": {"zone": 1}}),
        '<tool_call>{"name": "time", "arguments": {"a": 1, "a": 2}}</tool_call>',
        blocks(TIME) + "</think>",
        r'<tool_call>{"name": "time", "arguments": "{\"a\": 1, \"a\": 2}"}</tool_call>',
        '{"type": "tool_use", "name": "time", "id": "1", "input": {}}',
        '{"thought": "Now.", "arguments": "{}", "name": "time"}',
        '{name: "time", arguments: {}}',
        '```json\n{"tool_calls": [{"name": "time", "arguments": {}}]}\n```',
        'Sure.\nfunctions.time({"zone": 1})',
        'Sure.time{"zone": 1}',
        "time[ARGS]{}",
        "time<arg_key>zone</arg_key><arg_value>1</arg_value>",
        "<TOOL_CALL>time</TOOL_CALL>",
        f"\nuser\n{blocks(TIME)}\nassistant\n",
    ],
)
def test_nothing_that_looks_like_a_call_is_dropped(stray):
    assert called(stray, []).reward == 0
    assert called(f"{blocks(WEATHER)}\n{stray}", [WEATHER]).reward == 0


@pytest.mark.parametrize("text", ['{"name": "Ada", "age": 36}', "So f(x) = [g(1), 2].", f"```\n{blocks(TIME)}\n```"])
def test_other_json_and_a_quoted_tag_are_no_calls(text):
    assert called(text, []).reward == 1


@pytest.mark.parametrize(("wanted", "expected"), [("1", 1), (1, 1), (1.0, 1), (True, 0), ("01", 0), ([1], 0)])
def test_the_golds_type_says_how_to_read_a_text_value(wanted, expected):
    call = "<tool_call>f<arg_key>x</arg_key><arg_value>1</arg_value></tool_call>"
    assert called(call, [{"name": "f", "arguments": {"x": wanted}}]).reward == expected


@pytest.mark.parametrize(
    ("completion", "expected"),
    [
        ("[a.f(x=2), a.f(x=1, at={'city': 'Oslo'})]", 1),
        ("[a.f(x=1, unit='m'), a.f(x=1)]", 1),
        ("[a.f(x=2), a.f(x=2)]", 0),
        ("[a.f(x=1), a.f()]", 0),
        ("[a.f(x=1), a.f(x=1, unit='km')]", 0),
        ("[a.f(x=1), a.f(x=1, y=0)]", 0),
        ("[a.f(x=[1, 2]), a.f(x=1)]", 0),
    ],
)
def test_bfcls_gold_lists_accepted_values_and_calls_are_paired_at_best(completion, expected):
    gold = [{"a.f": {"x": [1, 2], "unit": ["", "m"]}}, {"a.f": {"x": [1], "at": ["", {"city": ["Oslo", "OSL"]}]}}]
    assert called(completion, gold).reward == expected


@given(
    st.lists(
        st.sampled_from(["<tool_call>", "</tool_call>", "{", "}", "[", "]", '"name":', '"arguments":', '"f"', ",", "1"])
    )
)
def test_no_jumble_raises_or_passes_for_another_call(pieces):
    assert called("".join(pieces), [TIME], credit="share").reward == 0


def test_calls_come_from_every_message_of_the_assistant(client):
    def assistant(*calls, content=None):
        return {
            "role": "assistant",
            "content": content,
            "tool_calls": [{"type": "function", "function": c} for c in calls],
        }

    tool = {"role": "tool", "content": blocks(TIME)}
    completions = [
        [assistant(WEATHER), tool, assistant(TIME), tool, assistant(content="It is sunny.")],
        [assistant(WEATHER, content=blocks(WEATHER, TIME))],
        blocks(WEATHER, TIME),
        [assistant(WEATHER), tool],
    ]
    results = column(
        client, [{"completion": entry, "solution": [TIME, WEATHER]} for entry in completions], "tool_calls"
    )
    assert [(result.reward, result.correct) for result in results] == [(1, True)] * 3 + [(0, False)]


def test_a_call_inside_a_prefilled_think_block_does_not_count(client):
    contents = [blocks(TIME), "So.</think>" + blocks(TIME)]
    rows = [{"completion": [{"role": "assistant", "content": content}], "solution": [TIME]} for content in contents]
    assert [result.reward for result in column(client, rows, "tool_calls:prefilled=true")] == [0, 1]


@pytest.mark.parametrize("before", [" ", "analysisI need it.assistant "])
@pytest.mark.parametrize("after", ["", 'functions.time to=assistantcommentary{"hour": 9}assistantfinalIt is 9.'])
def test_gpt_oss_may_name_the_recipient_first_where_tokens_were_skipped(before, after):
    text = f"{before}to=functions.timecommentary json{{}}{after}"
    assert [called(text, gold).reward for gold in ([TIME], [])] == [1, 0]


@pytest.mark.parametrize("tag", ["tool_response", "information"])
def test_a_call_in_a_made_up_result_is_a_wrong_call(tag):
    assert [called(f"<{tag}>{blocks(TIME)}</{tag}>Done.", gold).reward for gold in ([], [TIME])] == [0, 0]


def test_arguments_as_text_cannot_offer_two_values():
    call = {"name": "f", "arguments": '{"x": 2, "x": 1}'}
    assert called(blocks(call), [{"name": "f", "arguments": {"x": 1}}]).reward == 0


@pytest.mark.parametrize(("value", "expected"), [("+1", 1), (".5", 1), ("1_000", 1), ('""', 0)])
def test_pythons_numbers_are_read_and_bfcls_optional_mark_is_no_value(value, expected):
    assert called(f"[f(x={value})]", [{"f": {"x": ["", 1, 0.5, 1000]}}]).reward == expected


def test_anthropics_note_of_the_caller_is_no_argument():
    part = {"type": "tool_use", "name": "time", "input": {}, "caller": {"type": "direct"}}
    assert scored("tool_calls", "", {"solution": [TIME], "messages": [{"content": [part]}]}).reward == 1


def test_each_of_mistrals_calls_is_read_where_tokens_were_skipped():
    text = 'weather{"city": "Oslo", "days": 1}time{"zone": 1}'
    golds = [WEATHER, {"name": "time", "arguments": {"zone": 1}}], [WEATHER]
    assert [called(text, gold).reward for gold in golds] == [1, 0]
