"""Who gets the next turn. The clock moves only when a test moves it, so the order is exact."""

import asyncio

import pytest

from rewardd.runners.workers import Workers
from trainer_client.process import clock


class Stage:
    """One worker, and work that keeps its turn until it is told to end."""

    def __init__(self):
        self.workers, self.now, self.tasks = Workers(1), 0.0, []

    async def ask(self, *callers, owner=None):
        async def work(caller):
            async with self.workers.turn(caller, owner) as turn:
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
