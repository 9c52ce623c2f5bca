import pytest

from rewardd.runners.functions.plugin import parse_plugin
from rewardd.settings import split_plugins
from tests.harness import Server, column, items, plugin, rewardd
from trainer_client import ColumnError, SpecError


@pytest.fixture(scope="module")
def client():
    by_module = "--plugin=exact=tests.plugins:exact"
    with Server(by_module, plugin("easy_r1"), plugin("for_verl"), plugin("for_trl", ",kind=trl")) as server:
        yield server.client()


def test_parameters_without_a_default_are_fields_and_the_rest_options(client):
    specs = ["exact:solution=gold", "exact:solution=gold,strict=true,bonus=0.5"]
    [results] = client.score(items(" a", gold="a"), specs)
    assert [(result.reward, result.extras) for result in results.values()] == [(1, {"length": 2}), (0.5, {"length": 2})]
    assert column(client, items("a", solution=None), "exact")[0].status == "bad_input"
    with pytest.raises(ColumnError, match="solution"):
        client.score(items("a"), ["exact"])
    with pytest.raises(SpecError, match="Did you mean 'strict'"):
        client.score(items("a", solution="a"), ["exact:strikt=true"])


def test_an_async_function_with_easyr1s_mapping(client):
    results = column(client, items("a", "b", ground_truth="a"), "easy_r1")
    assert [(result.reward, result.extras) for result in results] == [(1, {"format": 0.5}), (0, {"format": 0.5})]


@pytest.mark.parametrize("gold", [{"solution": "a"}, {"ground_truth": "a"}, {"reward_model": {"ground_truth": "a"}}])
def test_a_function_written_for_verl(client, gold):
    [result] = column(client, items("a", data_source="math", **gold), "for_verl")
    assert (result.reward, result.answer) == (1, "math:a")


def test_a_function_written_for_trl(client):
    assert column(client, items([{"role": "assistant", "content": "a"}], solution="a"), "for_trl")[0].reward == 1
    assert column(client, items("a", solution="a"), "for_trl:messages=true")[0].reward == 1


def test_rewards_of_every_kind_give_in_one_call_what_they_give_alone(client):
    specs = [
        *("exact", "accuracy", "for_verl", "format", "for_trl:messages=true", "cosine:max_len=4", "easy_r1"),
        *("for_trl:messages=true,batch=true", "exact:bonus=2", "accuracy:completion=solution"),
    ]
    columns = {"solution": "1", "ground_truth": "1", "prompt": "Go. " * 100 + "<think>", "completion_ids": [5, 6]}
    rows = items("1", "hm</think><answer>1</answer>", "2", **columns)
    alone = {spec: [(result.reward, result.status) for result in column(client, rows, spec)] for spec in specs}
    assert {status for results in alone.values() for _, status in results} == {"ok"}
    for order in (specs, specs[::-1]):
        together = client.score(rows, order)
        assert {spec: [(row[spec].reward, row[spec].status) for row in together] for spec in specs} == alone


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import missing_module", "missing_module"),
        ("def reword(completion): ...", "Did you mean 'reword'"),
        ("import os; os.abort()", "SIGABRT"),
    ],
)
@pytest.mark.slow
def test_a_plugin_that_does_not_load_stops_the_start_with_the_cause(tmp_path, source, cause):
    (tmp_path / "mine.py").write_text(source)
    done = rewardd("serve", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", f"--plugin=mine={tmp_path}/mine.py:reward")
    assert done.returncode == 2
    assert cause in done.stderr.splitlines()[-1]


def test_the_variable_holds_several_plugins_with_their_words():
    first, second = (
        parse_plugin(text, {"A": "1", "B": "2"})
        for text in split_plugins("a=my dir/x.py:f kind=trl env=[A,B] b=m:g,network=true")
    )
    assert (first.source, first.kind, first.grants.env) == ("my dir/x.py", "trl", {"A": "1", "B": "2"})
    assert (second.name, second.function, second.grants.network) == ("b", "g", True)
