"""What scoring returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any


class Status(str, Enum):
    """How an item ended. The order is that of the numbers on the wire."""

    OK = "ok"
    BAD_INPUT = "bad_input"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    CRASH = "crash"
    ERROR = "error"
    UNAVAILABLE = "unavailable"
    SKIPPED = "skipped"

    def __str__(self) -> str:
        return self.value


FAULTS = frozenset({Status.TIMEOUT, Status.MEMORY, Status.CRASH, Status.ERROR})

# The reasons that more than one part of rewardd gives or looks for.
REFUSED = "the sandbox refused it"
MISSING = "a field is null or missing"
UNUSABLE = "a field cannot be used"
OUT_OF_TIME = "the call's time ran out"


@dataclass(frozen=True)
class Result:
    """What one reward says of one item."""

    reward: float | None
    status: Status = Status.OK
    answer: str = ""  # The text that was read as the answer.
    detail: str = ""  # Why it earned nothing, with the values that show it.
    seconds: float = 0.0
    extras: Mapping[str, Any] = field(default_factory=dict)
    reason: str = ""  # The same as a short fixed phrase, which can be counted.
    correct: bool | None = None  # None where the reward does not say, or could not find out.
    parts: Mapping[str, Result] = field(default_factory=dict)  # The results inside a combination, by their specs.
    case: str = ""  # The key of the route's case that the item took.
