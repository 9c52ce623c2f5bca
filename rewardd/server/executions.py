"""The gRPC service that runs code."""

from dataclasses import replace

import grpc

from trainer_client._proto import execution_pb2 as pb
from trainer_client._proto import execution_pb2_grpc
from trainer_client.contract.errors import SpecError
from trainer_client.contract.execution import TIMEOUT_SECONDS, checked_seconds, sendable

from ..execution.executor import Executor, language_of
from ..execution.programs import Submission
from .calls import CallGuard
from .scoring import Overloaded, Scorer

_MOST_PENDING = 16_384


def admit(scorer: Scorer, executor: Executor) -> None:
    """Raises what tells a caller to come back later, or to go to another server."""
    scorer.require_serving()
    if executor.pending >= _MOST_PENDING:
        raise Overloaded(f"{_MOST_PENDING:,} programs are waiting already. Give the service more workers.")


class CodeRuns(execution_pb2_grpc.ExecutorServicer):
    """It is closed to strangers even under --allow-anonymous."""

    def __init__(self, executor: Executor, scorer: Scorer, guard: CallGuard) -> None:
        self._executor, self._scorer, self._guard = executor, scorer, guard

    async def Run(self, request: pb.RunRequest, context: grpc.aio.ServicerContext) -> pb.RunResponse:
        async with self._guard(context, never_anonymous=True):
            admit(self._scorer, self._executor)
            submission, caller, life = self._submission(request), request.caller or context.peer(), ""
            if request.HasField("session"):
                execution, life = await self._executor.run_cell(submission, caller, request.session, request.id)
            else:
                execution, _ = await self._executor.run(submission, caller)
        # Only the caller remembers a session that another server had, or this one before it was restarted.
        restarted = execution.restarted or request.life not in ("", life)
        return pb.RunResponse(**vars(replace(execution, restarted=restarted)), life=life)

    async def EndSession(
        self, request: pb.EndSessionRequest, context: grpc.aio.ServicerContext
    ) -> pb.EndSessionResponse:
        async with self._guard(context, never_anonymous=True):
            await self._executor.end_session(request.session)
        return pb.EndSessionResponse()

    def _submission(self, request: pb.RunRequest) -> Submission:
        language = language_of(request.language or "python")
        is_script = not (request.HasField("session") or request.lone_cell)
        if language.compiled and not is_script:
            raise SpecError(f"Only Python has sessions. Run {language.name} without one.")
        sendable("session", request.session)
        seconds = checked_seconds("timeout", request.timeout_seconds or TIMEOUT_SECONDS)
        code, stdin = sendable("code", request.code), sendable("stdin", request.stdin).encode()
        return Submission(code, stdin, seconds, 2 * seconds + 3, self._executor.memory_bytes, language, is_script)
