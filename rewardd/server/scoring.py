"""Scores one request: its items become jobs for the sandbox, and the outcomes become results."""

from __future__ import annotations

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from trainer_client import limits
from trainer_client.errors import RewarddError, SpecError
from trainer_client.items import Item, Request, within_limits
from trainer_client.results import FAULTS, Description, Result, Status

from ..programs.binding import Binding
from ..programs.grades import Grade, clip
from ..sandbox.handles import Keeper
from ..sandbox.job import Job, Task
from ..sandbox.messages import Outcome
from ..sandbox.pool import Pool
from .catalog import Catalog, Reward
from .observer import Observer

_JOURNAL = msgspec.json.Decoder(Outcome[list[Grade]])
_OUT_OF_TIME = "the call's time ran out before this item"


class Stopping(RewarddError):
    """The service takes no new calls."""


@dataclass
class _Share:
    """One keeper's part of a request. It gets only its own bindings: it could not make sense of another's."""

    bindings: list[Binding] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    places: list[tuple[int, Sequence[int]]] = field(default_factory=list)  # by task: its reward, and its items


class Scorer:
    def __init__(self, pool: Pool, catalog: Catalog, observer: Observer, timeout: float) -> None:
        self.catalog = catalog
        self.serving = False
        self._pool, self._observer, self._timeout = pool, observer, timeout
        self._calls = 0

    async def describe(self, specs: Sequence[str]) -> list[Reward]:
        if not self.serving:
            raise Stopping("The service is starting or stopping. Try again.")
        if not 0 < len(specs) <= limits.REQUEST_REWARDS:
            raise SpecError(f"A call takes 1 to {limits.REQUEST_REWARDS} rewards, not {len(specs)}.")
        return [await self.catalog.resolve(spec) for spec in specs]

    async def score(self, request: Request, caller: str, seconds: float) -> list[list[Result]]:
        """Returns the results by spec, within `seconds`."""
        began = time.monotonic()
        if len(request.items) > limits.REQUEST_ITEMS:
            raise SpecError(f"A call takes at most {limits.REQUEST_ITEMS:,} items. Split the batch.")
        self._calls += 1
        try:
            rewards = await self.describe(request.specs)
            items = [within_limits(item) for item in request.items]
            columns = await self._run(rewards, items, request.shared_json, caller, began + seconds)
        finally:
            self._calls -= 1
        if not request.trial:
            descriptions = [reward.description for reward in rewards]
            self._observer.call(descriptions, items, columns, time.monotonic() - began)
        return columns

    async def drain(self) -> None:
        """Refuses new calls, and waits for those in flight, each of which has its own deadline."""
        self.serving = False
        while self._calls:
            await asyncio.sleep(0.02)

    async def _run(
        self, rewards: list[Reward], items: list[Item], shared_json: str, caller: str, deadline: float
    ) -> list[list[Result]]:
        sendable = [index for index, item in enumerate(items) if not item.refusal]
        sent = [item[:3] for item in items]
        sizes = [len(item.completion) + len(item.fields_json) for item in items]
        # The rewards of one keeper share a job, and so their children.
        shares: defaultdict[Keeper, _Share] = defaultdict(_Share)
        for position, reward in enumerate(rewards if sendable else ()):
            share = shares[reward.keeper]
            number = len(share.bindings)
            share.bindings.append(reward.binding)
            timeout = reward.description.spec.timeout or self._timeout
            if reward.description.takes_lists and reward.binding.options.get("batch"):
                share.tasks.append(Task((number, [sent[index] for index in sendable]), timeout, sum(sizes)))
                share.places.append((position, sendable))
            else:
                share.tasks += [Task((number, (sent[index],)), timeout, sizes[index]) for index in sendable]
                share.places += [(position, (index,)) for index in sendable]
        jobs = [Job(keeper, (share.bindings, shared_json), share.tasks, _JOURNAL) for keeper, share in shares.items()]
        await self._pool.run(caller, jobs, deadline)

        columns = []
        for reward in rewards:
            missed = _result(reward.description, Grade(Status.UNAVAILABLE, detail=_OUT_OF_TIME), 0.0)
            columns.append([_refusal(reward.description, item.refusal) if item.refusal else missed for item in items])
        for job, share in zip(jobs, shares.values(), strict=True):
            for outcome, (position, indexes) in zip(job.outcomes, share.places, strict=True):
                if outcome and outcome.status:
                    description, seconds = rewards[position].description, outcome.seconds / len(indexes)
                    grades = outcome.value or [Grade(outcome.status)] * len(indexes)
                    for index, grade in zip(indexes, grades, strict=False):
                        grade.detail = grade.detail or clip(outcome.detail)
                        columns[position][index] = _result(description, grade, seconds)
        return columns


def _refusal(description: Description, refusal: Result) -> Result:
    status = Status.BAD_INPUT if refusal.status is Status.BAD_INPUT else Status.ERROR
    return _result(description, Grade(status, detail=clip(refusal.detail)), 0.0)


def _result(description: Description, grade: Grade, seconds: float) -> Result:
    """The failure contract: a fault gets the floor, so that a policy gains nothing by stalling its grader."""
    reward = grade.reward
    if reward is None:
        reward = description.failure_value if grade.status in FAULTS else description.spec.ungraded
    extras = json.loads(grade.extras_json) if grade.extras_json else {}
    return Result(reward, grade.status, grade.answer, grade.detail, seconds, extras)
