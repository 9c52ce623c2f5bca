"""Runs a pytest file against stubs, with the real pytest. The file is never on a disk."""

import marshal
import os
import sys
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from _pytest.config import default_plugins

from . import program, tester

_MODULE = "test_solution"
# These write files, open devices or only report.
_NEEDLESS = "cacheprovider faulthandler junitxml logging pastebin stepwise doctest tmpdir legacypath".split()
_FLAGS = ["--capture=sys", "--assert=plain", "--tb=no", "--noconftest", "-qq", *(f"-pno:{name}" for name in _NEEDLESS)]

for _module in ("pdb", *(f"_pytest.{name}" for name in default_plugins)):  # once, in the fork server
    __import__(_module)


def run() -> None:
    plugin = _Plugin(program.read_job())
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    # pytest looks for a file of settings. Under Landlock it could see one, and would then fail to read it.
    Path.is_file = lambda *args, **keywords: False  # type: ignore[method-assign]
    try:
        ending: object = pytest.main([*_FLAGS, "--rootdir=/", "/"], [plugin])
    except Exception as error:
        ending = program.described(error)
    if not plugin.began:
        tester.report(tester.UNUSABLE, f"pytest {pytest.__version__} does not start in the jail ({ending!s}).")


class _Module(pytest.Module):
    def _getobj(self) -> object:
        return sys.modules[_MODULE]


class _Plugin:
    """Gives pytest the tests, and tells the grader of each that was seen to run and pass."""

    def __init__(self, job: dict[str, Any]) -> None:
        self.began = False
        self._job = job
        [(self._source, marshalled)] = job["scripts"]
        self._code = marshal.loads(marshalled)
        self._error: BaseException | None = None
        self._called = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        self.began = True
        self._tests = tester.Tester(_MODULE, self._job)
        # A file may end by starting its own runner, without a guard.
        unittest.main = pytest.main = lambda *args, **keywords: 0  # type: ignore[assignment]
        try:
            exec(self._code, self._tests.namespace)
            items = list(_items(_Module.from_parent(session, path=Path(session.path, f"{_MODULE}.py"))))
        except BaseException as error:
            self._tests.report_failure(error, self._line(error))
            os._exit(0)
        tester.report(tester.PLANNED, len(items))
        session.items = items[self._job["skip"] :]
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        """A skip and an expected failure arrive as exceptions too, so both fail."""
        # unittest's cases keep their exceptions apart.
        failure = call.excinfo or next(iter(getattr(item, "_excinfo", None) or ()), None)
        if failure:
            self._error = self._error or failure.value
        self._called |= call.when == "call"
        if call.when != "teardown":
            return
        if self._error is None and self._called:
            tester.report(tester.PASSED)
        else:
            error = self._error or AssertionError()
            self._tests.report_failure(error, f"{item.name}: {self._line(error)}")
        self._error, self._called = None, False

    def _line(self, error: BaseException) -> str:
        return tester.failing_line(error, self._source, self._code.co_filename)


def _items(node: Any) -> Iterator[pytest.Item]:
    if isinstance(node, pytest.Item):
        yield node
    else:
        for inner in node.collect():
            yield from _items(inner)
