import functools
import importlib
import sys
import uuid

import pytest

from tests.harness import Server
from trainer_client import sandboxed


@pytest.fixture(scope="session")
def private(tmp_path_factory):
    """A server that takes code."""
    with Server(f"--listen=unix:{tmp_path_factory.mktemp('s')}/socket") as server:
        yield server


@pytest.fixture
def box(private):
    with private.client() as client:
        yield functools.partial(sandboxed, client=client)


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Imports a module of the user's from its source."""
    name = f"team_{uuid.uuid4().hex}"
    monkeypatch.syspath_prepend(tmp_path)

    def imported(source):
        (tmp_path / f"{name}.py").write_text(source)
        importlib.invalidate_caches()
        return importlib.import_module(name)

    yield imported
    sys.modules.pop(name, None)
