"""Quick items do not wait for slow ones."""

from tests.harness import TOWER, column, items


def test_items_pass_those_that_sleep_and_none_is_started_twice(client, gates):
    gate = gates / "opened-behind-sleepers"
    results = column(client, items(*[f"gate {gate}"] * 3, f"write {gate}"), "act:timeout=60")
    assert [result.status for result in results] == ["ok"] * 4
    assert len(gate.with_suffix(".started").read_text().split()) == 3


def test_a_built_in_reward_scores_quick_items_first_and_a_hang_never_earns_none(server):
    spec = "accuracy:style=trl,timeout=60"
    column(server.client(), items(r"\boxed{2}", solution="$2$"), spec)
    rows = items(*[TOWER] * 2, *[r"\boxed{2}"] * 20, solution="$2$")
    results = column(server.client(call_seconds=4), rows, spec)
    assert [(result.reward, result.status) for result in results] == [(0, "timeout")] * 2 + [(1, "ok")] * 20
