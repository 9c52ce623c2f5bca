"""The Python tool for verl's agent loop. Name `trainer_client.tools.verl.PythonTool` in its `tool_config_path`."""

import weakref
from typing import Any

from verl.tools.base_tool import BaseTool
from verl.tools.schemas import OpenAIFunctionToolSchema, ToolResponse

from ..contract.execution import TIMEOUT_SECONDS, checked_seconds
from ..samples import client_at
from .cells import RolloutSession, run_cell

__all__ = ["PythonTool"]

_DESCRIPTION = "Runs Python code, with numpy and sympy. Variables and files are kept from one call to the next."
# verl creates and releases a tool around every call, and its request ids can repeat. Only this object marks a rollout.
_rollouts: weakref.WeakKeyDictionary[object, RolloutSession] = weakref.WeakKeyDictionary()


class PythonTool(BaseTool):
    """Its `config` may hold `address`, `timeout` and `name`. A `tool_schema` of your own needs a `code` parameter."""

    def __init__(self, config: dict[str, Any], tool_schema: OpenAIFunctionToolSchema | None = None) -> None:
        super().__init__(config, tool_schema)
        self._timeout = checked_seconds("timeout", config.get("timeout", TIMEOUT_SECONDS))

    def get_openai_tool_schema(self) -> OpenAIFunctionToolSchema:
        code = {"type": "string", "description": "The code to run."}
        parameters = {"type": "object", "properties": {"code": code}, "required": ["code"]}
        function = {"name": self.config.get("name", "python"), "description": _DESCRIPTION, "parameters": parameters}
        return getattr(self, "tool_schema", None) or OpenAIFunctionToolSchema(type="function", function=function)

    async def execute(
        self, instance_id: str, parameters: dict[str, Any], agent_data: object = None, **_: Any
    ) -> tuple[ToolResponse, float, dict[str, Any]]:
        client = client_at(self.config.get("address"))
        code = parameters.get("code") if isinstance(parameters, dict) else None
        if not isinstance(code, str):
            text = "[The code was not run: give it as text, in the argument `code`.]"
        elif agent_data is None:
            text, _succeeded = await run_cell(client, code, f"verl/{instance_id}", self._timeout)
        else:
            if agent_data not in _rollouts:
                rollout = _rollouts[agent_data] = RolloutSession(client, self._timeout)
                weakref.finalize(agent_data, rollout.end).atexit = False
            text, _succeeded = await _rollouts[agent_data].run(code)
        return ToolResponse(text=text), 0.0, {}
