"""SandboxFusion's routes. Its clients cannot send a header, so the routes lie under a secret path."""

import asyncio
import logging
import re
import secrets
import socket
from collections.abc import Mapping

import msgspec
from aiohttp import web

from trainer_client.contract.errors import SpecError
from trainer_client.contract.execution import TIMEOUT_SECONDS, Execution, ExecutionStatus, checked_seconds, sendable
from trainer_client.contract.limits import MIB, REQUEST_BYTES

from ..execution.executor import Build, Executor, language_of
from ..execution.programs import Submission
from ..runners.call import Broken
from ..settings import SettingsError
from ..throttle import Throttle
from .executions import admit
from .scoring import Overloaded, Scorer, Stopping

log = logging.getLogger(__name__)

KEY_VARIABLE = "REWARDD_RUN_CODE_KEY"
_SPARE_SECONDS = 8.0  # verl waits for both timeouts and 10 s more. It then fails the test, unless it has had a 504.
_RETRY_SECONDS = 10.0
_MOST_MEMORY_MB = 2**16

_Outcome = tuple[Execution, Build | None]


class _Body(msgspec.Struct):
    code: str
    language: str = "python"
    stdin: str | None = None
    compile_timeout: float = TIMEOUT_SECONDS
    run_timeout: float = TIMEOUT_SECONDS
    memory_mb: int | None = msgspec.field(default=-1, name="memory_limit_MB")
    files: dict[str, str | None] | None = None
    fetch_files: list[str] | None = None


class RunCodeKey:
    """The secret path. Read it before the environment is scrubbed."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._given = environment.get(KEY_VARIABLE, "")
        self.text = self._given or secrets.token_hex(16)
        if not re.fullmatch(r"[\w~-][\w.~-]*", self.text, re.ASCII):
            raise SettingsError(f"{KEY_VARIABLE} goes in a URL. Use only letters, digits, _ and -.")

    def announce(self, url: str) -> None:
        """A key that the user chose is kept out of the log."""
        log.info("SandboxFusion's endpoint is %s/%s", url, f"${KEY_VARIABLE}" if self._given else self.text)


class RunCodeRoutes:
    def __init__(self, executor: Executor, scorer: Scorer, key: RunCodeKey) -> None:
        self._executor, self._scorer, self.key = executor, scorer, key.text
        self._left: dict[bytes, asyncio.Task[_Outcome]] = {}  # Work whose caller was told to try again, by its request.
        self._log = Throttle(lambda line: log.warning("/run_code: %s", line))

    def add_to(self, application: web.Application) -> None:
        application.router.add_post(f"/{self.key}/run_code", self._run_code)
        application.router.add_get(f"/{self.key}/v1/ping", self._ping)

    async def _ping(self, request: web.Request) -> web.Response:
        return web.json_response("pong")

    async def _run_code(self, request: web.Request) -> web.Response:
        if (request.content_length or 0) > REQUEST_BYTES:
            return self._refuse(413, f"A request may take {REQUEST_BYTES:,} bytes. Send less.")
        try:
            admit(self._scorer, self._executor)
            return _reply(*await self._outcome(await request.read(), request.remote or ""))
        except (SpecError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
            return self._refuse(400, f"The request cannot be run. {error}")
        except (asyncio.TimeoutError, Overloaded, Stopping) as error:
            return self._refuse(504, str(error) or "The answer is not ready. Ask again, or add workers.")
        except Broken as error:
            return self._refuse(200, str(error))

    async def _outcome(self, data: bytes, caller: str) -> _Outcome:
        """Work that outlasts its request goes on for a while, so that the second try keeps its place in the queue."""
        body = msgspec.json.decode(data, type=_Body)
        compile_seconds = checked_seconds("compile_timeout", body.compile_timeout)
        submission = self._submission(body)
        task = self._left.pop(data, None) or asyncio.create_task(
            self._executor.run(submission, caller, compile_seconds)
        )
        try:
            await asyncio.wait([task], timeout=compile_seconds + submission.cpu_seconds + _SPARE_SECONDS)
        except asyncio.CancelledError:
            task.cancel()
            raise
        if task.done():
            return task.result()
        if self._left.setdefault(data, task) is task:
            asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._give_up, data, task)
        else:
            task.cancel()
        raise asyncio.TimeoutError

    def _give_up(self, data: bytes, task: asyncio.Task[_Outcome]) -> None:
        if self._left.get(data) is task:
            self._left.pop(data).cancel()

    def _submission(self, body: _Body) -> Submission:
        if body.files or body.fetch_files:
            raise SpecError("files and fetch_files are not supported. Send the data in stdin, and print the result.")
        if body.memory_mb not in (None, -1) and not 0 < (body.memory_mb or 0) <= _MOST_MEMORY_MB:
            raise SpecError(
                f"memory_limit_MB is {body.memory_mb}. Give 1 to {_MOST_MEMORY_MB:,}, or -1 for the default."
            )
        memory = body.memory_mb * MIB if body.memory_mb and body.memory_mb > 0 else self._executor.memory_bytes
        seconds = checked_seconds("run_timeout", body.run_timeout)
        code, stdin = sendable("code", body.code), sendable("stdin", body.stdin or "").encode()
        return Submission(code, stdin, seconds, seconds, memory, language_of(body.language))

    def _refuse(self, status: int, message: str) -> web.Response:
        """verl counts a refusal as a failed test and does not show the reason, so it goes to the log too."""
        self._log.line(message)
        return _response("SandboxError", message, None, None, status)


def _reply(execution: Execution, build: Build | None) -> web.Response:
    compiled = ran = None
    if build:
        code = None if build.timed_out else int(build.executable is None)
        compiled = _result(build.timed_out, build.seconds, code, "", build.message)
    if execution.status is not ExecutionStatus.COMPILE_ERROR:
        timed_out, succeeded = execution.status is ExecutionStatus.TIMEOUT, execution.status is ExecutionStatus.OK
        code = None if timed_out else execution.exit_code or int(not succeeded)
        ran = _result(timed_out, execution.seconds, code, execution.stdout, execution.stderr)
    return _response("Success" if execution.status is ExecutionStatus.OK else "Failed", "", compiled, ran)


def _result(timed_out: bool, seconds: float, code: int | None, stdout: str, stderr: str) -> dict[str, object]:
    status = "TimeLimitExceeded" if timed_out else "Finished"
    return {"status": status, "execution_time": seconds, "return_code": code, "stdout": stdout, "stderr": stderr}


def _response(status: str, message: str, compiled: object, ran: object, http_status: int = 200) -> web.Response:
    reply = {"status": status, "message": message, "compile_result": compiled, "run_result": ran}
    return web.json_response(reply | {"executor_pod_name": socket.gethostname(), "files": {}}, status=http_status)
