"""The soak's plugin."""

import tempfile

from tests import plugins


def act(completion: str) -> object:
    """Like the tests' `act`, with SCRATCH for the one folder to which it may write."""
    return plugins.act(completion.replace("SCRATCH", tempfile.gettempdir()))
