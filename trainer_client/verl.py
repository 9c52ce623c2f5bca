"""The reward functions for verl. Name this module as `pkg://trainer_client.verl`, or give this file's path."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from trainer_client.samples import Specs, VerlSample  # It is absolute, since verl may load this file alone.

__all__ = ["compute_score", "compute_score_sync"]


async def compute_score(
    data_source: str | None = None,
    solution_str: str = "",
    ground_truth: Any = None,
    extra_info: Mapping[str, Any] | None = None,
    *,
    address: str | None = None,
    reward: Specs | Mapping[str, Specs] = "accuracy",
    **_: Any,
) -> dict[str, Any]:
    """Scores one sample. Calls that are made at the same time go to the service as one batch."""
    return await VerlSample(data_source, solution_str, ground_truth, extra_info, address, reward).score_in_company()


def compute_score_sync(
    data_source: str | None = None,
    solution_str: str = "",
    ground_truth: Any = None,
    extra_info: Mapping[str, Any] | None = None,
    *,
    address: str | None = None,
    reward: Specs | Mapping[str, Specs] = "accuracy",
    **_: Any,
) -> dict[str, Any]:
    """The same for verl up to 0.6.1 and for its `remote` manager, which do not await a reward function."""
    return VerlSample(data_source, solution_str, ground_truth, extra_info, address, reward).score()
