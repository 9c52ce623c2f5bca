import json
import socket

import pytest

from rewardd.rewards.definition import Unusable
from tests.rewards.calling import scored

PERSON = {
    "type": "object",
    "properties": {"age": {"$ref": "#/$defs/count"}, "answer": {"type": "string"}},
    "required": ["age"],
    "$defs": {"count": {"type": "integer", "minimum": 0}},
}


def fits(completion, schema=PERSON):
    return scored("schema", completion, {"schema": schema})


@pytest.mark.parametrize(
    "completion",
    [
        '{"age": 3, "answer": "```"}',
        '```json\n{"age": 3, "answer": "```"}\n```',
        '<think>{"age": -1}</think>Here it is:\n```\n{"age": 3}\n```\nAnything else?',
        'She is three.\nFinal answer:\n{\n  "age": 3\n}\n',
        '<answer>{"age": 3}</answer><|im_end|>',
    ],
)
@pytest.mark.parametrize("schema", [PERSON, json.dumps(PERSON)], ids=["object", "text"])
def test_json_that_the_schema_accepts_is_paid_fenced_or_not(completion, schema):
    assert fits(completion, schema).reward == 1


@pytest.mark.parametrize(
    "schema",
    [
        {"name": "person", "strict": True, "schema": PERSON},
        {"type": "json_schema", "json_schema": {"name": "person", "schema": PERSON}},
        {"type": "function", "function": {"name": "person", "parameters": PERSON}},
    ],
)
def test_a_wrapped_schema_is_unwrapped(schema):
    assert [fits(answer, schema).reward for answer in ('{"age": 3}', '{"name": "Ada"}')] == [1, 0]


def test_a_misfit_says_where_it_is():
    result = fits('{"age": -1}')
    assert (result.reward, result.reason) == (0, "the schema does not accept it")
    assert result.detail.startswith("at $.age: -1 is less than")


@pytest.mark.parametrize(
    "completion",
    [
        "",
        "NaN",
        '{"a": 1,}',
        '{"a": 1} {"a": 2}',
        "<think>{}",
        "[" * 65 + "]" * 65,
        "[" * 10**5,
        "9" * 10**5,
        '"\ud800"',
    ],
    ids=range(9),
)
def test_what_is_not_json_earns_nothing_even_from_a_schema_that_accepts_all(completion):
    assert fits(completion, {}).reward == 0


def test_a_schema_may_refer_to_itself_as_deep_as_an_answer_may_go():
    tree = {"anyOf": [{"type": "integer"}, {"type": "array", "items": {"$ref": "#"}}]}
    assert [fits("[" * 64 + leaf + "]" * 64, tree).reward for leaf in ("1", "null")] == [1, 0]


def test_a_schema_may_refer_to_a_drafts_own():
    schemas = {"$ref": "http://json-schema.org/draft-07/schema#"}
    assert [fits(json.dumps({"type": name}), schemas).reward for name in ("string", "text")] == [1, 0]


def test_a_schemas_own_draft_is_used():
    draft_4 = {"$schema": "http://json-schema.org/draft-04/schema#", "minimum": 1, "exclusiveMinimum": True}
    assert [fits(number, draft_4).reward for number in "12"] == [0, 1]


@pytest.mark.parametrize(
    ("items", "expected"), [("[1, true, [1], [true]]", 1), ('[{"a": 1, "b": 2}, {"b": 2, "a": 1.0}]', 0)]
)
def test_unique_items_are_told_apart_by_value(items, expected):
    assert fits(items, {"uniqueItems": True}).reward == expected


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ("{not json", "not JSON"),
        ([1], "must be a JSON Schema"),
        ({"$schema": []}, "not valid at"),
        ({"age": "integer"}, "must be a JSON Schema"),
        ({"type": "text"}, "not valid at"),
        ({"pattern": "("}, "not valid at"),
        ({"properties": {"a": None}}, "store schemas as JSON text"),
        ({"$ref": "#"}, "without end"),
        ({"items": {"$ref": "#/components/a"}, "components": {"a": {"$ref": "lost.json"}}}, "lost.json"),
        ({"properties": {"a": {"$ref": "#/$defs/lost"}}}, "not in it"),
    ],
)
def test_a_bad_schema_is_unusable_whatever_the_reply(schema, message):
    with pytest.raises(Unusable, match=message):
        fits("", schema)


def test_a_remote_reference_is_not_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with pytest.raises(Unusable, match="Nothing is fetched"):
            fits("[]", {"items": {"$ref": f"http://127.0.0.1:{listener.getsockname()[1]}/item.json"}})
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    "completion", ['{"a": "x", "a": 1}', '```json\n{}\n```\n```JSON\n{"a":', "```json\n{}\n```\n```\n{"]
)
def test_a_repeated_key_or_a_last_fence_that_is_cut_off_is_not_dropped(completion):
    assert fits(completion, {"type": "object"}).reward == 0


@pytest.mark.parametrize("beside", [{"type": "object"}, {"$schema": "http://json-schema.org/draft-07/schema#"}])
@pytest.mark.parametrize("inner", [{"required": ["a"]}, '{"required": ["a"]}'])
def test_a_wrapper_may_have_keywords_and_hold_json_text(beside, inner):
    assert [fits(text, {"name": "x", "schema": inner, **beside}).reward for text in ('{"a": 1}', "{}")] == [1, 0]
