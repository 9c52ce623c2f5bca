"""The log's folder over a long run: what is compressed, what is deleted, and what a reader is told is missing."""

import hashlib
import json
import shutil
from itertools import chain

import pytest

from rewardd.files import log_writer
from rewardd.files.companions import Companion
from rewardd.files.folders import Tables
from rewardd.files.log import VerdictLog
from rewardd.files.log_files import Losses
from rewardd.files.recording import ScoredCall
from rewardd.files.replay import ReplaySettings
from trainer_client.contract.descriptions import Description, Field, Form
from trainer_client.contract.framing import Framing
from trainer_client.contract.requests import plan
from trainer_client.contract.results import Result
from trainer_client.contract.spec import parse_spec

PART = Description(parse_spec("code"), "code", fields=(Field("tests", "tests", optional=True, large=True),))
REWARD = Description(parse_spec("total"), "total", fields=PART.fields, parts=(PART,), form=Form.SUM, top=2, logged=True)


def noise(seed, size=50_000):
    """Text that compression only halves."""
    return hashlib.shake_128(str(seed).encode()).hexdigest(size // 2)


def write(folder, calls, most_mb=None, framing=None):
    """Returns how many records were dropped."""
    dropped = []
    log = VerdictLog(folder, most_mb, ReplaySettings(timeout=2), dropped.append)
    for step, rows in enumerate(calls):
        for request in plan(rows, [REWARD], step=step, framing=framing):
            log.add(ScoredCall(request, [REWARD], [[Result(1.0)] * len(request.batch)], folder.name))
    log.close()
    return sum(dropped)


def read(folder):
    tables = Tables([folder])
    return [row for batch in tables.batches() for row in batch], tables.losses()


def long_run(steps):
    return [[{"completion": noise((step, n)), "tests": noise(step)} for n in range(4)] for step in range(steps)]


@pytest.fixture
def small_files(monkeypatch):
    monkeypatch.setattr(log_writer, "_FILE_BYTES", 2**18)


def test_closed_files_are_compressed_and_nothing_is_deleted(tmp_path, small_files):
    write(tmp_path, calls := long_run(8))
    rows, losses = read(tmp_path)
    assert [{key: row[key] for key in ("completion", "tests")} for row in rows] == list(chain(*calls))
    assert losses == Losses()
    assert [len(list(tmp_path.glob(ending))) for ending in ("*.jsonl", "*.meta")] == [1, 1]
    assert len(list(tmp_path.glob("*.jsonl.gz"))) == len(list(tmp_path.glob("*.meta.gz"))) > 3


def test_with_a_size_the_oldest_files_go_with_their_companions_and_are_counted(tmp_path):
    write(tmp_path, calls := long_run(30), most_mb=2)
    rows, losses = read(tmp_path)
    assert 1.5 * 2**20 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 2 * 2**20
    assert [{key: row[key] for key in ("completion", "tests")} for row in rows] == list(chain(*calls))[losses.deleted :]
    assert len(list(tmp_path.glob("*.jsonl*"))) == len(list(tmp_path.glob("*.meta*")))
    assert losses.sentences() == [
        f"Rows that were deleted from the log's start, to keep it within --log-mb: {120 - len(rows)}."
    ]


def test_the_log_stops_before_it_fills_the_disk(tmp_path, monkeypatch):
    write(tmp_path, [[{"completion": "early"}]])
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(total=100 * 2**30, free=4 * 2**30))
    assert write(tmp_path, [[{"completion": "late"}] * 3]) == 3
    rows, losses = read(tmp_path)
    assert ([row["completion"] for row in rows], losses) == (["early"], Losses(dropped=3))


@pytest.mark.parametrize("damage", [b'{"record":2,"it', b"\0" * 50, b"\xff\xfe", b"7"])
@pytest.mark.parametrize("name", [None, "copy.jsonl"])
def test_a_damaged_line_costs_only_itself(tmp_path, damage, name):
    write(tmp_path, [[{"completion": text} for text in "abc"]])
    [path] = tmp_path.glob("*.jsonl")
    first, _, last = path.read_bytes().splitlines()
    path.write_bytes(b"\n".join([first, damage, last, b""]))
    rows, losses = read(path.rename(tmp_path / (name or path.name)))
    assert ([row["completion"] for row in rows], losses) == (["a", "c"], Losses(damaged=1))


def test_a_damaged_compressed_file_costs_only_its_end(tmp_path, small_files):
    write(tmp_path, long_run(4))
    path = min(tmp_path.glob("*.jsonl.gz"))
    path.write_bytes(path.read_bytes()[:-10_000])
    rows, losses = read(tmp_path)
    assert (len(rows), losses) == (15, Losses(cut_files=1))


@pytest.mark.parametrize("tests", ["é\n" * 20_000, ['"x"'] * 20_000, "é\n" * 2**23], ids=["text", "json", "streamed"])
def test_a_long_value_is_kept_once_in_the_companion(tmp_path, tests):
    write(tmp_path, [[{"completion": "a", "tests": tests}] * 3] * 2)
    [path] = tmp_path.glob("*.jsonl")
    assert {tuple(json.loads(line)["stored"]) for line in path.read_text().splitlines()} == {("tests",)}
    assert path.with_suffix(".meta").read_bytes().count(b'{"hash":') == 1
    assert [row["tests"] == tests for row in read(tmp_path)[0]] == [True] * 6
    path.with_suffix(".meta").unlink()
    assert [(row.get("tests"), row["left_out"]) for row in read(tmp_path)[0]] == [(None, ["tests"])] * 6


def test_the_companion_says_what_the_results_mean(tmp_path):
    write(tmp_path, [[{"completion": "a"}]], framing=Framing(prefilled="<think>"))
    [path] = tmp_path.glob("*.jsonl")
    total = json.loads(path.with_suffix(".meta").read_text().splitlines()[1])["description"]
    assert (total["spec"], total["form"], total["range"], total["parts"][0]["name"]) == ("total", "sum", [0, 2], "code")
    assert Companion(path).settings.timeout == 2
    assert '{"found":{"prefilled":"<think>"}}' in path.with_suffix(".meta").read_text()
