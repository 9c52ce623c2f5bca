"""The last hour of each reward, in memory, for the status page."""

from __future__ import annotations

import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from trainer_client.contract.results import Result, Status

STEP_SECONDS = 5
STEPS = 720


@dataclass
class Step:
    number: int  # the time, in steps
    items: int = 0
    seconds: float = 0.0
    rewarded: int = 0
    reward: float = 0.0


@dataclass
class History:
    steps: deque[Step] = field(default_factory=lambda: deque(maxlen=STEPS))
    statuses: Counter[Status] = field(default_factory=Counter)  # since the start

    def add(self, results: Sequence[Result]) -> None:
        number = int(time.time() // STEP_SECONDS)
        if not self.steps or self.steps[-1].number != number:
            self.steps.append(Step(number))
        step = self.steps[-1]
        rewards = [result.reward for result in results if result.reward is not None]
        step.items += len(results)
        step.seconds += sum([result.seconds for result in results])
        step.rewarded += len(rewards)
        step.reward += sum(rewards)
        self.statuses.update([result.status for result in results])
