"""What scoring returns, and how several results become the one number that some trainers want."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import Any

from .spec import Spec

JUDGES = ("accuracy", "countdown", "cosine")  # the built-in rewards that say whether an answer is right
LAYOUTS = ("format", "tag_count")  # and those that look only at its wrapping
REFUSED = "the sandbox refused it"  # how a detail starts if the reward asked for what was not granted


class Status(str, Enum):
    """How an item ended. The order is that of the numbers on the wire."""

    OK = "ok"
    BAD_INPUT = "bad_input"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    CRASH = "crash"
    ERROR = "error"
    UNAVAILABLE = "unavailable"

    def __str__(self) -> str:
        return self.value


FAULTS = frozenset({Status.TIMEOUT, Status.MEMORY, Status.CRASH, Status.ERROR})


@dataclass(frozen=True)
class Result:
    """One reward's verdict on one item."""

    reward: float | None
    status: Status
    answer: str = ""
    detail: str = ""
    seconds: float = 0.0
    extras: Mapping[str, Any] = field(default_factory=dict)


class Part(IntEnum):
    """How much of a column a reward needs."""

    WHOLE = 0
    TAIL = 1
    LENGTH = 2


@dataclass(frozen=True)
class Field:
    name: str
    column: str
    optional: bool = False
    part: Part = Part.WHOLE


@dataclass(frozen=True)
class Description:
    """What the server says of a spec. rewardd.proto explains the attributes."""

    spec: Spec
    name: str
    completion_column: str
    fields: tuple[Field, ...]
    open_ended: bool
    floor: float
    builtin: bool
    takes_lists: bool

    @classmethod
    def assumed(cls, spec: Spec) -> Description:
        """Stands in for a spec that was first used during an outage."""
        return cls(spec, spec.reward, "completion", (), False, 0.0, False, False)

    @property
    def failure_value(self) -> float:
        return self.floor if self.spec.on_failure is None else self.spec.on_failure

    def number(self, result: Result) -> float:
        """The result's reward, for a trainer that cannot take None."""
        return self.floor if result.reward is None else result.reward


@dataclass(frozen=True)
class Total:
    score: float
    terms: dict[str, float]  # by the specs' labels, before weighting
    correct: bool
    answer: str
    status: Status  # the first that is not ok


def total(descriptions: Sequence[Description], results: Sequence[Result]) -> Total:
    """Sums one item's results, each times its spec's weight. The most judge-like reward says whether it is correct."""
    pairs = list(zip(descriptions, results, strict=True))
    _, verdict = min(pairs, key=lambda pair: (pair[0].name not in JUDGES, pair[0].name in LAYOUTS))
    earned = verdict.extras.get("acc", verdict.reward)
    return Total(
        score=sum(description.spec.weight * description.number(result) for description, result in pairs),
        terms={description.spec.label: description.number(result) for description, result in pairs},
        correct=verdict.status is Status.OK and isinstance(earned, int | float) and earned >= 1,
        answer=verdict.answer,
        status=next((result.status for result in results if result.status is not Status.OK), Status.OK),
    )
