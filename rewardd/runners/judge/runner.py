"""The runner for `judge`, and the owner of the judges' connections."""

from __future__ import annotations

import asyncio
import functools
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from trainer_client.contract.batches import Batch
from trainer_client.contract.errors import SpecError
from trainer_client.contract.results import Result, Status
from trainer_client.contract.spec import unknown
from trainer_client.process import clock

from ...rewards.judge.questions import Question
from ...rewards.judge.reward import ADDRESSES_THE_JUDGE, JudgeOptions
from ...rewards.judge.verdicts import verdict_of
from ..call import Call, all_of
from ..seam import Reward, Runner, clip
from ..workers import Workers
from .endpoint import Endpoint, Outcome, Response
from .entry import Judge
from .inquiry import Inquiry

_NO_VERDICT = "the judge's reply does not end with a verdict"


@dataclass(frozen=True, kw_only=True)
class JudgeRunner:
    """Has the sandbox find each item's question, since the server never parses a completion, and then asks."""

    reader: Runner
    options: JudgeOptions
    judge: Judge
    endpoint: Endpoint
    in_flight: Workers
    timeout: float

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        read: list[Result | None] = [None] * len(batch)
        await self.reader.run(batch, call, read)
        template = self.judge.template
        askers: defaultdict[Question, list[tuple[int, Result]]] = defaultdict(list)
        for place, result in enumerate(read):
            if not result or result.status is not Status.OK or result.reward is not None:
                results[place] = result
                continue
            question = Question(**result.extras)
            if template and not question.rubric and question.closes(template):
                results[place] = replace(self._graded(0, ADDRESSES_THE_JUDGE), answer=result.answer)
            else:
                askers[question].append((place, result))

        harmless = Question("What is 1 + 1?", "2", "2", "It says 2." if self.options.rubric else "")
        inquiry = Inquiry(self.judge.name, self.endpoint, self.timeout, harmless.text(template))
        waiting = iter(askers)

        async def lane() -> None:
            for question in waiting:
                judged = await self._judged(question, inquiry, call)
                for place, item in askers[question]:
                    results[place] = replace(judged, answer=item.answer, seconds=item.seconds + judged.seconds)

        await all_of(lane() for _ in range(min(len(askers), self.in_flight.count)))

    async def _judged(self, question: Question, inquiry: Inquiry, call: Call) -> Result:
        remote = f"the judge {self.judge.name!r}"
        async with self.in_flight.turn(call.caller, None):
            began = clock.now()
            try:
                response = await inquiry.ask(question.text(self.judge.template))
            except asyncio.CancelledError:
                call.asked(remote, inquiry.latest_failure.detail)
                raise
        result = self._result(response)
        if response.outcome is not Outcome.DECLINED:  # That shows neither that it can judge nor that it cannot.
            call.asked(remote, result.detail if result.status is Status.UNAVAILABLE else "")
        return replace(result, seconds=clock.now() - began)

    def _result(self, response: Response) -> Result:
        if response.outcome is Outcome.DECLINED:  # With no reward for it, a policy could escape a low one at will.
            return self._graded(0, response.reason, response.quote)
        if response.outcome is Outcome.ANSWERED:
            by_rubric = bool(self.options.rubric)
            if (value := verdict_of(response.content, self.judge.verdict, by_rubric=by_rubric)) is not None:
                reason = "the judge gave less than full marks" if by_rubric else "the judge said no"
                return self._graded(value, reason, response.quote)
            response = replace(response, reason=_NO_VERDICT)
        return Result(None, Status.UNAVAILABLE, detail=clip(response.detail), reason=response.reason)

    def _graded(self, value: float, reason: str, quote: str = "") -> Result:
        if value >= 1:
            return Result(self.options.scaled(value), correct=True)
        detail = clip(f"{reason}: {quote}" if quote else reason)
        return Result(self.options.scaled(value), detail=detail, reason=reason, correct=False)


class Judges:
    """The configuration's judges. All specs and callers share each one's connections and its `concurrency`."""

    def __init__(self, judges: Mapping[str, Judge], on_response: Callable[[str, Response], None]) -> None:
        self._judges = judges
        self._endpoints = {name: Endpoint(each, functools.partial(on_response, name)) for name, each in judges.items()}
        self._in_flight = {name: Workers(each.concurrency) for name, each in judges.items()}

    def reward(self, reading: Reward, options: JudgeOptions) -> Reward:
        """`reading` runs the definition's function in the sandbox."""
        name, spec = options.using, reading.description.spec
        if not self._judges:
            raise SpecError(f"{spec.text!r} needs a judge. Declare {name!r} under `judges` in the --config file.")
        if not (judge := self._judges.get(name)):
            raise unknown("judge", name, self._judges)
        needed = "{rubric}" if options.rubric else "{gold}"
        if judge.template and needed not in judge.template:
            raise SpecError(f"{spec.text!r} needs {needed} in the template of {name!r}. Add it, or use another judge.")
        runner = JudgeRunner(
            reader=reading.runner,
            options=options,
            judge=judge,
            endpoint=self._endpoints[name],
            in_flight=self._in_flight[name],
            timeout=spec.timeout or judge.timeout,
        )
        return replace(reading, runner=runner)

    async def close(self) -> None:
        for endpoint in self._endpoints.values():
            await endpoint.close()
