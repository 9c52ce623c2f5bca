"""Puts one batch's questions to a judge: takes turns, tries again, and keeps each question's deadline."""

from __future__ import annotations

import asyncio
import math
import random
from dataclasses import replace

from trainer_client.process import clock

from ..call import Broken, until
from .endpoint import NO_REPLY, Endpoint, Outcome, Response

_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 8.0


class Inquiry:
    """What the questions of one batch learn from each other about the judge's state."""

    def __init__(self, name: str, endpoint: Endpoint, timeout: float, harmless: str) -> None:
        """`harmless` is a short question that no server has a reason to decline."""
        self._name, self._endpoint, self._timeout, self._harmless = name, endpoint, timeout, harmless
        self._last_answer = self._down_since = -math.inf
        self._control: Response | None = None
        self._control_lock = asyncio.Lock()
        self.latest_failure = NO_REPLY

    async def ask(self, text: str) -> Response:
        """The response is ANSWERED, DECLINED, or else an outage. Raises Broken if the entry is at fault."""
        response = await self._persist(text)
        if response.outcome is Outcome.REJECTED:
            response = await self._blame(response)
        if response.outcome is Outcome.MISCONFIGURED:
            raise Broken(f"The judge {self._name!r} cannot be used: {response.detail}.")
        return response

    async def _blame(self, rejection: Response) -> Response:
        """A harmless question shows whether the text was at fault. A floor for every item would hide a bad entry."""
        async with self._control_lock:
            self._control = control = self._control or await self._persist(self._harmless)
        if control.outcome in (Outcome.REJECTED, Outcome.DECLINED):
            reason = f"even a short, plain question is rejected. Check its model, key and parameters ({control.reason})"
            return replace(control, outcome=Outcome.MISCONFIGURED, reason=reason)
        return replace(rejection, outcome=Outcome.DECLINED) if control.outcome is Outcome.ANSWERED else control

    async def _persist(self, text: str) -> Response:
        began = clock.now()
        deadline, pause = began + self._timeout, _FIRST_PAUSE_SECONDS
        response = NO_REPLY
        while True:
            response = await until(deadline, self._endpoint.ask(text)) or response
            if response.outcome is not Outcome.TRANSIENT:
                if response is not NO_REPLY:
                    self._last_answer = clock.now()
                return response
            self.latest_failure = response
            # Once a question has failed for its whole time and none was answered, the rest are tried only once.
            # Otherwise a judge that is down would hold every step for as long as a call may last.
            if self._down_since > self._last_answer:
                return response
            wait = max(response.retry_after, pause * random.uniform(0.5, 1))
            if clock.now() + wait >= deadline:
                if self._last_answer < began and clock.now() - began > self._timeout / 2:
                    self._down_since = clock.now()
                return response
            await asyncio.sleep(wait)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS, self._timeout / 4)
