"""A training job for the tests. Each rank is a real process that evaluates the lines it is sent."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil

from tests.harness import alive, family, kill, own, wait_until

RANK = r"""
import os, signal, sys, time
from trainer_client import *
from trainer_client.contract import limits
def score():
    return accuracy_reward([r"\boxed{1}", "2"], solution=["1", "1"])
def fork():
    if not (pid := os.fork()):
        os.closerange(0, 3)
        time.sleep(100)
    return pid
@sandboxed
def writes(completions):
    try:
        with open(os.path.join(os.environ["TMPDIR"], "sample"), "w") as file:
            return [file.write(completions[0])]
    except OSError:
        return [0]
for line in sys.stdin:
    try:
        print(repr(eval(line)), flush=True)
    except RewarddError as error:
        print(repr(error), flush=True)
"""
SCORES = "[1.0, 0.0]"

FORKS = ("after a close", "in flight")
_FORKING_RANK = """
import os, signal, sys, threading
from trainer_client import Client
client, in_flight, rounds = Client(sys.argv[1]), sys.argv[2] == "in flight", int(sys.argv[3])
def score():
    return client.score([{"completion": "<think>a</think><answer>b</answer>"}], "format")[0]["format"].reward == 1
def keep_scoring():
    while score():
        pass
    os._exit(1)
score()
if in_flight:
    threading.Thread(target=keep_scoring, daemon=True).start()
failed = 0
for round in range(rounds):
    if not in_flight:
        failed += not score()
        client.close()
    if not (pid := os.fork()):
        signal.alarm(10)
        os._exit(not score() if in_flight or round % 10 == 0 else 0)
    failed += os.waitpid(pid, 0)[1] != 0
print(failed, flush=True)
os._exit(0)
"""


def forks_that_failed(server, when, rounds):
    """The rank is a process of its own, because no signal can end a hang in gRPC's fork handler, and a kill can."""
    command = [sys.executable, "-c", _FORKING_RANK, server.address, when, str(rounds)]
    return int(subprocess.check_output(command, timeout=60 + rounds / 4))


class Job:
    """Ranks with one temporary folder, and so with one sidecar."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.ranks = []

    def rank(self, *launcher, **variables):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        environment = {**os.environ, "TMPDIR": str(self.folder), **variables}
        command = [*launcher, sys.executable, "-c", RANK]
        self.ranks.append(psutil.Popen(command, env=environment, text=True, bufsize=1, **pipes))
        return self.ranks[-1]

    def reports(self):
        return [json.loads(path.read_text()) for path in self.folder.glob("*/*.json")]

    def sidecars(self):
        return own([psutil.Process(report["pid"]) for report in self.reports() if psutil.pid_exists(report["pid"])])

    def close(self):
        """Kills the ranks, and checks that all else goes by itself."""
        members = [member for root in (*self.ranks, *self.sidecars()) for member in family(root)]
        kill(self.ranks)
        for rank in self.ranks:
            rank.stdin.close()  # This ends a rank that its launcher has left behind.
        wait_until(lambda: not alive(members), 10)


def tell(rank, line):
    print(line, file=rank.stdin)


def answer(rank):
    return rank.stdout.readline().strip()


def ask(rank, line="score()"):
    tell(rank, line)
    return answer(rank)
