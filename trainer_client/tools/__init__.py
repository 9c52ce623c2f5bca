"""The Python tool, for TRL's `tools=` and `environment_factory=`. verl's is in `verl`, beside this file."""

from typing import Any

from ..client import Client, default_client
from ..contract.execution import TIMEOUT_SECONDS, checked_seconds
from .cells import RolloutSession, run_cell

__all__ = ["PythonEnvironment", "python"]


# TRL shows the policy each tool's docstring, so these two are written for the policy.
async def python(code: str) -> str:
    """Runs Python code, with numpy and sympy. Nothing is kept from one call to the next.

    Args:
        code: The code to run.

    Returns:
        What it printed, and the value of its last expression.
    """
    return (await run_cell(default_client, code, None, TIMEOUT_SECONDS))[0]


class PythonEnvironment:
    """Gives each rollout a session. Rewards that take `environments` can read its `calls` and `failures`.

    TRL makes a tool of every other public method, so a subclass may add its own.
    """

    def __init__(self, client: Client | None = None, timeout: float = TIMEOUT_SECONDS) -> None:
        self._client, self._timeout = client or default_client, checked_seconds("timeout", timeout)
        self._rollout = RolloutSession(self._client, self._timeout)
        self.calls = self.failures = 0

    def reset(self, /, **_: Any) -> None:
        self._rollout.end()
        self._rollout = RolloutSession(self._client, self._timeout)
        self.calls = self.failures = 0

    async def python(self, code: str) -> str:
        """Runs Python code, with numpy and sympy. Variables and files are kept from one call to the next.

        Args:
            code: The code to run.

        Returns:
            What it printed, and the value of its last expression.
        """
        text, succeeded = await self._rollout.run(code)
        self.calls += 1
        self.failures += not succeeded
        return text
