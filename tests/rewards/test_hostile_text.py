"""Hostile text costs the text rewards one item at most. `make bench-linearity` measures how their time grows."""

import pytest

from tests.harness import column

CALL = '{"name": "f", "arguments": {"a": 1}}'
CONSTRAINTS = {
    "instruction_id_list": [
        "detectable_format:json_format",
        "length_constraints:number_sentences",
        "detectable_content:number_placeholders",
    ],
    "kwargs": [{}, {"num_sentences": 2, "relation": "less than"}, {"num_placeholders": 1}],
}
HOSTILE = ["[" * 500_000 + "]" * 500_000, '<tool_call>{"name": "f", "arguments": ' + '{"a":' * 200_000, "a" * 2**20]


@pytest.mark.parametrize(
    ("spec", "fields", "right"),
    [
        ("match:how=f1", {"solution": "Paris"}, "Paris"),
        ("match:how=json", {"solution": "[1]"}, "[1]"),
        ("schema", {"schema": {"items": {"$ref": "#"}}}, "[[]]"),
        ("tool_calls", {"solution": f"[{CALL}]"}, f"<tool_call>{CALL}</tool_call>"),
        ("instructions", CONSTRAINTS, "[1]"),
    ],
    ids=["match", "json", "schema", "tool_calls", "instructions"],
)
def test_deep_json_and_a_megabyte_of_one_word_are_plain_wrong_answers(client, spec, fields, right):
    rows = [{"completion": completion, **fields} for completion in (right, *HOSTILE, right)]
    results = column(client, rows, f"{spec}{',' if ':' in spec else ':'}timeout=60")
    assert [(result.reward, result.status) for result in results] == [(1, "ok"), *[(0, "ok")] * 3, (1, "ok")]


@pytest.mark.parametrize("pattern", ["^(a+)+$", r"^(?=a)(a+)+\1$"])
def test_a_catastrophic_pattern_makes_a_plain_wrong_answer(client, pattern):
    rows = [{"completion": f'"{text}"', "schema": {"pattern": pattern}} for text in ("aaaa", "a" * 99 + "!", "aaaa")]
    assert [(result.reward, result.status) for result in column(client, rows, "schema")] == [
        (1, "ok"),
        (0, "ok"),
        (1, "ok"),
    ]
