"""The stated limits, which the client and the server both keep to."""

MIB = 2**20

COMPLETION_BYTES = 4 * MIB
FIELDS_BYTES = 16 * MIB  # an item's other columns, as JSON
REQUEST_BYTES = 64 * MIB
REQUEST_ITEMS = 16_384
REQUEST_REWARDS = 32
TEXT_CHARS = 200  # `answer` and `detail`: verl keeps them in a fixed-width array
CALL_SECONDS = 238.0  # so that a call is back within 240 s, well before NCCL's watchdog at 600 s
