"""Programs take turns, so that a slow one costs no other its score, and is judged as if it had run alone."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from rewardd.rewards.code.options import CodeOptions
from rewardd.runners.call import Call
from rewardd.runners.code import messages, processes
from rewardd.runners.code.processes import Graders
from rewardd.runners.code.runner import CodeRunner
from rewardd.runners.workers import Workers
from tests.harness import column, items, wait_until
from tests.runners.code.grading import fenced, stdin
from tests.runners.code.test_runner import napping_programs
from trainer_client.contract.batches import Batch
from trainer_client.contract.columns import to_json
from trainer_client.process import clock

LOOP, SLEEP, HONEST = "while True: pass", "import time\ntime.sleep(600)", "print(1)"
SLOW = "import time\nwhile time.process_time() < 0.6: pass\nprint(1)"
TIMED = f"{SLOW}\ntime.monotonic()"


def run_until_only_hangs_are_left(programs, hangs, workers=2):
    """Runs each program on a problem of its own, and then cancels the call, as its deadline would."""
    results = [None] * len(programs)
    tests = [to_json(stdin((str(number), "1"))["tests"]) for number in range(len(programs))]
    batch = Batch(
        [fenced(program) for program in programs], [None] * len(programs), [""] * len(programs), {"tests": tests}
    )

    async def run():
        graders, call = Graders(), Call(caller="rank", deadline=clock.now() + 600, workers=Workers(workers))
        task = asyncio.create_task(CodeRunner(graders, CodeOptions(cpu_seconds=300), 300).run(batch, call, results))
        try:
            while not task.done() and results.count(None) > hangs:
                await asyncio.sleep(0.01)
        finally:
            task.cancel()
            await asyncio.wait([task])
            await graders.close()
        assert call.workers.busy == 0

    asyncio.run(run())
    return [result and (result.reward, result.status) for result in results]


def test_honest_programs_pass_the_hangs_which_get_the_floor_when_the_call_ends():
    programs = [LOOP, SLEEP, f"import time\ntime.sleep(0.05)\n{LOOP}", LOOP, SLOW, SLEEP, *[HONEST] * 10]
    assert run_until_only_hangs_are_left(programs, hangs=5) == [
        (1, "ok") if program in (HONEST, SLOW) else (None, "timeout") for program in programs
    ]


@pytest.mark.parametrize(("program", "parked_bytes"), [(TIMED, 2**29), (SLOW, 2**20)], ids=["a clock", "no room"])
def test_a_program_that_cannot_be_paused_makes_way_and_is_run_again(monkeypatch, program, parked_bytes):
    monkeypatch.setattr(processes, "_PARKED_BYTES_PER_WORKER", parked_bytes)
    orders, asked, assigned = [], [], Graders.assigned
    order = processes.GraderTask.order
    monkeypatch.setattr(processes.GraderTask, "order", lambda self, sent: (orders.append(sent), order(self, sent)))
    monkeypatch.setattr(Graders, "assigned", lambda self, *args: asked.append(args[0]) or assigned(self, *args))
    assert run_until_only_hangs_are_left([program, HONEST], hangs=0, workers=1) == [(1, "ok")] * 2
    graded = [request.program.strip() for request in asked if isinstance(request, messages.Grade)]
    assert (graded, messages.PAUSE in orders) == ([program, HONEST, program], False)


def test_programs_that_sleep_hold_no_worker(server, client):
    naps = [f"import threading\nthreading.Timer(600, int).start()  # {number}" for number in range(3)]
    with server.client() as sleepy, ThreadPoolExecutor(1) as pool:
        rows = items(*map(fenced, naps), **stdin(("", "1")))
        sleeping = pool.submit(column, sleepy, rows, "code:cpu_seconds=0.5")
        wait_until(lambda: len(napping_programs(server)) == 3)  # That is more than the server has workers.
        assert column(client, items("<think>a</think><answer>b</answer>"), "format")[0].reward == 1
        assert [result.detail for result in sleeping.result()] == ["over 4 s of sleep"] * 3
