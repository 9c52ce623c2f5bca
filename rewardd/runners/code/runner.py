"""The runner for `code`. It reads each problem once, and tests each distinct program once."""

from __future__ import annotations

import asyncio
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from trainer_client.contract.batches import NULL, Batch, LargeValue, Value, anonymous_file
from trainer_client.contract.results import MISSING, UNUSABLE, Result, Status
from trainer_client.process import clock

from ...rewards.code.options import CodeOptions
from ...rewards.code.outcome import Outcome
from ..call import Broken, Call, all_of
from ..seam import clip
from . import messages
from .processes import Graders


@dataclass(frozen=True)
class CodeRunner:
    """Hands the work to graders' processes, each for one turn at the CPU. It parses neither tests nor completions."""

    graders: Graders
    options: CodeOptions
    timeout: float

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        problems: dict[tuple[Value | None, ...], list[int]] = defaultdict(list)
        for place, values in enumerate(zip(*batch.columns.values(), strict=True)):
            problems[values].append(place)
        # A problem that has been read takes memory, so only enough are to keep the workers busy.
        room = asyncio.Semaphore(call.workers.count + 1)

        async def in_turn(places: list[int]) -> None:
            async with room:
                packed = anonymous_file("problem")
                try:
                    await self._run_problem(batch, places, packed, call, results)
                finally:
                    os.close(packed)

        try:
            await all_of(map(in_turn, problems.values()))
        except OSError as error:
            raise Broken(f"code cannot start a grader: {error}. See the service's limits.") from None

    async def _run_problem(
        self, batch: Batch, places: list[int], packed: int, call: Call, results: list[Result | None]
    ) -> None:
        values = {
            name: value for name, column in batch.columns.items() if (value := column[places[0]]) and value != NULL
        }
        request = messages.Read(
            self.options,
            {name: v if isinstance(v, str) else messages.LargeColumn(v.is_text) for name, v in values.items()},
            [(_text(batch.completions[at]), (thought := batch.reasonings[at]) and _text(thought)) for at in places],
        )
        large = [value.descriptor for value in values.values() if isinstance(value, LargeValue)]
        answer, seconds = await self._ask(call, request, [packed, *large])
        if not isinstance(answer, messages.Programs):
            for place in places:
                results[place] = _trouble(answer, seconds)
            return
        programs = defaultdict(list)
        for place, found in zip(places, answer.found, strict=True):
            if isinstance(found, Outcome):
                results[place] = self._result(found, "", seconds / len(places))
            else:
                programs[found].append(place)

        async def grade(program: str, places: list[int]) -> None:
            options = self.options
            rules = messages.Rules(
                options.credit == "share", options.cpu_seconds or 6, self.timeout, options.memory_mb or 1024
            )
            answer, seconds = await self._ask(call, messages.Grade(program, rules), [packed])
            if isinstance(answer, messages.Graded):
                result = self._result(answer.outcome, program, seconds)
            else:
                result = _trouble(answer, seconds)
            for place in places:
                results[place] = result

        await all_of(grade(*pair) for pair in programs.items())

    async def _ask(
        self, call: Call, request: messages.Request, descriptors: Sequence[int]
    ) -> tuple[messages.Answer, float]:
        async with call.worker(self):
            began = clock.now()
            return await self.graders.ask(request, descriptors), clock.now() - began

    def _result(self, outcome: Outcome, program: str, seconds: float) -> Result:
        result = outcome.result(share=self.options.credit == "share")
        reward = self.options.scaled(result.reward or 0.0)
        return replace(result, reward=reward, answer=clip(program.strip()), detail=clip(result.detail), seconds=seconds)


def _text(text: str) -> str:
    """MessagePack refuses lone surrogates."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _trouble(answer: messages.Answer, seconds: float) -> Result:
    match answer:
        case messages.BadTests(detail, missing):
            return Result(None, Status.BAD_INPUT, detail=clip(detail), reason=MISSING if missing else UNUSABLE)
        case messages.Killed(detail) | messages.Crashed(detail):
            return Result(None, Status.CRASH, detail=clip(detail), seconds=seconds, reason="its grader crashed")
        case messages.NoJail(detail):
            raise Broken(f"code can no longer confine programs: {detail}")
    raise AssertionError(answer)
