"""A table of ways to die: which process, and when."""

import asyncio
import contextlib
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from rewardd.sandbox.handles.children import Children
from tests.harness import Server, alive, column, fetch, items, kill, plugin, wait_until

VICTIMS = {
    "children": Server.children,
    "fork servers": Server.fork_servers,
    "all": Server.descendants,
}


@pytest.fixture(scope="module")
def target(gates):
    with Server("--timeout=60", plugin("act", f",writable={gates}")) as server:
        yield server


@pytest.fixture
def gate(gates, request):
    return gates / f"{abs(hash(request.node.nodeid))}"


@pytest.fixture
def background():
    with ThreadPoolExecutor() as threads:
        yield threads.submit


def started(gate):
    path = gate.with_suffix(".started")
    return len(path.read_text().split()) if path.exists() else 0


@pytest.mark.parametrize("when", ["before", "during", "after"])
@pytest.mark.parametrize("victims", VICTIMS)
def test_a_kill_from_outside_changes_no_score(target, gate, background, victims, when):
    client = target.client()
    rows = items(*map(str, range(40)), f"gate {gate}", *map(str, range(40)))
    if when != "during":
        gate.touch()
    if when == "after":
        column(client, rows, "act")
    else:
        column(client, items("1"), "act")  # An earlier test may have left the fork server loading.
    if when != "during":
        kill(wait_until(lambda: VICTIMS[victims](target)))
    call = background(column, client, rows, "act")
    if when == "during":
        wait_until(lambda: started(gate))
        kill(VICTIMS[victims](target))
        wait_until(lambda: started(gate) == 2)
        gate.touch()
    assert [(result.reward, result.status) for result in call.result()] == [
        (n, "ok") for n in (*range(40), 1, *range(40))
    ]


def test_built_in_rewards_come_back_too_and_each_restart_is_counted(target):
    def scores():
        [results] = target.client().score(items("2", solution="2"), ["match", "act"])
        return [result.reward for result in results.values()]

    assert scores() == [1, 2]
    before = target.metric("rewardd_worker_restarts_total", cause="keeper")
    kill(target.fork_servers())
    assert scores() == [1, 2]
    assert target.metric("rewardd_worker_restarts_total", cause="keeper") == before + 2


def test_restarts_leave_no_pipe_open(target, gate, background):
    def pipes():
        folder = Path(f"/proc/{target.process.pid}/fd")
        return sum("pipe:" in os.path.realpath(entry) for entry in folder.iterdir())

    client = target.client()
    column(client, items("1"), "act")
    before = pipes()
    call = background(column, client, items(f"gate {gate}"), "act")
    wait_until(lambda: started(gate))
    kill(target.fork_servers())
    gate.touch()
    assert call.result()[0].reward == 1
    wait_until(lambda: pipes() <= before, 5)


def test_an_item_that_is_killed_every_time_runs_three_times(target, gate):
    [result] = column(target.client(), items(f"kill_itself {gate}"), "act")
    assert (result.status, result.reward) == ("crash", 0)
    assert "SIGKILL" in result.detail
    assert gate.read_text() == "run\n" * 3


def test_nothing_outlives_a_killed_server(serve, gates, gate, background):
    server = serve(plugin("act", f",writable={gates}"))
    client = server.client(patience=0.1)
    column(client, items("1"), "act")
    call = background(column, client, items(f"gate_beside_a_daemon {gate}"), "act:timeout=60")
    wait_until(lambda: started(gate))
    descendants = server.descendants()
    assert "sleep" in [process.name() for process in descendants]
    assert server.scratch_folders()
    server.kill()
    wait_until(lambda: not alive(descendants), 3)
    assert not server.scratch_folders()
    assert {result.status for result in call.result()} == {"unavailable"}


def test_a_killed_server_leaves_no_folder_for_a_child_that_was_not_yet_forked(serve, background):
    server = serve(plugin("act"))
    client = server.client(patience=0.1)
    column(client, items("1"), "act")
    descendants, before = server.descendants(), set(server.scratch_folders())
    for process in descendants:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.suspend()
    call = background(column, client, items(*"12345678"), "act:concurrency=8")
    wait_until(lambda: len(set(server.scratch_folders()) - before) >= 2)
    server.metric("rewardd_workers")  # The server has answered, so it is not between a folder and its command.
    server.kill()
    for process in descendants:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.resume()
    wait_until(lambda: not alive(descendants))
    assert not server.scratch_folders()
    call.result()


def test_sigterm_turns_health_off_and_drains_the_calls_in_flight(serve, gates, gate, background):
    server = serve("--timeout=60", plugin("act", f",writable={gates}"))
    health = health_pb2_grpc.HealthStub(grpc.insecure_channel(server.address))
    call = background(column, server.client(), items(f"gate {gate}", "2"), "act")
    wait_until(lambda: started(gate))
    descendants = server.descendants()
    server.process.send_signal(signal.SIGTERM)
    wait_until(
        lambda: health.Check(health_pb2.HealthCheckRequest()).status == health_pb2.HealthCheckResponse.NOT_SERVING
    )
    assert fetch(f"{server.http}/healthz")[0] == 503
    gate.touch()
    assert [result.reward for result in call.result()] == [1, 2]
    assert server.process.wait(30) == 0
    wait_until(lambda: not alive(descendants), 3)
    assert "Traceback" not in server.log


def test_asking_for_more_spares_than_the_socket_holds_does_not_end_the_fork_server():
    async def ask():
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.setblocking(False)
            ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
            children = Children(ours, lambda: pytest.fail("It was killed."), 0, 1000, with_scratch=False)
            assert await children.has_room()
            children.take(fresh=False).discard()
            children.close()

    asyncio.run(ask())
