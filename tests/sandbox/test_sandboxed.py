"""Moving a function into the sandbox must never change its numbers silently."""

import asyncio
import collections
import contextlib
import os
import pickle
import socket
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import cloudpickle
import numpy as np
import pytest

from tests.harness import items, plugin, wait_until
from trainer_client import AccessError, ColumnError, SpecError, UnavailableError, sandboxed

cloudpickle.register_pickle_by_value(sys.modules[__name__])  # as for a function in a training script


def relative_length(completions, **kwargs):
    longest = max(map(len, completions))
    return [len(completion) / longest for completion in completions]


def test_it_keeps_its_name_and_its_closure_and_pickles(box, caplog):
    factor = 3

    async def tripled(completions, **kwargs):
        return np.array([factor * len(completion) for completion in completions])

    function = pickle.loads(pickle.dumps(box(tripled)))
    assert (function.__name__, function(completions=["a", "bb"])) == ("tripled", [3, 6])
    assert not caplog.text


def test_the_working_folder_is_the_real_one_and_is_read_only(box, private, tmp_path, monkeypatch):
    def logs_samples(completions):
        print("saw", completions[0])
        with contextlib.suppress(OSError), open("my_log.txt", "a") as file:
            file.write(completions[0])
        return [float(Path("table.json").read_text()) if os.path.exists("table.json") else 0]

    monkeypatch.chdir(tmp_path)
    Path("table.json").write_text("2")
    with pytest.raises(SpecError, match=r"my_log.txt.*writable"):
        box(logs_samples)(["sample one"])
    assert box(logs_samples, writable="my_log.txt")(["sample two"]) == [2]
    assert Path("my_log.txt").read_text() == "sample two"
    wait_until(lambda: "saw sample one" in private.log)


def test_a_log_that_is_opened_at_import_is_kept_or_refused(box, tmp_path, module):
    source = f"log = open({str(tmp_path / 'log')!r}, 'a')\ndef score(completions): return [log.write(completions[0])]"
    score = module(source).score
    with pytest.raises(SpecError, match="writable"):
        box(score)(["lost"])
    assert box(score, writable=tmp_path)(["kept"]) == [4]
    assert (tmp_path / "log").read_text() == "kept"


def test_a_variable_a_folder_and_the_network_are_granted_with_the_ranks_values(box, tmp_path, monkeypatch):
    def judge(completions, port):
        socket.create_connection(("127.0.0.1", port[0])).close()
        return [Path(tmp_path, "log").write_text(os.environ["JUDGE_KEY"])]

    monkeypatch.setenv("JUDGE_KEY", "four")
    grants = {"env": ["JUDGE_KEY"], "writable": [tmp_path], "network": True}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        call = {"completions": ["a"], "port": [listener.getsockname()[1]]}
        assert box(judge, **grants)(**call) == [4]


def careful(completions, port, folder):
    """Each completion names what it needs, and the function hides every error."""
    try:
        match completions[0]:
            case "network":
                socket.create_connection(("127.0.0.1", port[0])).close()
            case "file":
                Path(folder[0], "samples").write_text("a")
            case "folder":
                os.makedirs(Path(folder[0], "logs"), exist_ok=True)
            case "variable":
                return [float(os.getenv("BONUS", "-1")) + len(os.getenv("NEVER_SET", ""))]
        return [1.0]
    except Exception:
        return [-1.0]


def test_a_refusal_that_is_caught_raises_if_it_decides_the_call_and_is_otherwise_an_error(box, tmp_path, monkeypatch):
    monkeypatch.setenv("BONUS", "2")
    function, logged = box(careful, batch=False), {}
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def call(*needs):
            columns = {"port": [listener.getsockname()[1]] * len(needs), "folder": [str(tmp_path)] * len(needs)}
            return function(needs, **columns, log_extra=logged.__setitem__)

        grants = {"network": "network=true", "file": "writable", "folder": "writable", "variable": "env='BONUS'"}
        for need, grant in grants.items():
            with pytest.raises(SpecError, match=grant):
                call(need, need)
        assert call("nothing", *grants) == [1, -1, -1, -1, -1]
        assert logged["careful_status"] == ["ok", *["error"] * 4]
        assert call("file") == [-1]  # One completion cannot end a run.


