"""Tests a program with code. That runs in a jail of its own, where the program's names are stubs."""

from __future__ import annotations

import contextlib
import json
import re
import socket

from ...jail.jail import HasDescriptor, Jail
from ...jail.watch import Watch
from ...rewards.code.outcome import Outcome, Verdict
from ...rewards.code.problem import Asserts, Problem, Pytest, Script
from ...rewards.definition import Unusable
from .inside import asserts, host, tester
from .messages import Rules
from .sessions import MIB, Channel, Failure, Started, Tally, limits_as_failures, started


def scripts_of(kind: Asserts | Pytest) -> tuple[Script, ...]:
    return (kind.file,) if isinstance(kind, Pytest) else (kind.setup, *kind.steps)


def run_script_tests(
    program_jail: Jail, tests_jail: Jail, source: str, problem: Problem, kind: Asserts | Pytest, rules: Rules
) -> Outcome:
    run = _Run(problem, kind, rules)
    while not run.tally.over:
        run.use_two_processes(program_jail, tests_jail, source)
    return run.tally.outcome()


class _Run:
    """One pass through the tests. If one of them ends a process, two new ones go on from the next."""

    def __init__(self, problem: Problem, kind: Asserts | Pytest, rules: Rules) -> None:
        self.tally = Tally(rules, problem.total)
        self._kind, self._prelude = kind, problem.prelude
        self._planned = False

    def use_two_processes(self, program_jail: Jail, tests_jail: Jail, source: str) -> None:
        self._planned, rules = False, self.tally.rules
        entry = asserts.run_pytest if isinstance(self._kind, Pytest) else asserts.run_asserts
        try:
            with contextlib.ExitStack() as stack:
                stack.enter_context(limits_as_failures())
                link, stubs, reports, ours = (stack.enter_context(end) for _ in range(2) for end in socket.socketpair())
                program = stack.enter_context(
                    started(program_jail, host.serve_stubs, self._program_job(source), [link], rules.memory_mb)
                )
                files: list[HasDescriptor] = [stubs, reports, program.output]
                tests = stack.enter_context(
                    started(tests_jail, entry, self._tests_job(), files, max(rules.memory_mb, 1024))
                )
                for theirs in (link, stubs, reports):
                    theirs.close()
                self._follow(ours, program, tests)
        except Failure as failure:
            self.tally.record(failure, hopeless=not self._planned)

    def _program_job(self, source: str) -> object:
        scripts = (*scripts_of(self._kind), *filter(None, [self._prelude]))
        classes = {
            name for script in scripts for name in re.findall(r"^[ \t]*class (\w+)", script.source, re.MULTILINE)
        }
        return source, self._prelude and self._prelude.code, sorted(classes - set(self._kind.names.borrowed))

    def _tests_job(self) -> object:
        names = self._kind.names
        scripts = [(script.source, script.code) for script in scripts_of(self._kind)]
        return {
            "prelude": self._prelude and self._prelude.code,
            "borrowed": names.borrowed,
            "imports": names.imports,
            "modules": names.modules,
            "scripts": scripts,
            "skip": self.tally.done,
            "timed_by_call": isinstance(self._kind, Asserts) and self._kind.timed_by_call,
        }

    def _follow(self, connection: socket.socket, program: Started, tests: Started) -> None:
        tally = self.tally
        watch = Watch({tests.child: tally.tests_cpu, program.child: tally.program_cpu}, tally.sleep)
        channel = Channel(connection, watch)
        try:
            while not tally.over:
                report = json.loads(channel.receive(MIB))
                watch.end_step()
                self._take(report, program, watch)
                channel.send(b"")
        except EOFError:
            watch.wait_for_end(tests.child)
            raise program.overflow() or _ending(tests) from None

    def _take(self, report: list[object], program: Started, watch: Watch) -> None:
        match report:
            case [tester.UNUSABLE, str(cause)]:
                raise Unusable(cause)
            case [tester.PLANNED, 0]:
                raise Failure(Verdict.WRONG_ANSWER, "pytest found no test to run")
            case [tester.PLANNED, int(total)]:
                self._planned, self.tally.total = True, total
            case [tester.PASSED]:
                self.tally.record(None)
            case [tester.FAILED, str(verdict), str(detail)]:
                self.tally.record(Failure(Verdict(verdict), detail), hopeless=not self._planned)
            case [tester.LOST, ""]:
                watch.wait_for_end(program.child)
                raise program.ending()
            case [tester.LOST, str(detail)]:
                raise Failure(Verdict.RUNTIME_ERROR, detail)


def _ending(tests: Started) -> Failure:
    return tests.overflow() or Failure(Verdict.RUNTIME_ERROR, "the tests ended early")
