"""Runs scripts, compiled programs and sessions' cells. A fault of the service raises: it is no program's error."""

import asyncio
import contextlib
import dataclasses
import functools
import logging
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from cachetools import LRUCache
from prometheus_client import CollectorRegistry

from trainer_client.analytics.tool_health import ToolHealth
from trainer_client.contract.errors import SpecError
from trainer_client.contract.execution import Execution, ExecutionStatus
from trainer_client.contract.limits import MIB
from trainer_client.process import clock

from ..jail.errors import CompileError, CompileTimeout, Disturbed, JailUnavailable, NoCompiler
from ..jail.jails import COMPILE_SECONDS, Jails
from ..jail.languages import LANGUAGES, ProgramLanguage, language_named
from ..jail.watch import OnTick
from ..kernel.libc import LINUX
from ..runners.call import Broken
from ..runners.workers import Workers
from ..throttle import Throttle
from . import cells
from .metrics import Eviction, ToolMetrics
from .pacing import Pacer
from .programs import Interpreter, Submission, run_native
from .sessions import CellSession, SessionTable

T = TypeVar("T")

log = logging.getLogger(__name__)

_ATTEMPTS = 10  # A program can kill nothing, so only the kernel, when memory runs out, or an operator uses these up.
_SWEEP_SECONDS = 5.0
_KEPT_BUILDS, _KEPT_BUILD_BYTES = 64, 2 * MIB
_KEPT_CELL_SECONDS = 15.0


@dataclass(frozen=True)
class Build:
    """What came of compiling. There is no executable if it failed."""

    executable: bytes | None
    seconds: float
    message: str = ""
    timed_out: bool = False


def language_of(name: str) -> ProgramLanguage:
    if not (language := language_named(name)):
        raise SpecError(f"The language {name[:40]!r} cannot be run. Use {' or '.join(n.name for n in LANGUAGES)}.")
    return language


