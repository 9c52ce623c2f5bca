"""The soak's plugins."""

import tempfile

from tests import plugins


def act(completion: str) -> object:
    """Like the tests' `act`, with SCRATCH for the one folder to which it may write."""
    return plugins.act(completion.replace("SCRATCH", tempfile.gettempdir()))


async def wait(completion: str) -> object:
    """The same, as a function that waits."""
    return act(completion)
