"""The log of a real service, with runs sent as each kind of trainer sends them."""

import asyncio
import json
import re
import resource
import shutil
import stat
import time
from types import SimpleNamespace

import aiohttp
import grpc
import pytest

from rewardd.files.log_files import read_losses
from tests.harness import Server, column, items, rewardd, wait_until
from tests.observing.runs import MadeUpRun, found, logged_lines, logged_rows, report_on
from trainer_client import reward
from trainer_client._proto import rewardd_pb2 as pb
from trainer_client._proto import rewardd_pb2_grpc
from trainer_client.verl import compute_score

SPECS = ["accuracy", "format"]
FAULTS = {"dead_format": True, "wrong_gold": True, "collapse": 0.25}
ALL_THREE = [("collapse", "accuracy"), ("stuck", "format"), ("suspect_gold", "accuracy")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("runs") / "log"


@pytest.fixture(scope="module")
def logging(folder):
    with Server(env={"REWARDD_LOG": str(folder)}) as server:
        yield server


@pytest.fixture
def log(logging, folder):
    """The shared service's folder. It is removed after each test, as a cleaner might remove it."""
    yield folder
    shutil.rmtree(folder)


def as_trl(server, run):
    functions = [reward(spec, server.client()) for spec in SPECS]
    for step, rows in enumerate(run):
        for function in functions:
            function(
                prompts=[[{"role": "user", "content": row["prompt"]}] for row in rows],
                completions=[[{"role": "assistant", "content": row["completion"]}] for row in rows],
                solution=[row["solution"] for row in rows],
                trainer_state=SimpleNamespace(global_step=step),
            )


def one_by_one(run, send):
    async def train():
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            for rows in run:
                await asyncio.gather(*(send(session, row) for row in rows))

    asyncio.run(train())


def as_verl(server, run):
    def send(_, row):
        extra = {"index": row["prompt"]}
        return compute_score("math", row["completion"], row["solution"], extra, address=server.address, reward=SPECS)

    one_by_one(run, send)


def as_openrlhf(server, run):
    def send(session, row):
        body = {"query": [row["prompt"] + row["completion"]], "prompts": [row["prompt"]], "labels": [row["solution"]]}
        return session.post(f"{server.http}/openrlhf?reward=accuracy&reward=format", json=body)

    one_by_one(run, send)


def as_slime(server, run):
    def send(session, row):
        body = {"prompt": row["prompt"], "response": row["completion"], "label": row["solution"]}
        return session.post(f"{server.http}/slime?reward=accuracy&reward=format", json=body)

    one_by_one(run, send)


@pytest.mark.parametrize("send", [as_trl, as_verl, as_openrlhf, as_slime])
@pytest.mark.parametrize(("faults", "expected"), [(FAULTS, ALL_THREE), ({}, [])], ids=["faulty", "healthy"])
def test_each_trainers_run_gets_its_findings(logging, log, send, faults, expected):
    send(logging, MadeUpRun(steps=8, prompts_per_step=6, group_size=4, dataset=12, **faults))
    wait_until(lambda: logged_lines(log) == 192 * (2 if send is as_trl else 1))
    report = report_on(log)
    assert (found(report), report["completions"], report["prompts"]["count"]) == (expected, 192, 12)


@pytest.mark.slow
def test_a_killed_service_leaves_all_but_its_last_two_seconds_and_the_faults_are_named(serve, tmp_path):
    server = serve(f"--log={tmp_path}")
    client = server.client()
    for step, rows in enumerate(MadeUpRun(steps=20, group_size=4, **FAULTS)):
        client.score(rows, SPECS, step=step)
    time.sleep(2)  # This is the promise under test.
    server.kill()
    [path] = tmp_path.glob("*.jsonl")
    with path.open("ab") as file:
        file.write('{"step":20,"completion":"é'.encode()[:-1])  # A kill can cut a write short.
    report = json.loads(rewardd("report", tmp_path, "--json").stdout)
    assert (report["rows"], found(report)) == (640, ALL_THREE)


def test_it_is_private_and_score_reads_it_again(server, logging, log):
    completions = ["4", [{"role": "assistant", "content": "5", "reasoning_content": "hm"}], "\ud800\n\u2028 4"]
    logging.client().score(items(*completions, answer="4", prompt="p"), ["accuracy:solution=answer"], step=3)
    wait_until(lambda: logged_lines(log) == 3)
    assert [{stat.S_IMODE(path.stat().st_mode) for path in paths} for paths in ([log], log.iterdir())] == [
        {0o700},
        {0o600},
    ]
    first = logged_rows(log)[0]
    assert (first["step"], first["prompt"], bool(first["group"] and first["time"])) == (3, "p", True)
    done = rewardd("score", log, "-r", "accuracy:solution=answer,right=2", "-o", "-", f"--address={server.address}")
    rows = [json.loads(line) for line in done.stdout.split("\n")[:-1]]
    assert [[result["reward"] for result in row["rewards"].values()] for row in rows] == [[1, 2], [0, 0], [1, 2]]
    assert re.search(
        r"accuracy:solution=answer +0.6667 +3", rewardd("score", log, f"--address={server.address}").stderr
    )


def test_a_full_disk_costs_the_log_and_no_score(logging, log):
    """A limit on the size of files makes a write come up short, as a full disk does."""
    client, limits = logging.client(), logging.process.rlimit(resource.RLIMIT_FSIZE)
    logging.process.rlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        results = column(client, items(*["So. " * 20_000 + r"\boxed{4}"] * 3, solution="4"), "accuracy")
        wait_until(lambda: logging.metric("rewardd_log_dropped_total") == 3)
    finally:
        logging.process.rlimit(resource.RLIMIT_FSIZE, limits)
    assert [result.reward for result in results] == [1, 1, 1]
    assert logging.log.count("is losing items") == 1
    client.score(items("there is room again"), ["format"])
    wait_until(lambda: logged_lines(log))
    assert [row["completion"] for row in logged_rows(log)] == ["there is room again"]
    wait_until(lambda: read_losses(log).dropped == 3)


def test_a_request_that_is_sent_again_is_logged_once(logging, log):
    with grpc.insecure_channel(logging.address) as channel:
        for name in ("first", "first", "second"):
            request = pb.ScoreRequest(rewards=["format"], items=[pb.Item(completion=name)], id=name)
            rewardd_pb2_grpc.RewardsStub(channel).Score(request)
    wait_until(lambda: logged_lines(log) >= 2)
    assert [row["completion"] for row in logged_rows(log)] == ["first", "second"]


def test_a_folder_that_cannot_be_made_stops_the_service_at_start(tmp_path):
    (tmp_path / "file").touch()
    done = rewardd("serve", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", f"--log={tmp_path}/file")
    assert (done.returncode, "Give --log a writable folder" in done.stderr) == (2, True)
