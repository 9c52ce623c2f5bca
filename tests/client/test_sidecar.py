"""The life of the embedded sidecar."""

import os

import psutil
import pytest

from rewardd.hosting.embedding import cores_of_slurm_tasks
from tests.harness import PLUGINS, REWARDD, TOWER, alive, fetch, kill, own, wait_until
from tests.ranks import SCORES, ask


def test_eight_ranks_that_start_at_once_share_one_sidecar(job):
    ranks = [job.rank() for _ in range(8)]
    for rank in ranks:
        print("score()", file=rank.stdin)
    assert [rank.stdout.readline().strip() for rank in ranks] == [SCORES] * 8
    assert len(job.sidecars()) == 1  # This shows it to be ours now, since it may lose its parent when a rank exits.
    [report] = job.reports()
    assert 'rewardd_scores_total{reward="accuracy",status="ok"} 16.0' in fetch(f"{report['http']}/metrics")[1]
    [log] = job.folder.glob("*/*.log")
    assert log.read_text().count("Serving on") == 1
    assert ask(ranks[0]) == SCORES
    [notice] = ranks[0].communicate()[1].splitlines()
    assert report["http"] in notice
    assert str(log) in notice


@pytest.mark.slow
def test_it_outlives_the_rank_that_started_it_and_is_started_again_if_it_dies(job):
    first, second = job.rank(), job.rank()
    assert [ask(first), ask(second)] == [SCORES] * 2
    [sidecar] = job.sidecars()
    first.kill()
    first.wait()
    assert ask(second, "time.sleep(1.5) or score()") == SCORES
    assert job.sidecars() == [sidecar]
    assert ask(second, "(own := sandboxed(lambda completions: [7] * len(completions)))(['a'])") == "[7.0]"
    kill([sidecar])
    assert [ask(second), ask(second, "own(['a'])")] == [SCORES, "[7.0]"]
    assert job.sidecars() not in ([], [sidecar])


@pytest.mark.slow
def test_a_data_loaders_fork_does_not_keep_it_alive(job):
    rank = job.rank()
    assert ask(rank) == SCORES
    [loader] = own([psutil.Process(int(ask(rank, "fork()")))])
    try:
        assert ask(rank) == SCORES
        sidecars = job.sidecars()
        # The fork holds the rank's connection open, and with it a call that would go on for minutes.
        print(f"reward('accuracy:style=trl,timeout=100')([{TOWER!r}], solution=['1'])", file=rank.stdin)
        wait_until(lambda: "rewardd_busy_workers 1.0" in fetch(f"{job.reports()[0]['http']}/metrics")[1])
        rank.kill()
        wait_until(lambda: not alive(sidecars), 10)
    finally:
        loader.kill()


@pytest.mark.slow
def test_it_goes_when_the_last_client_closes_and_comes_back_for_the_next(job):
    rank = job.rank()
    call = "(client := Client()).score([{'completion': 'a'}], ['format'])[0]['format'].reward"
    assert ask(rank, call) == "0.0"
    sidecars = job.sidecars()
    ask(rank, "client.close()")
    wait_until(lambda: not alive(sidecars), 10)
    assert ask(rank, call) == "0.0"


@pytest.mark.slow
def test_jobs_with_other_settings_get_their_own(job):
    plain, other = job.rank(), job.rank(REWARDD_PLUGIN=f"act={PLUGINS}:act", REWARDD_TIMEOUT="0.3")
    assert ask(plain) == SCORES
    assert ask(other, "reward('act')(['3', 'spin'])") == "[3.0, 0.0]"
    assert len(job.sidecars()) == 2


@pytest.mark.parametrize(
    "habit",
    [
        "signal.signal(signal.SIGCHLD, signal.SIG_IGN)",
        "signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())",
    ],
)
@pytest.mark.slow
def test_it_does_not_take_on_the_ranks_way_with_signals(job, habit):
    rank = job.rank(REWARDD_PLUGIN=f"act={PLUGINS}:act")
    ask(rank, habit)
    call = "[row['act'].status.value for row in Client(patience=30).score([{'completion': c} for c in %r], ['act'])]"
    assert ask(rank, call % ["segv", "fpe", "1"]) == "['crash', 'crash', 'ok']"


@pytest.mark.parametrize("children", ["SIG_DFL", "SIG_IGN"])
@pytest.mark.slow
def test_a_sidecar_that_cannot_start_raises_with_its_reason(job, children):
    rank = job.rank(REWARDD_PLUGIN="mine=nowhere.py:f")
    ask(rank, f"signal.signal(signal.SIGCHLD, signal.{children})")
    assert "there is no file" in ask(rank)


@pytest.mark.parametrize("launcher", [(), (*REWARDD, "run", "--")], ids=["sidecar", "run"])
@pytest.mark.slow
def test_an_edited_configuration_is_reported_and_a_restart_keeps_what_was_loaded(job, tmp_path, launcher):
    (config := tmp_path / "c.yaml").write_text("rewards: {mine: 'format:wrong=-1'}")
    rank, call = job.rank(*launcher, REWARDD_CONFIG=str(config)), "reward('mine')(['a'])"
    assert ask(rank, call) == "[-1.0]"
    config.write_text("rewards: {mine: 'format:wrong=-20'}")
    assert ask(rank, call) == "[-1.0]"
    assert next(line for line in rank.stderr if "c.yaml was edited. The run keeps what it had loaded" in line)
    kill(job.sidecars())
    assert ask(rank, call) == "[-1.0]"


@pytest.mark.slow
def test_a_rank_that_joins_after_an_edit_restarts_it_with_what_was_loaded(job, tmp_path):
    (config := tmp_path / "c.yaml").write_text("rewards: {mine: 'format:wrong=-1'}")
    (first, late), call = (job.rank(REWARDD_CONFIG=str(config)) for _ in range(2)), "reward('mine')(['a'])"
    assert ask(first, call) == "[-1.0]"
    config.write_text("rewards: {mine: 'format:wrong=-20'}")
    assert ask(late, call) == "[-1.0]"
    reading = f"sandboxed(lambda completions: [len(open({job.reports()[0]['config_copy']!r}).read())])(['a'])"
    assert ask(late, reading) == "[0.0]"
    kill(job.sidecars())
    assert ask(late, call) == "[-1.0]"


@pytest.mark.slow
def test_it_uses_the_jobs_cores_and_not_those_of_the_rank_that_starts_it(job):
    cores = os.sched_getaffinity(0)
    rank = job.rank("taskset", "--cpu-list", str(min(cores)))
    assert ask(rank, "format_reward(['a']) and os.sched_getaffinity(0)") == str({min(cores)})
    assert [set(sidecar.cpu_affinity()) for sidecar in job.sidecars()] == [cores]


def test_under_slurm_the_jobs_cores_are_those_of_all_its_tasks(monkeypatch):
    monkeypatch.setenv("SLURM_CPU_BIND_LIST", "0x03,0x30")
    assert cores_of_slurm_tasks() == {0, 1, 4, 5}
