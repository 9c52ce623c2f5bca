"""The parser's place in a stream of tokens."""

from collections.abc import Callable
from typing import TypeVar

from .tokens import LETTER, SIGN, Token

T = TypeVar("T")

MAX_DEPTH = 30

END = Token(SIGN, "")
OPENING = frozenset(("(", "[", "{", "\\{"))
CLOSING = frozenset((")", "]", "}", "\\}"))


class Unreadable(Exception):
    """The text is not mathematics that can be read whole."""


class Cursor:
    """Hands out tokens one by one, and keeps count of how deeply the parser is nested."""

    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = [*tokens, END]
        self._at = 0
        self.depth = 0
        self.has_vectors = any(token.text == "\\vec" for token in tokens)
        self.next = self.peek(0)
        self.previous = END

    def peek(self, ahead: int) -> Token:
        index = self._at + ahead
        return self._tokens[index] if index < len(self._tokens) else END

    def take(self) -> Token:
        if (token := self.next) is END:
            raise self.unexpected()
        self._at += 1
        self.previous, self.next = token, self._tokens[self._at]
        return token

    def accept(self, *texts: str) -> str:
        """Takes the next token if it is one of these, and gives its text. Otherwise gives the empty text."""
        return self.take().text if self.next.text in texts else ""

    def expect(self, *texts: str) -> str:
        if self.next.text not in texts:
            raise self.unexpected()
        return self.take().text

    def replace(self, token: Token) -> None:
        self._tokens[self._at] = self.next = token

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise Unreadable(f"it is nested more than {MAX_DEPTH} deep")

    def unexpected(self) -> Unreadable:
        return Unreadable("it ends too early" if self.next is END else f"{self.next.text!r} is out of place")

    def script(self) -> str:
        """Takes one token or one group in braces, as text."""
        if not self.accept("{"):
            return self.take().text
        text, depth = "", 1
        while depth := depth + ((piece := self.take().text) == "{") - (piece == "}"):
            text += piece.strip("{}")
        return text

    def rows(self, entry: Callable[[], T], closing: str) -> list[list[T]]:
        """Takes the rest of a matrix, whose entries that function reads."""
        rows = [[entry()]]
        while not self.accept(closing):
            if self.expect("&", "\\\\") == "&":
                rows[-1].append(entry())
            elif self.next.text != closing:
                rows.append([entry()])
        if len({len(row) for row in rows}) > 1:
            raise Unreadable("the matrix's rows differ in length")
        return rows

    def letter_run(self, ahead: int = 0) -> str:
        """The letters that are written together from there on."""
        run = ""
        while (token := self.peek(ahead + len(run))).type is LETTER and not (run and token.gap):
            run += token.text
        return run

    def bracketed(self, ahead: int = 0) -> tuple[list[Token], int]:
        """The tokens directly inside the bracket that opens there, and how far ahead it closes."""
        inside, depth = [], 0
        while (token := self.peek(ahead)) is not END:
            depth -= token.text in CLOSING
            if ahead and depth == 0 and token.text in CLOSING:
                break
            if depth == 1:
                inside.append(token)
            depth += token.text in OPENING
            ahead += 1
        return inside, ahead
