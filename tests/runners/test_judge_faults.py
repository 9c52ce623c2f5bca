"""Whose fault a failure is, over random sequences of replies from a mock on a real socket."""

import asyncio
import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from rewardd.rewards.judge.verdicts import VerdictFormat
from rewardd.runners.call import Broken, Call, all_of
from rewardd.runners.judge import transport
from rewardd.runners.judge.apis import CHAT
from rewardd.runners.judge.entry import Judge
from rewardd.runners.judge.responses import Ending
from rewardd.runners.workers import Workers
from tests.mock_judge import HANG_UP, MockJudge, Reply, fails, says
from trainer_client.process import clock

REFUSALS = [
    *(fails(status, "flagged: maximum context length") for status in (400, 402, 403, 413, 422)),
    fails(429, "Request too large"),
    Reply({"error": {"code": 403, "message": "moderation"}}),
    says("", "content_filter"),
    says("", "length", tokens=(4096, 0)),
]
PASSING = [fails(429), fails(500), fails(503), HANG_UP, says("VERDICT: NO", "abort"), Reply({"error": {"code": 502}})]


@pytest.fixture(scope="module")
def mock():
    with MockJudge() as running, pytest.MonkeyPatch.context() as patch:
        patch.setattr(transport, "_FIRST_BACKOFF_SECONDS", 0.001)
        patch.setattr(transport, "_LONGEST_BACKOFF_SECONDS", 0.001)
        yield running


def endings(mock, texts):
    """How each text's question ends, or None if the call raises."""

    async def ask():
        unset = dict.fromkeys(("proxy", "system", "template"))
        judge = Judge(
            name="j", url=URL(mock.url), headers={}, secrets=(), parameters={"model": "m"}, concurrency=8, timeout=60,
            verdict=VerdictFormat(), **unset,
        )  # fmt: skip
        link = transport.Transport(judge, lambda response: None)
        inquiry = transport.Inquiry(link, CHAT, 60, lambda: [{"role": "user", "content": "harmless"}])
        call = Call(caller="rank", deadline=clock.now() + 100, workers=Workers(1))
        try:
            asked = (inquiry.ask([{"role": "user", "content": text}], call) for text in texts)
            return [response.ending for response in await all_of(asked)]
        except Broken as error:
            assert re.search("cannot be used", str(error))
        finally:
            await link.endpoint.close()

    return asyncio.run(ask())


@settings(max_examples=80)
@given(st.integers(1, 6), st.integers(0, 6), st.lists(st.sampled_from(REFUSALS + PASSING), max_size=16), st.booleans())
def test_an_outage_of_any_length_and_in_any_words_never_declines_a_text(mock, count, healthy, outage, lasts):
    yes = says("VERDICT: YES")
    replies = itertools.chain([yes] * healthy, outage, itertools.repeat(REFUSALS[2] if lasts else yes))
    mock.reset()
    mock.reply = lambda text: next(replies)
    assert endings(mock, map(str, range(count))) in (None, [Ending.ANSWERED] * count)


@settings(max_examples=60)
@given(
    st.lists(st.none() | st.lists(st.sampled_from(REFUSALS), min_size=1, max_size=2), min_size=1, max_size=6),
    st.lists(st.none() | st.sampled_from(PASSING), max_size=10),
)
def test_a_text_that_is_always_refused_is_declined_whatever_else_goes_wrong(mock, refusals, hiccups):
    mock.reset()
    hiccups, own = iter(hiccups), {str(n): itertools.cycle(each) for n, each in enumerate(refusals) if each}
    mock.reply = lambda text: next(hiccups, None) or (next(own[text]) if text in own else says("VERDICT: YES"))
    expected = [Ending.DECLINED if each else Ending.ANSWERED for each in refusals]
    assert endings(mock, map(str, range(len(refusals)))) == expected
