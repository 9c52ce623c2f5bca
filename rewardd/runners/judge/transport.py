"""Gets questions to a served model and back, whatever they ask, and finds out whose fault a failure is.

A server's words never decide that. A harmless question does: if it fails too, the failure is the provider's.
"""

import asyncio
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import tenacity

from trainer_client.process import clock

from ...rewards.judge.questions import ChatTurn
from ..call import Broken, Call, until
from ..workers import Workers
from .apis import Api
from .endpoint import ModelEndpoint
from .entry import Judge
from .responses import NO_REPLY, Ending, ModelResponse

_FIRST_BACKOFF_SECONDS = 0.25
_LONGEST_BACKOFF_SECONDS = 8.0
_HARMLESS_SHARE = 0.75  # Of the timeout, so that a judge that hangs costs a call less than two.


class Transport:
    """What all the specs and callers of one model share: its connections, its concurrency and its pause."""

    def __init__(self, judge: Judge, on_response: Callable[[ModelResponse], None]) -> None:
        self.judge = judge
        self.endpoint = ModelEndpoint(judge, on_response)
        self.turns = Workers(judge.concurrency)
        self.last_answer = -math.inf
        self.last_failure = NO_REPLY
        self._paused_until = -math.inf

    async def send(self, api: Api, messages: Sequence[ChatTurn], timeout: float, call: Call) -> ModelResponse:
        """Tries for `timeout` seconds, which do not count the pauses that the server asks for."""
        deadline, response = clock.now() + timeout, NO_REPLY

        async def attempt() -> ModelResponse:
            nonlocal deadline, response
            while (pause := self._paused_until - (now := clock.now())) > 0:
                await asyncio.sleep(pause)
                deadline += clock.now() - now
            response = await until(deadline, self.endpoint.post(api, messages)) or response
            if response.ending is Ending.ANSWERED:
                self.last_answer = clock.now()
            elif response.ending is Ending.TRANSIENT:
                self.last_failure = response
                if (resumes := clock.now() + response.retry_after) < call.deadline:
                    self._paused_until = max(self._paused_until, resumes)
            return response

        def backoff(state: tenacity.RetryCallState) -> float:
            longest = min(_LONGEST_BACKOFF_SECONDS, timeout / 4)
            growing = tenacity.wait_random_exponential(_FIRST_BACKOFF_SECONDS, longest, min=min(0.1, longest))
            return 0 if response.retry_after else growing(state)

        def is_hopeless(state: tenacity.RetryCallState) -> bool:
            now = clock.now()
            return now + state.upcoming_sleep >= deadline or now + response.retry_after >= call.deadline

        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_result(lambda last: last.ending is Ending.TRANSIENT),
            wait=backoff,
            stop=is_hopeless,
            retry_error_callback=lambda state: response,
        )
        return await retrying(attempt)


class Inquiry:
    """The questions of one spec, from all callers. They have one template and one timeout, and so one breaker."""

    def __init__(self, transport: Transport, api: Api, timeout: float, harmless: Callable[[], list[ChatTurn]]) -> None:
        """`harmless` makes a short question of that template, which no server has a reason to refuse."""
        self._transport, self._api, self._timeout, self._harmless = transport, api, timeout, harmless
        self._control = NO_REPLY  # The latest response to the harmless question.
        self._control_began = self._control_ended = -math.inf
        self._controlling = asyncio.Lock()

    async def ask(self, messages: Sequence[ChatTurn], call: Call) -> ModelResponse:
        """The response is ANSWERED, DECLINED, or else an outage. Raises Broken if the entry or the account is at fault.

        A text is DECLINED only if it is refused twice, and the harmless question is answered after each refusal.
        """
        transport = self._transport
        if self._is_in_doubt:
            async with self._controlling:  # Nothing new is sent to a server that may be down.
                pass
        if self._is_down and self._control_ended > call.began and self._control_began > transport.last_answer:
            return self._control  # The breaker is open for the calls that were under way.
        for _ in range(2):
            began = clock.now()
            response = self._usable(await transport.send(self._api, messages, self._timeout, call))
            if response.ending is not Ending.REJECTED:
                if response.ending is not Ending.ANSWERED and not response.retry_after and self._is_in_doubt:
                    await self.ask_harmless(began, call)
                return response
            if (control := await self.ask_harmless(clock.now(), call)).reason:  # It failed, or was cut off as well.
                return control
        return replace(response, ending=Ending.DECLINED)

    @property
    def _is_in_doubt(self) -> bool:
        """Whether the server has given no answer for a while, to anyone."""
        return clock.now() - self._transport.last_answer > self._timeout / 2

    @property
    def _is_down(self) -> bool:
        return self._control.ending is not Ending.ANSWERED

    async def ask_harmless(self, since: float, call: Call) -> ModelResponse:
        """Its response, from after that time. The questions that wait together share one."""
        async with self._controlling:
            if self._control_began < since and not (self._is_down and self._control_ended >= since):
                began, timeout = clock.now(), _HARMLESS_SHARE * self._timeout
                for pause in (0, _FIRST_BACKOFF_SECONDS):  # A refusal that passes must not end the run.
                    await asyncio.sleep(pause)
                    response = await self._transport.send(self._api, self._harmless(), timeout, call)
                    if response.ending is not Ending.REJECTED:
                        break
                if response.ending is Ending.REJECTED:
                    reason = f"even a short, plain question is rejected, since {response.reason}"
                    response = replace(response, ending=Ending.MISCONFIGURED, reason=reason)
                self._control, self._control_began, self._control_ended = self._usable(response), began, clock.now()
            return self._control

    def _usable(self, response: ModelResponse) -> ModelResponse:
        if response.ending is not Ending.MISCONFIGURED:
            return response
        said = f": {self._transport.endpoint.quote(response.content)}" if response.content else ""
        cure = response.cure or "Check its model, key and parameters, its account, and the size of its context"
        raise Broken(f"The judge {self._transport.judge.name!r} cannot be used: {response.reason}{said}. {cure}.")
