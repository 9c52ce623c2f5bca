"""Sessions that are evicted or killed, and services that go away."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor

import grpc
import psutil
import pytest
from prometheus_client import CollectorRegistry

from rewardd.execution import sessions
from rewardd.execution.metrics import ToolMetrics
from tests.harness import alive, column, items, kill, wait_until
from trainer_client import Client, UnavailableError
from trainer_client._proto.execution_pb2 import RunRequest
from trainer_client._proto.execution_pb2_grpc import ExecutorStub
from trainer_client.tools import PythonEnvironment

ROWS = items("<answer>1</answer>")


def test_a_session_that_was_killed_or_lost_its_fork_server_says_so(tool_server, tool):
    for victim in (lambda process: process, lambda process: process.parent()):
        process = psutil.Process(int(tool.run("import os; x = 1; os.getpid()", session="killed").stdout))
        kill([victim(process)])
        wait_until(lambda process=process: not alive([process]))  # It outlives its fork server by a moment.
        after = tool.run("'x' in dir()", session="killed")
        assert (after.status, after.stdout, after.restarted) == ("ok", "False\n", True)
    wait_until(lambda: all(child.status() != psutil.STATUS_ZOMBIE for child in tool_server.process.children()))


@pytest.mark.slow
def test_eviction_a_killed_service_and_a_pool(serve, tool_server):
    server = serve("--sessions-mb=100")
    with server.client() as client, ThreadPoolExecutor(1) as pool:
        for name in ("old", "kept", "new"):
            client.run("x = b'x' * 40_000_000", session=name)
        with server.client() as another:
            assert [another.run("1", session=name).restarted for name in ("kept", "old")] == [False, True]
        assert server.metric("rewardd_tool_evictions_total", cause="memory") == 1

        with Client(f"{server.address},{tool_server.address}") as pooled:
            names = [f"pooled-{number}" for number in range(16)]
            homes = [pooled.run("import os; n = 0; os.getcwd()", session=name).stdout for name in names]
            assert [pooled.run("n += 1; n", session=name).stdout for name in names * 2] == ["1\n"] * 16 + ["2\n"] * 16
            on_first = [str(server.temporary) in home for home in homes]
            assert any(on_first) and not all(on_first)

            waits = "import os, time\nopen('begun', 'w')\nwhile 'x' in dir(): time.sleep(0.01)\n'done'"
            during = pool.submit(client.run, waits, session="kept")
            wait_until(lambda: list(server.temporary.glob("*/jail-*/*/begun")))
            descendants = server.descendants()
            server.kill()
            wait_until(lambda: not alive(descendants))
            assert not list(server.temporary.glob("*/jail-*"))
            assert [pooled.run("1", session=name).restarted for name in names] == on_first

        server.start()
        assert (during.result().stdout, during.result().restarted) == ("'done'\n", True)
        assert [client.run("1", session=name).restarted for name in ("new", "new", "unused")] == [True, False, False]


def test_a_cell_that_is_sent_again_runs_once(tool_server, tool):
    request = RunRequest(code="print('ran'); n = dir().count('n')", session="again", id="one")
    with grpc.insecure_channel(tool_server.address) as channel:
        first, second = (ExecutorStub(channel).Run(request) for _ in range(2))
    assert first == second and tool.run("n", session="again").stdout == "0\n"


def test_an_idle_session_ends(monkeypatch):
    class Interpreter:
        def close(self):
            pass

    async def lost_after_idling():
        table = sessions.SessionTable(2**20, ToolMetrics(CollectorRegistry()))
        async with table.in_turn("idle") as session:
            session.interpreter, session.used = Interpreter(), True
        monkeypatch.setattr(sessions, "IDLE_SECONDS", 0)
        table.evict()
        async with table.in_turn("idle") as session:
            return session.used and not session.interpreter

    assert asyncio.run(lost_after_idling())


def test_an_outage_is_not_the_programs_error_and_stops_the_run(caplog):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with Client(f"127.0.0.1:{closed.getsockname()[1]}", patience=0.05, max_outages=2) as client:
            for _ in range(2):
                with pytest.raises(UnavailableError, match="not an error in the code"):
                    asyncio.run(PythonEnvironment(client).python("1"))
            assert "outage 2 of 2" in caplog.text
            with pytest.raises(UnavailableError, match="The Python tool has failed 2 calls in a row"):
                column(client, ROWS, "format")
