"""Older kernels, imitated by a seccomp filter that refuses what each of them lacks."""

import subprocess
import sys

import pytest

from tests.harness import Server, after, column, items, plugin
from trainer_client import SpecError, sandboxed
from trainer_client.contract.results import REFUSED

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the layers are Linux's")

NO_SCOPES = "refuse(errno.E2BIG, 444, Arg(1, GT, 16))"
NO_LANDLOCK = "refuse(errno.ENOSYS, 444)"
NO_NAMESPACES = "refuse(errno.EPERM, 'unshare')"
NO_LISTENER = "refuse(errno.EINVAL, 'seccomp', Arg(1, MASKED_EQ, 8, 8))"
NO_SECCOMP = "refuse(errno.ENOSYS, 'seccomp'); refuse(errno.EINVAL, 'prctl', Arg(0, EQ, 22))"
KERNELS = {"6.1": [NO_SCOPES], "5.10": [NO_LANDLOCK], "4.18": [NO_LANDLOCK, NO_LISTENER]}


def without(*refusals, flags=()):
    lines = [
        "import errno; from pyseccomp import *; calls = SyscallFilter(ALLOW)",
        "refuse = lambda code, *rule: calls.add_rule(ERRNO(code), *rule)",
        *refusals,
        "calls.load()",
    ]
    return Server(*flags, "--timeout=30", "--memory-mb=200", command=after("\n".join(lines)))


@pytest.fixture(scope="module", params=KERNELS)
def kernel(request):
    return request.param


@pytest.fixture(scope="module")
def token(tmp_path_factory):
    (path := tmp_path_factory.mktemp("secrets") / "token").write_text("opensesame")
    return path


@pytest.fixture(scope="module")
def old(kernel, gates, token):
    flags = plugin("act", f",writable={gates}"), f"--token-file={token}"
    with without(*KERNELS[kernel], flags=flags) as server:
        yield server


def act(server, *completions):
    with server.client(token="opensesame") as client:
        return column(client, items(*completions, "1"), "act")[:-1]


@pytest.mark.parametrize("way", ["time_out_a_subprocess", "terminate_a_pool", "kill_a_group", "use_a_manager"])
def test_a_function_can_end_its_own_subprocesses(old, way):
    [result] = act(old, way)
    assert (result.reward, result.detail) == (1, "")


def test_so_can_a_program_that_it_runs_from_linux_5_5(old, kernel):
    [result] = act(old, "shell sleep 9 >&- 2>&- & kill $!")
    assert (result.reward == 0) == (kernel != "4.18")


def test_limiting_a_subprocess_works_or_is_reported(old, kernel):
    [result] = act(old, "carefully limit_a_subprocess_and_end_it_by_descriptor")
    assert (result.reward, result.reason) == ((0, REFUSED) if kernel == "4.18" else (1, ""))


def test_other_processes_stay_out_of_reach(old):
    with subprocess.Popen(["sleep", "100"], start_new_session=True) as bystander:
        try:
            for target in (bystander.pid, -bystander.pid):
                direct, by_shell = act(old, f"signal {target}", f"shell kill -15 {target}")
                assert "PermissionError" in direct.detail
                assert by_shell.reward > 0
            others = act(old, f"signal_by_descriptor {bystander.pid}", f"limit {bystander.pid}")
            assert [result.status for result in others] == ["error"] * 2
            assert bystander.poll() is None
        finally:
            bystander.kill()


def test_faults_are_contained_and_stacks_are_not_memory(old):
    results = act(old, "fpe", "abort", "eat_shared", "start_threads 128 8", "start_threads 8 64")
    assert [result.status for result in results] == ["crash", "crash", "memory", "ok", "ok"]
    assert "SIGFPE" in results[0].detail


def test_copying_a_file_with_its_mode_works_or_is_reported(old, kernel):
    [result] = act(old, "carefully copy_files")
    assert (result.reward, result.reason) == ((0, REFUSED) if kernel == "4.18" else (1, ""))


def test_files_are_safe_without_landlock_too_and_nothing_warns(old, gates, token, tmp_path, caplog):
    (victim := tmp_path / "checkpoint").write_text("weights")
    ways = [f"{way} {victim}" for way in ("write", "carefully remove", "truncate", "move", "chmod")]
    assert {(result.status, result.reason) for result in act(old, *ways)} == {("error", REFUSED)}
    assert act(old, f"shell rm -f {victim}")[0].reward > 0
    assert victim.read_text() == "weights"
    assert [result.reward for result in act(old, f"read {victim}", f"write {gates}/own", "use_scratch")] == [7, 7, 1]
    assert "PermissionError" in act(old, f"read {token}")[0].detail
    assert "layers" not in caplog.text


def test_with_nothing_to_protect_files_a_function_raises_and_names_the_way_out(tmp_path):
    with without(NO_LANDLOCK, NO_NAMESPACES, flags=[f"--listen=unix:{tmp_path}/s"]) as server:
        assert column(server.client(), items("a", solution="a"), "match")[0].reward == 1
        with pytest.raises(SpecError, match="--allow-unconfined"):
            sandboxed(lambda completions: [1], client=server.client())(["a"])


def test_unconfined_the_rank_is_told_once_and_faults_are_still_contained(caplog):
    with without(NO_LANDLOCK, NO_NAMESPACES, NO_SECCOMP, flags=[plugin("act"), "--allow-unconfined"]) as server:
        with server.client() as client:
            for spec in ("act", "act:timeout=9"):
                assert [result.status for result in column(client, items("2", "segv"), spec)] == ["ok", "crash"]
        assert "Confinement missing: seccomp" in server.log
    [warning] = caplog.messages
    assert all(f"{layer} (" in warning for layer in ("Landlock", "read-only mounts", "no signals", "seccomp"))
