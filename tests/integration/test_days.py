"""What a cluster does to a job of days. The scores stay right, or the rank is told the cause."""

import contextlib
import errno
import json
import os
import resource
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from yarl import URL

from tests.harness import (
    PLUGINS,
    REWARDD,
    alive,
    column,
    empty,
    family,
    fetch,
    items,
    kill,
    plugin,
    suspended,
    wait_until,
)
from tests.ranks import FORKS, answer, ask, forks_that_failed, tell
from trainer_client.sidecar.places import runtime_folder

# In a mount namespace of its own, the rank has two small temporary folders. The other usual ones are read-only.
IN_SMALL_FOLDERS = """
for folder in /tmp /var/tmp; do mount --rbind -o ro $folder $folder || exit; done
for folder in $TMPDIR /dev/shm; do mount -t tmpfs -o nr_inodes=200,size=9m none $folder || exit; done
exec "$@"
"""
DAMAGE = {
    "is read-only": ("mount --bind -o ro {0} {0}", "umount -l {0}"),
    "is out of inodes": ("cd {0}; touch $(seq -f filler%g 200) 2>&- || true", "rm {0}/filler*"),
}


def shell(rank, command):
    assert ask(rank, f"os.system({command!r})") == "0"


def slime(url, completion):
    return fetch(f"{url}/slime?reward=act", {"prompt": "?", "response": completion, "label": "1"})


@pytest.mark.parametrize("cause", DAMAGE)
def test_scoring_moves_on_from_a_broken_temporary_folder_and_fails_aloud_when_none_is_left(job, cause):
    damage, mend = DAMAGE[cause]
    rank = job.rank("unshare", "-Urm", "sh", "-c", IN_SMALL_FOLDERS, "-", REWARDD_PLUGIN=f"act={PLUGINS}:act")
    assert ask(rank, "writes(['ab'])") == "[2.0]"
    [report] = Path(f"/proc/{rank.pid}/root{job.folder}").glob("*/*.json")
    url = json.loads(report.read_text())["http"]

    shell(rank, damage.format(job.folder))
    assert ask(rank, "writes(['ab'])") == "[2.0]"
    assert fetch(f"{url}/healthz")[0] == 200
    assert [slime(url, act) for act in ("use_scratch", "segv")] == [(200, "1.0"), (200, "0.0")]

    shell(rank, damage.format("/dev/shm"))
    error = ask(rank, "writes(['ab'])")
    assert all(words in error for words in ("UnavailableError", cause, "set TMPDIR"))
    for status, text in (fetch(f"{url}/healthz"), slime(url, "use_scratch")):
        assert (status, cause in text) == (503, True)
    assert ask(rank, "format_reward(['a'])") == "[0.0]"  # The built-in rewards need no folder.

    shell(rank, mend.format("/dev/shm"))
    assert fetch(f"{url}/healthz")[0] == 200
    kill(family(rank)[1:])
    assert ask(rank, "writes(['ab'])") == "[2.0]"


def test_a_folder_whose_quota_is_used_up_is_passed_over(monkeypatch):
    first, mkdir = runtime_folder(), os.mkdir

    def within_quota(path, mode):
        if Path(path).parent == first:
            raise OSError(errno.EDQUOT, os.strerror(errno.EDQUOT))
        mkdir(path, mode)

    monkeypatch.setattr(os, "mkdir", within_quota)
    assert runtime_folder() != first


