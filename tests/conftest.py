import contextlib
import os
import signal
import sys
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from tests.harness import Server, plugin
from tests.ranks import Job

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
Server.tied = True

for name in [name for name in os.environ if name.startswith("REWARDD_")]:
    del os.environ[name]

# A shell's background job ignores SIGINT, and so would every process that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Skip each test that would start a process.")


def pytest_configure(config):
    if config.getoption("quick"):
        settings.register_profile("quick", settings.get_profile("seeded"), max_examples=20)
        settings.load_profile("quick")
        config.pluginmanager.register(NoProcesses())


class NoProcesses:
    """Skips a test at the moment that it would start a process, even if that is in a task or a thread."""

    tried = False

    def pytest_collection_finish(self):
        sys.addaudithook(self.audit)

    def audit(self, event, arguments):
        if event in ("subprocess.Popen", "os.fork", "os.posix_spawn", "os.system"):
            self.tried = True
            pytest.skip("It starts a process.")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self):
        self.tried = False
        try:
            return (yield)
        finally:
            if self.tried:
                pytest.skip("It starts a process.")


@pytest.fixture
def serve():
    """Starts servers that last for one test."""
    with contextlib.ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(Server(*flags, **options))


@pytest.fixture(scope="session")
def gates(tmp_path_factory):
    """A folder that the `act` plugin may write to, so that a test can see an item start and let it finish."""
    return tmp_path_factory.mktemp("gates")


@pytest.fixture(scope="session")
def server(gates):
    """A server that the tests share."""
    flags = ("--memory-mb=200", plugin("act", f",writable={gates}"))
    with Server(*flags, env={"CLOUD_SECRET": "hunter2"}) as running:
        yield running


@pytest.fixture
def client(server):
    with server.client() as connected:
        yield connected


@pytest.fixture
def job():
    """A training job with a temporary folder of its own."""
    with tempfile.TemporaryDirectory(prefix="rd") as folder, contextlib.closing(Job(folder)) as started:
        yield started
