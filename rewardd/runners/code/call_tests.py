"""Tests a function. One process serves all the tests, unless one of them ends it."""

from __future__ import annotations

import socket

from ...jail.jail import Jail
from ...jail.watch import Watch
from ...rewards.code.compare import decode_value, same_value
from ...rewards.code.outcome import Outcome, Verdict
from ...rewards.code.problem import Calls, Problem
from .inside import calls
from .messages import Rules
from .sessions import Channel, Failure, Tally, limits_as_failures, started


def run_call_tests(jail: Jail, source: str, problem: Problem, kind: Calls, rules: Rules) -> Outcome:
    """Where the tests can be read in several ways, one reading holds for all of them, and the best counts."""
    outcomes: list[Outcome] = []
    budgets = Tally(rules, problem.total)
    for keys in (calls.INTEGER_KEYS, calls.TEXT_KEYS) if kind.maybe_integer_keys else (calls.TEXT_KEYS,):
        run = _Run(problem, kind, budgets, keys)
        while not run.over:
            run.use_one_process(jail, source)
        outcomes += run.outcomes()
        if budgets.over or any(outcome.verdict is Verdict.ACCEPTED for outcome in outcomes):
            break
    return max(outcomes, key=lambda outcome: outcome.passed)


class _Run:
    """One pass through the tests. Each result is counted against the expected value as it is, and unwrapped."""

    def __init__(self, problem: Problem, kind: Calls, budgets: Tally, keys: bytes) -> None:
        self._problem, self._kind, self._keys = problem, kind, keys
        self._budgets = budgets
        self._tallies = {wrapped: Tally(budgets.rules, problem.total) for wrapped in {False, kind.maybe_wrapped}}
        self._done = 0

    @property
    def over(self) -> bool:
        return self._budgets.over or all(tally.over for tally in self._tallies.values())

    def outcomes(self) -> list[Outcome]:
        return [tally.outcome() for _, tally in sorted(self._tallies.items(), reverse=True)]

    def use_one_process(self, jail: Jail, source: str) -> None:
        prelude, budgets, loaded = self._problem.prelude, self._budgets, False
        job = (source, prelude and prelude.code, self._kind.function)
        ours, theirs = socket.socketpair()
        try:
            with (
                ours,
                theirs,
                limits_as_failures(),
                started(jail, calls.serve_calls, job, [theirs], budgets.rules.memory_mb) as run,
            ):
                theirs.close()
                watch = Watch({run.child: budgets.program_cpu}, budgets.sleep)
                channel = Channel(ours, watch)
                try:
                    channel.receive(1)
                    watch.end_step()
                    loaded = True
                    while not self.over:
                        self._run_next(channel, watch)
                except OverflowError:
                    raise Failure(Verdict.WRONG_ANSWER, "the result is far longer than the expected one") from None
                except EOFError:
                    watch.wait_for_end(run.child)
                    raise run.ending() from None
        except Failure as failure:
            self._record(dict.fromkeys(self._tallies, failure), hopeless=not loaded)

    def _run_next(self, channel: Channel, watch: Watch) -> None:
        case = self._problem.cases[self._done]
        channel.send(self._keys + case.input.encode(errors="surrogatepass"))
        reply = channel.receive(8 * len(case.expected) + 2**16)
        watch.end_step()
        self._record({wrapped: _failure(reply, case.expected, wrapped) for wrapped in self._tallies})

    def _record(self, failures: dict[bool, Failure | None], hopeless: bool = False) -> None:
        self._done += 1
        for wrapped, tally in self._tallies.items():
            if not tally.over:
                tally.record(failures[wrapped], hopeless)


def _failure(reply: bytes, expected: str, wrapped: bool) -> Failure | None:
    got = reply[1:].decode(errors="replace")
    if reply[:1] != calls.RETURNED:
        return Failure(Verdict.RUNTIME_ERROR, got)
    expected = expected[1:-1] if wrapped else expected
    try:
        if got == expected or same_value(decode_value(got), decode_value(expected)):
            return None
    except ValueError:
        pass
    return Failure(Verdict.WRONG_ANSWER, f"returned {got[:80]}, expected {expected[:80]}")
