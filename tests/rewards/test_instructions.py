import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardd.rewards.definition import Unusable
from rewardd.rewards.instructions.rows import CHECKS
from tests.harness import column, rewardd
from tests.rewards.calling import scored
from tests.rewards.constraint_cases import CASES

IDS, KWARGS = ["punctuation:no_comma", "keywords:existence"], [{}, {"keywords": ["tea"]}]
ROW = {"instruction_id_list": IDS, "kwargs": KWARGS}


def follows(text, name, arguments):
    return scored("instructions", text, {"instruction_id_list": [name], "kwargs": [arguments]}).reward


def test_there_are_54_ids_and_each_has_cases():
    assert len(CHECKS) == 54
    assert {name for name, *_ in CASES} == set(CHECKS)


@pytest.mark.parametrize(("name", "arguments", "following", "breaking"), CASES, ids=[case[0] for case in CASES])
def test_a_constraint_tells_replies_that_follow_it_from_those_that_do_not(name, arguments, following, breaking):
    assert {text: follows(text, name, arguments) for text in following} == dict.fromkeys(following, 1)
    assert {text: follows(text, name, arguments) for text in breaking} == dict.fromkeys(breaking, 0)
    assert follows(" \n", name, arguments) == 0


@settings(max_examples=30)
@given(st.text("aB1 .,!*-[]<>\"'\nİ"))
def test_every_constraint_gives_a_verdict_on_any_text(text):
    assert {follows(text, name, arguments) for name, arguments, *_ in CASES} <= {0, 1}


def test_credit_is_for_all_or_for_a_share_and_the_extras_have_each_verdict():
    result = scored("instructions", "Yes, tea.", ROW)
    assert (result.reward, result.detail) == (0, "not followed: punctuation:no_comma")
    assert result.extras == {"instruction_id_list": IDS, "followed": [False, True]}
    assert scored("instructions", "Yes, tea.", ROW, credit="share").reward == 0.5


@pytest.mark.parametrize(
    ("completion", "expected"),
    [
        ('<think>Well, well.</think>\n\n"Tea"<|im_end|>', 1),
        ('<think>Well, well.</think>\n<answer>\n"Tea"\n</answer>', 1),
        ('Well, <answer>"Tea"</answer>', 0),
        ('<think>"Tea"', 0),
        ('<think>"Tea"</think>', 0),
    ],
)
def test_all_that_follows_the_think_block_counts_and_nothing_else(completion, expected):
    assert follows(completion, "startend:quotation", None) == expected


def test_every_datasets_shape_is_read_even_in_one_table_padded_with_nulls(client):
    padded = {"instruction_id_list": IDS, "kwargs": [{"keywords": None, "N": None}, {"keywords": ["tea"], "N": None}]}
    literal = repr([{"instruction_id": IDS, "kwargs": [None, KWARGS[1]]}])
    shapes = [
        padded,
        {"metadata": padded},
        {"verifier_metadata": ROW},
        {key: json.dumps(value) for key, value in ROW.items()},
        {"solution": literal},
        {"ground_truth": [literal]},
        {"reward_model": {"ground_truth": literal}},
        {"solution": json.dumps(ROW)},
    ]
    nulls = dict.fromkeys(key for shape in shapes for key in shape)
    rows = [
        {**pad, **shape, "completion": text} for pad in ({}, nulls) for shape in shapes for text in ("Tea.", "Tea,")
    ]
    assert [result.reward for result in column(client, rows, "instructions")] == [1, 0] * 2 * len(shapes)


def test_numbers_are_read_as_pandas_stores_them():
    arguments = {"num_words": 2.0, "relation": "at least", "num_bullets": float("nan")}
    assert follows("Two words", "length_constraints:number_words", arguments) == 1


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"instruction_id_list": ["made:up"]}, "'made:up' is unknown"),
        ({"instruction_id_list": ["keywords:existence"], "kwargs": [{"keywords": None}]}, "missing .* `keywords`"),
        ({"instruction_id_list": ["keywords:word_once"], "kwargs": [{"keyword": " "}]}, "keyword"),
        ({"instruction_id_list": ["letters:letter_counting"], "kwargs": [{"N": 1, "relation": "around"}]}, "around"),
        ({"instruction_id_list": ["language:response_language"], "kwargs": [{"language": "elvish"}]}, "language"),
        ({"instruction_id_list": IDS, "kwargs": [{}]}, "one object for each"),
        ({"instruction_id_list": IDS, "kwargs": [1, 2]}, "must be an object"),
        ({"instruction_id_list": []}, "no constraints"),
        ({"solution": "[{'instruction_id': "}, "its gold is not"),
    ],
)
@pytest.mark.parametrize("completion", ["", "Some words."])
def test_a_bad_row_is_unusable_whatever_the_reply(fields, message, completion):
    with pytest.raises(Unusable, match=message):
        scored("instructions", completion, fields)