def test_a_variable_that_its_module_reads_at_import_counts_too(box, module, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "secret")
    score = module("import os\nKEY = os.getenv('JUDGE_KEY', '')\ndef score(completions): return [len(KEY)]").score
    with pytest.raises(SpecError, match="env='JUDGE_KEY'"):
        box(score)(["a"])
    assert box(score, env="JUDGE_KEY")(["a"]) == [6]


def asks(completions, port):
    try:
        socket.create_connection(("127.0.0.1", port[0])).close()
    except OSError:
        if completions != ["careful"]:
            raise
        return [0.0]
    return [1 / len(completions[0])]


async def asks_in_a_loop(completions, port):
    with contextlib.suppress(OSError):
        await asyncio.open_connection("127.0.0.1", port[0])
        return [1.0]
    return [0.0]


def test_a_call_in_which_a_network_function_always_fails_is_an_outage(private):
    with socket.socket() as remote, private.client() as client:
        remote.bind(("127.0.0.1", 0))
        port = [remote.getsockname()[1]] * 2
        plain, looping = (sandboxed(f, client=client, network=True) for f in (asks, asks_in_a_loop))
        assert [plain([text] * 2, port=port) for text in ("a", "careful")] == [[None, None]] * 2
        assert looping(["a", "b"], port=port) == [None, None]
        with pytest.raises(UnavailableError, match=r"asks gave no answer.*refused"):
            plain(["a", "b"], port=port)
        remote.listen()
        assert (plain(["a", ""], port=port), looping(["a", "b"], port=port)) == ([1, 0], [1, 1])


def test_a_network_function_has_longer_than_the_services_timeout(serve):
    server = serve("--timeout=0.01", plugin("act", ",network=true"))
    results = server.client().score(items("sleep 0.1", "1"), ["act", "act:timeout=0.05"])[0].values()
    assert [result.status for result in results] == ["ok", "timeout"]


def test_it_gets_the_plain_attributes_of_environments(box):
    class Game:
        def __init__(self, moves):
            self.moves, self.lock = moves, threading.Lock()

        @property
        def solved(self):
            return len(self.moves) > 1

    games = [Game(["a"]), Game(["a", "b"])]
    function = box(lambda completions, environments: [game.solved + len(game.moves) for game in environments])
    assert box(lambda completions, environments: [hasattr(environments[0], "won")])(["a"], environments=games[:1]) == [
        0
    ]
    assert function(["a", "b"], environments=games) == [1, 3]
    function = box(lambda completions, **kwargs: [hasattr(game, "lock") for game in kwargs["environments"]])
    with pytest.raises(SpecError, match="'lock'"):
        function(["a", "b"], environments=games)


