"""What a reward, and a subprocess of it, cannot do. Every target here is made by the test."""

import os
import socket
import subprocess
import sys

import pytest

from tests.harness import Server, column, items, plugin
from trainer_client.contract.results import REFUSED

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the layers are Linux's")

# The interpreter may lie in root's home, so the ordinary user keeps the one capability that lets it read there.
AS_NOBODY = """
import ctypes, os, sys
libc = ctypes.CDLL(None)
for folder in (os.environ["TMPDIR"], os.path.dirname(os.environ["TMPDIR"])): os.chown(folder, 65534, 65534)
libc.prctl(8, 1, 0, 0, 0)  # keep capabilities
os.setgid(65534), os.setuid(65534)
assert not libc.capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)(4, 4, 4))
assert not libc.prctl(47, 2, 2, 0, 0)  # make CAP_DAC_READ_SEARCH ambient
os.execv(sys.executable, [sys.executable, "-m", "rewardd", *sys.argv[1:]])
"""


@pytest.fixture(scope="module", params=["this user", "nobody"] if os.getuid() == 0 else ["this user"])
def confined(request):
    options = {"command": [sys.executable, "-c", AS_NOBODY]} if request.param == "nobody" else {}
    with Server(plugin("act"), env={"CLOUD_SECRET": "hunter2", "REWARDD_TOKEN": "opensesame"}, **options) as server:
        yield server


def act(server, completion):
    with server.client(token="opensesame") as client:
        return column(client, items(completion, "1"), "act")[0]  # A call whose items are all refused would raise.


@pytest.fixture
def victim(confined):
    """A file that the service's user owns."""
    path = confined.folder / "checkpoint"
    path.write_text("weights")
    os.chown(path, confined.process.uids().real, -1)
    return path


def test_start_up_names_the_layers(confined):
    assert "Confinement active: rlimits, no capabilities, Landlock, no signals, seccomp." in confined.log


@pytest.mark.parametrize("way", ["write", "remove", "truncate", "chmod", "touch", "move", "chmod_through_a_link"])
def test_files_outside_the_scratch_folder_cannot_be_changed(confined, victim, way):
    before = victim.stat()
    assert "PermissionError" in act(confined, f"{way} {victim}").detail
    assert victim.stat() == before


@pytest.mark.parametrize(
    "way", ["write", "remove", "truncate", "chmod", "touch", "move", "database", "connect_unix", "signal"]
)
def test_a_refusal_that_is_caught_is_still_reported(confined, victim, way):
    result = act(confined, f"carefully {way} {confined.process.pid if way == 'signal' else victim}")
    assert (result.reward, result.status, result.reason) == (0, "error", REFUSED)


def test_so_is_one_in_a_subprocess_or_one_that_ends_in_a_timeout(confined, victim):
    with confined.client(token="opensesame") as client:
        rows = items(f"in_a_fork write {victim}", "1", f"again_and_again write {victim}")
        results = column(client, rows, "act:timeout=0.5")
    assert [(result.status, result.reason) for result in results] == [
        ("error", REFUSED),
        ("ok", ""),
        ("timeout", REFUSED),
    ]


def test_its_own_files_are_its_own_to_change(confined):
    result = act(confined, "copy_files")
    assert (result.reward, result.detail) == (1, "")


@pytest.mark.parametrize("command", ["echo x >", "rm", "chmod 777", "mv -t $TMPDIR"])
def test_a_subprocess_is_confined_too(confined, victim, command):
    assert act(confined, "shell cd $TMPDIR && echo x > mine && rm mine").reward == 0
    assert act(confined, f"shell {command} {victim}").reward > 0
    assert victim.read_text() == "weights"


def test_there_is_no_network(confined):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert "PermissionError" in act(confined, f"connect {listener.getsockname()[1]}").detail


def test_other_processes_cannot_be_signalled(confined):
    with subprocess.Popen(["sleep", "100"], user=confined.process.uids().real) as bystander:
        try:
            assert "PermissionError" in act(confined, f"signal {bystander.pid}").detail
            assert act(confined, f"shell kill {bystander.pid}").reward > 0
            assert bystander.poll() is None
        finally:
            bystander.kill()


def test_the_servers_variables_are_out_of_reach(confined):
    assert [act(confined, f"variable {name}").reward for name in ("PATH", "CLOUD_SECRET")] == [1, 0]
    assert "PermissionError" in act(confined, f"read /proc/{confined.process.pid}/environ").detail


def test_a_child_has_no_capabilities_and_no_socket_but_its_own(confined):
    assert act(confined, "shell grep -q 'CapEff:.0000000000000000' /proc/self/status").reward == 0
    # The reward counts them: seen from outside, a spare that was just forked may not have confined itself yet.
    assert act(confined, "sockets").reward == 1


def test_the_token_file_cannot_be_read_but_its_neighbours_can(serve, tmp_path):
    (tmp_path / "token").write_text("opensesame\n")
    (tmp_path / "data").write_text("abc")
    server = serve(plugin("act"), f"--token-file={tmp_path}/token")
    assert "PermissionError" in act(server, f"read {tmp_path}/token").detail
    assert act(server, f"read {tmp_path}/data").reward == 3


def test_the_words_after_a_plugin_grant_what_they_name_and_no_more(serve, tmp_path):
    granted = plugin("act", f",env=JUDGE_KEY,writable={tmp_path}/logs,network=true")
    server = serve(granted, env={"JUDGE_KEY": "k", "CLOUD_SECRET": "s"})
    assert [act(server, f"variable {name}").reward for name in ("JUDGE_KEY", "CLOUD_SECRET")] == [1, 0]
    refused, granted = (act(server, f"getenv {name}") for name in ("CLOUD_SECRET", "JUDGE_KEY"))
    assert (refused.status, granted.reward) == ("error", 1)
    assert "env='CLOUD_SECRET'" in refused.detail
    assert [act(server, f"write {tmp_path}/{name}").status for name in ("logs/a", "a")] == ["ok", "error"]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert act(server, f"connect {listener.getsockname()[1]}").reward == 1
    assert "PermissionError" in act(server, f"connect_unix {tmp_path}/socket").detail
