"""The routes for OpenRLHF and slime, the metrics and the page."""

import asyncio
import json
import re

import aiohttp
import grpc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardd.observing.metrics import Metrics
from rewardd.server.dialects import slime
from rewardd.server.dialects.queries import response_in
from rewardd.settings import usable_cpus
from tests.harness import after, column, fetch, items, plugin, wait_until
from trainer_client._proto import rewardd_pb2 as pb
from trainer_client._proto.rewardd_pb2_grpc import RewardsStub

PROMPT = r"<|im_start|>user Answer like \boxed{7}. What is 3 + 4?<|im_end|><|im_start|>assistant "


def post(server, path, body):
    status, text = fetch(server.http + path, body)
    return status, json.loads(text)


def test_openrlhf_gets_numbers_for_one_item_and_lists_for_several_and_never_null(server):
    path = "/openrlhf?reward=accuracy:wrong=-1%2Cname=acc&reward=format:weight=0.5"
    one = {"query": [PROMPT + "<think>a</think><answer>7</answer><|im_end|>"], "prompts": [PROMPT], "labels": ["7"]}
    logs = {"acc": 1, "format_weight_0.5": 1, "rewardd_not_ok": 0}
    assert post(server, path, one) == (200, {"rewards": 1.5, "scores": 1, "extra_logs": logs})
    several = {
        "query": [PROMPT + "No idea.", PROMPT + "7", PROMPT + "7"],
        "prompts": [PROMPT] * 3,
        "labels": ["7", 7, None],
    }
    assert post(server, path, several)[1]["rewards"] == [-1, 1, -1]


@pytest.mark.parametrize("response", ["No idea.", PROMPT, ""])
@pytest.mark.parametrize(
    "kept", [PROMPT, "<s> " + PROMPT, PROMPT[20:], "\ufffd" + PROMPT[20:], PROMPT.replace("|>", "|> ")]
)
def test_the_prompt_is_cut_off_however_decoding_changed_it(kept, response):
    assert response_in(kept + response, PROMPT).strip() == response.strip()


WORDS = st.lists(st.text("abcdefghijklmnopqrstuvwxyz0123456789", min_size=1, max_size=6), min_size=1, max_size=20)


@given(WORDS, WORDS, st.data())
def test_exactly_the_response_is_left_however_the_prompt_was_cut_and_spaced(asked, answered, data):
    """The prompt ends in a marker, as a chat template's does. The response may quote any of the prompt's words."""
    prompt = " ".join(asked) + " <|assistant|>"
    response = "A " + " ".join(answered + data.draw(st.lists(st.sampled_from(asked), max_size=5)))
    kept = prompt[data.draw(st.integers(0, len(prompt) - len("<|assistant|>"))) :]
    lead, space = (
        data.draw(st.sampled_from(["", "<s>", "<s> ", "\ufffd"])),
        data.draw(st.sampled_from([" ", "", " \n"])),
    )
    assert response_in(lead + kept.replace(" ", space) + response, prompt) == response


@given(st.text(), st.text())
def test_a_query_that_starts_with_its_prompt_loses_exactly_that(response, prompt):
    assert response_in(prompt + response, prompt) == response


def test_requests_that_arrive_together_are_few_calls_and_each_gets_its_own_score(server):
    async def post_all():
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

            async def one(n):
                body = {"prompt": "?", "response": str(n), "label": "" if n == 7 else str(n - n % 2)}
                async with session.post(f"{server.http}/slime", json=body if n != 9 else {"response": ""}) as response:
                    return await response.json() if response.ok else response.status

            return await asyncio.gather(*map(one, range(200)))

    calls = server.metric("rewardd_call_duration_seconds_count")
    assert asyncio.run(post_all()) == [400 if n == 9 else 1 - n % 2 for n in range(200)]
    assert server.metric("rewardd_call_duration_seconds_count") - calls < 50


def test_openrlhfs_scores_are_correctness_and_its_logs_are_numbers(server):
    body = {"query": ["Q 7", "Q <think>a</think><answer>8</answer>"], "prompts": ["Q "] * 2, "labels": ["7", "7"]}
    logs = {"accuracy_right_3": 1.5, "format": 0.5, "rewardd_not_ok": 0}
    expected = {"rewards": [3, 1], "scores": [1, 0], "extra_logs": logs}
    assert post(server, "/openrlhf?reward=format&reward=accuracy:right=3", body) == (200, expected)


