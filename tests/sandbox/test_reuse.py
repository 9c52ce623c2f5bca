"""The children of built-in rewards serve call after call, and that changes no score."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from tests.harness import Server, alive, column, items, kill, own, wait_until

SLOW = items(*(rf"\boxed{{{n}}}" for n in range(500)), solution=r"\sum_{n=1}^{2000} \sin(n)")  # about 50 ms each
ROWS = items(r"\boxed{100}", r"\boxed{101}", solution="100")


@pytest.fixture(scope="module")
def lone():
    with Server("--workers=1") as server:
        yield server


def rewards(server, spec="accuracy"):
    return [(result.reward, result.status) for result in column(server.client(), ROWS, spec)]


def scores_rightly(server, spec="accuracy"):
    return rewards(server, spec) == [(1, "ok"), (0, "ok")]


def kept_child(server):
    """The one idle child, which has worked. No spare stays beside it."""
    assert scores_rightly(server)
    [child] = wait_until(lambda: len(children := server.children()) == 1 and children)
    return child


def test_calls_share_a_child_and_none_of_their_options(lone):
    child = kept_child(lone)
    for _ in range(3):
        assert rewards(lone, "accuracy:rel_tol=0.1") == [(1, "ok"), (1, "ok")]
        assert scores_rightly(lone)
    assert lone.children() == [child]


def test_a_child_that_had_a_fault_is_not_kept(lone):
    child = kept_child(lone)
    [result] = column(lone.client(), SLOW[:1], "accuracy:timeout=0.001")
    assert result.status == "timeout"
    wait_until(lambda: not alive([child]))
    assert scores_rightly(lone)


def test_a_call_that_is_cut_short_leaves_no_result_for_the_next(lone):
    child = kept_child(lone)
    results = column(lone.client(call_seconds=1), SLOW, "accuracy")
    assert results[-1].status == "unavailable"
    wait_until(lambda: not alive([child]))
    assert scores_rightly(lone)


@pytest.mark.parametrize(
    ("count", "golds", "padding"), [(20_000, 1, 0), (1, 8, 10**7)], ids=["many items", "golds that fill the cache"]
)
def test_a_worn_child_is_not_kept(lone, count, golds, padding):
    child = kept_child(lone)
    for gold in range(golds):
        rows = items(*[""] * count, solution=f"{gold}" + " " * padding)
        assert {result.status for result in column(lone.client(), rows, "accuracy")} == {"ok"}
    wait_until(lambda: not alive([child]))


def test_a_child_that_is_killed_while_idle_costs_no_score(lone):
    kill([kept_child(lone)])
    assert scores_rightly(lone)


def test_a_child_that_is_suspended_while_idle_costs_no_score(lone):
    [child] = own([kept_child(lone)])
    child.suspend()
    with ThreadPoolExecutor() as threads:
        call = threads.submit(scores_rightly, lone, "accuracy:timeout=0.4")
        assert not wait([call], timeout=0.6).done
        child.resume()
        assert call.result()


def test_a_style_gets_a_child_of_its_own_and_leaves_none(lone):
    child = kept_child(lone)
    own([child])[0].suspend()
    assert scores_rightly(lone, "accuracy:style=verl")  # It would have to kill this child to get past it.
    child.resume()
    wait_until(lambda: lone.children() == [child])