def test_a_folder_granted_by_a_relative_path_is_reached_by_it(box, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = box(lambda completions: [Path("run/logs/a").write_text("kept")], writable=["run/logs"])
    assert function(completions=["a"]) == [4]
    assert (tmp_path / "run/logs/a").read_text() == "kept"


def test_it_gets_the_trainers_arguments_and_hooks(box):
    def reads(prompts, completions, completion_ids, trainer_state, log_metric, log_extra, level, **kwargs):
        assert prompts == [[{"role": "user", "content": [{"type": "image"}]}]]
        assert completions == [[{"role": "assistant", "content": "a", "thinking": "b"}]]
        assert (completion_ids, level, kwargs) == ([[1, 2]], [None], {"meta": [{"big": 2**70}]})
        log_metric("seen", 2)
        log_extra("note", ["fine"])
        return [trainer_state.global_step + trainer_state.log_history[0]["loss"]]

    logged = {}
    rewards = box(reads)(
        prompts=[[{"role": "user", "content": [{"type": "image", "image": threading.Lock()}]}]],
        completions=[[{"role": "assistant", "content": "a", "thinking": "b"}]],
        completion_ids=[[1, 2]],
        trainer_state=SimpleNamespace(global_step=7, log_history=[{"loss": 0.5}, {"loss": 0.1}]),
        level=[None],
        meta=[{"big": 2**70}],
        image=[threading.Lock()],
        log_metric=logged.__setitem__,
        log_extra=logged.__setitem__,
    )
    assert (rewards, logged["seen"], logged["note"]) == ([7.5], 2, ["fine"])


def test_a_function_that_leaves_the_completions_in_kwargs_is_still_trls(box):
    function = box(lambda solution, **kwargs: [float(kwargs["completions"] == solution)])
    assert function(completions=["a", "b"], solution=["a", "c"]) == [1, 0]


def test_naming_a_column_that_cannot_be_sent_raises(box):
    with pytest.raises(ColumnError, match="'image', which cannot be sent"):
        box(lambda completions, image: [1])(completions=["a"], image=[object()])


def test_none_stays_none_and_random_numbers_differ_between_calls(box):
    assert box(lambda completions: [None])(completions=["a"]) == [None]
    draw = np.random.random
    function = box(lambda completions: [draw and np.random.random()])
    assert len({function(completions=["a"])[0] for _ in range(4)}) == 4


def test_a_module_on_the_ranks_path_is_found_and_an_edit_is_picked_up(box, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for value in (1, 22):
        (tmp_path / "team_rewards.py").write_text(f"def score(completions): return [{value}]")
        monkeypatch.delitem(sys.modules, "team_rewards", raising=False)
        assert box(__import__("team_rewards").score)(completions=["a"]) == [value]


def test_code_that_cannot_be_shipped_or_loaded_raises(box):
    lock = threading.Lock()
    with pytest.raises(SpecError, match="cannot be pickled"):
        box(lambda completions: [lock.locked()])(completions=["a"])

    class Aborts:
        def __call__(self, completions):
            return [1]

        def __reduce__(self):
            return os.abort, ()

    with pytest.raises(SpecError, match="SIGABRT"):
        box(Aborts())(completions=["a"])


def test_code_never_goes_over_tcp(server):
    with server.client() as client:
        assert sandboxed(lambda completions: [5], client=client)(completions=["a"]) == [5]
    assert "Loading" not in server.log


def test_a_socket_that_others_can_reach_refuses_code(serve, tmp_path):
    server = serve(f"--listen=unix:{tmp_path}/socket")
    assert (tmp_path / "socket").stat().st_mode & 0o777 == 0o600
    for path in (tmp_path, tmp_path / "socket"):
        path.chmod(0o777)
    with pytest.raises(AccessError, match="private"):
        sandboxed(relative_length, client=server.client())(completions=["a"])


def test_kwargs_hold_what_the_caller_passed_in_its_order_and_nothing_else(box):
    def zipped(completions, **kwargs):
        assert list(kwargs) == ["level", "answer"]
        return [float(level) for level, _ in zip(*kwargs.values(), strict=True)]

    assert box(zipped)(completions=["a", "b"], level=[1, 2], answer=["x", "y"]) == [1, 2]
    assert box(lambda completions, log_metric=None, **kwargs: [kwargs["bonus"] + bool(log_metric)])(["a"], bonus=3) == [
        3
    ]


def test_objects_and_mappings_with_more_keys_are_read_and_logged(box):
    def detailed(completions):
        shapes = {
            "object": SimpleNamespace(reward=0.25, steps=2, note="short"),
            "tuple": collections.namedtuple("Graded", "score steps")(0.5, 4),
            "mapping": {"reward": 1, "steps": 6},
        }
        return [shapes[completion] for completion in completions]

    logged = {}
    hooks = {"log_metric": logged.__setitem__, "log_extra": logged.__setitem__}
    assert box(detailed)(completions=["object", "tuple", "mapping"], **hooks) == [0.25, 0.5, 1]
    assert (logged["rewardd/detailed/steps"], logged["detailed_note"]) == (4, ["short", None, None])


def test_a_completion_in_which_a_tool_put_an_image_is_scored_by_its_text(box):
    completion = [
        {"role": "tool", "content": [{"type": "image", "image": threading.Lock()}, {"type": "text", "text": "a plot"}]},
        {"role": "assistant", "content": "four"},
    ]
    function = box(lambda completions: [len(completions[0][-1]["content"] + completions[0][0]["content"][1]["text"])])
    assert function(completions=[completion]) == [10]
