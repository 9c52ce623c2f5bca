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
        with open("sample", "w") as file:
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
