"""What a training rank imports. Everything public is listed here, or is in `verl` or `swift` beside this file.

A completion's way to its verdict: `trl` → `client` → `items` → `connection` → rewardd.server.rpc →
rewardd.server.scoring → rewardd.sandbox.pool → rewardd.sandbox.child → rewardd.programs → rewardd.rewards.
"""

from .client import Client
from .contract.errors import AccessError, ColumnError, RewarddError, SpecError, UnavailableError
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
