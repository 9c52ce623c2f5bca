"""Parses large tests piece by piece, so that their text is never in memory beside their values."""

import base64
import codecs
import itertools
import json
import re
import zlib
from collections.abc import Iterator

import ijson

from ..definition import Unusable
from .problem import TESTS_BYTES

PIECE_BYTES = 2**20
_COMPRESSED = (b"eJ", b"eN", b"eF", b"eA")  # base64 of zlib's header, at each level of compression
_PICKLED_TEXT = re.compile(rb"\x80[\x02-\x05](?:\x95.{8})?(?:X(.{4})|\x8d(.{8}))", re.DOTALL)
_LONGEST_ESCAPE = 12  # a surrogate pair


class Irregular(Exception):
    """The text is damaged, or needs what only a parser of the whole can do, such as a very long integer."""


def parse(pieces: Iterator[bytes]) -> object:
    """A JSON list or object, which may be inside JSON strings and inside compressed pickles of text."""
    try:
        for _ in range(4):
            first = next(pieces, b"").lstrip()
            pieces = itertools.chain([first], pieces)
            if first.startswith((b"[", b"{")):
                (value,) = ijson.items(_Reader(pieces), "", use_float=True, buf_size=PIECE_BYTES)
                return value
            if first.startswith(b'"'):
                pieces = _unquoted(pieces)
            elif first.startswith(_COMPRESSED):
                pieces = _unpickled_text(inflated(pieces))
            else:
                break
    except (ValueError, zlib.error, ijson.JSONError) as error:
        raise Irregular from error
    raise Irregular


def inflated(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """What base64 of zlib holds. Raises ValueError or zlib.error if it is damaged."""
    inflater, rest, size = zlib.decompressobj(), b"", 0
    for piece in pieces:
        rest += b"".join(piece.split())
        whole = len(rest) - len(rest) % 4
        data, rest = base64.b64decode(rest[:whole], validate=True), rest[whole:]
        while inflated_piece := inflater.decompress(data, PIECE_BYTES):
            if (size := size + len(inflated_piece)) > TESTS_BYTES:
                raise Unusable(f"the tests are over {TESTS_BYTES >> 20} MiB when decompressed. Keep fewer of them.")
            yield inflated_piece
            data = inflater.unconsumed_tail
    if not inflater.eof:
        raise ValueError("the compressed data is cut short")


def _unpickled_text(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """A pickle of one long text is that text between a header and a few closing bytes."""
    first = next(pieces, b"")
    if not (header := _PICKLED_TEXT.match(first)):
        raise Irregular
    left = int.from_bytes(header[1] or header[2], "little")
    for piece in itertools.chain([first[header.end() :]], pieces):
        yield piece[: max(left, 0)]
        left -= len(piece)
    if left >= 0:
        raise Irregular


def _unquoted(pieces: Iterator[bytes]) -> Iterator[bytes]:
    texts = codecs.iterdecode(pieces, "utf-8")
    rest = next(texts)[1:]
    for text in texts:
        rest += text
        if len(rest) > 3 * _LONGEST_ESCAPE:
            unquoted, rest = _unquote_most(rest)
            yield unquoted
    yield json.loads(f'"{rest}').encode()


def _unquote_most(text: str) -> tuple[bytes, str]:
    """Cuts near the end, but before the closing quote, and neither in an escape nor between a pair of them."""
    for cut in range(len(text) - _LONGEST_ESCAPE, len(text) - 2 * _LONGEST_ESCAPE - 1, -1):
        try:
            return json.loads(f'"{text[:cut]}"').encode(), text[cut:]
        except ValueError:
            continue
    raise Irregular


class _Reader:
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces

    def read(self, size: int) -> bytes:
        """The parser starts an unfinished string again at each read, so a read goes on to where one may end."""
        gathered = []
        for piece in self._pieces if size else ():
            gathered.append(piece)
            if piece.count(b'"') > piece.count(b'\\"'):
                break
        return b"".join(gathered)
