"""Throws damaged tests at code's readers, and hostile messages at its decoders. Usage: fuzz_code.py SECONDS [SEED]"""

import base64
import collections
import contextlib
import datetime
import json
import pickle
import sys
import zlib

from rewardd.harness.apart.crossing import Malformed
from rewardd.rewards.code import streams
from rewardd.rewards.code.compare import decode_value, output_difference, same_value
from rewardd.rewards.code.datasets import read_problem
from rewardd.rewards.code.fences import program_in
from rewardd.rewards.code.problem import Problem, Stdin
from rewardd.rewards.code.weak_programs import weak_programs
from rewardd.rewards.definition import Unusable
from rewardd.rewards.reading import NoAnswer
from rewardd.rewards.reply import Reply
from tests.fuzzing import fuzz
from tests.rewards.code.shapes import SHAPES, listed
from tests.rewards.code.test_fences import FOUND
from tests.runners.code.test_crossing import WORDS, crossing

PIECES = [
    *r"""[ ] { } ( ) , : " ' \ \u \ud800 null None true NaN 1e999 -0 9 eJ == ``` ~~~ * assert def lambda import
    {1} b'' 1j ... "inputs" "fn_name" "test_cases" solution check test_ """.split(),
    *(" ", "\n", "\r", "\x00", "\ud800", "\ufeff", "é", *(f'"{word}"' for word in WORDS)),
]
ODD_VALUES = [None, "", 0, 1.5, True, [], {}, [None], [[]], ["x"], {"input": 1}, [{"input": [], "output": {}}], "f"]
ROWS = [columns for columns, _ in SHAPES.values()]
SENT = [
    [1, (2.5, b"x"), {(1,): {2}}],
    collections.deque([10**400], 2),
    datetime.date(2020, 1, 2),
    KeyError(1),
    len,
    int,
]
MESSAGES = [crossing().pack([value]).decode() for value in SENT]
STALL_SECONDS = 2


def mutated(chance, text):
    for _ in range(chance.choice([1, 1, 2, 5])):
        at = chance.randint(0, len(text))
        piece = chance.choice(PIECES) * chance.choice([0, 1, 1, 1, 1, 1, 2, 5000])
        text = text[:at] + piece + text[at + chance.choice([0, 0, 1, 3, len(text)]) :]
    return text


def damaged(chance, value):
    roll = chance.random()
    if roll < 0.1:
        return chance.choice(ODD_VALUES)
    if isinstance(value, dict) and value and roll < 0.85:
        key = chance.choice(list(value))
        return {**value, key: damaged(chance, value[key])}
    if isinstance(value, list) and value and roll < 0.85:
        return [damaged(chance, value[0]), *value[1:]]
    return mutated(chance, value if isinstance(value, str) else chance.choice([json.dumps, repr])(value))


def damaged_pickle(chance):
    data = bytearray(pickle.dumps(chance.choice([listed(1, 2), json.dumps(listed(1))]), chance.randrange(6)))
    for _ in range(chance.randrange(4)):
        data[chance.randrange(len(data))] = chance.randrange(256)
    return base64.b64encode(zlib.compress(data)).decode()


def read_row(row):
    with contextlib.suppress(Unusable):
        problem = read_problem(row)
        assert problem.total > 0
        list(weak_programs(problem))


def read_stream(text):
    data = text.encode(errors="replace")
    with contextlib.suppress(streams.Irregular):
        streams.parse(data[at : at + 40] for at in range(0, len(data), 40))


def read_reply(text):
    with contextlib.suppress(NoAnswer):
        program_in(Reply(text), Problem(Stdin()))


def read_message(text):
    data = text.encode(errors="replace")
    with contextlib.suppress(Malformed):
        crossing().unpack(data)
    with contextlib.suppress(ValueError):
        same_value(decode_value(data), [[1.5, {"a": None}], []])
    output_difference(data, b"1.5 yes 1e9")


def case(chance):
    row = chance.choice(ROWS)
    key = chance.choice(list(row))
    return chance.choice(
        [
            *[lambda: (read_row, {**row, key: damaged(chance, row[key])})] * 3,
            lambda: (read_row, {"tests": damaged_pickle(chance)}),
            lambda: (read_stream, mutated(chance, json.dumps(row[key]))),
            lambda: (read_reply, mutated(chance, chance.choice(FOUND))),
            *[lambda: (read_message, mutated(chance, chance.choice(MESSAGES)))] * 2,
        ]
    )()


def main(seconds, seed=0):
    fuzz(
        seconds,
        seed,
        case=case,
        attempt=lambda read, given: read(given),
        stall_seconds=STALL_SECONDS,
        is_ours=lambda file: "/lib/" not in file,
        shown=lambda read, given: ascii(given)[:400],
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
