"""What crosses the wire, and what the client makes of a server's errors."""

import contextlib
import functools
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import grpc
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.harness import ROOT, Server, column, items, plugin, wait_until
from trainer_client import Client, RewarddError, Status, reward
from trainer_client._proto import rewardd_pb2 as pb
from trainer_client._proto import rewardd_pb2_grpc
from trainer_client.contract import limits, wire
from trainer_client.contract.batches import decode
from trainer_client.contract.columns import ABSENT
from trainer_client.contract.descriptions import GOLD_FIELD, MESSAGES_FIELD, Description, Field
from trainer_client.contract.framing import FramingFinder
from trainer_client.contract.requests import plan
from trainer_client.contract.spec import parse_spec
from trainer_client.process import clock

READS_NOTES = Description(parse_spec("any"), "any", fields=(Field("notes", "notes", large=True),))


@pytest.fixture(scope="module")
def measuring(gates):
    with Server(plugin("measure"), plugin("act", f",writable={gates}")) as server:
        yield server


class Impostor(rewardd_pb2_grpc.RewardsServicer):
    def __init__(self, score, version):
        self._score, self._stated = score, [(wire.VERSION_KEY, version)] if version else []

    def Score(self, request, context):
        context.set_trailing_metadata(self._stated)
        return self._score(request, context)

    def Describe(self, request, context):
        context.set_trailing_metadata(self._stated)
        if "newer" in request.rewards:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, "Unknown reward")
        described = [pb.Description(name=spec, spec=spec, completion_column="completion") for spec in request.rewards]
        return pb.DescribeResponse(descriptions=described)


@contextlib.contextmanager
def client_of_a_server_that(score, version=wire.VERSION, **options):
    server = grpc.server(ThreadPoolExecutor(4))
    rewardd_pb2_grpc.add_RewardsServicer_to_server(Impostor(score, version), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with Client(f"127.0.0.1:{port}", **options) as client:
            yield client
    finally:
        server.stop(0)


def test_a_17_mib_column_costs_only_the_reward_that_reads_it(measuring):
    rows = items("2", solution="2", notes="x" * 17 * 2**20) + items("2", solution="2", notes="abc")
    scored = measuring.client().score(rows, ["measure", "accuracy", "format"])
    assert [[result.status for result in results.values()] for results in scored] == [
        ["bad_input", "ok", "ok"],
        ["ok"] * 3,
    ]
    assert "'notes'" in scored[0]["measure"].detail
    assert scored[1]["measure"].reward == 3


@pytest.mark.parametrize("megabytes", [1, 17])
@pytest.mark.parametrize("as_text", [True, False])
def test_a_value_that_a_group_shares_crosses_the_wire_once(megabytes, as_text):
    def value():
        text = "x" * megabytes * 2**20
        return text if as_text else {"tests": [text]}

    [request] = plan([{"completion": str(n), "notes": value()} for n in range(4)] * 4, [READS_NOTES])
    message, large = wire.encode_request(request)
    assert sum(piece.ByteSize() for piece in wire.pieces_of(message, large)) < 1.01 * megabytes * 2**20


def test_equal_values_reach_every_item_and_values_that_only_look_equal_stay_apart(measuring):
    rows = [{"completion": "", "notes": "x" * 2**20 * (1 + n % 2)} for n in range(80)]
    assert [result.reward for result in column(measuring.client(), rows, "measure")] == [2**20, 2**21] * 40
    [request] = plan([{"completion": "", "notes": value} for value in (1, True, 1.0, "1", 10**5000)], [READS_NOTES])
    assert request.batch.columns["notes"] == ["1", "true", "1.0", '"1"', "1" + "0" * 5000]


PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=60)
@given(st.lists(st.fixed_dictionaries({"completion": st.text()}, optional={"notes": PLAIN}), min_size=1))
def test_any_rows_arrive_as_they_were_sent(rows):
    [request] = plan(rows, [READS_NOTES], step=7)
    message, _ = wire.encode_request(request)
    arrived = wire.decode_request(pb.ScoreRequest.FromString(message.SerializeToString()), {})
    assert (arrived.step, arrived.batch.completions) == (7, [row["completion"] for row in rows])
    assert list(map(decode, arrived.batch.column("notes"))) == [row.get("notes", ABSENT) for row in rows]


