"""Quick items do not wait for slow ones."""

import grpc

from tests.harness import TOWER, column, items, wait_until
from trainer_client._proto import rewardd_pb2 as pb
from trainer_client._proto.rewardd_pb2_grpc import RewardsStub


def test_items_pass_those_that_sleep_and_none_is_started_twice(client, gates):
    gate = gates / "opened-behind-sleepers"
    results = column(client, items(*[f"gate {gate}"] * 3, f"write {gate}"), "act:timeout=60")
    assert [result.status for result in results] == ["ok"] * 4
    assert len(gate.with_suffix(".started").read_text().split()) == 3


def test_a_built_in_reward_scores_quick_items_before_it_finishes_slow_ones(server):
    def unfinished():
        return server.metric("rewardd_queue_depth") + server.metric("rewardd_busy_workers")

    rows = [pb.Item(completion=text, fields_json='{"solution": "$2$"}') for text in (TOWER, TOWER, *"123")]
    request = pb.ScoreRequest(rewards=["accuracy:style=trl,timeout=100"], items=rows)
    call = RewardsStub(grpc.insecure_channel(server.address)).Score.future(request)
    try:
        wait_until(lambda: unfinished() == 5, 60)
        wait_until(lambda: unfinished() == 2)
    finally:
        call.cancel()
    wait_until(lambda: unfinished() == 0)


def test_an_item_that_hangs_until_the_calls_time_runs_out_gets_the_floor(server):
    [result] = column(server.client(call_seconds=2), items("sleep 100"), "act:timeout=60")
    assert (result.reward, result.status) == (0, "timeout")
