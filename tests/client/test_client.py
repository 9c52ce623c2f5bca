"""The client against a real server: results, set-up errors, outages, threads and forks."""

import functools
import pickle
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import trainer_client
from tests.harness import column, items, plugin, wait_until
from tests.ranks import FORKS, ask, forks_that_failed
from trainer_client import Client, ColumnError, RewarddError, SpecError, UnavailableError

RIGHT = items(r"\boxed{42}", solution="42")
TAGGED = items("<think>a</think><answer>b</answer>")  # A new server scores `format` without loading sympy.


def test_the_public_surface():
    assert sorted(trainer_client.__all__) == [
        *("AccessError", "Client", "ColumnError", "Execution", "Result", "RewarddError", "SpecError", "Status"),
        "UnavailableError",
        *("accuracy_reward", "async_reward", "code_reward", "countdown_reward", "format_reward"),
        "get_cosine_scaled_reward",
        *("get_repetition_penalty_reward", "get_soft_overlong_punishment", "reasoning_accuracy_reward", "reward"),
        *("sandboxed", "think_format_reward"),
    ]


def test_a_rank_imports_nothing_heavy(server):
    script = f"""
import sys, trainer_client.verl
trainer_client.Client({server.address!r}).score([{{"completion": "a"}}], ["format"])
print(*sorted({{"rewardd", "sympy", "torch", "numpy"}} & sys.modules.keys()), end="none")"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "none"


def test_results_are_keyed_by_the_spec_as_given(client):
    [results] = client.score(RIGHT, ["accuracy", "format: prefilled=false"])
    accuracy = results["accuracy"]
    assert (accuracy.reward, accuracy.status, accuracy.answer, accuracy.detail, accuracy.extras) == (
        1,
        "ok",
        "42",
        "",
        {},
    )
    assert 0 < accuracy.seconds < 5
    assert results["format: prefilled=false"].reward == 0
    assert client.score([], ["accuracy"]) == []


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("acuracy", "Did you mean 'accuracy'.*countdown"),
        ("format:prefiled=true", "Did you mean 'prefilled'.*think_tags"),
        ("format:prefilled=maybe", "true or false"),
        ("accuracy:style=tlr", "open-r1, r1-v, trl, verl"),
        ("accuracy:style=trl,rel_tol=0.1", "no effect"),
        ("format:style=trl,stop=answer", "stop would have no effect"),
        ("cosine:max_len=9,style=trl,form=same", "form would have no effect"),
        ("accuracy:timeout=0", "above 0"),
        ("accuracy:memory_mb=5", "reserved"),
        ("format:think_tags=a b c", "pair of tags"),
        ("accuracy:boxed", "key=value"),
        (r'format:think_tags="\ud800 b"', "plainer value"),
        ("cosine", "needs the option max_len"),
        ("act:network=true", "Unknown option of act"),
    ],
)
def test_a_bad_spec_raises_with_the_remedy(client, spec, message):
    with pytest.raises(SpecError, match=message):
        client.score(RIGHT, [spec])


def test_a_column_that_no_item_has_raises(client):
    with pytest.raises(ColumnError, match=r"'solution'.*answer, completion.*solution=COLUMN"):
        client.score(items("1", answer="1"), ["accuracy"])


def test_a_null_missing_or_mistyped_field_is_bad_input(client):
    rows = [
        *RIGHT,
        *items("1"),
        *items("1", solution=None),
        *items("1", solution=object()),
        *items(None, 7, solution="1"),
    ]
    assert [(r.reward, r.status) for r in column(client, rows, "accuracy")] == [(1, "ok")] + [(None, "bad_input")] * 5
    assert [r.reward for r in column(client, rows, "accuracy:ungraded=0.25")] == [1] + [0.25] * 5


def test_options_name_the_columns(client):
    rows = [{"output": r"\boxed{3}", "completion": r"\boxed{4}", "reward_model": {"ground_truth": "3"}}]
    specs = ["accuracy:solution=reward_model.ground_truth" + more for more in (",completion=output", "")]
    assert [result.reward for result in client.score(rows, specs)[0].values()] == [1, 0]


def test_values_arrive_as_they_are(client):
    rows = [
        *items(rf"\boxed{{{10**30 + 1}}}", rf"\boxed{{{10**30}}}", solution=10**30 + 1),
        *items("\ud83d \x00 \\boxed{2}", solution=np.int64(2)),
        *items(r"\boxed{2}", solution="\ud83d 2"),
    ]
    assert [result.reward for result in column(client, rows, "accuracy")] == [1, 0, 1, 0]
    task = items("<answer>2*3</answer>", nums=np.array([2, 3]), target=np.float32(6))
    assert column(client, task, "countdown")[0].reward == 1


def test_answer_and_detail_are_cut_to_200_characters(client):
    [result] = column(client, items(rf"\boxed{{{'1+' * 500}1}}", solution="2"), "accuracy")
    assert len(result.answer) == 200


def test_a_service_that_was_never_reachable_raises():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(UnavailableError, match="rewardd serve"):
            Client(f"127.0.0.1:{unused.getsockname()[1]}", patience=0.2).score(RIGHT, ["accuracy"])
    with pytest.raises(RewarddError, match="HOST:PORT"):
        Client("http://127.0.0.1:1").score(RIGHT, ["accuracy"])


@pytest.mark.slow
def test_outages_give_unavailable_and_the_third_in_a_row_raises(serve, caplog):
    server = serve()
    client = server.client(patience=1)
    assert column(client, TAGGED, "format")[0].reward == 1
    server.kill()
    with ThreadPoolExecutor() as threads:  # these overlap, and so count once
        overlapping = list(threads.map(lambda _: column(client, TAGGED, "format")[0], range(4)))
    assert {(result.reward, result.status) for result in overlapping} == {(None, "unavailable")}
    assert "could not be reached" in caplog.text
    assert column(client, TAGGED, "format:ungraded=0")[0].reward == 0
    server.start()
    assert column(client, TAGGED, "format")[0].reward == 1
    server.kill()
    assert [column(client, TAGGED, "format")[0].status for _ in range(2)] == ["unavailable"] * 2
    with pytest.raises(UnavailableError, match="3 calls in a row"):
        column(client, TAGGED, "format")


def test_a_restart_within_patience_loses_nothing(serve):
    server = serve()
    client = server.client()
    column(client, TAGGED, "format")
    server.kill()
    with ThreadPoolExecutor() as threads:
        call = threads.submit(column, client, TAGGED, "format")
        server.start()
        assert call.result()[0].reward == 1


@pytest.mark.slow
def test_a_slow_server_is_waited_for_and_a_frozen_one_is_an_outage(serve):
    server = serve(plugin("act"))
    client = server.client(patience=0.5)
    assert column(client, items("sleep 2.5"), "act")[0].reward == 1
    server.process.suspend()
    assert column(client, items("1"), "act")[0].status == "unavailable"


def test_a_list_of_addresses_spreads_the_calls_and_survives_losing_one(serve):
    servers = [serve(), serve()]
    client = Client(f"{servers[0].address},{servers[1].address.replace('127.0.0.1', 'localhost')}")

    def both_have_scored():
        assert column(client, TAGGED, "format")[0].reward == 1
        return all(server.metric("rewardd_scores_total", status="ok") for server in servers)

    wait_until(both_have_scored)
    servers[0].kill()
    assert {column(client, TAGGED, "format")[0].reward for _ in range(10)} == {1}


def test_threads_share_a_client_and_it_pickles(client):
    def echo(n):
        return [result.reward for result in column(client, items(*[str(n)] * n), "act")]

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(echo, range(1, 33))) == [[n] * n for n in range(1, 33)]
    assert column(pickle.loads(pickle.dumps(client)), RIGHT, "accuracy")[0].reward == 1


@pytest.mark.parametrize("when", FORKS)
def test_it_works_on_both_sides_of_a_fork(server, when):
    assert forks_that_failed(server, when, rounds=15) == 0  # tests/integration makes 1,000.


def test_a_fork_costs_a_call_in_flight_nothing(job, server, gates):
    gate, rank = gates / "forked", job.rank(REWARDD_ADDRESS=server.address)
    ask(rank, "(threads := __import__('concurrent.futures').futures.ThreadPoolExecutor())")
    ask(rank, f"(call := threads.submit(reward('act:timeout=60'), ['gate {gate}']))")
    wait_until(gate.with_suffix(".started").exists)
    ask(rank, "os.fork() or os._exit(0)")
    gate.touch()
    assert ask(rank, "call.result()") == "[1.0]"
    assert len(gate.with_suffix(".started").read_text().split()) == 1


def test_a_call_that_runs_out_of_its_time_tells_the_rank_the_cure(server, caplog, monkeypatch):
    monkeypatch.setenv("REWARDD_CALL_SECONDS", "0.5")
    with server.client() as client:
        Client(server.address, call_seconds=60).describe(["act"])
        assert column(client, items("sleep 20"), "act:timeout=30")[0].status in ("unavailable", "timeout")
    [warning] = [message for message in caplog.messages if "ran out before" in message]
    assert all(words in warning for words in ("0.5 s", "1 of its 1 items", "more workers", "REWARDD_CALL_SECONDS"))


@pytest.mark.parametrize("given", ["soon", "0", "nan", "inf"])
def test_a_time_for_calls_that_is_no_time_raises(client, monkeypatch, given):
    monkeypatch.setenv("REWARDD_CALL_SECONDS", given)
    with pytest.raises(RewarddError, match="REWARDD_CALL_SECONDS is"):
        client.score(RIGHT, ["accuracy"])


def test_a_tool_call_that_is_nested_500_deep_gets_the_floor_alone(client):
    arguments = functools.reduce(lambda inner, _: {"a": inner}, range(500), {})
    deep = [{"role": "assistant", "content": "42", "tool_calls": [{"function": {"name": "f", "arguments": arguments}}]}]
    scored = client.score(items(deep, "42", solution="42"), ["accuracy:wrong=-1", "tool_calls", "act"])
    assert [(result.reward, result.status) for result in scored[0].values()] == [(-1, "error"), *[(0, "error")] * 2]
    assert scored[1]["accuracy:wrong=-1"].reward == 1


def test_a_tool_call_with_an_endless_integer_is_graded(client):
    call = {"function": {"name": "f", "arguments": {"a": 10**5000}}}
    rows = items([{"role": "assistant", "tool_calls": [call]}], solution=[{"name": "f", "arguments": {"a": 1}}])
    assert [(result.reward, result.status) for result in column(client, rows, "tool_calls")] == [(0, "ok")]


def test_a_messages_parts_may_be_an_array_as_pandas_reads_them(client):
    parts = np.array([{"type": "text", "text": "The answer is "}, {"type": "text", "text": "42"}])
    assert column(client, items([{"role": "assistant", "content": parts}], solution="42"), "accuracy")[0].reward == 1


def test_a_fault_gets_the_lowest_value_that_any_server_has_given(serve):
    server = serve(plugin("act"))
    with server.client() as client:
        assert column(client, items("-3"), "act")[0].reward == -3
        server.kill()
        server.start()
        scored = [column(client, items("abort", "1"), spec)[0].reward for spec in ("act", "act:on_failure=2")]
        assert scored == [-3, 2]
