"""Runs test code. Each assert of a list is one test, and so is a whole script."""

import marshal

from . import program
from .apart.stubs import Stubs
from .dry_run import Counting, DryRun
from .evidence import Evidence
from .tester import Report, Tester, TestsJob
from .together import Together

TESTERS = {kind.__name__: kind for kind in (Stubs, Together, DryRun, Counting)}
_HIDDEN = ("assert 1 == 2", marshal.dumps(compile("assert 1 == 2", "<hidden>", "exec")))


def run_tests() -> None:
    job: TestsJob = program.read_job()
    if job["is_pytest"]:
        from .pytest_file import run  # The grader imports this module too, and has no use for pytest.

        run(job, TESTERS[job["tester"]])
        return
    tests = TESTERS[job["tester"]]("__main__", job)
    tests.borrow_names()
    setup, *steps = job["scripts"]
    if _passes(tests, *setup):
        tests.report(Report.PLANNED, len(steps))
        hidden = [_HIDDEN] if tests.has_hidden_tests else []
        for step in (*hidden, *steps[job["skip"] :], *hidden):
            if _passes(tests, *step):
                tests.report_pass()


def _passes(tests: Tester, source: str, marshalled: bytes) -> bool:
    code = marshal.loads(marshalled)
    try:
        exec(code, tests.namespace)
    except BaseException as error:
        evidence = Evidence(error, source, code.co_filename)
        if isinstance(error, SystemExit) and not (error.code or tests.came_from_program(error, evidence.line)):
            return True  # A script may end with its own exit(0).
        tests.report_failure(error, evidence)
        return False
    return True
