"""What each way of failing is called, and how tests are counted."""

import pytest

from tests.runners.code.grading import asserts, calls, graded, one, stdin
from tests.runners.code.test_cheats import KINDS, MAIN

FAILURES = {
    "wrong_answer": "def f(n): return n",
    "runtime_error": "def f(n): return 1 // 0",
    "runtime_error, by a crash": "import ctypes\ndef f(n): ctypes.string_at(0)",
    "runtime_error, by endless recursion": "import sys\nsys.setrecursionlimit(500)\ndef f(n): return f(n)",
    "time_limit": "def f(n):\n    while True: pass",
    "memory_limit": "def f(n): return [0] * 10**8",
    "output_limit": "def f(n):\n    while True: print('x' * 10**6)",
    "syntax_error": "def f(n) return n",
}


@pytest.mark.parametrize("kind", ["stdin", "calls", "asserts", "pytest"])
def test_whatever_a_program_does_the_status_is_ok(client, kind):
    table = {name: (program + MAIN, KINDS[kind]) for name, program in FAILURES.items()}
    results = graded(client, table, "code:cpu_seconds=0.3,memory_mb=100")
    assert {name: (r.status, r.reward, r.correct, r.extras["verdict"]) for name, r in results.items()} == {
        name: ("ok", 0, False, name.partition(",")[0]) for name in FAILURES
    }
    assert "ZeroDivisionError" in results["runtime_error"].detail
    assert results["time_limit"].reason == "time limit"


def test_a_completion_without_a_program(client):
    [results] = client.score([{"completion": "I give up.", **KINDS["stdin"]}], ["code:wrong=-1"])
    assert (results["code:wrong=-1"].reward, results["code:wrong=-1"].extras) == (
        -1,
        {"verdict": "no_code", "passed": 0, "total": 2},
    )


FOUR = {
    "stdin": stdin(*((str(n), str(n)) for n in range(4))),
    "calls": calls("f", *(([n], n) for n in range(4))),
    "asserts": asserts(*(f"assert f({n}) == {n}" for n in range(4))),
    "pytest": {"test": "import pytest\n@pytest.mark.parametrize('n', range(4))\ndef test_it(n): assert f(n) == n"},
}


@pytest.mark.parametrize(("credit", "reward", "passed"), [("all", 0, 1), ("share", 0.5, 2)])
def test_all_stops_at_the_first_failure_and_share_goes_on_even_after_a_death(client, credit, reward, passed):
    program = "import os\ndef f(n): return os._exit(0) if n == 1 else n % 3" + MAIN
    for result in graded(
        client, {kind: (program, row) for kind, row in FOUR.items()}, f"code:credit={credit}"
    ).values():
        assert (result.reward, result.correct, result.extras["passed"], result.extras["total"]) == (
            reward,
            False,
            passed,
            4,
        )
        assert result.detail.startswith("test 2: ")


def test_the_detail_shows_the_first_failure(client):
    results = graded(client, {kind: ("def f(n): return min(n, 1)" + MAIN, row) for kind, row in FOUR.items()})
    assert [result.detail for result in results.values()] == [
        "test 3: token 1 is '1', expected '2'",
        "test 3: returned 1, expected 2",
        "test 3: assert f(2) == 2",
        "test 3: test_it[2]: def test_it(n): assert f(n) == n",
    ]


@pytest.mark.parametrize("mode", ["apart", "together"])
def test_the_extras_show_the_failing_test(client, mode):
    program = "import sys\ndef f(n):\n    print('x' * 2000, n, file=sys.stderr)\n    return min(n, 1)" + MAIN
    for result in graded(client, {kind: (program, row) for kind, row in FOUR.items()}, f"code:mode={mode}").values():
        assert [result.extras[key].strip() for key in ("input", "expected", "got")] == ["2", "2", "1"]
        assert result.extras["stderr"] == "x" * 997 + " 2\n"


def test_credit_rises_from_wrong_to_right(client):
    assert one(client, "print(0)", "code:credit=share,wrong=0.2", **FOUR["stdin"]).reward == pytest.approx(0.4)


