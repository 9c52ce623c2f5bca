import pytest

from tests.harness import column, items
from trainer_client import SpecError


def rewards(client, spec, *ids):
    return [result.reward for result in column(client, [{"completion": "", "completion_ids": i} for i in ids], spec)]


def test_overlong_falls_evenly_over_the_cache(client):
    ids = [[7] * length for length in (0, 80, 85, 100, 101)]
    assert rewards(client, "overlong:max_len=100,cache=20", *ids) == [0, 0, -0.25, -1, -1]
    assert rewards(client, "overlong:max_len=100,cache=0", *ids) == [0, 0, 0, 0, -1]


def test_repetition_is_the_share_of_repeated_ngrams(client):
    ids = [[], [5, 5], [1, 2, 3, 4], [5] * 6, [1, 2, 1, 2, 1, 2]]
    assert rewards(client, "repetition", *ids) == [0, 0, 0, -0.75, -0.5]
    assert rewards(client, "repetition:ngram_size=1,max_penalty=-2", [5, 5]) == [-1]


def test_characters_and_words_need_no_ids_and_count_a_think_block_that_is_kept_apart(client):
    rows = items("Go on go ON", [{"role": "assistant", "reasoning_content": "Go on", "content": "go ON!"}])
    assert [r.reward for r in column(client, rows, "overlong:max_len=12,cache=2,length=chars")] == [-0.5, -0.5]
    assert [r.reward for r in column(client, rows, "repetition:unit=words,ngram_size=1")] == [-0.5, -0.25]


@pytest.mark.parametrize("keys", [["reasoning"], ["thinking"], ["reasoning", "reasoning_content"]])
def test_a_think_block_counts_once_under_any_parsers_key(client, keys):
    message = {"role": "assistant", "content": "<answer>4</answer>"} | dict.fromkeys(keys, "Go on")
    rows = items([message], [{"role": "tool", "content": "4"}, message])
    assert [r.reward for r in column(client, rows, "overlong:max_len=24,cache=2,length=chars")] == [-0.5, -0.5]
    assert [r.reward for r in column(client, rows, "format")] == [1, 1]


@pytest.mark.parametrize("spec", ["overlong:max_len=9,cache=1", "repetition"])
def test_what_is_no_list_of_ids_is_bad_input(client, spec):
    assert column(client, items("", completion_ids="1 2 3"), spec)[0].status == "bad_input"


@pytest.mark.parametrize(
    "spec",
    [
        "overlong:max_len=9",
        "overlong:max_len=9,cache=10",
        "overlong:max_len=0,cache=0",
        "repetition:max_penalty=1",
        "repetition:ngram_size=0",
    ],
)
def test_options_that_make_no_sense_raise(client, spec):
    with pytest.raises(SpecError):
        rewards(client, spec, [1])
