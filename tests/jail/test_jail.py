"""The jail, as a service uses it. tests/integration/test_jail.py has every kernel with every user."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from rewardd.jail.header import HeaderCache
from rewardd.jail.packages import Packages
from rewardd.kernel import folders
from tests.harness import column, items, rewardd
from tests.jail import escapes, places
from trainer_client import SpecError, UnavailableError

ROW = items("<answer>print(1)</answer>", tests={"inputs": [""], "outputs": ["1"]})


def test_no_escape_works_through_code(server):
    assert escapes.not_held(server) == {}


@pytest.mark.parametrize(("place", "user"), [("no Landlock", places.USERS[-1]), ("no namespaces", "this user")])
@pytest.mark.slow
def test_either_way_to_hide_files_is_enough(serve, monkeypatch, place, user):
    monkeypatch.setenv("REWARDD_TOKEN", "token")  # Another user may run code only with one.
    server = serve("--memory-mb=200", command=places.command(place, user))
    assert escapes.not_held(server, "run") == {}


@pytest.mark.parametrize(("place", "cure"), [("neither", "lsm=landlock"), ("no seccomp", "Install libseccomp")])
@pytest.mark.slow
def test_code_refuses_to_run_unconfined_and_names_the_cure(serve, place, cure):
    with serve(command=places.command(place)).client() as client:
        with pytest.raises(SpecError, match=cure):
            client.score(ROW, ["code"])
        with pytest.raises(UnavailableError, match=cure):
            client.run("print(1)")
        assert column(client, items(r"\boxed{1}", solution="1"), "accuracy")[0].reward == 1


def test_the_proof_notices_a_file_that_can_be_read():
    leaky = """
import pathlib
from rewardd.jail import jail, packages, process
jail.Jail(process.Layout(packages.Packages.of(), folders=(pathlib.Path(jail.__file__).parent,))).prove()"""
    ran = subprocess.run([sys.executable, "-c", leaky], capture_output=True, text=True)
    assert "JailUnavailable: the jail failed its proof: a program could read" in ran.stderr


def test_a_cleaner_during_the_proof_is_no_verdict_on_the_machine():
    cleaned = """
import os
from rewardd.jail import jail, packages, process, proof
prove, once = proof.prove, [os.rmdir]
def after_a_cleaner(start, folder):
    while once:
        once.pop()(folder)
    prove(start, folder)
proof.prove = after_a_cleaner
made = jail.Jail(process.Layout(packages.Packages.of()))
try:
    made.prove()
except Exception as error:
    print(type(error).__name__)
made.prove()
made.close()"""
    ran = subprocess.run([sys.executable, "-c", cleaned], capture_output=True, text=True)
    assert (ran.stdout, ran.returncode) == ("Disturbed\n", 0), ran.stderr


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


def test_a_package_that_is_not_installed_stops_the_service_at_start():
    ran = rewardd("serve", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--packages=pandas,yaml")
    assert ran.returncode and "names yaml, which is not installed. Write PyYAML" in ran.stderr


def test_heavy_packages_are_imported_beforehand_only_for_programs_that_name_them():
    packages = Packages.of(["pandas"])
    assert {"pandas", "dateutil", "sympy"} <= packages.places.keys() and "msgspec" not in packages.places
    assert packages.preloads("print('pandas are bears')") == ()
    assert packages.preloads("from sympy import solve") == ("sympy",)
    assert "pandas" in packages.preloads("import os, pandas as pd")


def test_a_folder_is_removed_though_it_is_closed_and_no_link_in_it_is_followed(tmp_path):
    (kept := tmp_path / "kept").mkdir()
    (kept / "file").touch()
    (inner := tmp_path / "scratch" / "closed").mkdir(parents=True)
    for link in (inner / "link", tmp_path / "link"):
        link.symlink_to(kept)
    for closed in (inner, inner.parent):
        closed.chmod(0)
    dropping = "from rewardd.kernel import folders, libc; import sys; libc.drop_capabilities()\n"
    removing = "for path in sys.argv[1:]: folders.remove(path)"
    subprocess.run([sys.executable, "-c", dropping + removing, "scratch", "link", ""], cwd=tmp_path, check=True)
    assert sorted(os.listdir(tmp_path)) == ["kept", "link"] and os.listdir(kept) == ["file"]


def test_a_cache_that_was_deleted_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cache = HeaderCache("all.h", [sys.executable])
    assert [cache.renew(), cache.renew()] == [True, False]
    folders.remove(str(cache.folder))
    assert HeaderCache("all.h", [sys.executable]).renew() and cache.renew()


def test_a_folder_of_any_depth_is_emptied(tmp_path):
    here = os.open(tmp_path, os.O_RDONLY)
    for _ in range(1200):
        os.mkdir("deep", dir_fd=here)
        os.close(os.open("file", os.O_CREAT, dir_fd=here))
        below = os.open("deep", os.O_RDONLY, dir_fd=here)
        os.close(here)
        here = below
    os.close(here)
    folders.empty(str(tmp_path))
    assert not list(tmp_path.iterdir())
