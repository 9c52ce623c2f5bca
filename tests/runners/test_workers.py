"""Who gets the next turn. The clock moves only when a test moves it, so the order is exact."""

import asyncio

import pytest

from rewardd.runners.workers import Workers
from trainer_client.process import clock


class Stage:
    """One worker, and work that keeps its turn until it is told to end."""

    def __init__(self):
        self.workers, self.now, self.tasks = Workers(1), 0.0, []

    async def ask(self, *callers, owner=None, long=False):
        async def work(caller):
            async with self.workers.turn(caller, owner, long=long) as turn:
                self.holder, self.turn, self.task = caller, turn, asyncio.current_task()
                await asyncio.Event().wait()

        self.tasks += [asyncio.create_task(work(caller)) for caller in callers]
        await self.settle()

    async def end_turn_after(self, seconds):
        """Returns who has the next turn."""
        self.now += seconds
        self.task.cancel()
        await self.settle()
        return self.holder

    async def settle(self):
        for _ in range(5):
            await asyncio.sleep(0)


@pytest.fixture
def stage(monkeypatch):
    made = Stage()
    monkeypatch.setattr(clock, "now", lambda: made.now)
    return made


def test_turns_are_shared_by_the_time_used_and_not_by_their_number_or_order(stage):
    async def scene():
        await stage.ask(*["hangs"] * 3, *["quick"] * 20)
        return [await stage.end_turn_after(5 if stage.holder == "hangs" else 0.5) for _ in range(12)]

    holders = asyncio.run(scene())
    assert holders[:6] == ["quick"] * 6
    assert holders.count("hangs") == 1


def test_a_turn_is_wanted_back_only_for_a_caller_that_has_had_less(stage):
    async def scene():
        await stage.ask("hangs", "hangs", "quick")
        assert not stage.turn.wanted  # It has only just begun.
        stage.now += 5
        assert stage.turn.wanted
        assert await stage.end_turn_after(0) == "quick"
        stage.now += 1
        assert not stage.turn.wanted

    asyncio.run(scene())


def test_a_callers_other_call_gets_a_turn_too(stage):
    async def scene():
        await stage.ask("rank", "rank", owner="long call")
        stage.now += 1
        assert not stage.turn.wanted
        await stage.ask("rank", owner="short call")
        assert stage.turn.wanted

    asyncio.run(scene())


def test_work_that_is_cancelled_while_it_waits_takes_no_turn(stage):
    async def scene():
        await stage.ask("first", "gone", "last")
        stage.tasks[1].cancel()
        await stage.settle()
        assert await stage.end_turn_after(1) == "last"
        await stage.end_turn_after(1)
        assert stage.workers.busy == 0

    asyncio.run(scene())


@pytest.mark.parametrize("caller", ["rank", "another rank"])
def test_short_work_passes_long_work(stage, caller):
    async def scene():
        await stage.ask(*["rank"] * 3, long=True)
        stage.now += 1
        assert not stage.turn.wanted
        await stage.ask(caller, owner="short")
        assert stage.turn.wanted
        await stage.end_turn_after(0)
        assert stage.turn.owner == "short"

    asyncio.run(scene())


def test_a_stream_of_short_work_leaves_long_work_a_share(stage):
    async def scene():
        await stage.ask(*["rank"] * 200)
        await stage.ask(*["rank"] * 200, long=True)
        return [await stage.end_turn_after(1) and stage.turn.long for _ in range(110)]

    long = asyncio.run(scene())
    assert not any(long[:9])
    assert 15 <= sum(long) <= 30


@pytest.mark.parametrize("one_call", [True, False])
def test_a_small_call_waits_for_one_hang_however_busy_its_caller_was(stage, one_call):
    async def scene():
        await stage.ask("busy", long=None, owner="earlier")
        for number in range(16):
            await stage.ask("hangs", long=None, owner="call" if one_call else number)
        assert await stage.end_turn_after(30) == "hangs"
        await stage.ask(*["busy"] * 3, long=None, owner="small")
        return [await stage.end_turn_after(seconds) for seconds in (5, 0.1, 0.1, 0.1)]

    assert asyncio.run(scene()) == ["busy", "busy", "busy", "hangs"]


def test_a_released_turn_holds_no_worker_until_it_resumes(stage):
    async def scene():
        async with stage.workers.turn("sleeper") as turn:
            await stage.ask("other")
            turn.release()
            turn.release()
            await stage.settle()
            assert (stage.holder, stage.workers.busy, turn.wanted) == ("other", 1, False)
            resuming = asyncio.create_task(turn.resume(long=True))
            await stage.settle()
            assert not resuming.done()
            await stage.end_turn_after(1)
            await resuming
            assert stage.workers.busy == 1
        assert stage.workers.busy == 0

    asyncio.run(scene())
