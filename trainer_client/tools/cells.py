"""What the tools share: they run a policy's cell without blocking the trainer's loop, and put the result in words."""

import asyncio
import contextlib
import functools
import re
import textwrap
import threading
import uuid

from ..client import Client
from ..contract.errors import RewarddError, SpecError, UnavailableError
from ..contract.execution import Execution, ExecutionStatus, joined_ends
from ..process.gathering import in_thread

_SHOWN_CHARS = 4000  # Of each stream. TRL ends a rollout whose tool result does not fit in the completion.
_FENCED = re.compile(r"^[ \t]*```[\w+]*[ \t]*\r?\n(.*?)(?:```\s*\Z|^[ \t]*```|\Z)", re.DOTALL | re.MULTILINE)
_RESTARTED = "[The session was restarted, so the variables and files of earlier calls are gone.]"


class RolloutSession:
    """One rollout's session. Trainers start the calls of one turn together, and they must run in the order written."""

    def __init__(self, client: Client, timeout: float) -> None:
        self._client, self._timeout = client, timeout
        self._session: str | None = None
        self._in_order = asyncio.Lock()

    async def run(self, code: str) -> tuple[str, bool]:
        self._session = self._session or uuid.uuid4().hex
        async with self._in_order:
            return await run_cell(self._client, code, self._session, self._timeout)

    def end(self) -> None:
        """It does not wait, or hold up the rank's exit. A session that it fails to end is ended when it is idle."""

        def end(session: str) -> None:
            with contextlib.suppress(RewarddError):
                self._client.end_session(session)

        if self._session:
            threading.Thread(target=end, args=[self._session], daemon=True).start()


async def run_cell(client: Client, code: str, session: str | None, timeout: float) -> tuple[str, bool]:
    """The text for the policy, and whether the cell succeeded."""
    if isinstance(code, str) and code.lstrip().startswith("```"):
        code = "\n".join(map(textwrap.dedent, _FENCED.findall(code))) or code.strip().strip("`")
    run = functools.partial(client.run, code, session=session, timeout=timeout, lone_cell=True)
    try:
        execution = await in_thread(run, "tool")
    except SpecError as error:  # The policy's argument is too long, or is not text.
        return f"[The code was not run: {error}]", False
    except RewarddError as error:  # The trainer shows this to the policy. The client has told the run the cause.
        raise UnavailableError("The Python tool is unavailable. This is not an error in the code.") from error
    return _in_words(execution, timeout), execution.status is ExecutionStatus.OK


def _in_words(execution: Execution, timeout: float) -> str:
    ending = {
        ExecutionStatus.TIMEOUT: f"[Stopped: the time limit is {timeout:g} s.]",
        ExecutionStatus.MEMORY: "[Stopped: out of memory.]",
        ExecutionStatus.OUTPUT: "[Stopped: too much output.]",
        ExecutionStatus.ERROR: "" if execution.stderr.strip() else f"[Exited with code {execution.exit_code}.]",
    }.get(execution.status, "")
    parts = (_RESTARTED * execution.restarted, _shortened(execution.stdout), _shortened(execution.stderr), ending)
    return "\n".join(filter(None, parts)) or "[No output.]"


def _shortened(text: str) -> str:
    text, half = text.rstrip(), _SHOWN_CHARS // 2
    if len(text) <= _SHOWN_CHARS:
        return text
    return joined_ends(text[:half], text[-half:], len(text) - _SHOWN_CHARS, "characters")
