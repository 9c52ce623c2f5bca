"""A grader's process. Its standard input is a socket on which requests come, and each gets a thread.

All but one of those threads are usually parked, or watching a program that sleeps.
"""

import contextlib
import json
import os
import resource
import socket
import sys
import threading
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import msgspec

from ...jail.errors import Disturbed, JailUnavailable, NoCompiler
from ...jail.jails import Jails
from ...kernel.libc import die_with_parent
from ...rewards.code import streams
from ...rewards.code.datasets import read_problem
from ...rewards.code.fences import program_in
from ...rewards.code.outcome import Grading, Verdict
from ...rewards.code.packages import LacksPackage
from ...rewards.code.stored import leniently
from ...rewards.definition import Missing, Unusable
from ...rewards.reading import NoAnswer
from . import messages, packing, preflight
from .children import Bench
from .grader import grade
from .pacing import Abandoned, SlicePacer

_MOST_DESCRIPTORS = 64
_ADDRESS_BYTES = 12 * 2**30  # Tests that need more than this to be parsed are refused, and do not exhaust the node.
_STACK_BYTES = 8 * 2**20
_decode = msgspec.msgpack.Decoder(messages.Request).decode
_ANSWERED = msgspec.msgpack.encode(messages.Answered())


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
                answer = _answer(Bench(jails, SlicePacer(server)), _decode(file.read()), descriptors[2:])
                file.seek(0)
                file.truncate()
                file.write(msgspec.msgpack.encode(answer))
        finally:
            for descriptor in descriptors[2:]:
                os.close(descriptor)
        server.send(_ANSWERED)


def _answer(bench: Bench, request: messages.Request, descriptors: list[int]) -> messages.Answer:
    try:
        match request:
            case messages.Prove():
                return messages.Proved(bench.jail(["stdin"], "").prove())
            case messages.ReadProblem():
                return _read(bench, request, descriptors[0], iter(descriptors[1:]))
            case messages.Grade(program, options, timeout):
                return messages.Graded(grade(bench, program, packing.unpack(descriptors[0]), options, timeout))
    except Unusable as error:
        package = error.package if isinstance(error, LacksPackage) else None
        return messages.BadTests(str(error).encode(errors="replace").decode(), isinstance(error, Missing), package)
    except JailUnavailable as error:
        return messages.NoJail(str(error))
    except NoCompiler as error:
        return messages.NoToolchain(str(error))
    except Disturbed as error:
        return messages.Killed(str(error))
    except Abandoned:
        raise
    except Exception as error:
        traceback.print_exc()
        return messages.Crashed(f"the grader raised {error!a}")


def _read(bench: Bench, request: messages.ReadProblem, packed: int, large: Iterator[int]) -> messages.Programs:
    try:
        row = {
            name: _small_value(name, value)
            if isinstance(value, str)
            else _large_value(name, next(large), value.is_text)
            for name, value in request.columns.items()
        }
        problem, prompt = read_problem(row, request.options.language), row.get("prompt")
    except MemoryError:
        raise Unusable("the tests take too much memory to read. Keep fewer, or store them as JSON.") from None
    del row
    problem = preflight.proved(bench, problem, request.options.mode == "together")
    found: list[str | Grading] = []
    for completion, reasoning in request.completions:
        try:
            found.append(program_in(request.options.reply(completion, reasoning, prompt), problem, prompt))
        except NoAnswer as error:
            found.append(Grading(Verdict.NO_CODE, 0, problem.total, str(error)))
    packing.pack(problem, packed)
    return messages.Programs(found)


def _small_value(name: str, text: str | bytes) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Unusable(f"{name} is not JSON ({error}).") from None


def _large_value(name: str, descriptor: int, is_text: bool) -> object:
    size = os.fstat(descriptor).st_size
    with contextlib.suppress(streams.Irregular):
        return streams.parse(
            os.pread(descriptor, streams.PIECE_BYTES, at) for at in range(0, size, streams.PIECE_BYTES)
        )
    text = os.pread(descriptor, size, 0).decode(errors="replace")
    return text if is_text else _small_value(name, text)
