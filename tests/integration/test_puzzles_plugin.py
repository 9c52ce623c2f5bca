"""The example plugin, with the real reasoning-gym."""

import json
import socket

import pytest

from tests.harness import ROOT, Server, column
from tests.integration.tools import EXAMPLES, result_of, run

MAKE_ROWS = """
import json, reasoning_gym
names = ["basic_arithmetic", "countdown", "n_queens", "spiral_matrix", "graph_color"]
print("RESULT", json.dumps({name: reasoning_gym.create_dataset(name, size=1, seed=0)[0] for name in names}))
"""


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return result_of(run("trl", "python", "-c", MAKE_ROWS, cwd=tmp_path_factory.mktemp("rows")))


@pytest.fixture(scope="module")
def puzzles():
    flags = ["--isolation=item", "--timeout=60", f"--plugin=puzzles={EXAMPLES}/puzzles_plugin.py:puzzles"]
    with Server(*flags, command=[ROOT / ".venv-trl/bin/python", "-m", "rewardd"]) as server:

        def score(row, answer):
            [result] = column(server.client(), [{**row, "completion": f"<answer>{answer}</answer>"}], "puzzles")
            return result

        yield score


def test_each_row_is_scored_by_its_own_puzzles_scorer(puzzles, rows):
    for row in rows.values():
        right = row["answer"] or json.dumps(row["metadata"]["possible_answer"])
        assert puzzles(row, right).reward == 1
        assert puzzles(row | {"metadata": json.dumps(row["metadata"])}, right).reward == 1
        assert puzzles(row, "I give up").reward < 0.1


def test_an_answer_is_run_as_python_but_gets_no_network_and_writes_no_file(puzzles, rows, tmp_path):
    row = rows["spiral_matrix"]
    assert puzzles(row, f"'{row['answer']}'.split()").reward == 0.1  # This shows that it was evaluated.
    assert puzzles(row, f"open('{tmp_path}/written', 'w')").reward == 0
    assert not (tmp_path / "written").exists()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert puzzles(row, f"__import__('socket').create_connection({listener.getsockname()})").reward == 0
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
