"""A function that compares its batch, reads what the script changes, or keeps state gives its own numbers."""

import collections
import functools
import itertools
import json
import pickle
import random
import sys
import threading

import cloudpickle
import pytest

from tests.harness import Server, column, items
from trainer_client import SpecError, sandboxed

cloudpickle.register_pickle_by_value(sys.modules[__name__])  # as for a function in a training script

CALLS = [["a", "b", "c", "d"], ["a", "bb", "bb", "dddd"], ["ccc", "a", "bb", "a"]]
WEIGHT = 1


def relative_length():
    def score(completions):
        longest = max(map(len, completions))
        return [len(each) / longest for each in completions]

    return score


def penalty_for_repeats():
    return lambda completions: [1 / completions.count(each) for each in completions]


def pairs():
    return lambda completions: [len(completions[place ^ 1]) for place in range(len(completions))]


def warming_up():
    calls = 0

    def score(completions):
        nonlocal calls
        calls += 1
        return [float(calls > 2)] * len(completions)

    return score


class Novelty:
    def __init__(self):
        self.seen, self.steps, self.noise = collections.Counter(), itertools.count(), random.Random(0)

    def __call__(self, completions):
        self.seen.update(completions)
        step = next(self.steps)
        return [step + self.noise.random() / self.seen[each] for each in completions]


def remembering():
    seen = {}

    def score(completions):
        novel = [float(each not in seen) for each in completions]
        seen.update(dict.fromkeys(completions))
        return novel

    return score


def counting_in_a_default():
    def score(completions, *, steps={"count": 0}):  # noqa: B006
        steps["count"] += 1
        return [steps["count"]] * len(completions)

    return score


@pytest.mark.parametrize(
    "make", [relative_length, penalty_for_repeats, pairs, warming_up, Novelty, remembering, counting_in_a_default]
)
def test_one_that_needs_its_batch_gets_it_from_the_call_that_shows_so(box, caplog, make):
    outside, inside = make(), box(make())
    assert [inside(call) for call in CALLS] == [outside(call) for call in CALLS]
    assert caplog.text.count("completions together") == 1


def test_a_memory_is_found_in_a_call_that_several_processes_share(box):
    function, completions = box(remembering()), list(map(str, range(64)))
    assert [function(completions) for _ in range(2)] == [[1] * 64, [0] * 64]


def test_a_completion_that_breaks_the_batch_costs_only_its_own_score(box):
    function = box(lambda completions: [max(map(len, completions)) / len(each) for each in completions])
    assert [function(call) for call in (["a", "bb"], ["a", "", "bbbb"])] == [[2, 1], [4, 0, 1]]
    assert box(relative_length(), batch=True)(["a", "bb"] * 2500) == [0.5, 1] * 2500


def test_the_completion_that_breaks_the_batch_gets_the_lowest_value_of_the_whole_batches(box):
    function = box(lambda completions: [int(each) - max(map(int, completions)) for each in completions])
    assert [function(call) for call in (["1", "x", "5"], ["x", "1", "2"])] == [[-4, -4, 0], [-4, -1, 0]]


def shortest_right(completions):
    shortest = min((len(each) for each in completions if "4" in each), default=0)
    return [("4" in each) * (1 + (len(each) == shortest)) for each in completions]


def test_a_bonus_among_the_right_answers_is_found_when_two_are_first_right(box):
    function, calls = box(shortest_right), [["4", "a"], ["a", "b"], ["4", "44"]]
    assert [function(call) for call in calls] == [[2, 0], [0, 0], [2, 1]]


def test_caches_and_random_numbers_leave_items_apart(box, caplog):
    cache, lock = {}, None

    def score(completions):
        nonlocal lock
        lock = lock or threading.Lock()
        return [cache.setdefault(each, len(each)) + random.random() / 2 for each in completions]

    function = box(score)
    assert [list(map(int, function(call))) for call in CALLS] == [list(map(len, call)) for call in CALLS]
    assert not caplog.text


def test_it_sees_what_the_script_changes_and_the_script_sees_what_it_changes(box, monkeypatch):
    history, settings = [], {"bonus": 0}

    def score(completions, settings):
        history.append(len(completions))
        return [WEIGHT * len(history) + settings["bonus"]] * len(completions)

    function = box(functools.partial(score, settings=settings))
    assert [function(["a", "b"]) for _ in range(2)] == [[1, 1], [2, 2]]
    assert history == [2, 2]
    history.clear()
    settings["bonus"] = 0.5
    monkeypatch.setitem(globals(), "WEIGHT", 10)
    assert function(["a"]) == [10.5]
    assert pickle.loads(pickle.dumps(function))(["a"]) == [20.5]


MODULE = """
import dataclasses, sys, threading
this = sys.modules[__name__]
@dataclasses.dataclass
class Settings:
    weight: float
    bonus = 0
settings, shape, extra, LOCK, MISSING = None, abs, 0, threading.Lock(), object()
def helper(value=MISSING):
    with LOCK:
        return shape(-settings.weight) + settings.bonus + this.extra + (value is not MISSING)
def score(completions):
    return [helper() for _ in completions]
"""


def test_so_it_does_in_a_module_before_the_first_call_and_after_it(box, module):
    team = module(MODULE)
    function = box(team.score)
    changes = [
        (team, "settings", team.Settings(2)),
        (team.Settings, "bonus", 10),
        (team, "settings", team.Settings(3)),
        (team, "extra", 100),
        (team, "shape", lambda value: value * 2),
    ]
    for change in changes:
        setattr(*change)
        assert function(["a", "b"]) == team.score(["a", "b"])
    team.extra = threading.Lock()
    for either in (function, function, box(team.score)):
        with pytest.raises(SpecError, match="'extra'"):
            either(["a"])


PLUGINS = """
calls = 0
def longest(completions):
    return [len(each) == max(map(len, completions)) for each in completions]
def counting(completions):
    global calls
    calls += 1
    return [calls] * len(completions)
"""


def test_a_plugin_gets_its_batch_too_or_the_call_names_the_cause(tmp_path):
    (tmp_path / "team.py").write_text(PLUGINS)
    (tmp_path / "config.yaml").write_text("rewards:\n  both: {sum: [longest, format]}")
    flags = [f"--plugin={name}={tmp_path}/team.py:{name}" for name in ("longest", "counting")]
    with Server(*flags, f"--config={tmp_path}/config.yaml") as server:
        assert [result.reward for result in column(server.client(), items("a", "bb"), "longest")] == [0, 1]
        for spec, cause in (("both", "compares its completions.*batch=true"), ("counting", "'calls'")):
            with pytest.raises(SpecError, match=cause):
                column(server.client(), items("a", "bb"), spec)


def test_a_checked_call_is_logged_once_with_the_values_that_the_trainer_got(tmp_path):
    def length(completions):
        return [len(each) for each in completions]

    with Server(f"--listen=unix:{tmp_path}/socket", f"--log={tmp_path}/log") as server, server.client() as client:
        given = [sandboxed(function, client=client)(["a", "bb"]) for function in (relative_length(), length)]
        assert (given, server.metric("rewardd_scores_total")) == ([[0.5, 1], [1, 2]], 4)
        found_later = sandboxed(shortest_right, client=client)
        assert [found_later(call) for call in (["a", "b"], ["4", "44"])] == [[0, 0], [2, 1]]
        server.process.terminate()
        server.process.wait()
    rows = [json.loads(line) for file in tmp_path.glob("log/*.jsonl") for line in file.read_text().splitlines()]
    assert [result["reward"] for row in rows for result in row["rewards"].values()] == [0.5, 1, 1, 2, 0, 0, 2, 1]
