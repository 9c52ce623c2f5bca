"""The jail, as a service uses it. tests/integration/test_code.py has every kernel with every user."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import column, items
from tests.jail import escapes, places
from trainer_client import SpecError

ROW = items("<answer>print(1)</answer>", tests={"inputs": [""], "outputs": ["1"]})


def test_every_escape_works_outside_a_jail(tmp_path):
    with escapes.made_targets(tmp_path / "targets", os.getuid()) as targets:
        programs = escapes.programs(targets)
        if os.getuid():  # Yama lets an ordinary user trace only its own descendants.
            del programs["tracing"]
        printed = {
            name: subprocess.run([sys.executable, "-S", "-c", code], capture_output=True, input=b"").stdout
            for name, code in programs.items()
        }
    assert [name for name, output in printed.items() if output.split() != [b"began", b"escaped"]] == []


def test_no_escape_works_in_the_jail(server):
    assert escapes.not_held(server) == {}


@pytest.mark.parametrize(("place", "user"), [("no Landlock", places.USERS[-1]), ("no namespaces", "this user")])
def test_either_way_to_hide_files_is_enough(serve, place, user):
    server = serve(command=places.command(place, user))
    assert escapes.not_held(server) == {}
    assert "passed its proof without" in server.log


@pytest.mark.parametrize(("place", "cure"), [("neither", "lsm=landlock"), ("no seccomp", "Install libseccomp")])
def test_code_refuses_to_run_unconfined_and_names_the_cure(serve, place, cure):
    with serve(command=places.command(place)).client() as client:
        with pytest.raises(SpecError, match=cure):
            client.score(ROW, ["code"])
        assert column(client, items(r"\boxed{1}", solution="1"), "accuracy")[0].reward == 1


def test_the_proof_notices_a_file_that_can_be_read():
    leaky = """
import pathlib
from rewardd.jail import jail, packages, process
jail.Jail(process.Layout(packages.Packages.of(), folders=(pathlib.Path(jail.__file__).parent,))).prove()"""
    ran = subprocess.run([sys.executable, "-c", leaky], capture_output=True, text=True)
    assert "JailUnavailable: the jail failed its proof: a program could read" in ran.stderr


def test_a_fork_server_has_no_capabilities_and_gains_none(server, client):
    assert column(client, ROW, "code")[0].reward == 1
    jails = [process for process in server.descendants() if "rewardd.jail" in " ".join(process.cmdline())]
    assert jails
    for jail in jails:
        status = dict(line.split(":\t", 1) for line in Path(f"/proc/{jail.pid}/status").read_text().splitlines())
        assert (int(status["CapPrm"], 16), status["NoNewPrivs"], status["Seccomp"]) == (0, "1", "2")
        assert "CLOUD_SECRET" not in jail.environ()


def test_a_program_has_only_its_folders_variables_a_fixed_hash_and_only_its_three_descriptors(client):
    program = "import os\nprint(*sorted(os.environ), hash('a'), [n for n in range(99) if is_open(n)] == [0, 1, 2])"
    is_open = "def is_open(n):\n try: return os.fstat(n)\n except OSError: return False\n"
    seeded = subprocess.check_output([sys.executable, "-c", "print(hash('a'))"], env={"PYTHONHASHSEED": "0"}, text=True)
    row = items(f"```\n{is_open}{program}\n```", tests={"inputs": [""], "outputs": [f"HOME TMPDIR {seeded} True"]})
    assert column(client, row, "code")[0].detail == ""
