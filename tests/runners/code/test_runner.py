"""`code` in a service: its columns, its processes, and every way in."""

import asyncio
import contextlib
import json
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import psutil
import pytest

from tests.harness import alive, empty, fetch, kill, rewardd, wait_until
from tests.rewards.code.shapes import ASSERTS, CLIENT_SHAPES, PROGRAM, SHAPES, STDIN, listed
from tests.runners.code.grading import asserts, calls, fenced, graded, one, stdin
from trainer_client import SpecError, code_reward, reward
from trainer_client.verl import compute_score

RIGHT, WRONG = (PROGRAM.format(factor=factor) for factor in (2, 3))


@pytest.mark.parametrize(("program", "paid"), [(RIGHT, 1), (WRONG, 0)], ids=["right", "wrong"])
def test_every_datasets_shape(client, program, paid):
    shapes = SHAPES | CLIENT_SHAPES
    results = graded(client, {name: (program, columns) for name, (columns, _) in shapes.items()})
    assert {name: (result.reward, result.extras.get("total") or result.detail) for name, result in results.items()} == {
        name: (paid, total) for name, (_, total) in shapes.items()
    }


def test_options_name_the_columns(client):
    row = {"mine": ["assert same(f(1), 2)"], "helpers": "def same(a, b): return a == b", "input_output": "{"}
    assert one(client, RIGHT, "code:tests=mine,prelude=helpers", **row).reward == 1
    assert one(client, WRONG, "code:checker=judge", tests=STDIN, judge="print(1)").reward == 1
    by_size = "import os, sys\nprint(int(all(map(os.path.getsize, sys.argv[1:]))))"
    assert one(client, WRONG, tests=STDIN, checker=by_size).reward == 1
    with pytest.raises(SpecError, match="cpu_seconds must be above 0"):
        one(client, RIGHT, "code:cpu_seconds=0", tests=STDIN)


def test_bad_tests_cost_no_other_row(client):
    rows = {"cut": {"tests": "[{"}, "good": {"tests": STDIN}, "empty": {"tests": []}, "none": {"tests": None}}
    results = graded(client, {name: (RIGHT, row) for name, row in rows.items()}, "code:optional=true")
    assert [(r.status, r.reward) for r in results.values()] == [
        ("bad_input", None),
        ("ok", 1),
        ("bad_input", None),
        ("skipped", None),
    ]


def test_large_tests_as_values_and_as_text(client):
    tests = {"inputs": ["x" * 9_000_000 + "é\n"] * 2, "outputs": ["9000002"] * 2}
    table = {
        name: ("print(len(open(0).read()))", {"tests": value}) for name, value in enumerate([tests, json.dumps(tests)])
    }
    assert [result.extras for result in graded(client, table).values()] == [
        {"verdict": "accepted", "passed": 2, "total": 2}
    ] * 2


def test_a_groups_equal_programs_run_once(client):
    program = "import time\nprint(time.time_ns())"
    rows = [{"completion": f"Try {n}.\n{fenced(program)}", **stdin(("", "0"))} for n in range(8)]
    assert len({results["code"].detail for results in client.score(rows, ["code"])}) == 1


def test_trl_and_the_metrics(server, client):
    before = server.metric("rewardd_scores_total", reward="code", status="ok")
    completions = [[{"role": "assistant", "content": fenced(program)}] for program in (RIGHT, WRONG)]
    prompts = [[{"role": "user", "content": "Double it."}]] * 2
    assert reward("code", client)(prompts=prompts, completions=completions, test_list=[ASSERTS] * 2) == [1, 0]
    assert server.metric("rewardd_scores_total", reward="code", status="ok") == before + 2
    assert code_reward.__name__ == "code_reward"


def test_a_run_whose_programs_never_parse_is_warned_of(client, caplog):
    function = reward("code", client)
    for step in range(50):
        function(prompts=[str(step)] * 8, completions=[f"No {n}." for n in range(8)], tests=[STDIN] * 8)
    assert "code is stuck" in caplog.text
    assert "no closed block of Python" in caplog.text


@pytest.mark.parametrize("gold", [STDIN, json.dumps(STDIN), {"language": "python", "test_cases": listed(1)}], ids=str)
def test_verl(server, gold):
    async def scores():
        options = {"address": server.address, "reward": {"taco": "code"}}
        return await asyncio.gather(
            *(compute_score("taco", fenced(code), gold, {}, **options) for code in (RIGHT, WRONG))
        )

    assert [(found["score"], found["acc"]) for found in asyncio.run(scores())] == [(1, 1), (0, 0)]


