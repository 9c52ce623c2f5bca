"""Plugins for the tests of combinations."""

import time
from pathlib import Path


def toxic(completion):
    return 1 / 0 if "very rude" in completion else float("rude" in completion)


def signed(completion, table=0):
    """Each `table` is another function, as far as its values go."""
    return int(completion)


def picky(completion):
    return 1 / 0 if "Mute" in completion else 1 if "Paris" in completion else -1


def held(completion, path):
    """It ends once the file is there."""
    while not Path(path).exists():
        time.sleep(0.01)
    return 1


def opens(completion, path):
    Path(path).touch()
    return 1


def batch_size(completions):
    return [len(completions)] * len(completions)
