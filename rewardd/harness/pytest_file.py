"""Runs a pytest or unittest file, with the real pytest. The file is never on a disk."""

import inspect
import marshal
import os
import types
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from _pytest.config import default_plugins

from . import program
from .evidence import Evidence
from .tester import Report, Tester, TestsJob

_MODULE = "test_solution"
# These open devices, only report, or are of no use for one file.
_NEEDLESS = "cacheprovider faulthandler junitxml pastebin stepwise doctest".split()
_BY_FIXTURE = {"logging": "caplog", "tmpdir": "tmp", "legacypath": "tmpdir"}  # Each is loaded if the tests name this.
_FLAGS = "--capture=no --assert=plain --tb=no --noconftest -qq --rootdir=/ /".split()
_HIDDEN = {
    False: "def test_hidden(): assert 1 == 2",
    True: "import unittest\nclass Hidden(unittest.TestCase):\n    def test(self): self.assertEqual(1, 2)",
}

for _module in ("pdb", *(f"_pytest.{name}" for name in default_plugins)):  # once, in the fork server
    __import__(_module)


def run(job: TestsJob, tester: type[Tester]) -> None:
    plugin = _Plugin(job, tester)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    # pytest looks for a file of settings. Under Landlock it could see one, and would then fail to read it.
    Path.is_file = lambda *args, **keywords: False  # type: ignore[method-assign]
    unused = [name for name, word in _BY_FIXTURE.items() if word not in job["scripts"][0][0]]
    try:
        ending: object = pytest.main([*_FLAGS, *(f"-pno:{name}" for name in (*_NEEDLESS, *unused))], [plugin])
    except Exception as error:
        ending = program.described(error)
    program.fail(RuntimeError(f"pytest {pytest.__version__} ended early ({ending!s})"))


class _Module(pytest.Module):
    module_object: types.ModuleType

    def _getobj(self) -> object:
        return self.module_object


class _Plugin:
    """Gives pytest the tests, and tells the grader of each that was seen to run and pass."""

    def __init__(self, job: TestsJob, tester: type[Tester]) -> None:
        self._job, self._tester = job, tester
        [(self._source, marshalled)] = job["scripts"]
        self._code = marshal.loads(marshalled)
        self._is_file = Path.is_file
        self._error: BaseException | None = None
        self._called = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> bool:
        Path.is_file = self._is_file  # type: ignore[method-assign]
        # A file may end by starting its own runner, without a guard.
        unittest.main = pytest.main = lambda *args, **keywords: 0  # type: ignore[assignment]
        tests = self._tests = self._tester(_MODULE, self._job)
        tests.borrow_names()
        try:
            exec(self._code, tests.namespace)
            # The program may share these globals, and its own tests and fixtures are not to be run.
            named = {name: tests.namespace[name] for name in self._code.co_names if name in tests.namespace}
            items = _collected(session, {name: value for name, value in named.items() if not _is_programs(value)})
            first, last = (self._hidden(session) for _ in range(2))
        except BaseException as error:
            tests.report_failure(error, Evidence(error, self._source, self._code.co_filename))
            os._exit(0)
        tests.report(Report.PLANNED, len(items))
        session.items = [*first, *items[self._job["skip"] :], *last]
        return True

    def _hidden(self, session: pytest.Session) -> list[pytest.Item]:
        names: dict[str, object] = {}
        if self._tests.has_hidden_tests:
            exec(_HIDDEN["TestCase" in self._source], {"__name__": _MODULE}, names)
        return _collected(session, names)

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        """pytest leaves an async test to a plugin."""
        if not inspect.iscoroutinefunction(function := pyfuncitem.obj):
            return None
        arguments = {name: pyfuncitem.funcargs[name] for name in pyfuncitem._fixtureinfo.argnames}
        __import__("asyncio").run(function(**arguments))
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport:
        """A skip and an expected failure arrive as exceptions too, so both fail."""
        # unittest's cases keep their exceptions apart.
        failure = call.excinfo or next(iter(getattr(item, "_excinfo", None) or ()), None)
        if failure:
            self._error = self._error or failure.value
        self._called |= call.when == "call"
        if call.when == "teardown":
            if self._error is None and self._called:
                self._tests.report_pass()
            else:
                error = self._error or AssertionError()
                self._tests.report_failure(error, Evidence(error, self._source, self._code.co_filename), item.name)
            self._error, self._called = None, False
        # pytest's own report would format the traceback, which takes longer than most tests.
        phase: Any = call.when
        return pytest.TestReport(item.nodeid, ("", 0, ""), {}, "failed" if failure else "passed", None, phase)


def _is_programs(value: object) -> bool:
    return isinstance(value, type | types.FunctionType) and value.__module__ == "solution"


def _collected(session: pytest.Session, names: dict[str, object]) -> list[pytest.Item]:
    node = _Module.from_parent(session, path=Path(session.path, f"{_MODULE}.py"))
    node.module_object = types.ModuleType(_MODULE)
    vars(node.module_object).update(names)
    return list(_items(node))


def _items(node: Any) -> Iterator[pytest.Item]:
    if isinstance(node, pytest.Item):
        yield node
    else:
        for inner in node.collect():
            yield from _items(inner)
