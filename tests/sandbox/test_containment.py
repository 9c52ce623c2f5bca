"""Whatever a reward does, its item gets a status and its neighbours keep their scores."""

import psutil
import pytest

from tests.harness import TOWER, column, items, plugin, wait_until

WAYS_TO_FAIL = [
    ("raise", "error", "ZeroDivisionError"),
    ("interrupt", "error", "KeyboardInterrupt"),
    ("recurse", "error", "RecursionError"),
    ("raise_badly", "error", "Unprintable"),
    ("nan", "error", "NaN"),
    ("text", "error", "not a number"),
    ("exit", "error", "SystemExit"),
    ("hard_exit", "crash", "code 3"),
    ("segv", "crash", "SIGSEGV"),
    ("fpe", "crash", "SIGFPE"),
    ("abort", "crash", "SIGABRT"),
    ("close_descriptors", "crash", "code 1"),
    ("spoil_descriptors", "crash", "wrote over"),
    ("spin", "timeout", "0.5 s"),
    ("spin_in_c", "timeout", "0.5 s"),
    ("sleep_through_sigterm", "timeout", "0.5 s"),
    ("stop", "timeout", "0.5 s"),
    ("eat", "memory", "200 MB"),
    ("eat_shared", "memory", "200 MB"),
]


@pytest.mark.parametrize(("act", "status", "cause"), WAYS_TO_FAIL)
def test_a_fault_is_named_and_costs_no_other_item_its_score(client, act, status, cause):
    spec = "act:timeout=0.5" if status == "timeout" else "act:timeout=30"
    results = column(client, items(act, "2", "3", act, "5"), spec)
    assert [(result.reward, result.status) for result in results] == [
        (0, status),
        (2, "ok"),
        (3, "ok"),
        (0, status),
        (5, "ok"),
    ]
    assert cause in results[0].detail


@pytest.mark.parametrize(
    "act",
    [
        *("fork_and_return", "time_out_a_subprocess", "use_scratch", "use_a_queue_and_a_shared_value"),
        *("use_a_manager", "use_shared_memory", "use_a_shared_memory_manager", "copy_files"),
        *("start_threads 128 8", "start_threads 8 64", "start_threads_in_a_program"),
        *(f"use_a_process_pool {method}" for method in ("fork", "spawn", "forkserver")),
    ],
)
def test_an_unusual_reward_is_scored_as_usual(client, act):
    results = column(client, items("2", act, "3"), "act:timeout=30")
    assert [(result.reward, result.detail) for result in results] == [(2, ""), (1, ""), (3, "")]


@pytest.mark.parametrize("what", ["alarm", "timer", "thread"])
def test_what_an_item_leaves_behind_costs_the_next_nothing(client, what):
    results = column(client, items(f"leave {what}", "sleep 0.3"), "act")
    assert [(result.reward, result.status) for result in results] == [(1, "ok")] * 2


def test_an_idle_pool_is_not_held_against_its_process(client):
    assert max(result.reward for result in column(client, items(*["keep_a_pool"] * 12), "act")) > 1


def test_threads_leave_the_memory_cap_in_force(client):
    assert [result.status for result in column(client, items("start_threads 128 8", "eat"), "act")] == ["ok", "memory"]


def test_a_flood_of_output_is_scored_and_reaches_the_log_throttled_and_escaped(serve):
    server = serve(plugin("act"))
    assert column(server.client(), items("flood"), "act")[0].reward == 1
    assert r"reward output: \x1b[2Jxxx" in server.log
    assert "\x1b" not in server.log
    assert len(server.log) < 100_000


def test_memory_that_earlier_items_kept_is_not_held_against_a_later_one(client):
    assert [result.status for result in column(client, items("hold", "hold", "hold"), "act")] == ["ok"] * 3


def test_a_fault_gets_the_floor_or_what_on_failure_says(client):
    specs = [f"accuracy:style=trl,timeout=0.2{more}" for more in ("", ",wrong=-1", ",on_failure=-2", ",ungraded=0.5")]
    [results] = client.score(items(TOWER, solution="$1$"), specs)
    assert [(results[spec].reward, results[spec].status) for spec in specs] == [(n, "timeout") for n in (0, -1, -2, 0)]


def test_time_in_the_queue_is_not_on_an_items_clock(client):
    assert {result.status for result in column(client, items(*["sleep 0.1"] * 24), "act:timeout=1")} == {"ok"}


def test_nothing_carries_over_from_one_call_to_the_next(client):
    assert [column(client, items("count"), "act")[0].reward for _ in range(4)] == [1] * 4


def test_isolation_item_gives_each_completion_its_own_process(serve):
    client = serve("--isolation=item", plugin("act")).client()
    assert [result.reward for result in column(client, items("count", "count", "segv", "count"), "act")] == [1, 1, 0, 1]
    assert len({result.reward for result in column(client, items(*["pid"] * 20), "act")}) == 20


def test_a_process_that_a_reward_leaves_behind_is_ended(client):
    [result] = column(client, items("leave_a_daemon"), "act")
    assert result.status == "ok"
    wait_until(lambda: not psutil.pid_exists(int(result.reward)))


def test_one_hang_among_512_long_completions(server, client):
    counted = server.metric("rewardd_reward_duration_seconds_count", reward="accuracy")
    rows = [
        {"completion": "Let me think. " * 2400 + rf"\boxed{{{n}}}", "solution": f"${n - n % 2}$"} for n in range(512)
    ]
    rows[300]["completion"] = TOWER
    results = column(client, rows, "accuracy:style=trl,timeout=2")
    assert [result.reward for result in results] == [float(n % 2 == 0 and n != 300) for n in range(512)]
    assert [n for n, result in enumerate(results) if result.status != "ok"] == [300]
    assert server.metric("rewardd_reward_duration_seconds_count", reward="accuracy") == counted + 512
