"""The tools as trainers call them. tests/integration/test_agents.py has the real trainers."""

import asyncio
import subprocess
import sys

from tests.harness import wait_until
from trainer_client.tools import PythonEnvironment, python

TEXTS = {
    "x = 6\nx * 7": "42",
    "```python\nprint('```')\n```": "```",
    "```py\n  1 + 1```": "2",
    "x = 1": "[No output.]",
    "import os; os._exit(3)": "[Exited with code 3.]",
    "print('a' * 5000)": f"{'a' * 2000}\n[... 1,000 characters left out ...]\n{'a' * 2000}",
    7: "[The code was not run: code must be text, not int.]",
}


def test_the_plain_tool_puts_each_result_in_words(tool_server, monkeypatch):
    monkeypatch.setenv("REWARDD_ADDRESS", tool_server.address)

    async def texts():
        return await asyncio.gather(*map(python, TEXTS))

    assert dict(zip(TEXTS, asyncio.run(texts()), strict=True)) == TEXTS


def test_an_environment_runs_a_turns_calls_in_order_and_forgets_them_at_reset(tool_server, tool):
    async def rollouts(environment):
        environment.reset(prompt="p", self="a column of that name")
        cells = ["import time; time.sleep(0.1); n = []", *(f"n.append({n})" for n in range(8)), "n"]
        assert (await asyncio.gather(*map(environment.python, cells)))[-1] == str(list(range(8)))
        live = tool_server.metric("rewardd_tool_sessions")
        environment.reset()
        wait_until(lambda: tool_server.metric("rewardd_tool_sessions") < live)
        assert "NameError" in await environment.python("n")
        assert (await environment.python("while True: pass")).endswith("[Stopped: the time limit is 0.2 s.]")
        await environment.python("import os; os.abort()")
        assert (await environment.python("1")).startswith("[The session was restarted")
        assert (environment.calls, environment.failures) == (4, 3)

    asyncio.run(rollouts(PythonEnvironment(tool, timeout=0.2)))


def test_a_tool_that_mostly_fails_is_reported_once_with_the_cure(tool_server, tool, caplog):
    before = tool_server.metric("rewardd_tool_calls_total", status="error")
    for _ in range(30):
        tool.run("import torch")
    assert caplog.text.count("The Python tool failed on") == 1
    assert "No module named 'torch'" in caplog.text and "--packages" in caplog.text
    assert tool_server.metric("rewardd_tool_calls_total", status="error") == before + 30


def test_a_rank_that_imports_the_tools_stays_thin():
    code = "import sys, trainer_client.tools; print(*{'grpc', 'numpy', 'sympy', 'rewardd', 'verl'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
