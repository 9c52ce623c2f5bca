"""Random combinations, weights and faults. The rewards are scripted, and the clock jumps over every wait."""

import asyncio
import itertools
import json
import selectors
from dataclasses import replace
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

from rewardd.configuration.reading import Combination
from rewardd.runners.call import Call
from rewardd.runners.seam import Reward, score
from rewardd.runners.workers import Workers
from rewardd.server.combining import combine
from trainer_client.contract.batches import Batch
from trainer_client.contract.descriptions import Description, Form
from trainer_client.contract.results import FAULTS, Result, Status
from trainer_client.contract.spec import parse_spec
from trainer_client.process import clock

VALUES = [(-1, 1), (0, 1), (0, 5), (-3, 0)]  # What each of the four functions gives.
CALL_SECONDS = 100

WEIGHTS = st.sampled_from([1, 1, 0.5, 2, -1, -0.25])
TREES = st.recursive(
    st.tuples(st.sampled_from(range(len(VALUES))), WEIGHTS),
    lambda inner: st.tuples(st.sampled_from(Form), WEIGHTS, st.lists(inner, min_size=2, max_size=3)),
    max_leaves=7,
)


def rows_of(troubles, seconds):
    """A row says what each function does with it, after how many seconds, and which case of a route it takes."""
    acts = [st.tuples(st.sampled_from([*values, *values, *troubles]), st.sampled_from(seconds)) for values in VALUES]
    return st.lists(st.tuples(st.tuples(*acts), st.sampled_from("0123")), min_size=1, max_size=6)


class Scripted:
    def __init__(self, number):
        self.number = number

    async def run(self, batch, call, results):
        async def act(place, completion):
            outcome, seconds = json.loads(completion)[self.number]
            await asyncio.sleep(seconds)
            results[place] = Result(None, Status(outcome)) if isinstance(outcome, str) else Result(outcome)

        await asyncio.gather(*itertools.starmap(act, enumerate(batch.completions)))


def reward_of(tree, name="whole"):
    kind, weight, *rest = tree
    if not rest:
        return Reward(Description(parse_spec(f"f{kind}:weight={weight},name={name}"), f"f{kind}"), Scripted(kind))
    parts = [reward_of(inner, f"{name}.{number}") for number, inner in enumerate(rest[0])]
    cases = {str(number): part.description.spec.text for number, part in enumerate(parts)}
    return combine(parse_spec(f"{name}:weight={weight}"), Combination(kind, (), "case", cases, (None,)), parts)


class Jumping(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout):
        self.now += timeout
        return []


def scored(tree, *calls):
    """Each call's results, from a service to which each function has already given all of its values."""
    loop = asyncio.SelectorEventLoop(selector := Jumping())
    loop.time = lambda: selector.now

    async def make_calls():
        first, columns = Call(caller="", deadline=0, workers=Workers(1)), []
        for number, values in enumerate(VALUES):
            first.ranges.note(reward_of((number, 1)).description, map(Result, values))
        for rows in calls:
            texts, cases = [json.dumps(acts) for acts, _ in rows], [json.dumps(case) for _, case in rows]
            batch = Batch(texts, [None] * len(rows), [""] * len(rows), {"case": cases})
            call = replace(first, deadline=loop.time() + CALL_SECONDS, shared_results={})
            columns.append(await score(reward_of(tree), batch, call))
        return columns

    try:
        with mock.patch.object(clock, "now", loop.time):
            return loop.run_until_complete(make_calls())
    finally:
        loop.close()


@settings(max_examples=60)
@given(TREES, rows_of(["timeout", "error", "unavailable", "bad_input", "skipped"], [0, 0, 0, 0.3, 4, 1000]))
def test_an_items_result_does_not_depend_on_its_company(tree, rows):
    """Some of the company outlasts the call."""
    together, *alone = scored(tree, rows, *([row] for row in rows))
    assert together == [result for [result] in alone]


@settings(max_examples=120)
@given(TREES, rows_of(["timeout", "crash"], [0]))
def test_no_fault_earns_more_than_the_worst_answer_in_its_place(tree, rows):
    for acts, case in rows[:2]:
        choices = [values if isinstance(act, str) else [act] for (act, _), values in zip(acts, VALUES, strict=True)]
        answered = [([(value, 0) for value in values], case) for values in itertools.product(*choices)]
        [[failed, *answers]] = scored(tree, [(acts, case), *answered])
        if failed.status in FAULTS:
            assert tree[1] * failed.reward <= min(tree[1] * answer.reward for answer in answers)
