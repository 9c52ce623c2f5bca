import pytest

from tests.harness import Server
from tests.jail.escapes import RUN_CODE_KEY


@pytest.fixture(scope="session")
def tool_server():
    with Server("--memory-mb=200", "--run-code", env={"REWARDD_RUN_CODE_KEY": RUN_CODE_KEY}) as running:
        yield running


@pytest.fixture
def tool(tool_server):
    with tool_server.client() as connected:
        yield connected