class Executor:
    """One for each service. It starts no process until the first call."""

    def __init__(
        self, workers: Workers, registry: CollectorRegistry, packages: Sequence[str], memory_mb: int, sessions_mb: int
    ) -> None:
        self.memory_bytes = memory_mb * MIB
        self._jails, self._pacer = Jails(packages, own_group=True), Pacer(workers)
        self._metrics = ToolMetrics(registry)
        self._log = Throttle(lambda line: log.error("%s", line))
        self._health = ToolHealth(lambda message: log.warning("%s", message))
        self._sessions = SessionTable(sessions_mb * MIB, self._metrics)
        self._builds: LRUCache[tuple[str, str, float], asyncio.Task[Build]] = LRUCache(_KEPT_BUILDS)
        self._cells: dict[tuple[str, str], asyncio.Task[tuple[Execution, str]]] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._spawn(self._sweep())

    @property
    def pending(self) -> int:
        return len(self._tasks)

    async def run(
        self, submission: Submission, caller: str, compile_seconds: float = COMPILE_SECONDS
    ) -> tuple[Execution, Build | None]:
        """Runs a script, or a cell that has no session."""
        return await self._spawn(self._observed(submission, self._run(submission, caller, compile_seconds)))

    async def run_cell(self, submission: Submission, caller: str, session: str, cell_id: str) -> tuple[Execution, str]:
        """Also returns the name of the session's process. A cell runs once, to its end, even if its caller goes."""
        key = session, cell_id
        if not (cell_id and (task := self._cells.get(key))):
            task = self._cells[key] = self._spawn(self._observed(submission, self._cell(submission, caller, session)))
            task.add_done_callback(functools.partial(self._forget_cell, key))
        return await asyncio.shield(task)

    async def end_session(self, session: str) -> None:
        await self._sessions.end(session)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.to_thread(self._pacer.close)
        await asyncio.to_thread(self._jails.close)

    async def _run(self, submission: Submission, caller: str, compile_seconds: float) -> tuple[Execution, Build | None]:
        def run_python(on_tick: OnTick) -> Execution:
            jail = self._jails.python([cells.__name__], submission.code)
            with contextlib.closing(Interpreter(jail, submission.memory_bytes)) as interpreter:
                return interpreter.run(submission, on_tick)

        if not submission.language.compiled:
            return await self._work(caller, run_python), None
        build = await asyncio.shield(self._build(submission, caller, compile_seconds))
        if build.executable is None:
            return Execution(ExecutionStatus.COMPILE_ERROR, stderr=build.message, exit_code=1), build
        run = functools.partial(run_native, self._jails.native(), build.executable, submission)
        return await self._work(caller, run), build

    async def _cell(self, submission: Submission, caller: str, name: str) -> tuple[Execution, str]:
        async with self._sessions.in_turn(name) as session:
            return await self._work(caller, functools.partial(self._next_cell, session, submission))

    def _next_cell(self, session: CellSession, submission: Submission, on_tick: OnTick) -> tuple[Execution, str]:
        # Any later cell may want a heavy package, and it is shared between sessions only if it came before the fork.
        interpreter = session.interpreter or Interpreter(self._jails.python([cells.__name__], None), self.memory_bytes)
        restarted = session.used and not session.interpreter
        session.interpreter = None
        try:
            execution = interpreter.run(submission, on_tick)
            session.used = True
            if interpreter.rest():
                session.interpreter, session.held_bytes = interpreter, interpreter.child.held_bytes()
        finally:
            if not session.interpreter:
                interpreter.close()
                self._metrics.count_eviction(Eviction.DIED)
        return dataclasses.replace(execution, restarted=restarted), interpreter.life

    def _build(self, submission: Submission, caller: str, seconds: float) -> asyncio.Task[Build]:
        """verl sends a program once for each of its tests, so recent builds are kept."""
        key = submission.language.name, submission.code, seconds

        def build(on_tick: OnTick) -> Build:
            began = clock.now()
            try:
                with self._jails.compile(submission.language, submission.code, on_tick, seconds) as executable:
                    return Build(executable.read(), clock.now() - began)
            except CompileError as error:
                return Build(None, clock.now() - began, str(error), isinstance(error, CompileTimeout))

        def forget_unless_small(task: asyncio.Task[Build]) -> None:
            if task.cancelled() or task.exception() or len(task.result().executable or b"") > _KEPT_BUILD_BYTES:
                self._builds.pop(key, None)

        if key not in self._builds:
            self._builds[key] = self._spawn(self._work(caller, build))
            self._builds[key].add_done_callback(forget_unless_small)
        return self._builds[key]

    def _forget_cell(self, key: tuple[str, str], task: asyncio.Task[tuple[Execution, str]]) -> None:
        """An answer is kept for a while, in case the connection broke under it."""
        seconds = 0 if task.cancelled() or task.exception() else _KEPT_CELL_SECONDS
        asyncio.get_running_loop().call_later(seconds, self._cells.pop, key, None)

    async def _work(self, caller: str, work: Callable[[OnTick], T]) -> T:
        if not LINUX:
            raise Broken("Running code needs Linux. Run the service there, or in a virtual machine.")
        for _ in range(_ATTEMPTS):
            try:
                return await self._pacer.run(caller, work)
            except Disturbed as error:
                cause = str(error)
            except JailUnavailable as error:
                raise Broken(f"Code is never run unconfined, and {error}") from None
            except (NoCompiler, OSError) as error:
                raise Broken(f"The code cannot be run: {error}") from None
        raise Broken(f"The code was started {_ATTEMPTS} times, and each time {cause}. Is the node out of memory?")

    async def _observed(self, submission: Submission, work: Awaitable[tuple[Execution, T]]) -> tuple[Execution, T]:
        began = clock.now()
        try:
            execution, more = await work
        except Broken as error:
            self._log.line(str(error))
            self._metrics.count_call(submission.language, None, clock.now() - began)
            raise
        self._metrics.count_call(submission.language, execution.status, clock.now() - began)
        self._health.observe(execution)
        return execution, more

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            self._sessions.evict()

    def _spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task
