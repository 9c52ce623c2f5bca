import contextlib
import os
import signal
import subprocess
import sys

import psutil
import pytest

from rewardd.hosting.launch import running
from rewardd.settings import Settings
from tests.harness import REWARDD, ROOT, alive, rewardd, wait_until
from trainer_client import Client

RANK = """
import os, signal, sys
from trainer_client import accuracy_reward
signal.signal(signal.SIGUSR1, lambda *_: sys.exit(40 + int(accuracy_reward(["1"], solution=["1"])[0])))
print(os.environ["REWARDD_ADDRESS"], accuracy_reward(["1"], solution=["1"]), flush=True)
signal.pause()
"""


@pytest.mark.slow
def test_it_serves_restarts_its_service_passes_on_signals_and_the_exit_code_and_stops():
    process = psutil.Popen(
        [*REWARDD, "run", "--workers=1", "--", sys.executable, "-c", RANK], stdout=subprocess.PIPE, text=True
    )
    address, score = process.stdout.readline().split()
    assert (address[:5], score) == ("unix:", "[1.0]")

    def services():
        with contextlib.suppress(psutil.NoSuchProcess):  # it died while it was looked at
            return [child for child in process.children() if "serve" in child.cmdline()]
        return []

    [first] = services()
    first.kill()
    second = wait_until(lambda: [service for service in services() if service != first])
    process.send_signal(signal.SIGUSR1)
    assert process.wait(60) == 41
    assert not alive(second)
    assert not os.path.exists(address[5:])


def test_the_service_of_score_and_check_opens_no_port():
    before = set(psutil.Process().children())
    with running(Settings(workers=1), quiet=True) as service, Client(service.address) as client:
        assert client.score([{"completion": "a"}], "format")[0]["format"].status == "ok"
        [process] = set(psutil.Process().children()) - before
        assert process.net_connections("inet") == []


@pytest.mark.slow
def test_a_command_that_dies_of_a_signal_or_does_not_exist():
    assert rewardd("run", "--", "sh", "-c", "kill -SEGV $$").returncode == 128 + signal.SIGSEGV
    done = rewardd("run", "--", "no-such-launcher")
    assert done.returncode == 127
    assert "Cannot run 'no-such-launcher'" in done.stderr


def test_the_exit_code_is_passed_on_under_a_launcher_that_ignores_its_children():
    done = rewardd("run", "--", "sh", "-c", "exit 7", preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    assert done.returncode == 7


def test_the_demo_prints_the_table_that_the_readme_shows():
    printed = subprocess.check_output([sys.executable, ROOT / "examples/demo.py"], text=True)
    table = "\n".join(line.rstrip() for line in printed.rstrip().splitlines())
    assert table.count("\n") == 9 and table in (ROOT / "README.md").read_text()