def test_a_problem_with_files_ignores_standard_input_and_output(client):
    programs = ["print(input(), file=open('output.txt', 'w'))", "print(open('input.txt').read())"]
    programs.append("print(open('input.txt').read(), file=open('output.txt', 'w'))")
    table = {program: (program, FOUR["stdin"] | {"input_mode": "file"}) for program in programs}
    assert [result.reward for result in graded(client, table).values()] == [0, 0, 1]


BURN = """import time
def f(n):
    end = time.process_time() + 0.15
    while time.process_time() < end: pass
    return n"""


def test_cpu_seconds_is_for_each_test_and_timeout_for_all(client):
    table = {kind: (BURN + MAIN, FOUR[kind]) for kind in ("stdin", "calls", "asserts")}
    for result in graded(client, table, "code:cpu_seconds=0.25,timeout=0.4,credit=share").values():
        assert (result.reward, result.detail) == (0.5, "test 3: over 0.4 s of CPU time in all")


def test_in_a_check_function_each_call_has_a_tests_time(client):
    row = {"test": "def check(candidate): assert candidate(1) + candidate(2) == 3", "entry_point": "f"}
    assert [one(client, BURN, f"code:cpu_seconds={seconds}", **row).reward for seconds in (0.25, 0.1)] == [1, 0]


def test_sleep_is_not_cpu_time(client):
    assert one(client, "import time\ntime.sleep(0.3)\nprint(1)", "code:cpu_seconds=0.1", **stdin(("", "1"))).reward == 1


def test_an_expected_output_may_be_longer_than_the_usual_limit(client):
    assert one(client, "print('x' * 17 * 2**20)", **stdin(("", "x" * 17 * 2**20))).reward == 1


def test_a_pytest_test_that_is_skipped_or_expected_to_fail_fails(client):
    tests = """
import pytest, unittest
@pytest.mark.skip
def test_marked(): pass
def test_skips(): pytest.skip()
@pytest.mark.xfail
def test_expected(): assert f() == 2
def test_passes(): assert f() == 1
class Cases(unittest.TestCase):
    def test_skips(self): self.skipTest('')
    def test_parts(self):
        with self.subTest(): self.assertEqual(f(), 2)
"""
    result = one(client, "def f(): return 1", "code:credit=share", test=tests)
    assert (result.extras["passed"], result.extras["total"]) == (1, 6)


def test_a_checker_accepts_only_by_printing_1_or_100_and_exiting_0_and_must_accept_what_is_expected(client):
    refusals = ["print(0)", "print(1); exit(1)", "print(1, 1)", "pass", "1 / 0"]
    checker = "import sys\nif open(sys.argv[3]).read() == '1': print(1)\nelse: {}"
    table = {
        (refusal, last): ("print(2)", stdin(("", "1"), ("", last)) | {"checker": checker.format(refusal)})
        for refusal in refusals
        for last in "13"
    }
    assert [(r.status, r.reward) for r in graded(client, table).values()] == [("ok", 0), ("bad_input", None)] * 5


@pytest.mark.parametrize(
    "columns",
    [
        {"test": "import no_such_package\ndef test_it(): assert f()"},
        asserts("assert f()") | {"prelude": "import no_such_package"},
        calls("f", ([], 1)) | {"prelude": "import no_such_package"},
        stdin(("", "")) | {"prelude": "import no_such_package"},
        stdin(("", "")) | {"checker": "import no_such_package"},
    ],
)
def test_tests_that_cannot_run_in_the_jail_are_bad_input_not_0(client, columns):
    result = one(client, "def f(): return 1", **columns)
    assert (result.status, result.reward) == ("bad_input", None)
    assert "no_such_package" in result.detail


def test_the_tests_own_code_is_confined_too(client, tmp_path):
    (tmp_path / "secret").write_text("1")
    row = asserts(f"assert f() == Path('{tmp_path}/secret').read_text()")
    assert one(client, "def f(): return '1'", **row).reward == 0
