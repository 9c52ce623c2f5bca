"""A user's modules: edits during a run, slow imports, and how long their fork servers stay."""

import importlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import REWARDD, Server, after, alive, column, fetch, items, kill, wait_until
from tests.ranks import ask
from trainer_client import UnavailableError, sandboxed

MAIN = """
import os, time, helper
while os.path.exists(hold := os.path.join(os.path.dirname(__file__), "hold")):
    open(hold + ".seen", "w").close()
    time.sleep(0.01)
assert not os.path.exists(hold + ".broken"), "the licence server is down"
def score(completions):
    import late
    return [{value}00 + helper.VALUE * 10 + late.VALUE]
"""


def write_modules(folder, value):
    (folder / "main.py").write_text(MAIN.format(value=value))
    for name in ("helper", "late"):
        (folder / f"{name}.py").write_text(f"VALUE = {value}")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("m")
    write_modules(folder, 1)
    (folder / "heavy.py").write_text("import time; time.sleep(1)")
    (folder / "lazy.py").write_text("def score(completions):\n import json, heavy\n return [1]")
    return folder


@pytest.fixture(scope="module")
def host(folder):
    plugins = f"--plugin=main={folder}/main.py:score", f"--plugin=lazy={folder}/lazy.py:score,preload=heavy"
    quick = after("from rewardd.runners.functions import usage; usage.GONE_SECONDS = usage._FEW = 0")
    with Server(f"--listen=unix:{folder}/socket", "--workers=1", *plugins, command=quick) as server:
        yield server


@pytest.fixture
def client(host):
    with host.client() as client:
        yield client


@pytest.fixture
def imported(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    yield importlib.import_module
    for name in ("main", "helper", "late", "lazy"):
        sys.modules.pop(name, None)


def test_edits_and_removals_change_no_score_even_when_the_fork_server_restarts(host, client, folder, imported):
    shipped = sandboxed(imported("main").score, client=client)

    def scores():
        return [column(client, items("a"), "main")[0].reward, *shipped(["a"])]

    assert scores() == [111, 111]
    write_modules(folder, 22)
    assert scores() == [111, 111]
    (folder / "helper.py").unlink()
    kill(host.descendants())
    assert scores() == [111, 111]


@pytest.mark.slow
def test_a_restarted_service_names_a_module_that_was_edited_and_goes_on_if_the_edit_is_undone(job, tmp_path):
    write_modules(tmp_path, 1)
    variables = {"PYTHONPATH": str(tmp_path), "REWARDD_PLUGIN": "main=main:score"}
    rank = job.rank(*REWARDD, "run", "--", **variables)
    calls = ["reward('main')(['a'])", "shipped(['a'])"]
    ask(rank, "(shipped := sandboxed(__import__('main').score))")
    assert [ask(rank, call) for call in calls] == ["[111.0]"] * 2
    (tmp_path / "helper.py").write_text("VALUE = 22")
    kill(job.sidecars())
    for call in calls:
        assert f"the module helper ({tmp_path}/helper.py) was edited" in ask(rank, call)
    (tmp_path / "helper.py").write_text("VALUE = 1")
    assert ask(rank, calls[1]) == "[111.0]"


def test_a_fork_server_that_is_slow_to_load_again_holds_no_worker(host, client, folder):
    (folder / "hold").touch()
    kill(host.descendants())
    with ThreadPoolExecutor() as threads:
        try:
            wait_until((folder / "hold.seen").exists)
            waiting = threads.submit(column, client, items("a", "b"), "main")
            wait_until(lambda: host.metric("rewardd_queue_depth") + host.metric("rewardd_busy_workers") == 2)
            assert threads.submit(column, client, items("a"), "lazy").result(30)[0].reward == 1
            assert not waiting.done()
        finally:
            (folder / "hold").unlink()
        assert [result.status for result in waiting.result()] == ["ok"] * 2


def test_a_plugin_that_no_longer_loads_raises_and_fails_health_until_it_is_mended(host, client, folder):
    (folder / "hold.broken").touch()
    kill(host.descendants())
    wait_until(lambda: fetch(f"{host.http}/healthz")[0] == 503)
    with pytest.raises(UnavailableError, match=r"main no longer loads.*licence server"):
        column(client, items("a"), "main")
    (folder / "hold.broken").unlink()
    wait_until(lambda: fetch(f"{host.http}/healthz")[0] == 200)


def test_a_timeout_names_the_import_and_preload_cures_it(client, imported):
    details = {}
    late = sandboxed(imported("lazy").score, client=client, timeout=0.5)
    assert late(["a"], log_extra=details.__setitem__) == [0]
    assert "importing heavy took" in details["score_detail"][0]
    assert "preload" in details["score_detail"][0]
    assert sandboxed(imported("lazy").score, client=client, timeout=0.5, preload="heavy")(["a"]) == [1]
    assert column(client, items("a"), "lazy:timeout=0.5")[0].reward == 1


def test_a_function_that_differs_by_rank_is_loaded_once_for_each_however_many_there_are(host, monkeypatch):
    """This host takes any number of functions for many."""
    functions = []
    for rank in range(2):
        monkeypatch.setenv("RANK", str(rank))
        functions.append(sandboxed(lambda completions: [int(os.environ["RANK"])], client=host.client(), env="RANK"))
        assert functions[-1](["a"]) == [rank]
    assert [function(["a"]) for function in functions] == [[0], [1]]
    assert host.log.count("Loading 'lambda@") == 2


def test_a_function_stays_while_its_client_lives_and_goes_with_it(host):
    script = f"""
from trainer_client import *
function = sandboxed(lambda completions: [1], client=Client({host.address!r}))
print(function(["a"]), flush=True)
input()"""
    column(host.client(), items("a"), "lazy")
    before = set(host.fork_servers())
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as rank:
        assert rank.stdout.readline() == b"[1.0]\n"
        [its] = set(host.fork_servers()) - before
        rank.communicate(b"\n")
    wait_until(lambda: not alive([its]))
    assert host.log.count("Unloading") == 1