def test_the_http_routes(server):
    slime = {"prompt": "Double it.", "response": fenced(RIGHT) + "<|im_end|>", "label": STDIN}
    assert json.loads(fetch(f"{server.http}/slime?reward=code", slime)[1]) == 1
    prompt = f"Do not write\n{fenced(RIGHT)}\n"
    body = {
        "query": [prompt + "No.", prompt + fenced(RIGHT)],
        "prompts": [prompt] * 2,
        "labels": [json.dumps(ASSERTS)] * 2,
    }
    assert json.loads(fetch(f"{server.http}/openrlhf?reward=code", body)[1])["rewards"] == [0, 1]


def run_command(server, folder, command, rows, *flags):
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return rewardd(command, folder / "rows.jsonl", "--reward=code", f"--address={server.address}", *flags)


def test_score(server, tmp_path):
    done = run_command(server, tmp_path, "score", [{"completion": fenced(WRONG), "test_list": ASSERTS}], "--output=-")
    assert json.loads(done.stdout)["rewards"]["code"]["extras"]["got"] == "3"


def test_check_reports_problems_with_no_tests_and_those_that_a_constant_passes(server, tmp_path):
    constant = [
        stdin(("1", "YES ```"), ("2", "yes ```")),
        calls("f", ([1], [0]), ([2], [0])),
        asserts("assert f(1) == (1, 'a')", "assert Solution().g(2) == (1, 'a')"),
        {"test": "from solution import f\ndef test_it(): assert not f(1)"},
        asserts("a = [2, 1]\nassert f(a) == sorted(a)"),
    ]
    sound = [SHAPES["Codeforces"][0], {"test_list": ASSERTS}, SHAPES["KodCode"][0], SHAPES["Codewars"][0]]
    done = run_command(server, tmp_path, "check", [{"input_output": ""}, {"tests": "[{"}, *constant, *sound], "--json")
    report = json.loads(done.stdout)
    assert [(found["row"], "has no tests" in found["detail"]) for found in report["problems"]] == [
        (0, True),
        (1, False),
    ]
    assert [(found["row"], found["detail"].partition(":")[0].split()[-1]) for found in report["exploits"]] == [
        *((row, "output") for row in (2, 3, 4, 5)),
        (5, "None"),
        (6, "argument"),
    ]
    assert [(found["row"], "lacks most" in found["detail"]) for found in report["remarks"]] == [(7, True)]


def code_processes(server):
    """The graders, the fork servers and the programs."""
    found = []
    for process in server.process.children():
        with contextlib.suppress(psutil.Error):
            if "runners.code" in " ".join(process.cmdline()):
                found += [process, *process.children(recursive=True)]
    return found


def napping_programs(server):
    """Each program that has two threads, with its fork server and its grader."""
    found = []
    for process in code_processes(server):
        with contextlib.suppress(psutil.Error):
            line = [process, *process.parents()[:3]]
            found += [line[:3]] if line[3:] == [server.process] and process.num_threads() == 2 else []
    return found


def running_program(server):
    return wait_until(lambda: napping_programs(server))[0]


# The second thread tells this program from the jail's proof.
NAP = "import threading, time\nthreading.Timer({}, print, [1]).start()"
MANY_DESCRIPTORS = """
import os, resource, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
for _ in range(1100):
    os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)
os.execv(sys.executable, [sys.executable, "-m", "rewardd", *sys.argv[1:]])
"""


@pytest.mark.slow
def test_no_trouble_from_outside_changes_a_score_and_nothing_outlives_the_server(serve):
    server = serve(command=[sys.executable, "-c", MANY_DESCRIPTORS])
    assert code_processes(server) == []
    empty(server.temporary)
    with server.client() as client, ThreadPoolExecutor(1) as pool:

        def start(seconds):
            return pool.submit(one, client, NAP.format(seconds), "code:cpu_seconds=0.2", **stdin(("", "1")))

        for place, number in [(0, signal.SIGTERM), (1, signal.SIGKILL), (2, signal.SIGKILL)]:
            scoring = start(0.5)
            with contextlib.suppress(psutil.NoSuchProcess):
                running_program(server)[place].send_signal(number)
            assert scoring.result().reward == 1
        kill(code_processes(server))
        assert start(0).result().reward == 1
        wait_until(lambda: len(server.process.children(recursive=True)) == len(server.descendants()))  # no zombie

    # A caller that hangs up takes its program with it.
    body = json.dumps({"prompt": "", "response": fenced(NAP.format(600)), "label": STDIN})
    with contextlib.closing(HTTPConnection(server.http.removeprefix("http://"))) as connection:
        connection.request("POST", "/slime?reward=code:cpu_seconds=99", body)
        program = running_program(server)[0]
    wait_until(lambda: not program.is_running())

    with server.client() as client:
        assert one(client, RIGHT, test_list=ASSERTS).reward == 1
    left = code_processes(server)
    server.kill()
    wait_until(lambda: not alive(left))
