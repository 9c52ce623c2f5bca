"""Moving a function into the sandbox must never change its numbers silently."""

import collections
import functools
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

from tests.harness import Server, wait_until
from trainer_client import AccessError, ColumnError, SpecError, sandboxed

cloudpickle.register_pickle_by_value(sys.modules[__name__])  # as for a function in a training script


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    with Server(f"--listen=unix:{tmp_path_factory.mktemp('s')}/socket") as server:
        yield server


@pytest.fixture
def box(private):
    with private.client() as client:
        yield functools.partial(sandboxed, client=client)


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


def test_a_function_that_compares_completions_is_found_out_once_and_batch_restores_it(box, caplog):
    function = box(relative_length)
    assert [function(completions=["a", "bb"]) for _ in range(2)] == [[1, 1]] * 2
    assert caplog.text.count("batch=true") == 1
    assert box(relative_length, batch=True)(completions=["a", "bb"] * 2500) == [0.5, 1] * 2500


def test_a_negative_value_warns_unless_on_failure_is_set(box, caplog):
    def penalty(completions):
        return [-1 / len(completion) for completion in completions]

    assert box(penalty, on_failure=-1)(completions=["a", ""]) == [-1, -1]
    assert not caplog.text
    assert box(penalty)(completions=["a", ""]) == [-1, 0]
    assert "on_failure" in caplog.text


def test_logging_samples_to_a_relative_path_works_and_prints_reach_the_log(box, private, tmp_path, monkeypatch):
    def logs_samples(completions, **kwargs):
        try:
            os.makedirs("completion_samples", exist_ok=True)
            with open("completion_samples/samples.txt", "a") as file:
                file.write(completions[0])
            print("saw", completions[0])
            return [1.0]
        except Exception:
            return [0.0]

    monkeypatch.chdir(tmp_path)
    assert box(logs_samples)(completions=["sample one"]) == [1]
    assert not list(tmp_path.iterdir())
    wait_until(lambda: "saw sample one" in private.log)


def test_a_variable_a_folder_and_the_network_are_granted_with_the_ranks_values(box, tmp_path, monkeypatch):
    def judge(completions, port):
        socket.create_connection(("127.0.0.1", port[0])).close()
        return [Path(tmp_path, "log").write_text(os.environ["JUDGE_KEY"])]

    monkeypatch.setenv("JUDGE_KEY", "four")
    grants = {"env": ["JUDGE_KEY"], "writable": [tmp_path], "network": True}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        call = {"completions": ["a"], "port": [listener.getsockname()[1]]}
        assert box(judge, **grants)(**call) == [4]
        for withheld in grants:
            assert box(judge, **{key: value for key, value in grants.items() if key != withheld})(**call) == [0]


@pytest.mark.parametrize(
    ("need", "remedy"), [("network", "network=true"), ("file", "with writable"), ("folder", "with writable")]
)
def test_a_refusal_that_the_function_catches_is_reported_at_the_first_call(box, tmp_path, caplog, need, remedy):
    def careful(completions, port):
        try:
            match need:
                case "network":
                    socket.create_connection(("127.0.0.1", port[0])).close()
                case "file":
                    (tmp_path / "samples").write_text(completions[0])
                case "folder":
                    os.makedirs(tmp_path / "logs", exist_ok=True)
            return [1.0]
        except Exception:
            return [0.0]

    with socket.create_server(("127.0.0.1", 0)) as listener:
        call = {"completions": ["a"], "port": [listener.getsockname()[1]]}
        assert box(careful)(**call) == [0]
        assert box(careful, network=True, writable=tmp_path, name="granted")(**call) == [1]
    [warning] = caplog.messages
    assert warning.startswith("rewardd: careful may give other numbers")
    assert remedy in warning


def test_a_file_that_is_read_by_a_relative_path_is_reported(box, tmp_path, monkeypatch, caplog):
    def careful(completions):
        try:
            return [float(Path("bonus.txt").read_text())]
        except OSError:
            return [0.0]

    monkeypatch.chdir(tmp_path)
    Path("bonus.txt").write_text("2")
    assert box(careful)(completions=["a"]) == [0]
    assert "'bonus.txt', as it runs in a scratch folder" in caplog.text


def bonus():
    return float(os.getenv("BONUS", "0")) + ("HOME" in os.environ) + len(os.getenv("NEVER_SET", ""))


class Bonus:
    def __call__(self, completions):
        return [bonus() for _ in completions]


@pytest.mark.parametrize("function", [Bonus(), functools.partial(lambda completions: [bonus()])])
def test_a_variable_that_is_read_but_not_granted_is_reported(box, monkeypatch, caplog, function):
    monkeypatch.setenv("BONUS", "2")
    [granted] = box(function, env="BONUS")(completions=["a"])
    assert not caplog.text
    assert box(function)(completions=["a"]) == [granted - 2]
    assert "env=['BONUS']" in caplog.text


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
