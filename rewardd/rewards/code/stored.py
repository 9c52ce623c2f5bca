"""Turns what a column stores into values: JSON text, a Python literal's text, or a compressed pickle."""

import ast
import contextlib
import io
import json
import pickle
import pickletools
import re
import sys
import warnings
import zlib
from collections.abc import Iterator

from ..definition import Unusable
from . import streams
from .problem import TESTS_BYTES

_COMPRESSED = re.compile(r"e[JNFA][A-Za-z0-9+/]{6}[A-Za-z0-9+/=\s]*")
# The opcodes that build text, numbers, lists, tuples and dictionaries. None of them imports or calls anything.
_PLAIN_OPCODE = re.compile(
    r"PROTO|FRAME|STOP|MARK|MEMOIZE|(LONG_)?(BIN)?(PUT|GET)|NONE|NEW(TRUE|FALSE)|(BIN)?(INT[12]?|FLOAT)|LONG[14]?"
    r"|(SHORT_)?(BIN)?(UNICODE8?|STRING)|(EMPTY_)?(LIST|DICT|TUPLE[123]?)|APPENDS?|SETITEMS?"
)
PARSING_ERRORS = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError)


@contextlib.contextmanager
def leniently() -> Iterator[None]:
    """Lets integers be of any length, and keeps quiet about the escapes in old code."""
    limit = getattr(sys, "get_int_max_str_digits", int)()  # Python before 3.10.7 has no limit
    if limit:
        sys.set_int_max_str_digits(0)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        if limit:
            sys.set_int_max_str_digits(limit)


def literal(text: str) -> object:
    """The value of JSON or of a Python literal. Raises ValueError, with JSON's complaint, if it is neither."""
    try:
        return json.loads(text, strict=False)
    except PARSING_ERRORS as error:
        with contextlib.suppress(*PARSING_ERRORS):
            return ast.literal_eval(text.strip())
        raise ValueError(str(error)) from None


def opened(value: object) -> object:
    """The values that a column holds, however often they were encoded. Other text, such as code, stays as it is."""
    for _ in range(4):
        if not isinstance(value, str):
            break
        text = value.lstrip("\ufeff \t\r\n")
        if _COMPRESSED.fullmatch(text):
            value = _decompressed(text)
        elif text.startswith(("[", "{", "(", '"', "'", "null")):
            try:
                value = literal(text)
            except ValueError as error:
                if text[0] in "[{":
                    raise Unusable(f"it is neither JSON nor a Python literal ({error}). Was it cut short?") from None
                break
    return value


def _decompressed(text: str) -> object:
    def pieces() -> Iterator[bytes]:
        return (text[at : at + streams.PIECE_BYTES].encode() for at in range(0, len(text), streams.PIECE_BYTES))

    with contextlib.suppress(streams.Irregular):
        return streams.parse(pieces())
    try:
        data = b"".join(streams.inflated(pieces()))
        return data.decode() if data.startswith((b"[", b"{")) else _unpickled(data)
    except (*PARSING_ERRORS, zlib.error, pickle.UnpicklingError, EOFError, LookupError, AttributeError) as error:
        raise Unusable(f"the compressed tests are damaged ({error}).") from None


def _unpickled(data: bytes) -> object:
    for opcode, argument, _ in pickletools.genops(io.BytesIO(data)):
        if not _PLAIN_OPCODE.fullmatch(opcode.name):
            raise Unusable(f"the pickle holds more than plain data ({opcode.name}). Store the tests as JSON.")
        if opcode.name.endswith("PUT") and int(argument or 0) > len(data):  # the unpickler would make room for it
            raise ValueError("a memo is out of range")
    value = pickle.loads(data)
    # A small pickle can name the same list many times over, or put one inside itself.
    left, waiting = min(TESTS_BYTES, 1000 * len(data)), [value]
    while waiting:
        item = waiting.pop()
        left -= len(item) if isinstance(item, str) else 4 * len(item) if isinstance(item, list | tuple) else 4
        if left < 0:
            raise Unusable("the pickle is far larger when its repeats are written out. Store the tests as JSON.")
        if isinstance(item, dict | list | tuple):
            waiting.extend(item.items() if isinstance(item, dict) else item)
    return value