@pytest.mark.parametrize("launcher", [(), (*REWARDD, "run", "--")], ids=["sidecar", "run"])
def test_a_cleaner_that_empties_the_temporary_folder_changes_no_score(job, tmp_path, launcher):
    rank = job.rank(*launcher, REWARDD_PLUGIN=f"act={PLUGINS}:act,writable={tmp_path}", REWARDD_TIMEOUT="30")
    assert ask(rank, "writes(['ab'])") == "[2.0]"
    [service] = job.sidecars()
    tell(rank, f"reward('act')(['gate_then_use_scratch {tmp_path}/gate', 'segv', 'use_scratch'])")
    wait_until((tmp_path / "gate.started").exists)
    empty(job.folder)
    (tmp_path / "gate").touch()
    assert answer(rank) == "[1.0, 0.0, 1.0]"
    assert ask(rank, "sandboxed(lambda completions: [3], client=Client())(['a'])") == "[3.0]"
    assert wait_until(job.sidecars) == alive([service])
    assert [folder.stat().st_mode & 0o777 for folder in job.folder.iterdir()] == [0o700]

    with suspended([service]):  # It gets no chance to make its files again.
        empty(job.folder)
        kill([service])
    assert ask(rank, "writes(['ab'])") == "[2.0]"


def test_an_item_that_loses_its_scratch_folder_in_every_run_keeps_its_score_and_the_rank_is_told(server, gates, caplog):
    started = gates / "cleaned.started"
    with ThreadPoolExecutor() as threads, server.client() as client:
        call = threads.submit(column, client, items(f"gate_until_cleaned {started}", "2"), "act:timeout=30")
        for run in (1, 2, 3):
            wait_until(lambda run=run: started.exists() and len(started.read_text().split()) == run)
            os.rmdir(started.read_text().split()[-1])
        assert [(result.reward, result.status) for result in call.result()] == [(1, "ok"), (2, "ok")]
    assert "set TMPDIR" in caplog.text


@pytest.mark.parametrize("stopped", ["the job", "the service", "the rank"])
def test_a_suspension_that_outlasts_the_deadlines_changes_no_score(job, server, gates, stopped):
    """The deadlines are cut short, so that 3 s stand for 250. A rank cannot tell a service that stays stopped from one
    that is frozen for good, so in that case its call keeps its time, and the 3 s stand for 8."""
    gate, rank = gates / stopped.replace(" ", "-"), job.rank(REWARDD_ADDRESS=server.address)
    specs = ["act:timeout=2", "act:timeout=2,concurrency=4"]
    rows = items(f"gate {gate}", f"gate_within_own_limit {gate}", "1")
    ask(rank, f"(client := Client(patience={60 if stopped == 'the service' else 1})).describe({specs})")
    if stopped != "the service":
        ask(rank, "setattr(limits, 'CALL_SECONDS', 2.9)")
    tell(rank, f"[result.reward for row in client.score({rows}, {specs}) for result in row.values()]")
    started = gate.with_suffix(".started")
    wait_until(lambda: started.exists() and len(started.read_text().split()) == 4)
    with suspended({"the job": [server.process, rank], "the service": [server.process], "the rank": [rank]}[stopped]):
        gate.touch()
        time.sleep(3)
    assert answer(rank) == str([1.0] * 6)


def test_with_1100_connections_open_fork_servers_still_start(serve):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    server = serve("--timeout=30", plugin("act"))
    with contextlib.ExitStack() as stack:
        for _ in range(1100):
            stack.enter_context(socket.create_connection(("127.0.0.1", URL(server.http).port)))
        wait_until(lambda: server.process.num_fds() > 1100)
        kill(server.descendants())
        results = column(server.client(), items("2", "segv", "use_select", "use_a_manager"), "act")
        assert [result.reward for result in results] == [2, 0, 1, 1]
        assert slime(server.http, "3") == (200, "3.0")


def test_a_rank_with_1100_descriptors_open_starts_its_sidecar(job):
    rank = job.rank("sh", "-c", 'ulimit -Sn 2048; exec "$@"', "-")
    assert ask(rank, "[os.dup(0) for _ in range(1100)] and writes(['ab'])") == "[2.0]"


@pytest.mark.timeout(400)
def test_a_thousand_forks_neither_hang_the_rank_nor_stall_a_child(server):
    with ThreadPoolExecutor() as threads:
        assert list(threads.map(lambda when: forks_that_failed(server, when, rounds=1000), FORKS)) == [0, 0]