KEYS = st.sampled_from(["role", "content", "type", "text", "image", "thinking", "reasoning_content", "tool_calls", 7])
HOSTILE = st.recursive(
    st.sampled_from(
        ["assistant", "image", "\ud800", "</think>", b"\xff", float("nan"), object(), np.ones(2), None, True]
    )
    | st.builds(lambda: 10**5000)
    | st.builds(lambda levels: functools.reduce(lambda inner, _: [inner], range(levels), 0), st.integers(90, 1500)),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(max_examples=300)
@given(st.data())
def test_no_completion_can_raise_in_the_encoder(data):
    completion = data.draw(HOSTILE | st.lists(st.dictionaries(KEYS, HOSTILE, max_size=4), max_size=2))
    tags = ("<think>", "</think>", "<answer>", "</answer>")
    reader = replace(READS_NOTES, fields=(MESSAGES_FIELD,), tags=tags, logged=data.draw(st.booleans()))
    rows = [{"completion": completion}, {"completion": "honest"}]
    [request] = plan(rows, [reader], framing=FramingFinder(print).observe(rows, [reader]))
    message, _ = wire.encode_request(request)
    arrived = wire.decode_request(pb.ScoreRequest.FromString(message.SerializeToString()), {}).batch
    assert arrived.completions[1] == "honest"
    assert 1 not in arrived.rejections


def arriving(rows, description, **options):
    [request] = plan(rows, [description], **options)
    return wire.decode_request(wire.encode_request(request)[0], {})


def test_only_a_service_with_a_log_gets_the_turns_and_the_small_columns():
    turns = [{"role": "assistant", "content": "a"}, {"role": "tool", "content": [{"type": "image", "image": "x"}]}]
    row = {
        "completion": turns,
        "prompt": "p" * 300,
        "level": np.int8(3),
        "long": "x" * 201,
        "info": {"id": "a", "b": []},
    }
    assert arriving([row], READS_NOTES).batch.columns == {}
    columns = arriving([row], replace(READS_NOTES, logged=True)).batch.columns
    assert {name: decode(value) for name, [value] in columns.items()} == {
        "$messages": [turns[0], {"role": "tool", "content": [{"type": "image"}]}],
        "prompt": "p" * 300,
        "level": 3,
        "info.id": "a",
    }


def test_a_gold_travels_under_the_name_that_its_row_has_for_it():
    rows = [{"solution": "1"}, {"solution": None, "reward_model": {"ground_truth": "2"}}, {"solution": None}, {}]
    batch = arriving([{"completion": "", **row} for row in rows], replace(READS_NOTES, fields=(GOLD_FIELD,))).batch
    assert batch.column(GOLD_FIELD.column) == ['"1"', '"2"', "null", None]
    assert batch.sources(GOLD_FIELD.column) == ["solution", "reward_model.ground_truth", "solution", ""]


def test_an_item_has_one_id_under_every_reward_and_shares_it_with_no_other():
    rows = items("same", "same", prompt="?", notes="n")
    calls = [{"step": 1}, {"step": 2}, {"step": 1, "split": "eval"}]
    ids = [arriving(rows, READS_NOTES, **call).batch.ids for call in calls]
    assert len({identity for some in ids for identity in some}) == 6
    assert arriving(rows, Description(parse_spec("other"), "other"), step=1).batch.ids == ids[0]


def test_a_caller_may_send_nested_columns_and_a_damaged_item_costs_no_other(measuring):
    sent = [json.dumps({"reward_model": {"ground_truth": "2"}}), "{", "[]"]
    request = pb.ScoreRequest(
        rewards=["accuracy:solution=reward_model.ground_truth"],
        items=[pb.Item(completion="2", fields_json=text) for text in sent],
    )
    stub = rewardd_pb2_grpc.RewardsStub(grpc.insecure_channel(measuring.address))
    [results] = wire.decode_response(stub.Score(request)).results
    assert [(result.reward, result.status) for result in results] == [(1, "ok"), *[(None, "bad_input")] * 2]
    request.columns.add(name="solution", values=['"2"'], places=[1, 2, 1])
    with pytest.raises(grpc.RpcError, match="within its values"):
        stub.Score(request)


def test_a_request_that_is_sent_again_is_scored_and_counted_once(measuring, gates):
    gate, before = gates / "resent", measuring.metric("rewardd_scores_total", reward="act")
    request = pb.ScoreRequest(rewards=["act:timeout=60"], items=[pb.Item(completion=f"gate {gate}")], id="one")
    stub = rewardd_pb2_grpc.RewardsStub(grpc.insecure_channel(measuring.address))
    first = stub.Score.future(request)
    wait_until(gate.with_suffix(".started").exists)
    first.cancel()
    second = stub.Score.future(request)
    gate.touch()
    assert second.result() == stub.Score(request)
    assert len(gate.with_suffix(".started").read_text().split()) == 1
    assert measuring.metric("rewardd_scores_total", reward="act") == before + 1


@pytest.mark.parametrize("spec", ["any", "newer"])
@pytest.mark.parametrize(("version", "shown"), [("", "0.2 or older"), ("0.9", "0.9")])
def test_a_service_of_another_version_gives_one_clear_error(version, shown, spec):
    with client_of_a_server_that(None, version) as client, pytest.raises(RewarddError) as raised:
        client.score(items("a"), spec)
    assert f"and the service is {shown}. They cannot work together. Install the same" in str(raised.value)


@pytest.mark.parametrize(
    ("metadata", "shown"), [([], "0.2 or older"), ([(wire.VERSION_KEY, "0.9")], "0.9")], ids=["older", "newer"]
)
def test_a_client_of_another_version_gets_one_clear_error(measuring, metadata, shown):
    stub = rewardd_pb2_grpc.RewardsStub(grpc.insecure_channel(measuring.address))
    request = pb.ScoreRequest(rewards=["format"], items=[pb.Item()], caller="node-1/4021/140212345678912")
    with pytest.raises(grpc.RpcError, match=f"The client is rewardd {shown}, and the service is"):
        stub.Score(request, metadata=metadata)


def test_both_packages_have_one_version_and_the_wire_has_it_too():
    texts = [(ROOT / folder / "pyproject.toml").read_text() for folder in (".", "trainer_client")]
    [version] = {re.search('^version = "(.+)"', text, re.MULTILINE)[1] for text in texts}
    assert version.startswith(f"{wire.VERSION}.")


def test_trl_gets_the_mean_of_its_group_for_an_item_without_a_verdict():
    def score(request, context):
        given = [item.completion for item in request.items]
        scores = [
            pb.Score(status=pb.STATUS_OK, reward=int(n)) if n else pb.Score(status="STATUS_UNAVAILABLE") for n in given
        ]
        return pb.ScoreResponse(rewards=[pb.Scores(items=scores)])

    with client_of_a_server_that(score) as client:
        function, logged = reward("any", client), {}
        assert function(["1", "3", "", "8", ""], prompts=list("aaabc"), log_extra=logged.__setitem__) == [1, 3, 2, 8, 4]
        assert logged["any_status"][2] == "unavailable"
        assert function(["", ""], prompts=list("aa")) == [None, None]


def test_the_rewards_of_one_trl_batch_share_the_time_of_one_call(monkeypatch):
    allowed = []

    def score(request, context):
        allowed.append(round(context.time_remaining(), -1))
        monkeypatch.setattr(clock, "now", lambda before=clock.now: before() + 300)
        return pb.ScoreResponse(rewards=[pb.Scores(items=[pb.Score(status=pb.STATUS_OK, reward=1)])])

    with client_of_a_server_that(score) as client:
        call = {"completions": ["a"], "prompts": ["?"], "trainer_state": {"global_step": 1}}
        for name in ("first", "second", "third", "first"):
            reward(name, client)(**call)
    assert allowed == [540, 240, 10, 540]


def test_a_bug_in_the_server_raises_at_once_with_its_message():
    def score(request, context):
        raise KeyError("no such lane")

    with client_of_a_server_that(score) as client, pytest.raises(RewarddError, match="no such lane") as raised:
        client.score(items("a"), "any")
    assert type(raised.value) is RewarddError


def test_a_call_of_many_parts_that_runs_out_of_time_is_no_outage(monkeypatch):
    def score(request, context):
        if request.items[0].completion == "late":
            time.sleep(min(context.time_remaining() + 0.1, 2))
        scores = [pb.Score(status=pb.STATUS_OK, reward=1)] * len(request.items)
        return pb.ScoreResponse(rewards=[pb.Scores(items=scores)])

    monkeypatch.setattr(limits, "CALL_SECONDS", 1.5)
    monkeypatch.setattr(limits, "REQUEST_ITEMS", 8)
    with client_of_a_server_that(score, max_outages=1, patience=3) as client:
        results = column(client, items("a", "b", "late", "c", "d"), "any")
    assert [result.status for result in results] == [Status.OK] * 2 + [Status.UNAVAILABLE] * 3
