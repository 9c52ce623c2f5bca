"""Calls a program's function with one set of arguments after another, and sends back each result as JSON."""

import json
import numbers
import os
import re
from collections.abc import Callable
from typing import Any

from . import frames, program
from .usual import LoadedProgram

CHANNEL = 4
# The first byte of a request, and of a reply.
TEXT_KEYS, INTEGER_KEYS = b"t", b"i"
RETURNED, RAISED = b"=", b"!"


def serve_calls() -> None:
    source, prelude, name = program.read_job()
    find = _finder(LoadedProgram(source, prelude), name)
    frames.send(CHANNEL, RETURNED)
    while True:
        request = frames.receive(CHANNEL)
        try:
            lines = request[1:].decode(errors="surrogatepass").split("\n")
            arguments = [_argument(line, request[:1] == INTEGER_KEYS) for line in lines if line.strip()]
            reply = RETURNED + _as_json(find()(*arguments)).encode()
        except MemoryError:
            os._exit(program.OUT_OF_MEMORY)
        except BaseException as error:
            reply = RAISED + program.described(error).encode(errors="replace")
        frames.send(CHANNEL, reply)


def _finder(solution: LoadedProgram, name: str) -> Callable[[], Any]:
    defined = solution.namespace
    if solution.defines("Solution") and hasattr(defined["Solution"], name):
        return lambda: getattr(defined["Solution"](), name)  # each test gets a new one
    if not solution.defines(name):
        program.fail(NameError(f"the program defines neither {name} nor Solution.{name}"))
    return lambda: defined[name]


def _argument(line: str, integer_keys: bool) -> object:
    try:
        return json.loads(line, strict=False, object_hook=_with_integer_keys if integer_keys else None)
    except ValueError:
        import ast

        return ast.literal_eval(line.strip())


def _with_integer_keys(mapping: dict[str, object]) -> object:
    return {int(key) if re.fullmatch("0|-?[1-9][0-9]*", key) else key: value for key, value in mapping.items()}


def _as_json(value: object) -> str:
    try:
        return json.dumps(value, default=_plain)
    except (TypeError, ValueError):
        return f"an object of type {type(value).__name__} that JSON cannot hold"  # no JSON, so it equals nothing


def _plain(value: Any) -> object:
    if isinstance(value, set | frozenset):  # as `rewardd.rewards.code.cases` writes an expected set
        return {"$set": sorted(json.dumps(item, default=_plain) for item in value)}
    if type(value).__module__ == "numpy":
        return value.tolist()
    if isinstance(value, numbers.Number):  # a Fraction or a Decimal
        return int(value) if value == int(value) else float(value)  # type: ignore[call-overload,arg-type]
    raise TypeError
