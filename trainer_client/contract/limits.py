"""The stated limits, which the client and the server both keep to."""

MIB = 2**20

COMPLETION_BYTES = 4 * MIB
NESTING = 100  # The levels of lists and objects in a completion's messages.
COLUMNS_BYTES = 16 * MIB  # The columns that one reward reads of one item, as JSON.
LARGE_COLUMNS_BYTES = 256 * MIB  # The same, for a reward with a large field.
REQUEST_BYTES = 64 * MIB
STREAM_BYTES = 768 * MIB  # The large values of one request.
REQUEST_ITEMS = 16_384
REQUEST_REWARDS = 32
TEXT_CHARS = 200  # `answer` and `detail` are cut to this, because verl keeps them in a fixed-width array.
CALL_SECONDS = 540.0  # The default. NCCL's watchdog fires at 600 s, and the ranks do not start their calls together.


def working_seconds(allowed: float) -> float:
    """The service answers a little before a call's deadline, so that finished items keep their scores."""
    return allowed - min(3, allowed / 4)
