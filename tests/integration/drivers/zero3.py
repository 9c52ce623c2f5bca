"""The math recipe, with a reward of the user's own that hangs on some answers and dies of SIGFPE on others."""

import signal

import recipe
import solve_math

from trainer_client import sandboxed


def fragile(completions, **kwargs):
    text = completions[0][0]["content"]
    while "{1}" in text and "{2}" in text:
        pass
    if "{3}" in text:
        signal.raise_signal(signal.SIGFPE)
    return [0.1] * len(completions)


recipe.train(solve_math.prompted, solve_math.tiny_rows, solve_math.tiny_model, [sandboxed(fragile, timeout=0.3)])
