import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardd.rewards.definition import Unusable
from tests.rewards.calling import scored

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("ab {}[]\"'`\\\né"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab"), inner, max_size=3),
)


def match(completion, gold, how="exact"):
    return scored("match", completion, {"solution": gold}, how=how)


@pytest.mark.parametrize(
    ("completion", "gold", "expected"),
    [
        ("<think>Rome?</think><answer> PARIS. </answer>", "Paris", 1),
        (r"So it is \boxed{\text{New   York}}", "new york", 1),
        ("I looked it up.\nThe answer is **“Paris”**.", "Paris", 1),
        ("Paris<|im_end|>", ["Lutetia", "Paris"], 1),
        ("Paris", {"target": ["Lutetia", "Paris"]}, 1),
        ("Paris", '{"target": ["Paris"]}', 1),
        ("1969", 1969, 1),
        ("1969", 1969.0, 1),
        (r"\boxed{New\ York}", "New York", 1),
        ("I looked.\nThe answer is St. Louis.\nAnything else?", "St. Louis", 1),
        ("The answer is St. Louis or St. Paul.", "St. Louis", 0),
        ("<answer>The answer is love</answer>", "The Answer Is Love", 1),
        ("word " * 100, "word " * 100, 1),
        ("] )", "] )", 1),
        (") ]", "] )", 0),
        ("<think>Paris</think><answer>Rome</answer>", "Paris", 0),
        ("<think>The answer is Paris", "Paris", 0),
        ("Paris or Rome", ["Paris", "Rome"], 0),
        (r"\boxed{Rome}, \boxed{Paris}", "Paris", 0),
        ("The Beatles", "Beatles", 0),
        ("0.5", "1/2", 0),
        ("-5", "5", 0),
        (".5", "5", 0),
        ("C", ["C++", "C#"], 0),
        ("", ["", "Paris"], 0),
        ("...", "?", 0),
        ("-x", "x", 0),
        ("5!", "5", 0),
        ("(A)", "A)", 0),
        ("f'", "f", 0),
        ("@home", "home", 0),
        ("10²", "102", 0),
        ("`'Paris'`.", "Paris", 1),
        ("The answer is <b>Paris</b> 🎉", "Paris", 1),
        ("The answer is ~~Paris~~ Rome.", "Paris", 0),
        ("Cafe\u0301 ＡＢ", "Café AB", 1),
        (r"\boxed{Caf\'{e}\ 50\%}", "Café 50%", 1),
        (r"\boxed{Erd\H{o}s, Dvo\v{r}\'ak}", "Erdős, Dvořák", 1),
        ("The answer is Paris. It could also be Rome.", "Paris", 0),
        (r"\boxed{Paris} or Rome", "Paris", 0),
        ("The answer is Paris. Or maybe Rome.", "Paris", 0),
        ("The answer is Paris. Actually, it is Rome.", "Rome", 1),
        ("The answer is Paris. Some think the answer is Rome.", "Rome", 0),
        ("Answer: Paris?", "Paris", 0),
        ("Answer: What's Up, Doc?", "What's Up, Doc?", 1),
        ("The answer is Panic! at the Disco.", "Panic! at the Disco", 1),
        ("Answer: Mamma Mia! Here We Go Again", "Mamma Mia! Here We Go Again", 1),
        ("Answer: Mamma Mia! Here We Go Again", "Mamma Mia", 0),
    ],
)
def test_exact_ignores_only_case_wrapping_and_typography(completion, gold, expected):
    assert match(completion, gold).reward == expected


@pytest.mark.parametrize(
    ("answer", "gold", "expected"),
    [
        ("the U.S.A.", "USA", 1),
        ("An apple, a day", "apple day", 1),
        ("(a)", "A", 1),
        ("the", "A", 0),
        ("atre", "theatre", 0),
    ],
)
def test_squad_drops_punctuation_and_articles_unless_nothing_would_be_left(answer, gold, expected):
    assert match(f"<answer>{answer}</answer>", gold, "squad").reward == expected


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("Obama", 2 / 3), ("obama, barack", 1), ("Obama Obama Obama", 0.4), ("Biden", 0), ("the", 0)],
)
def test_f1_is_the_best_over_the_golds(answer, expected):
    golds = ["Barack Hussein Obama II", "Barack Obama"]
    assert match(f"<answer>{answer}</answer>", golds, "f1").reward == pytest.approx(expected)


@pytest.mark.parametrize(
    ("completion", "gold", "expected"),
    [
        ('{"b": [1.0, null], "a": "x"}', {"a": "x", "b": [1, None]}, 1),
        ('First ```json\n[1]\n``` and then:\n```JSON\n{"a": 1}\n```\nDone.', '{"a": 1}', 1),
        ('{"answer": 1}', {"answer": 1}, 1),
        (r"So \boxed{[1, 2]}", [1, 2], 1),
        ('["a", "b"]', ["a", "b"], 1),
        ("[2]", ["[1]", "[2]"], 1),
        ("\\boxed{[1]}\n```json\n[2]\n```", "[1]", 1),
        ("```json\n[1]\n```\nIt prints:\n```\n2\n```", "[1]", 1),
        ("```json\n[1]\n```\n```json\n[2\n```", "[1]", 0),
        ("[2]", {"target": ["[1]", "[2]"]}, 1),
        ("1", [1, 2], 0),
        ("[2, 1]", [1, 2], 0),
        ("[true]", [1], 0),
        ('["1"]', [1], 0),
        ("[]", {}, 0),
        ('{"answer": 1, broken', "1", 0),
        ("{'a': 1}", {"a": 1}, 0),
    ],
)
def test_json_compares_values(completion, gold, expected):
    assert match(completion, gold, "json").reward == expected


@given(VALUES, st.sampled_from(["{}", "```json\n{}\n```", "<think>1</think><answer>{}</answer>"]))
def test_any_json_value_matches_itself_and_not_a_list_of_itself(value, layout):
    assert match(layout.format(json.dumps(value, indent=1)), json.dumps(value), "json").reward == 1
    assert match(layout.format(json.dumps([value])), json.dumps(value), "json").reward == 0


@given(
    st.text(min_size=1).filter(str.strip).filter(lambda text: not set(text) & set("<[]{")),
    st.sampled_from(["exact", "squad", "f1"]),
)
def test_the_same_text_always_matches(text, how):
    assert match(f"<answer>{text}</answer>", text, how).reward == 1


@pytest.mark.parametrize(
    ("gold", "how"), [(" ", "exact"), ([], "f1"), ({"target": []}, "squad"), ({"a": 1}, "exact"), ("Paris", "json")]
)
def test_a_gold_that_nothing_could_match_is_unusable_whatever_the_reply(gold, how):
    with pytest.raises(Unusable):
        match("", gold, how)


def test_json_may_be_boxed_as_latex_and_a_fence_that_is_cut_off_hides_an_earlier_one():
    assert match(r'\boxed{\{"a": 1\}}', '{"a": 1}', "json").reward == 1
    assert match("```json\n[1]\n```\nNo:\n```json\n[2, ", "[1]", "json").reward == 0
