"""Bounded calls, backpressure, fairness and cancellation."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from tests.harness import column, items, plugin, wait_until
from trainer_client._proto import rewardd_pb2 as pb
from trainer_client._proto.rewardd_pb2_grpc import RewardsStub
from trainer_client.contract import limits


def request(*completions, spec="act", caller="a"):
    return pb.ScoreRequest(rewards=[spec], items=[pb.Item(completion=text) for text in completions], caller=caller)


def test_a_batch_of_hangs_that_outlasts_its_call_is_no_outage(server):
    client = server.client(patience=0.1, max_outages=1, call_seconds=1.6)
    for _ in range(2):
        results = column(client, items("7", *["sleep 9"] * 60), "act:timeout=0.3")
        outcomes = [(result.reward, result.status) for result in results]
        assert set(outcomes) == {(7, "ok"), (0, "timeout"), (None, "unavailable")}
    wait_until(lambda: server.metric("rewardd_busy_workers") + server.metric("rewardd_queue_depth") == 0, 5)


def test_a_hang_that_the_calls_end_cuts_short_gets_the_floor_and_only_items_that_never_started_get_none(server):
    column(server.client(), items("1"), "act")
    results = column(server.client(call_seconds=3), items(*["spin"] * 5), "act:timeout=99")
    assert Counter((r.reward, r.status) for r in results) == {(0, "timeout"): 2, (None, "unavailable"): 3}


@pytest.mark.parametrize(("load", "most"), [("sleep 9", 6), ("sleep 0.02", 150)], ids=["hangs", "quick items"])
def test_a_long_batch_does_not_starve_another_rank_and_is_dropped_when_cancelled(server, load, most):
    """The other rank needs 1 s of the workers. By then the long batch has had more, so it should have to wait."""

    def ended():
        return 2000 - server.metric("rewardd_queue_depth") - server.metric("rewardd_busy_workers")

    call = RewardsStub(grpc.insecure_channel(server.address)).Score.future(
        request(*[load] * 2000, spec="act:timeout=0.6")
    )
    try:
        wait_until(lambda: server.metric("rewardd_busy_workers") == 2)
        before = wait_until(lambda: (count := ended()) >= most * 2 / 3 and count)
        assert [result.reward for result in column(server.client(), items(*["sleep 0.02"] * 50), "act")] == [1] * 50
        assert ended() - before <= most
    finally:
        call.cancel()
    wait_until(lambda: ended() == 2000, 5)


def test_items_behind_a_slow_one_go_to_another_worker(client, gates):
    opener = gates / "opened-by-a-later-item"
    assert [result.status for result in column(client, items(f"gate {opener}", f"write {opener}"), "act")] == ["ok"] * 2


def test_a_full_queue_refuses_at_once_and_the_client_waits_its_turn(serve, gates):
    server = serve("--max-queue=2", "--timeout=60", plugin("act", f",writable={gates}"))
    stub = RewardsStub(grpc.insecure_channel(server.address))
    client = server.client(patience=0.01, max_outages=1)
    column(client, items("1"), "act")
    gate = gates / "queue"
    filling = stub.Score.future(request(*[f"gate {gate}"] * 4))
    wait_until(lambda: server.metric("rewardd_busy_workers") == 2)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(column, client, items("5"), "act")
        for _ in range(50):
            with pytest.raises(grpc.RpcError, match="queue is full") as refusal:
                stub.Score(request("1", caller="b"))
        gate.touch()
        assert refusal.value.code() is grpc.StatusCode.RESOURCE_EXHAUSTED
        assert waiting.result()[0].reward == 5
    assert len(filling.result().rewards[0].items) == 4


def test_a_call_past_the_limit_is_refused_but_the_client_splits_it(server, client):
    count = limits.REQUEST_ITEMS + 1
    with pytest.raises(grpc.RpcError, match="at most 16,384 items"):
        RewardsStub(grpc.insecure_channel(server.address)).Score(request(*["1"] * count))
    assert [result.reward for result in column(client, items(*map(str, range(count))), "act")] == list(range(count))


def test_a_completion_of_4_mib_is_scored_and_a_larger_one_gets_the_floor(client):
    fits = r"\boxed{1}".rjust(limits.COMPLETION_BYTES, "a")
    results = column(
        client, items(*[fits] * 17, fits + "a", "é" + fits[1:], fits * 20, solution="1"), "accuracy:wrong=-1"
    )
    assert [(result.reward, result.status) for result in results] == [(1, "ok")] * 17 + [(-1, "error")] * 3
    assert "4 MiB" in results[-1].detail
