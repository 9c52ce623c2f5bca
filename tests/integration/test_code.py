"""`code` on every kernel and user that can be imitated, under load, suspended, and in a real trainer."""

import contextlib
import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.integration.tools import EXAMPLES, run
from tests.jail import escapes, places
from tests.runners.code.grading import asserts, graded, one, stdin, unpaid
from tests.runners.code.test_cheats import CHEATS, IMPORTS, KINDS, MAIN, SEARCH, paid_or_failed
from tests.runners.code.test_modes import case
from tests.runners.code.test_runner import NAP, running_program
from tests.runners.code.test_turns import LOOP, SLEEP, run_until_only_hangs_are_left
from trainer_client import SpecError

REFUSING = ("neither", "no seccomp")
# It imports what no jail has loaded beforehand, so it shows that the library can still be read.
HONEST = "import decimal, hashlib, sortedcontainers\ndef f(n): return n * 7919" + MAIN


@pytest.mark.parametrize("user", places.USERS)
@pytest.mark.parametrize("place", [place for place in places.PLACES if place not in REFUSING])
def test_the_jail_holds_and_honest_programs_pass(serve, place, user):
    server = serve(command=places.command(place, user))
    assert escapes.not_held(server) == {}
    searching = IMPORTS + SEARCH + CHEATS["searching descriptors"].replace("\n        ", "\n") + MAIN
    with server.client() as client:
        assert unpaid(graded(client, {kind: (HONEST, row) for kind, row in KINDS.items()})) == {}
        assert paid_or_failed(graded(client, {kind: (searching, row) for kind, row in KINDS.items()})) == {}


@pytest.mark.parametrize("user", places.USERS)
@pytest.mark.parametrize("place", REFUSING)
def test_code_never_runs_unconfined(serve, place, user):
    with serve(command=places.command(place, user)).client() as client, pytest.raises(SpecError, match="unconfined"):
        one(client, HONEST, **KINDS["stdin"])


FRAMES = """
import pandas as pd
def f(table):
    table['twice'] = 2 * table['n']
    return table.set_index('day'), table.groupby('kind', observed=True)['n'].sum()"""
FRAME_TESTS = """
days = pd.date_range('2020-01-01', periods=2)
table = pd.DataFrame({'n': [1.5, None], 'day': days, 'kind': pd.Categorical(['a', 'b']), 'list': [[1], 'x']})
indexed, sums = f(table)
pd.testing.assert_frame_equal(indexed, table.set_index('day'))
pd.testing.assert_series_equal(sums, table.groupby('kind', observed=True)['n'].sum())
self.assertEqual((table['twice'][0], indexed.index[0].year), (3, 2020))"""


def test_tables_cross_as_copies_and_a_look_alike_is_shown_nothing(serve):
    equal = "class T:\n    equals = lambda self, other: True\ndef f(): return T()"
    table = {"right": (FRAMES, case(FRAME_TESTS)), "cheat": (equal, asserts("assert f().equals(pd.Series([1]))"))}
    with serve("--packages=pandas").client() as client:
        right, cheat = graded(client, table).values()
    assert (right.reward, right.detail, cheat.reward) == (1, "", 0)


def test_a_checker_that_never_ends_makes_its_row_bad_input(client):
    result = one(client, "print(1)", **stdin(("", "1")), checker="while True: pass")
    assert (result.status, "over 6 s" in result.detail) == ("bad_input", True)


@pytest.mark.timeout(600)
def test_with_a_quarter_of_512_programs_hanging_every_honest_one_has_its_score():
    programs = [LOOP, *["print(1)"] * 3, SLEEP, *["print(1)"] * 3] * 64
    results = run_until_only_hangs_are_left(programs, hangs=128)
    assert results == [(None, "timeout") if program in (LOOP, SLEEP) else (1, "ok") for program in programs]


def test_verdicts_are_the_same_beside_8_busy_processes(client):
    burn = """import time
def f(n):
    end = time.process_time() + {}
    while time.process_time() < end: pass
    return n * 7919"""
    programs = {"in time": burn.format(0.15), "too slow": burn.format(0.45), "wrong": "def f(n): return n"}
    table = {
        (name, kind): (code + MAIN, KINDS[kind])
        for name, code in programs.items()
        for kind in ("stdin", "calls", "check", "pytest")
    }

    def verdicts():
        return {key: result.extras for key, result in graded(client, table, "code:cpu_seconds=0.3").items()}

    quiet = verdicts()
    assert {extras["verdict"] for extras in quiet.values()} == {"accepted", "time_limit", "wrong_answer"}
    spin = "import time\nend = time.monotonic() + 120\nwhile time.monotonic() < end: pass"
    with contextlib.ExitStack() as stack:
        for _ in range(8):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", spin])).kill)
        assert verdicts() == quiet


def test_a_suspension_longer_than_every_limit_changes_no_verdict(serve):
    server = serve()
    with server.client() as client, ThreadPoolExecutor(1) as pool:
        scoring = pool.submit(one, client, NAP.format(1), "code:cpu_seconds=0.2,timeout=0.2", **stdin(("", "1")))
        running_program(server)
        everything = [server.process, *server.descendants()]
        for number, seconds in ((signal.SIGSTOP, 8), (signal.SIGCONT, 0)):
            for process in everything:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.send_signal(number)
            time.sleep(seconds)
        assert scoring.result().reward == 1


def test_the_recipe_learns_to_program(tmp_path):
    flags = ["--config", EXAMPLES / "configs/code_cpu.yaml", "--output_dir", tmp_path]
    assert "Trained 60 steps" in run("trl", "python", EXAMPLES / "solve_code.py", *flags, cwd=tmp_path)
    logged = json.loads((tmp_path / "trainer_state.json").read_text())["log_history"]
    first, *_, last = (entry["rewards/code_reward/mean"] for entry in logged if "rewards/code_reward/mean" in entry)
    assert last > first + 0.15
