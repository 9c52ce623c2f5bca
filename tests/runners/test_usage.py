import os
import socket

from rewardd.runners.functions.usage import PER_CLIENT, Usage, unwanted


def used(caller, seconds_ago=0):
    with (usage := Usage()).by(caller):
        pass
    usage.last_used -= seconds_ago
    return usage


def test_the_functions_of_live_ranks_stay_however_many_there_are():
    ranks = [f"{socket.gethostname()}/{os.getpid()}/1", *(f"another-container/{pid}/1" for pid in range(15))]
    assert unwanted({f"{n}@{rank}": used(rank, 1800) for rank in ranks for n in range(10)}) == []


def test_a_script_that_makes_a_function_for_every_step_keeps_its_latest():
    usages = {str(age): used("node/1/1", age) for age in range(PER_CLIENT + 2)}
    assert unwanted(usages) == [str(PER_CLIENT), str(PER_CLIENT + 1)]


def test_of_many_functions_those_unused_for_hours_go_but_never_during_a_call():
    usages = {str(n): used(f"node/{n}/1", 7200 + n) for n in range(40)}
    with usages["39"].by("node/39/1"):
        assert unwanted(usages) == [str(n) for n in range(32, 39)]
