"""What an operator reads on the status page. tests/integration/test_page.py checks how it looks."""

import html
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from rewardd.observing.history import History
from tests.harness import Server, fetch, items, plugin
from trainer_client.analytics.tallies import Tally
from trainer_client.contract.results import Status


@pytest.fixture(scope="module")
def watched():
    with Server(plugin("act")) as server:
        yield server


def page(server):
    return fetch(server.http)[1]


def text_of(markup):
    return html.unescape(re.sub(r"(\s*<[^>]*>\s*)+", " ", markup))


def reasons_of(server, spec):
    """The spec's card of reasons."""
    return page(server).partition(f"<h3>{spec}</h3>")[2].partition("<h3>")[0]


def run_shown(markup):
    """Runs the first command that is shown, as it would be pasted."""
    command = html.unescape(re.search(r'<pre class="command">(.*?)</pre>', markup, re.DOTALL)[1])
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    return subprocess.run(command, shell=True, capture_output=True, env=os.environ | {"PATH": path}, timeout=60)


@pytest.mark.parametrize("later", [0, 1, 10, 24])
def test_the_rate_of_bursts_is_the_clients_figure_at_any_moment(later):
    history, burst = History(), Tally()
    burst.statuses[Status.OK] = 65
    for step in range(4):
        history.add(1000 + 25 * step, burst, 0.1)
    assert history.rate(1075 + later) == pytest.approx(2.6)
    assert history.rate(1075 + 120) == 0


@pytest.mark.slow
def test_an_item_that_hung_is_shown_whole_with_a_command_that_replays_it(watched):
    completion = "'The start' $HOME\nROW\n" + "and so on " * 500 + r"\boxed{9^{9^{9^{9}}}}"
    spec = "accuracy:style=trl,timeout=0.3"
    watched.client().score(items(completion, solution="12345"), [spec])
    card = reasons_of(watched, spec)
    assert completion in text_of(card)
    assert "Gold 12345" in text_of(card)
    done = run_shown(card)
    row = json.loads(done.stdout)
    assert (row["completion"], row["rewards"][spec]["status"]) == (completion, "timeout")


def test_reasons_are_ranked_for_each_spec_and_the_warning_gives_the_commonest(watched):
    """The wrong answers' details all differ, and the rarer reason's are all alike."""
    client, specs = watched.client(), ["accuracy:wrong=-1", "accuracy:name=other"]
    for step in range(40):
        wrong = [{"completion": r"\boxed{0}", "solution": str(10 * step + n + 1)} for n in range(5)]
        client.score([*wrong, *items("", "", solution="1")], specs, step=step)
    for spec in specs:
        assert re.search(r"differs from the gold 200 71%.* 80 29%", text_of(reasons_of(watched, spec)), re.DOTALL)
        assert "Answer read 0" in text_of(reasons_of(watched, spec))
    assert "The commonest reason (200 times): 'differs from the gold'" in text_of(page(watched))


def test_evaluation_is_counted_apart(watched):
    client, spec = watched.client(), "accuracy:name=held"
    client.score(items("1", "1", solution="1"), [spec])
    client.score_by_reward(items("2", "2", "2", solution="1"), [spec], split="eval")
    assert f"{spec} 1 2 " in text_of(page(watched))
    assert f"{spec}, evaluation 0 3 " in text_of(page(watched))


def test_a_flood_of_bad_input_does_not_push_out_a_timeout(watched):
    client, spec = watched.client(), "act:timeout=0.2"
    client.score(items("spin"), [spec])
    client.score(items(*[None] * 2000), [spec])
    assert "Completion spin" in text_of(reasons_of(watched, spec))


def test_a_cured_warning_says_when_it_last_held(watched):
    client = watched.client()

    def warning_after(completion, steps):
        for step in steps:
            client.score(items(*[completion] * 8), ["format"], step=step)
        return re.search(
            r"(No longer holds: )?format is stuck.*?last held at [^.]*", text_of(page(watched)), re.DOTALL
        )[0]

    dead = warning_after("no tags", range(45))
    cured = warning_after("<think>a</think><answer>1</answer>", range(45, 50))
    assert "No longer holds" not in dead
    assert re.match(r"No longer holds: format is stuck.*Raised at \d{4}-\d\d-\d\d ", cured, re.DOTALL)
    assert cured.rpartition("last held")[2] == dead.rpartition("last held")[2]


def test_a_dead_reward_is_cured_by_another_spec_of_it_unless_both_are_in_use(watched):
    client, dead, cure = watched.client(), "tag_count:name=tags", "tag_count:think_tags=hm"
    rows = items(*["<hm>\nSo.\n</hm>\n"] * 8)
    for step in range(45):
        client.score(rows, [dead], step=step)
    assert "stuck tags is stuck" in text_of(page(watched))
    client.score(rows, [cure], step=45)
    assert "No longer holds: tags is stuck" in text_of(page(watched))
    client.score(rows, [dead], step=46)
    assert "No longer holds: tags" not in text_of(page(watched))


def test_a_fresh_page_has_a_line_that_scores_and_groups_without_spread_through_openrlhf_get_the_warning(serve):
    server = serve()
    assert f"listens at {server.address}" in text_of(page(server))
    assert run_shown(page(server)).returncode == 0
    assert "accuracy 1 1" in text_of(page(server))

    def post(prompt):
        body = {"query": [rf"Q{prompt}? \boxed{{{prompt % 2}}}"], "prompts": [f"Q{prompt}?"], "labels": ["1"]}
        return fetch(f"{server.http}/openrlhf", body)[0]

    with ThreadPoolExecutor(16) as threads:
        assert set(threads.map(post, sorted([*range(100)] * 4))) == {200}
    assert "no spread within any group" in page(server)
    assert "no spread within any group" in server.log