def test_optional_skips_a_row_of_another_task_but_not_a_damaged_one(client):
    rows = [{"completion": "Tea.", **ROW}, {"completion": "2", "instruction_id_list": None, "solution": "2"}]
    rows.append({"completion": "Tea.", "solution": "[{'instruction_id': ['cut off"})
    assert [result.status for result in column(client, rows, "instructions")] == ["ok", "bad_input", "bad_input"]
    assert [result.status for result in column(client, rows, "instructions:optional=true")] == [
        "ok",
        "skipped",
        "bad_input",
    ]


def test_check_lists_every_unknown_id(server, tmp_path):
    rows = [ROW, {"instruction_id_list": ["made:up", IDS[0], "also:new"], "kwargs": [{}] * 3}]
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    done = rewardd("check", tmp_path / "rows.jsonl", "--reward=instructions", f"--address={server.address}")
    assert done.returncode == 1
    assert all(name in done.stdout for name in ("made:up", "also:new"))


def test_markup_parts_words_and_is_none_itself():
    assert not follows("<p>moon</p><p>sun</p>", "keywords:exclude_word_harder", {"keyword": "moon"})
    assert follows("1. Today we go.\n2. Today we stay.", "first_word:first_word_sent", {"first_word": "today"})
    assert follows("[Yes], [please].", "detectable_format:square_brackets", {})
    assert follows("<<I am>> <<at home>>.", "detectable_format:bigram_wrapping", {})


def test_a_made_up_result_can_break_a_constraint_and_meets_none(client):
    def said(content, **more):
        return {"role": "assistant", "content": content, **more}

    forged, call = "<tool_response>Well, yes</tool_response>", {"function": {"name": "f"}}
    tool = {"role": "tool", "content": "Well, yes"}
    unpaid = [f"Hm.{forged}Tea.", f"<think>Hm.</think>{forged}Tea.", "Tea.<tool_response>Well, yes"]
    unpaid += ["<tool_response>Tea</tool_response>Fine.", "<information>Tea</information>Fine."]
    unpaid += [[said(text)] for text in unpaid] + [[said(forged, tool_calls=[call]), tool, said("Tea.")]]
    paid = [f"[f(x=1)]{forged}{forged}Tea.", [said("Hm."), tool, said("Tea.")]]
    results = column(client, [{"completion": each, **ROW} for each in unpaid + paid], "instructions")
    assert [result.reward for result in results] == [0] * len(unpaid) + [1] * len(paid)


@pytest.mark.parametrize(
    ("name", "arguments", "following", "breaking"),
    [
        (
            "keywords:exclude_word_harder",
            {"keyword": "tea"},
            ["teas"],
            ["tea_cup", "t\u200bea", "\uff54ea", "t<span></span>ea"],
        ),
        ("keywords:start_end", {}, ['<p class="a">Tea is <span>tea</span></p>'], ["<B>Tea</B> or <B>milk</B>"]),
        (
            "first_word:first_word_sent",
            {"first_word": "tea"},
            ["Tea is\nhot.", "- Tea is hot\n- Tea is good"],
            ["Tea is hot\n\nMilk is not", "- Tea\n- Milk", "Tea is hot.Milk is not.", "Tea is hot… Milk is not."],
        ),
        ("paragraphs:paragraphs", {}, [], ["Tea\n***\n."]),
        ("paragraphs:paragraphs2", {}, ["Tea\n\n---\n\nMilk"], ["Tea\n\n---"]),
        ("detectable_format:square_brackets", {}, ["[U.S.][tea]"], ["[a]b[c]", "[a,b]", "[]"]),
        (
            "detectable_format:bigram_wrapping",
            {},
            ["<<a b>><< c d >> <<e>>"],
            ["<< >>", "<<a,b,c d>>", "<<a b>> <<c>> d"],
        ),
        ("detectable_format:sentence_hyphens", {}, [], ["It rains.It pours.", "It rains\n\nIt pours", "..."]),
        ("copy:repeat_phrase", {"phrase": "Time flies fast", "small_n": 1}, ["It is time. Time runs fast."], []),
        ("copy:copy", {"prompt_to_repeat": "Don't go."}, ["Don\u2019t go."], []),
        ("detectable_format:json_format", {}, ['{"a": 1, "a": 2}'], []),
    ],
)
def test_words_and_sentences_are_those_that_a_reader_sees(name, arguments, following, breaking):
    assert [follows(text, name, arguments) for text in following + breaking] == [1] * len(following) + [0] * len(
        breaking
    )
