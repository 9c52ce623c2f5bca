"""The variables that fork servers, and so rewards, may see."""

import os

from trainer_client.process.variables import is_inherited


def scrub_environment() -> None:
    """Leaves this process only the variables that a fork server may see. Call it before any thread starts.

    Clearing them in the fork server would leave them in its /proc/PID/environ, and `spawn` takes no environment.
    """
    for name in list(os.environ):
        if not is_inherited(name):
            del os.environ[name]
    # The hash seed is fixed because sympy's answers can follow the order of a set. Libraries get one thread each
    # because a fork keeps only the thread that made it.
    os.environ.update(PYTHONHASHSEED="0", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
