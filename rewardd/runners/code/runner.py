"""The runner for `code`. It reads each problem once, and tests each distinct program once."""

import asyncio
import contextlib
import os
from collections import defaultdict
from dataclasses import dataclass, replace

from trainer_client.contract.batches import NULL, Batch, LargeValue, Value, anonymous_file
from trainer_client.contract.results import OUT_OF_TIME, Result, Status

from ...jail.errors import JailUnavailable, NoCompiler
from ...rewards.code.options import CodeOptions
from ..call import Broken, Call, all_of
from ..seam import clip
from . import messages
from .processes import Graders
from .turns import Errand

_LEAST_PROBLEM_BYTES = 2**19  # A parked problem also holds a descriptor.
# A program that is still running at the call's deadline gets the floor, so a hang cannot earn None.
_UNFINISHED = Result(None, Status.TIMEOUT, detail=f"{OUT_OF_TIME} before the program had finished", reason=OUT_OF_TIME)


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
        for place, found in zip(places, answer if isinstance(answer, list) else [answer] * len(places), strict=True):
            if isinstance(found, str):
                programs[found].append(place)
            else:
                results[place] = _result(found, "", errand.seconds / len(places))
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
            if untried == {program}:
                size = max(os.fstat(packed).st_size, _LEAST_PROBLEM_BYTES)
                if self.graders.problems.admit(room, size, call.workers.count):
                    room.close()
            untried.discard(program)

        async def grade(program: str, places: list[int]) -> None:
            errand = Errand(self.graders, call, lambda: tried(program))
            answer: messages.Answer = _UNFINISHED
            try:
                answer = await errand.ask(messages.Grade(program, self.options, self.timeout), [packed])
            finally:
                for place in places if errand.started else ():
                    results[place] = _result(answer, program, errand.seconds)

        try:
            await all_of(grade(*pair) for pair in programs.items())
        finally:
            self.graders.problems.leave(room)


def _text(text: str) -> str:
    """A lone surrogate can be neither compiled nor written to a file."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _result(answer: messages.Answer, program: str, seconds: float) -> Result:
    if isinstance(answer, JailUnavailable):
        raise Broken(f"code can no longer confine programs: {answer}")
    if isinstance(answer, NoCompiler):
        raise Broken(f"code cannot run this row: {answer}")
    if not isinstance(answer, Result):
        answer = Result(None, Status.CRASH, detail=str(answer), reason="its grader crashed")
    return replace(answer, answer=clip(program.strip()), detail=clip(answer.detail), seconds=seconds)
