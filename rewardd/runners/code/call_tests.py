"""Tests a function. One process serves all the tests, unless one of them ends it."""

import contextlib
import socket

from ...harness import calls, frames
from ...rewards.code.compare import decode_value, same_value
from ...rewards.code.outcome import FailedTest, Verdict
from ...rewards.code.problem import Calls, Problem
from .children import Bench, launched
from .scorecard import ProgramLimits, Scorecard


def run_call_tests(bench: Bench, source: str, problem: Problem, kind: Calls, limits: ProgramLimits) -> Scorecard:
    """Where the tests can be read in several ways, one reading holds for all of them, and the best counts."""
    wrappings = (True, False) if kind.maybe_wrapped else (False,)
    readings: list[Scorecard] = []
    for keys in (calls.INTEGER_KEYS, calls.TEXT_KEYS) if kind.maybe_integer_keys else (calls.TEXT_KEYS,):
        cards = {wrapped: Scorecard(limits, problem.total) for wrapped in wrappings}
        readings += cards.values()
        while _unfinished(cards):
            _use_one_process(bench, source, problem, kind.function, keys, cards)
        if limits.exhausted or any(card.passed == card.total for card in readings):
            break
    return max(readings, key=lambda card: card.passed)


def _use_one_process(
    bench: Bench, source: str, problem: Problem, function: str, keys: bytes, cards: dict[bool, Scorecard]
) -> None:
    """`cards` count each result against the expected value, by whether they take that to be wrapped."""
    limits, number, loaded = cards[False].limits, max(card.done for card in cards.values()), False
    jail = bench.jail(["calls", "apart.host"], f"{source}\n{problem.prelude.source}")
    job = source, problem.prelude.code, function
    ours, theirs = socket.socketpair()
    try:
        with ours, theirs, launched(jail, calls.serve_calls, job, [theirs], limits.memory_mb) as run, run.explaining():
            theirs.close()
            ours.setblocking(False)
            watch = bench.watch({run.child: limits.program_cpu}, limits.sleep)
            try:
                frames.receive(ours.fileno(), watch.wait_until_ready, 1)
                watch.end_step()
                loaded = True
                while unfinished := _unfinished(cards):
                    given, expected = problem.cases[number]
                    frames.send(ours.fileno(), keys + given.encode(errors="surrogatepass"), watch.wait_until_ready)
                    reply = frames.receive(ours.fileno(), watch.wait_until_ready, 8 * len(expected) + 2**16)
                    watch.end_step()
                    for wrapped, card in unfinished:
                        if failure := _failure(reply, expected[1:-1] if wrapped else expected, problem.scale):
                            failure.show(input=given, stderr=run.stderr())
                        card.record(failure)
                    number += 1
            except OverflowError:
                raise FailedTest(Verdict.WRONG_ANSWER, "the result is far longer than the expected one") from None
            except EOFError:
                watch.wait_for_end(run.child)
                raise run.ending() from None
    except FailedTest as fatal:
        fatal.show(**problem.cases[number]._asdict())
        for _, card in _unfinished(cards):
            card.record(fatal, hopeless=not loaded)


def _unfinished(cards: dict[bool, Scorecard]) -> list[tuple[bool, Scorecard]]:
    return [(wrapped, card) for wrapped, card in cards.items() if not card.over]


def _failure(reply: bytes, expected: str, scale: float) -> FailedTest | None:
    got = reply[1:].decode(errors="replace")
    if reply[:1] != calls.RETURNED:
        return FailedTest(Verdict.RUNTIME_ERROR, got, expected=expected)
    with contextlib.suppress(ValueError):
        if got == expected or same_value(decode_value(got), decode_value(expected), scale):
            return None
    detail = f"returned {got[:80]}, expected {expected[:80]}"
    return FailedTest(Verdict.WRONG_ANSWER, detail, expected=expected, got=got)
