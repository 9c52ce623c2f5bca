"""Runs test code against stubs."""

import marshal

from . import program, tester


def run_asserts() -> None:
    job = program.read_job()
    tests = tester.Tester("__main__", job)
    setup, *steps = job["scripts"]
    if _passes(tests, *setup):
        tester.report(tester.PLANNED, len(steps))
        for step in steps[job["skip"] :]:
            if _passes(tests, *step):
                tester.report(tester.PASSED)


def run_pytest() -> None:
    from .pytest_file import run  # The grader imports this module too, and has no use for pytest.

    run()


def _passes(tests: tester.Tester, source: str, marshalled: bytes) -> bool:
    code = marshal.loads(marshalled)
    try:
        exec(code, tests.namespace)
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code and not tests.stubs.came_from_program(error):
            return True  # A script may end with its own exit(0).
        tests.report_failure(error, tester.failing_line(error, source, code.co_filename))
        return False
    return True
