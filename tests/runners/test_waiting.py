"""Functions that wait hold no CPU worker, and have a concurrency of their own."""

import os
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import PLUGINS, Server, column, items, plugin, wait_until


@pytest.fixture(scope="module")
def waiting(gates):
    remote = f"--plugin=remote={PLUGINS}:act,network=true,writable={gates}"
    with Server("--workers=1", "--timeout=60", plugin("wait", f",writable={gates}"), remote) as server:
        yield server


@pytest.fixture
def folder(gates):
    (made := gates / uuid.uuid4().hex).mkdir()
    return made


def test_many_more_items_than_workers_are_in_flight_at_once(waiting, folder):
    assert [result.reward for result in column(waiting.client(), items(*[f"meet {folder} 20"] * 20), "wait")] == [
        1
    ] * 20


def test_concurrency_bounds_all_callers_together_and_the_workers_stay_free(waiting, folder):
    gate, started = folder / "gate", folder / "gate.started"
    with ThreadPoolExecutor() as threads:
        rows = items(*[f"gate {gate}"] * 4)
        calls = [threads.submit(column, waiting.client(), rows, "remote:concurrency=3") for _ in range(2)]
        wait_until(lambda: started.exists() and len(started.read_text().split()) >= 3)
        wait_until(lambda: waiting.metric("rewardd_queue_depth") == 8)
        assert column(waiting.client(), items("2", solution="2"), "accuracy")[0].reward == 1
        assert (waiting.metric("rewardd_busy_workers"), len(started.read_text().split())) == (0, 3)
        gate.touch()
        assert [result.reward for call in calls for result in call.result()] == [1] * 8


def test_one_that_hangs_crashes_or_blocks_the_event_loop_costs_no_other_item_its_score(waiting, folder):
    troubles = {"hang": "timeout", "sleep 1000": "timeout", "segv": "crash", "hard_exit": "crash", "raise": "error"}
    results = column(waiting.client(), items(*troubles, *[f"meet {folder} 4"] * 4), "wait:timeout=2")
    assert [result.status for result in results] == [*troubles.values(), *["ok"] * 4]


def test_items_that_keep_each_other_from_the_cpu_do_not_time_out(waiting):
    count = 6 * len(os.sched_getaffinity(0))  # Together they take 0.9 s at least.
    results = column(waiting.client(), items(*["compute 0.15"] * count), f"wait:timeout=0.6,concurrency={count}")
    assert {result.status for result in results} == {"ok"}


def test_one_that_computes_after_all_yields_the_cpu_to_the_workers(waiting):
    computing, idle = column(waiting.client(), items("priority_after compute 0.4", "priority_after sleep 0.4"), "wait")
    assert (computing.reward, idle.reward) == (max(10, os.nice(0)), os.nice(0))


def test_on_failure_null_gives_none_for_a_remote_services_outage(waiting):
    specs = ["wait", "wait:on_failure=null", "wait:on_failure=null,ungraded=0.5"]
    [results] = waiting.client().score(items("raise"), specs)
    assert [(result.reward, result.status) for result in results.values()] == [(n, "error") for n in (0, None, 0.5)]
