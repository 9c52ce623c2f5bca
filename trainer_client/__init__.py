"""What a training rank imports. Everything public is listed here, or is in `verl`, `swift` or `tools`.

A completion's way to its verdict:

    trl, swift, verl      turn a trainer's call into rows
    client                finds out the framing, and counts outages
    contract.requests     cuts the rows into requests, with the columns that `contract.selection` picks
    connection            sends them through `contract.wire`, waits out restarts, and may start a `sidecar`
    rewardd.server.rpc    takes them, and `rewardd.server.scoring` passes them to `rewardd.runners.seam`

The service also imports `contract` (specs, items, results, limits and the wire), `analytics` (what results say about a
run), `process` (the clock and the token), and the parts of `sidecar` that start a service.
"""

from .client import Client
from .contract.errors import AccessError, ColumnError, RewarddError, SpecError, UnavailableError
from .contract.execution import Execution
from .contract.results import Result, Status
from .trl import async_reward, code_reward, countdown_reward, format_reward, reward, sandboxed
from .trl_rewards import (
    accuracy_reward,
    get_cosine_scaled_reward,
    get_repetition_penalty_reward,
    get_soft_overlong_punishment,
    reasoning_accuracy_reward,
    think_format_reward,
)

__all__ = [
    "AccessError",
    "Client",
    "ColumnError",
    "Execution",
    "Result",
    "RewarddError",
    "SpecError",
    "Status",
    "UnavailableError",
    "accuracy_reward",
    "async_reward",
    "code_reward",
    "countdown_reward",
    "format_reward",
    "get_cosine_scaled_reward",
    "get_repetition_penalty_reward",
    "get_soft_overlong_punishment",
    "reasoning_accuracy_reward",
    "reward",
    "sandboxed",
    "think_format_reward",
]
