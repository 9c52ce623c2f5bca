"""The countdown recipe, with a reward that hangs on some replies and another that dies of SIGFPE on others."""

import os
import signal
import sys

import countdown
import recipe

from trainer_client import sandboxed


def hangs(completion):
    while "6/2" in completion and "7-3" in completion:
        pass
    return 0.0


def dies(completion):
    if "2+3" in completion and "2*3" in completion:
        signal.raise_signal(signal.SIGFPE)
    return 0.0


recipe.train(
    countdown.prompted, countdown.tiny_rows, countdown.tiny_model, [sandboxed(hangs, timeout=0.3), sandboxed(dies)]
)
# The service ends with the job, and Prometheus needs it for one more scrape.
if os.environ["RANK"] == "0":
    sys.stdin.read()
