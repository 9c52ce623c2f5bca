"""The runner for `code`. It reads each problem once, and tests each distinct program once."""

import asyncio
import contextlib
import os
from collections import defaultdict
from dataclasses import dataclass, replace

from trainer_client.contract.batches import NULL, Batch, LargeValue, Value, anonymous_file
from trainer_client.contract.results import MISSING, OUT_OF_TIME, UNUSABLE, Result, Status

from ...rewards.code.options import CodeOptions
from ...rewards.code.outcome import MISSING_PACKAGE, Grading
from ..call import Broken, Call, all_of
from ..seam import clip
from . import messages
from .processes import Graders
from .turns import Errand

_LEAST_PROBLEM_BYTES = 2**19  # A parked problem also holds a descriptor.


@dataclass(frozen=True)
class CodeRunner:
    """Hands the work to graders' processes. It parses neither tests nor completions."""

    graders: Graders
    options: CodeOptions
    timeout: float

    async def run(self, batch: Batch, call: Call, results: list[Result | None]) -> None:
        problems: dict[tuple[Value | None, ...], list[int]] = defaultdict(list)
        for place, values in enumerate(zip(*batch.columns.values(), strict=True)):
            problems[values].append(place)

        async def new_room() -> asyncio.Semaphore:
            """A problem that has been read takes memory, so only enough are to keep the workers busy."""
            return asyncio.Semaphore(call.workers.count + 1)

        room = await call.once(Graders, new_room)

        async def in_turn(places: list[int]) -> None:
            await room.acquire()
            with contextlib.ExitStack() as held:
                held.callback(room.release)
                with open(anonymous_file("problem"), "rb", buffering=0) as packed:
                    programs = await self._read(batch, places, packed.fileno(), call, results)
                    await self._grade_all(programs, packed.fileno(), held, call, results)

        # Programs that may sleep go first, so that they do it while the others work.
        ordered = sorted(
            problems.values(), key=lambda places: all("sleep(" not in batch.completions[at] for at in places)
        )
        try:
            await all_of(map(in_turn, ordered))
        except OSError as error:
            raise Broken(f"code cannot start a grader: {error}. See the service's limits.") from None

    async def _read(
        self, batch: Batch, places: list[int], packed: int, call: Call, results: list[Result | None]
    ) -> dict[str, list[int]]:
        """Returns the places of each program, and fills in the results of the places that have none."""
        values = {
            name: value for name, column in batch.columns.items() if (value := column[places[0]]) and value != NULL
        }
        request = messages.ReadProblem(
            self.options,
            {name: v if isinstance(v, str) else messages.LargeColumn(v.is_text) for name, v in values.items()},
            [(_text(batch.completions[at]), (thought := batch.reasonings[at]) and _text(thought)) for at in places],
        )
        large = [value.descriptor for value in values.values() if isinstance(value, LargeValue)]
        errand = Errand(self.graders, call)
        answer = await errand.ask(request, [packed, *large])
        programs = defaultdict(list)
        for number, place in enumerate(places):
            if not isinstance(answer, messages.Programs):
                results[place] = _trouble(answer, errand.seconds)
            elif isinstance(found := answer.found[number], Grading):
                results[place] = self._result(found, "", errand.seconds / len(places))
            else:
                programs[found].append(place)
        return programs

    async def _grade_all(
        self,
        programs: dict[str, list[int]],
        packed: int,
        room: contextlib.ExitStack,
        call: Call,
        results: list[Result | None],
    ) -> None:
        """Once every program has had its first turn, the problem is parked, and gives its `room` to the next."""
        untried = set(programs)

        def tried(program: str) -> None:
            untried.remove(program)
            size = max(os.fstat(packed).st_size, _LEAST_PROBLEM_BYTES)
            if not untried and self.graders.problems.admit(room, size, call.workers.count):
                room.close()

        async def grade(program: str, places: list[int]) -> None:
            errand, result = Errand(self.graders, call, lambda: tried(program)), None
            try:
                answer = await errand.ask(messages.Grade(program, self.options, self.timeout), [packed])
                if isinstance(answer, messages.Graded):
                    result = self._result(answer.grading, program, errand.seconds)
                else:
                    result = _trouble(answer, errand.seconds)
            finally:
                # A program that is still running at the call's deadline gets the floor, so a hang cannot earn None.
                for place in places if errand.started else ():
                    results[place] = result or _unfinished(program, errand.seconds)

        try:
            await all_of(grade(*pair) for pair in programs.items())
        finally:
            self.graders.problems.leave(room)

    def _result(self, grading: Grading, program: str, seconds: float) -> Result:
        result = grading.result(share=self.options.credit == "share")
        reward = self.options.scaled(result.reward or 0.0)
        return replace(result, reward=reward, answer=clip(program.strip()), detail=clip(result.detail), seconds=seconds)


def _text(text: str) -> str:
    """MessagePack refuses lone surrogates."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _unfinished(program: str, seconds: float) -> Result:
    detail = f"{OUT_OF_TIME} before the program had finished"
    return Result(None, Status.TIMEOUT, clip(program.strip()), detail, seconds, reason=OUT_OF_TIME)


def _trouble(answer: messages.Answer, seconds: float) -> Result:
    match answer:
        case messages.BadTests(detail, missing, package):
            extras = {MISSING_PACKAGE: package} if package else {}
            reason = MISSING if missing else UNUSABLE
            return Result(None, Status.BAD_INPUT, detail=clip(detail), extras=extras, reason=reason)
        case messages.Killed(detail) | messages.Crashed(detail):
            return Result(None, Status.CRASH, detail=clip(detail), seconds=seconds, reason="its grader crashed")
        case messages.NoJail(detail):
            raise Broken(f"code can no longer confine programs: {detail}")
        case messages.NoToolchain(detail):
            raise Broken(f"code cannot run this row: {detail}")
    raise AssertionError(answer)
