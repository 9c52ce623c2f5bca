"""Tests a function. One process serves all the tests, unless one of them ends it."""

import socket

from ...harness import calls
from ...jail.watch import Watch
from ...rewards.code.compare import decode_value, same_value
from ...rewards.code.outcome import FailedCase, Grading, Verdict
from ...rewards.code.problem import Calls, Problem
from .children import Bench, FrameStream, Launched, launched
from .scorecard import FailedTest, Scorecard


def run_call_tests(bench: Bench, source: str, problem: Problem, kind: Calls, budgets: Scorecard) -> Grading:
    """Where the tests can be read in several ways, one reading holds for all of them, and the best counts."""
    gradings: list[Grading] = []
    for keys in (calls.INTEGER_KEYS, calls.TEXT_KEYS) if kind.maybe_integer_keys else (calls.TEXT_KEYS,):
        run = _CallsPass(problem, kind, budgets, keys)
        while not run.over:
            run.use_one_process(bench, source)
        gradings += run.gradings()
        if budgets.over or any(grading.verdict is Verdict.ACCEPTED for grading in gradings):
            break
    return max(gradings, key=lambda grading: grading.passed)


class _CallsPass:
    """One pass through the tests. Each result is counted against the expected value as it is, and unwrapped."""

    def __init__(self, problem: Problem, kind: Calls, budgets: Scorecard, keys: bytes) -> None:
        self._problem, self._kind, self._keys = problem, kind, keys
        self._budgets = budgets
        self._cards = {wrapped: Scorecard(budgets.limits, problem.total) for wrapped in {False, kind.maybe_wrapped}}
        self._done = 0

    @property
    def over(self) -> bool:
        return self._budgets.over or all(card.over for card in self._cards.values())

    def gradings(self) -> list[Grading]:
        return [card.grading() for _, card in sorted(self._cards.items(), reverse=True)]

    def use_one_process(self, bench: Bench, source: str) -> None:
        prelude, budgets, loaded = self._problem.prelude, self._budgets, False
        jail = bench.jail(["calls", "apart.host"], f"{source}\n{prelude.source if prelude else ''}")
        job = (source, prelude and prelude.code, self._kind.function)
        ours, theirs = socket.socketpair()
        try:
            with (
                ours,
                theirs,
                launched(jail, calls.serve_calls, job, [theirs], budgets.limits.memory_mb) as run,
                run.explaining(),
            ):
                theirs.close()
                watch = bench.watch({run.child: budgets.program_cpu}, budgets.sleep)
                stream = FrameStream(ours, watch)
                try:
                    stream.receive(1)
                    watch.end_step()
                    loaded = True
                    while not self.over:
                        self._run_next(stream, watch, run)
                except OverflowError:
                    raise FailedTest(Verdict.WRONG_ANSWER, "the result is far longer than the expected one") from None
                except EOFError:
                    watch.wait_for_end(run.child)
                    raise run.ending() from None
        except FailedTest as failure:
            failure.case = FailedCase.cut(*self._problem.cases[self._done], "", failure.case.stderr)
            self._record(dict.fromkeys(self._cards, failure), hopeless=not loaded)

    def _run_next(self, stream: FrameStream, watch: Watch, run: Launched) -> None:
        case = self._problem.cases[self._done]
        stream.send(self._keys + case.input.encode(errors="surrogatepass"))
        reply = stream.receive(8 * len(case.expected) + 2**16)
        watch.end_step()
        got = reply[1:].decode(errors="replace")

        def failure(expected: str) -> FailedTest | None:
            if reply[:1] != calls.RETURNED:
                return FailedTest(Verdict.RUNTIME_ERROR, got, FailedCase.cut(case.input, expected, "", run.stderr()))
            if _matches(got, expected, self._problem.scale):
                return None
            detail = f"returned {got[:80]}, expected {expected[:80]}"
            return FailedTest(Verdict.WRONG_ANSWER, detail, FailedCase.cut(case.input, expected, got, run.stderr()))

        self._record({wrapped: failure(case.expected[1:-1] if wrapped else case.expected) for wrapped in self._cards})

    def _record(self, failures: dict[bool, FailedTest | None], hopeless: bool = False) -> None:
        self._done += 1
        for wrapped, card in self._cards.items():
            if not card.over:
                card.record(failures[wrapped], hopeless)


def _matches(got: str, expected: str, scale: float) -> bool:
    try:
        return got == expected or same_value(decode_value(got), decode_value(expected), scale)
    except ValueError:
        return False
