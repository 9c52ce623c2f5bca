"""A grader's process. It answers the server's requests, one at a time, on the socket that is its standard input."""

from __future__ import annotations

import contextlib
import json
import os
import resource
import socket
import traceback
from collections.abc import Iterator

import msgspec

from ...jail.errors import Disturbed, JailUnavailable
from ...rewards.code import streams
from ...rewards.code.datasets import read_problem
from ...rewards.code.fences import find_program
from ...rewards.code.outcome import Outcome, Verdict
from ...rewards.code.stored import leniently
from ...rewards.definition import Missing, Unusable
from ...rewards.reading import NoAnswer
from ...sandbox.processes import adopt_orphans, die_with_parent
from . import messages, packing
from .grader import Grader

_MOST_DESCRIPTORS = 64
_ADDRESS_BYTES = 8 * 2**30  # Tests that need more than this to be parsed are refused, and do not exhaust the node.


def main() -> None:
    die_with_parent()  # If the server died before this, the socket is closed.
    adopt_orphans()
    if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_AS, (_ADDRESS_BYTES, resource.RLIM_INFINITY))
    server, grader = socket.socket(fileno=0), Grader()
    decode = msgspec.msgpack.Decoder(messages.Request).decode
    with contextlib.suppress(ConnectionError):
        while descriptors := socket.recv_fds(server, 1, _MOST_DESCRIPTORS)[1]:
            with open(descriptors[0], "r+b") as file:
                file.seek(0)
                answer = _answer(grader, decode(file.read()), descriptors[1:])
                file.seek(0)
                file.truncate()
                file.write(msgspec.msgpack.encode(answer))
            for descriptor in descriptors[1:]:
                os.close(descriptor)
            _reap_orphans()
            server.send(b"!")


def _answer(grader: Grader, request: messages.Request, descriptors: list[int]) -> messages.Answer:
    try:
        match request:
            case messages.Prove():
                return messages.Proved(grader.prove())
            case messages.Read():
                return _read(request, descriptors[0], iter(descriptors[1:]))
            case messages.Grade():
                return messages.Graded(grader.grade(request.program, packing.unpack(descriptors[0]), request.rules))
    except Unusable as error:
        return messages.BadTests(str(error).encode(errors="replace").decode(), isinstance(error, Missing))
    except JailUnavailable as error:
        return messages.NoJail(str(error))
    except Disturbed as error:
        grader.close()
        return messages.Killed(str(error))
    except Exception as error:
        traceback.print_exc()
        grader.close()
        return messages.Crashed(f"the grader raised {error!a}")


def _read(request: messages.Read, packed: int, large: Iterator[int]) -> messages.Programs:
    try:
        row = {
            name: _small_value(name, value)
            if isinstance(value, str)
            else _large_value(name, next(large), value.is_text)
            for name, value in request.columns.items()
        }
        problem, prompt = read_problem(row), row.get("prompt")
    except MemoryError:
        raise Unusable("the tests take too much memory to read. Keep fewer, or store them as JSON.") from None
    del row
    found: list[str | Outcome] = []
    for completion, reasoning in request.completions:
        try:
            found.append(find_program(request.options.reply(completion, reasoning, prompt), problem.language))
        except NoAnswer as error:
            found.append(Outcome(Verdict.NO_CODE, 0, problem.total, str(error)))
    packing.pack(problem, packed)
    return messages.Programs(found)


def _small_value(name: str, text: str | bytes) -> object:
    try:
        with leniently():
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


def _reap_orphans() -> None:
    """A child whose fork server was killed dies with it, and falls to this process."""
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
