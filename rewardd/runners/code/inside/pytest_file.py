"""Runs a pytest file against stubs, with the real pytest. The file is never on a disk."""

import marshal
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from _pytest.config import default_plugins

from . import program, tester

_MODULE = "test_solution"
# These write files, open devices or only report.
_NEEDLESS = "cacheprovider faulthandler junitxml logging pastebin stepwise doctest debugging tmpdir legacypath".split()
_FLAGS = ["--capture=sys", "--assert=plain", "--tb=no", "--noconftest", "-qq", *(f"-pno:{name}" for name in _NEEDLESS)]

for _plugin in default_plugins:  # once, in the fork server
    __import__(f"_pytest.{_plugin}")


def run() -> None:
    job = program.read_job()
    tests = tester.Tester(_MODULE, job)
    [(source, marshalled)] = job["scripts"]
    code = marshal.loads(marshalled)
    try:
        exec(code, tests.namespace)
    except BaseException as error:
        tests.report_failure(error, tester.failing_line(error, source, code.co_filename))
        return
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    # pytest looks for its settings unless it is given a file. It finds none in this one, and the jail shows it.
    folder, file = os.path.split(_visible_file())
    flags = [*_FLAGS, "-c", f"{folder}/{file}", f"--rootdir={folder}", folder]
    pytest.main(flags, plugins=[_Plugin(tests, source, code.co_filename, job["skip"])])


def _visible_file() -> str:
    return f"{pytest.__path__[0]}/__init__.py"


class _Module(pytest.Module):
    def _getobj(self) -> object:
        return sys.modules[_MODULE]


class _Plugin:
    """Gives pytest the tests, and tells the grader of each that was seen to run and pass."""

    def __init__(self, tests: tester.Tester, source: str, file_name: str, skip: int) -> None:
        self._tests, self._source, self._file_name, self._skip = tests, source, file_name, skip
        self._error: BaseException | None = None
        self._phases_passed = 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        try:
            items = list(_items(_Module.from_parent(session, path=Path(session.path, f"{_MODULE}.py"))))
        except BaseException as error:
            self._tests.report_failure(error, "collecting the tests")
            os._exit(0)
        tester.report(tester.PLANNED, len(items))
        session.items = items[self._skip :]
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        """A skip and an expected failure arrive as exceptions too, so both fail."""
        # unittest's cases keep their exceptions apart.
        failure = call.excinfo or next(iter(getattr(item, "_excinfo", None) or ()), None)
        if failure:
            self._error = self._error or failure.value
        else:
            self._phases_passed += 1
        if call.when != "teardown":
            return
        if self._error is None and self._phases_passed == 3:
            tester.report(tester.PASSED)
        else:
            error = self._error or AssertionError()
            self._tests.report_failure(
                error, f"{item.name}: {tester.failing_line(error, self._source, self._file_name)}"
            )
        self._error, self._phases_passed = None, 0


def _items(node: Any) -> Iterator[pytest.Item]:
    if isinstance(node, pytest.Item):
        yield node
    else:
        for inner in node.collect():
            yield from _items(inner)
