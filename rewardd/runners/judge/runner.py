"""The runner for `judge` and `reward_model`."""

import asyncio
import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from trainer_client.contract.batches import Batch
from trainer_client.contract.results import Result, Status
from trainer_client.process import clock

from ...rewards.judge.criteria import Criterion
from ...rewards.judge.questions import Question
from ...rewards.judge.reward import Asking
from ...rewards.judge.verdicts import VerdictFormat
from ...rewards.options import PassFail
from ..call import Call, all_of
from ..seam import Runner, clip
from .grading import result_of
from .responses import ModelResponse
from .transport import Inquiry, Transport

_CHARS_PER_TOKEN = 4  # For a server that reports no usage.
_MOST_UNJUDGED_IN_A_ROW = 32


@dataclass
class _Waiting:
    """An item whose questions are on their way."""

    place: int
    read: Result
    criteria: Sequence[Criterion]
    questions: Sequence[Question]
    unanswered: int


@dataclass(eq=False)
class JudgeRunner:
    """Has the sandbox say what to ask about each item, since the server never parses a completion, and then asks."""

    reader: Runner
    options: PassFail
    template: str | None
    verdict: VerdictFormat
    transport: Transport
    inquiry: Inquiry
    _unjudged_in_a_row: int = 0

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        if call.dry:
            return await self.reader.run(batch, call, results)
        read: list[Result | None] = [None] * len(batch)
        await self.reader.run(batch, call, read)
        askers: defaultdict[Question, list[_Waiting]] = defaultdict(list)
        for place, result in enumerate(read):
            if result and result.status is Status.OK and result.reward is None:
                questions = (asking := msgspec.convert(result.extras, Asking)).questions
                item = _Waiting(place, result, asking.criteria, questions, len(questions))
                for question in questions:
                    askers[question].append(item)
            elif result:
                results[place] = result
        remote, queue = f"the judge {self.transport.judge.name!r}", iter(askers)
        responses: dict[Question, ModelResponse] = {}
        failures: list[str] = []

        async def lane() -> None:
            for question in queue:
                responses[question] = await call.once((self, question), functools.partial(self._ask, question, call))
                for item in askers[question]:
                    item.unanswered -= 1
                    if not item.unanswered:
                        finish(item)

        def finish(item: _Waiting) -> None:
            result = results[item.place] = self._result(item, [responses[question] for question in item.questions])
            if result.status is Status.UNAVAILABLE:
                self._unjudged_in_a_row += 1
                failures.append(result.detail)
            elif result.extras:  # A declined text has none. It does not tell us whether the judge gives verdicts.
                self._unjudged_in_a_row = 0
                call.asked(remote)

        try:
            await all_of(lane() for _ in range(min(len(askers), self.transport.turns.count)))
            if failures and call.remotes.get(remote) != "":
                call.asked(remote, failures[-1] if await self._is_out(call) else "")
        except asyncio.CancelledError:
            call.asked(remote, failures[-1] if failures else self.transport.last_failure.reason)
            raise

    async def _ask(self, question: Question, call: Call) -> ModelResponse:
        async with self.transport.turns.turn(call.caller, long=False):
            began, messages = clock.now(), question.messages(self.transport.judge.system, self.template)
            response = await self.inquiry.ask(messages, call)
        if not response.prompt_tokens:
            read, written = sum(len(message["content"]) for message in messages), len(response.content)
            response = replace(
                response, prompt_tokens=read // _CHARS_PER_TOKEN, completion_tokens=written // _CHARS_PER_TOKEN
            )
        return replace(response, seconds=clock.now() - began)

    async def _is_out(self, call: Call) -> bool:
        """A few texts without a verdict are no outage, unless the harmless question gets none either."""
        if self._unjudged_in_a_row >= _MOST_UNJUDGED_IN_A_ROW:
            return True
        harmless = await self.inquiry.ask_harmless(call.began, call)
        return result_of([harmless], (), self.verdict, self.transport.endpoint.quote).reward is None

    def _result(self, item: _Waiting, responses: Sequence[ModelResponse]) -> Result:
        result = result_of(responses, item.criteria, self.verdict, self.transport.endpoint.quote)
        return replace(
            result,
            reward=None if result.reward is None else self.options.scaled(result.reward),
            answer=item.read.answer,
            detail=clip(result.detail),
            seconds=item.read.seconds + max(response.seconds for response in responses),
        )
