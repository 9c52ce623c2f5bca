"""A grader's process. Its standard input is a socket on which requests come, and each gets a thread.

All but one of those threads are usually parked, or watching a program that sleeps.
"""

import contextlib
import json
import os
import pickle
import resource
import socket
import sys
import threading
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from trainer_client.contract.results import MISSING, UNUSABLE, Result, Status

from ...jail.errors import Disturbed, JailUnavailable, NoCompiler
from ...jail.jails import Jails
from ...kernel.libc import die_with_parent
from ...rewards.code import streams
from ...rewards.code.datasets import read_problem
from ...rewards.code.fences import program_in
from ...rewards.code.outcome import MISSING_PACKAGE, Verdict, result_of
from ...rewards.code.packages import LacksPackage, package_in_failure
from ...rewards.code.problem import Calls, Problem, Stdin
from ...rewards.code.stored import leniently
from ...rewards.definition import Missing, Unusable
from ...rewards.reading import NoAnswer
from . import messages, packing, preflight
from .call_tests import run_call_tests
from .children import Bench
from .pacing import Abandoned, SlicePacer
from .scorecard import ProgramLimits
from .script_tests import run_script_tests
from .stdin_tests import run_stdin_tests

_MOST_DESCRIPTORS = 64
_ADDRESS_BYTES = 12 * 2**30  # Tests that need more than this to be parsed are refused, and do not exhaust the node.
_STACK_BYTES = 8 * 2**20


def main(packages: str) -> None:
    die_with_parent()  # If the server died before this, the socket is closed.
    if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_AS, (_ADDRESS_BYTES, resource.RLIM_INFINITY))
    threading.stack_size(_STACK_BYTES)
    server, jails = socket.socket(fileno=0), Jails([packages])
    threads = ThreadPoolExecutor(sys.maxsize)  # The server bounds their number.
    # `leniently` changes settings of the whole process, so one thread must not undo it under another.
    with contextlib.suppress(ConnectionError), leniently():
        while descriptors := socket.recv_fds(server, 1, _MOST_DESCRIPTORS, socket.MSG_CMSG_CLOEXEC)[1]:
            threads.submit(_serve, jails, descriptors)
    os._exit(0)  # An ordinary exit would wait for the threads.


def _serve(jails: Jails, descriptors: list[int]) -> None:
    with socket.socket(fileno=descriptors[0]) as server, contextlib.suppress(Abandoned, ConnectionError):
        try:
            with open(descriptors[1], "r+b") as file:
                file.seek(0)
                answer = _answer(Bench(jails, SlicePacer(server)), pickle.load(file), descriptors[2:])
                file.seek(0)
                file.truncate()
                pickle.dump(answer, file)
        finally:
            for descriptor in descriptors[2:]:
                os.close(descriptor)
        server.send(messages.ANSWERED)


def _answer(bench: Bench, request: messages.Request, descriptors: list[int]) -> messages.Answer:
    try:
        match request:
            case messages.Prove():
                return bench.jail(["stdin"], "").prove()
            case messages.ReadProblem():
                return _read(bench, request, descriptors[0], iter(descriptors[1:]))
            case messages.Grade():
                return _grade(bench, request, packing.unpack(descriptors[0]))
    except Unusable as error:
        extras = {MISSING_PACKAGE: error.package} if isinstance(error, LacksPackage) else {}
        reason = MISSING if isinstance(error, Missing) else UNUSABLE
        return Result(None, Status.BAD_INPUT, detail=str(error), extras=extras, reason=reason)
    except (JailUnavailable, NoCompiler, Disturbed) as error:
        return error.with_traceback(None)
    except Abandoned:
        raise
    except Exception as error:
        traceback.print_exc()
        return messages.Crashed(f"the grader raised {error!a}")


def _read(bench: Bench, request: messages.ReadProblem, packed: int, large: Iterator[int]) -> list[str | Result]:
    try:
        row = {name: _column(name, value, large) for name, value in request.columns.items()}
        problem, prompt = read_problem(row, request.options.language), row.get("prompt")
    except MemoryError:
        raise Unusable("the tests take too much memory to read. Keep fewer, or store them as JSON.") from None
    del row
    problem = preflight.proved(bench, problem, request.options.mode == "together")
    found: list[str | Result] = []
    for completion, reasoning in request.completions:
        try:
            found.append(program_in(request.options.reply(completion, reasoning, prompt), problem, prompt))
        except NoAnswer as error:
            found.append(result_of(request.options, Verdict.NO_CODE, str(error), 0, problem.total))
    packing.pack(problem, packed)
    return found


def _column(name: str, value: str | messages.LargeColumn, large: Iterator[int]) -> object:
    if isinstance(value, messages.LargeColumn):
        size, step = os.fstat(descriptor := next(large)).st_size, streams.PIECE_BYTES
        with contextlib.suppress(streams.Irregular):
            return streams.parse(os.pread(descriptor, step, at) for at in range(0, size, step))
        text = os.pread(descriptor, size, 0).decode(errors="replace")
        return text if value.is_text else _column(name, text, large)
    try:
        return json.loads(value)
    except (ValueError, RecursionError) as error:
        raise Unusable(f"{name} is not JSON ({error}).") from None


def _grade(bench: Bench, request: messages.Grade, problem: Problem) -> Result:
    source, options = request.program, request.options
    limits = ProgramLimits.of(options, request.timeout, problem, source)
    bench.pacer.sources.append(source)
    match problem.kind:
        case Calls() as calls:
            card = run_call_tests(bench, source, problem, calls, limits)
        case Stdin() as stdin:
            card = run_stdin_tests(bench, source, problem, stdin, limits)
        case code:
            bench.pacer.sources += (script.source for script in code.scripts)
            card = run_script_tests(bench, source, problem, code, limits, options.mode == "together")
    assert card.verdict is not Verdict.ACCEPTED or card.passed == card.total > 0
    detail = card.detail[:400]
    lacking = {MISSING_PACKAGE: name} if (name := package_in_failure(detail, bench.jails.importable)) else {}
    return result_of(options, card.verdict, detail, card.passed, card.total, **card.shown, **lacking)
