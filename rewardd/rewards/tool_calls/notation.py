"""Reads a value in the notations that lie between JSON and Python: olmo's and BFCL's arguments, and Gemma's."""

import ast
import contextlib
import json
import re
import warnings
from collections.abc import Callable
from typing import TypeVar

from ..json_values import DEEPEST, Json, unique
from .calls import NotACall

T = TypeVar("T")

_CONSTANTS: dict[str, Json] = {"true": True, "True": True, "false": False, "False": False, "null": None, "None": None}
_SCALAR = re.compile(
    r"""\s*(?:<\|"\|>(?P<raw>.*?)<\|"\|>|(?P<quoted>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
    rf"|[-+]?\.?\d[\d._]*(?:[eE][-+]?\d+)?)|(?P<constant>{'|'.join(_CONSTANTS)})\b)",
    re.DOTALL,
)
_BARE_KEY = re.compile(r"\s*([^\s\"'<:=,(){}\[\]][^:=,(){}\[\]\n]{0,200}?)(?=\s*[:=])")
_SPACE = re.compile(r"\s*")


class Notation:
    """A place in a text, from which values are taken. Each method raises NotACall, or NotJson for a repeated key."""

    def __init__(self, text: str, at: int = 0) -> None:
        self.text, self.at = text, at
        self._depth = 0

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def accept(self, mark: str) -> bool:
        self.take(_SPACE)
        is_next = self.text.startswith(mark, self.at)
        self.at += is_next * len(mark)
        return is_next

    def value(self) -> Json:
        if self.accept("{"):
            return self.members(":", "}")
        for opening, closing in ("[]", "()"):
            if self.accept(opening):
                return self.listed(self.value, closing)
        if not (scalar := self.take(_SCALAR)):
            raise NotACall("a value is missing")
        if scalar["quoted"]:
            return _literal(scalar["quoted"])
        return _CONSTANTS[scalar["constant"]] if scalar["constant"] else str(scalar["raw"])

    def members(self, sign: str, closing: str) -> dict[str, Json]:
        def member() -> tuple[str, Json]:
            key = bare[1] if (bare := self.take(_BARE_KEY)) else self.value()
            if not isinstance(key, str) or not self.accept(sign):
                raise NotACall("an argument has no name")
            return key, self.value()

        return unique(self.listed(member, closing))

    def listed(self, item: Callable[[], T], closing: str) -> list[T]:
        self._depth += 1
        items: list[T] = []
        is_parted = self._depth <= DEEPEST
        while not self.accept(closing):
            if not is_parted:
                raise NotACall("it is nested too deep, or a comma is missing")
            items.append(item())
            is_parted = self.accept(",")
        self._depth -= 1
        return items


def _literal(text: str) -> Json:
    """A string or a number. JSON's escapes come first, since Python reads a few of them differently."""
    for read in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, SyntaxError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            value: Json = read(text)
            return value
    raise NotACall("a string or a number is not well formed")
