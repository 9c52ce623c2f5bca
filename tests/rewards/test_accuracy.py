"""accuracy's options, and what its probes tell `check`."""

import json

import pytest

from rewardd.rewards.accuracy.reward import PROBES, AccuracyOptions
from rewardd.rewards.definition import Unusable
from rewardd.rewards.probes import Sample
from rewardd.rewards.reply import Reply
from tests.harness import column, rewardd
from tests.rewards.calling import accuracy


def sample(gold, **options):
    return Sample(AccuracyOptions(**options), {"solution": gold}, None)


@pytest.mark.parametrize("gold", [[3, 8], "[3, 8]", ["3", "8"], "['3', '8']"])
def test_list_whole_makes_a_list_one_vector(gold):
    answers = ["(3, 8)", "[3, 8]", "3, 8", r"\begin{pmatrix} 3 \\ 8 \end{pmatrix}", "(8, 3)", "3", "3 < x < 8"]
    assert [accuracy(Reply(rf"\boxed{{{text}}}"), gold, list="whole").reward for text in answers] == [1] * 4 + [0] * 3


@pytest.mark.parametrize("gold", [[3, 8], "['3', '8']", ["Paris", "Rome", "8"]])
def test_a_list_of_different_values_is_unusable_until_an_option_says_what_it_means(gold):
    with pytest.raises(Unusable, match="list=any"):
        accuracy(Reply("8"), gold)
    assert [accuracy(Reply(text), gold, list="any").reward for text in "89"] == [1, 0]


@pytest.mark.parametrize("terms", [400, 500, 900])
@pytest.mark.parametrize("frame", [r"\boxed{%s}", "<answer>%s</answer>", "The answer is %s"])
def test_a_long_answer_that_differs_only_in_spaces_is_paid(terms, frame):
    numbers = [f"{n}x" for n in range(terms)]
    assert accuracy(Reply(frame % " + ".join(numbers)), "+".join(numbers)).reward == 1
    assert accuracy(Reply(frame % "+".join(numbers)), " + ".join(numbers)).reward == 1
    assert accuracy(Reply(frame % " + ".join(numbers).replace("11x", "1 1x")), "+".join(numbers)).reward == 0


def test_list_whole_makes_a_list_of_lists_a_matrix():
    answers = ["[[1, 2], [3, 4]]", "[[1, 3], [2, 4]]"]
    assert [accuracy(Reply(text), [[1, 2], [3, 4]], list="whole").reward for text in answers] == [1, 0]


@pytest.mark.parametrize("name", ["accuracy", "format"])
def test_end_tokens_adds_to_the_known_ones(client, name):
    item = {"completion": "<think>a</think><answer>7</answer><stop><answer>8</answer>", "solution": "7"}
    specs = [name, f"{name}:end_tokens=<halt> <stop>"]
    assert [column(client, [item], spec)[0].reward for spec in specs] == [0, 1]


def test_a_reason_holds_no_value_of_the_item():
    results = [accuracy(Reply(rf"\boxed{{{answer}}}"), gold) for answer, gold in (("41", "42"), ("x", "y + 1"))]
    assert {result.reason for result in results} == {"differs from the gold"}
    assert "42" in results[0].detail


@pytest.mark.parametrize(
    "gold", ["7", r"$2x - \frac13$", "x = 1, y = 2", "(B)", ["1", "1.0"], "9 (apples)", "It is even."]
)
def test_the_right_probe_is_paid_and_no_wrong_one(gold):
    assert accuracy(Reply(PROBES.right(sample(gold))), gold).reward == 1
    assert not [probe for probe in PROBES.wrong(sample(gold)) if accuracy(Reply(probe.completion), gold).reward]


def test_near_misses_change_a_digit_flip_a_sign_and_drop_a_part():
    probes = {probe.what: probe.completion for probe in PROBES.wrong(sample("$2x - 15$"))}
    assert r"\boxed{2x - 45}" in probes["the gold with a digit changed"]
    assert r"\boxed{2x + 15}" in probes["the gold with a sign flipped"]
    assert r"\boxed{2x}" in probes["the gold with a part dropped"]


@pytest.mark.parametrize(
    ("gold", "options", "remark"),
    [
        ([3, 8], {"list": "any"}, None),
        ("Na^+", {}, None),
        ([3, 8], {"list": "whole"}, None),
        (["1/2", "0.5"], {}, None),
        ("The rocket lands after 10 seconds.", {}, "word for word"),
        ("The object weighs four times as much.", {}, "word for word"),
        ("30 (feet of rope)", {}, None),
        ("Evelyn", {}, None),
    ],
)
def test_remarks_on_golds(gold, options, remark):
    assert [remark in found.what for found in PROBES.remarks(sample(gold, **options))] == ([True] if remark else [])


UNSIGNED = r"""
import re

def unsigned(completion, solution):
    return re.findall(r"\d+", completion) == re.findall(r"\d+", str(solution))
"""


def test_check_names_the_rows_where_a_plugin_pays_for_a_near_miss_and_the_golds_to_look_at(tmp_path):
    golds = ["0", "2x - 15", [3, 8], "The rocket lands."]
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps({"solution": gold}) + "\n" for gold in golds))
    (tmp_path / "mine.py").write_text(UNSIGNED)
    flags = ("-r", "accuracy", "-r", "unsigned", f"--plugin=unsigned={tmp_path / 'mine.py'}:unsigned")
    report = rewardd("check", tmp_path / "rows.jsonl", *flags).stdout
    assert "unsigned: the reward pays for the gold with a sign flipped, in 1 of the rows: 1\n" in report
    assert "Set list=any" in report
    assert "accuracy: the gold can be matched only word for word, in 1 of the rows: 3\n" in report
    assert "accuracy: the reward pays" not in report


def test_a_wrong_unit_has_a_reason_of_its_own(client):
    [results] = client.score([{"completion": "<answer>5 mW</answer>", "solution": "5 MW"}], ["accuracy"])
    assert (results["accuracy"].reward, results["accuracy"].reason) == (0, "its unit differs from the gold's")