def test_an_item_that_has_not_started_within_slimes_limit_gets_the_recent_mean(serve):
    assert slime.SECONDS < 120
    hurried = "from rewardd.server.dialects import slime; slime.SECONDS = 1"
    server = serve(plugin("act"), command=after(hurried))
    wait_until(lambda: post(server, "/slime?reward=act", {"response": "0.75"}) == (200, 0.75))
    hangs = [pb.Item(completion="spin")] * 2
    with grpc.insecure_channel(server.address) as channel:
        call = RewardsStub(channel).Score.future(pb.ScoreRequest(rewards=["act:timeout=60"], items=hangs))
        wait_until(lambda: server.metric("rewardd_busy_workers") == 2 and not server.metric("rewardd_queue_depth"))
        assert post(server, "/slime?reward=act", {"response": "1"}) == (200, 0.75)
        assert post(server, "/slime?reward=act:ungraded=0.25", {"response": "1"}) == (200, 0.25)
        call.cancel()


def test_a_run_without_a_label_key_is_stopped_and_a_row_without_a_label_stops_nothing(serve):
    server = serve()

    def statuses(label, tries):
        """As the trainers send them: OpenRLHF's label is "" without its flag, and slime's is null."""
        bodies = {"/openrlhf": {"query": [f"Q {tries}"], "prompts": ["Q "], "labels": [label or ""]}}
        bodies["/slime"] = {"response": "1", "label": label}
        return [[fetch(server.http + path, body)[0] for _ in range(tries)] for path, body in bodies.items()]

    assert statuses(None, 5) == [[400] * 5] * 2
    assert "--data.label_key" in post(server, "/openrlhf", {"query": ["1"], "labels": [""]})[1]["error"]
    assert post(server, "/slime?reward=format", {"response": "1", "label": None}) == (200, 0)
    assert statuses("1", 1) == [[200]] * 2
    assert statuses(None, 2) == [[400, 200], [200, 200]]


def test_slime_gets_a_bare_number(server):
    assert post(
        server, "/slime", {"prompt": [{"role": "user", "content": "?"}], "response": "\ud83d\\boxed{7}", "label": "7"}
    ) == (200, 1)
    task = {"prompt": "?", "response": "<answer>3+4</answer>", "label": '{"numbers": [3, 4], "target": 7}'}
    assert post(server, "/slime?reward=countdown", task) == (200, 1)


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("/slime?reward=acuracy", {"response": "1", "label": "1"}, "Did you mean"),
        ("/slime", {"response": "1"}, "--label-key"),
        ("/openrlhf", {"query": ["a"], "prompts": [""], "labels": [None]}, "--data.label_key"),
        ("/slime", b"{not json", "Post JSON"),
        ("/openrlhf", {"query": ["a"], "labels": [1, 2]}, "one length"),
    ],
)
def test_a_bad_request_gets_400_and_the_remedy(server, path, body, message):
    status, answer = post(server, path, body)
    assert status == 400
    assert message in answer["error"]


def test_the_metrics_names_and_buckets(server, client):
    before = server.metric("rewardd_scores_total", reward="act", status="crash")
    restarts = server.metric("rewardd_worker_restarts_total", cause="crash")
    column(client, items("segv", "1"), "act:name=mine")
    samples = server.samples()
    assert {
        re.sub("_(bucket|count|sum|created|total)$", "", s.name) for s in samples if s.name.startswith("rewardd")
    } >= {
        *("rewardd_reward_duration_seconds", "rewardd_scores", "rewardd_reward_value", "rewardd_reward_summed"),
        *("rewardd_call_duration_seconds", "rewardd_queue_wait_seconds", "rewardd_queue_depth"),
        *("rewardd_workers", "rewardd_busy_workers", "rewardd_worker_restarts"),
    }
    assert {"0.0001", "5.0"} <= {s.labels["le"] for s in samples if s.name == "rewardd_reward_duration_seconds_bucket"}
    assert server.metric("rewardd_scores_total", reward="act", status="crash") == before + 1
    assert server.metric("rewardd_worker_restarts_total", cause="crash") == restarts + 1


def test_callers_cannot_grow_the_labels_without_bound():
    metrics = Metrics(5, ["accuracy"])
    assert len({metrics.label(f"function{n}") for n in range(1000)}) == 33
    assert metrics.label("accuracy") == "accuracy"


def test_a_completion_stays_text_on_the_page(server, client):
    column(client, items("<script>alert(1)</script>"), "act")
    page = fetch(server.http)[1]
    assert "&lt;script&gt;alert(1)" in page
    assert "<script" not in page


def test_the_default_number_of_workers_follows_the_cgroups_quota(tmp_path):
    (tmp_path / "job/step").mkdir(parents=True)
    (tmp_path / "job/step/cpu.max").write_text("max 100000\n")
    (tmp_path / "job/cpu.max").write_text("50000 100000\n")
    (tmp_path / "membership").write_text("0::/job/step\n")
    assert usable_cpus(tmp_path, tmp_path / "membership") == 1
