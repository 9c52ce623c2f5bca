"""The lower half of the small parser: arithmetic. A token that it cannot place stops the parse: nothing is dropped."""

from __future__ import annotations

import enum
import re
from fractions import Fraction

from . import units
from .tokens import NUMBER_WORDS, Token
from .tree import Node, number, scaled

MAX_DEPTH = 30
MAX_EXPONENT = 4000  # of a number in scientific notation
_ROUNDING_DIGITS = 6

END = Token("end", "")
_PI = Node("const", (), "π")
_FENCES = {"|": ("|", "abs"), "⌊": ("⌋", "floor"), "⌈": ("⌉", "ceil")}
_ACCENTS = ("\\dot", "\\ddot", "\\hat", "\\vec", "\\tilde", "\\overline", "\\overrightarrow", "\\mathbb", "\\mathcal")
_OPENERS = frozenset({"(", "[", "{", "⌊", "⌈", "π", "∞", "\\frac", "\\binom", *_ACCENTS})
_NUMBER = re.compile(r"([0-9]*)(?:\.([0-9]*))?(?:[eE]([+-]?[0-9]+))?")


class Unreadable(Exception):
    """The text is not mathematics that can be read whole."""


class Unsupported(Unreadable):
    """It holds LaTeX that the small parser does not know, but math-verify may."""


class Units(enum.IntEnum):
    """Which lone letters after a number are units. The value is the least gap that a token must have."""

    ANY = 0  # 5m
    SPACED = 1  # 5 m
    SET_APART = 2  # 5\,m and 5\text{m}
    NONE = 3


class ExpressionParser:
    def __init__(self, tokens: list[Token], letters: Units) -> None:
        self._tokens = [*tokens, *[END] * 4]
        self._at = 0
        self._letters = letters
        self._depth = 0
        self._in_bars = 0
        self._in_function = 0
        self._saw_variable = False

    def bracketed(self, opening: str) -> Node:
        """What stands in brackets may be a list or a relation, which are the upper half's."""
        raise NotImplementedError

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[self._at + ahead]

    def take(self) -> Token:
        if (token := self._tokens[self._at]) is END:
            raise Unreadable("it ends too early")
        self._at += 1
        return token

    def accept(self, *signs: str) -> str:
        if (text := self._tokens[self._at].text) in signs:
            self._at += 1
            return text
        return ""

    def expect(self, *signs: str) -> str:
        if not (sign := self.accept(*signs)):
            raise self.unexpected()
        return sign

    def unexpected(self) -> Unreadable:
        text = self.peek().text
        kind = Unsupported if re.match(r"\\[a-zA-Z]", text) else Unreadable
        return kind(f"{text!r} is out of place" if text else "it ends too early")

    def sum(self) -> Node:
        terms = [self._product()]
        while self.peek().text in ("+", "-", "±", "∓"):
            terms.append(self._product())
        return terms[0] if len(terms) == 1 else Node("add", tuple(terms))

    def at_unit(self) -> bool:
        token, following = self.peek(), self.peek(1)
        if token.kind == "function":  # minutes and seconds
            return token.text in ("min", "sec") and (following is END or following.text in (",", "/", ".", ")"))
        if token.kind != "letter":
            return token.kind == "word" or token.text in ("%", "°", "¢", "€", "\\$")
        if self._saw_variable or self._in_function or following.text in ("_", "+", "-", "("):
            return False
        if token.gap and following.text == "/" and self.peek(2).text in ("s", "h", "min", "sec"):  # m/s
            return units.canonical(token.text) is not None
        spelled = token.text + following.text if following.kind == "letter" and not following.gap else token.text
        return token.gap >= self._letters and units.canonical(spelled) is not None

    def _product(self) -> Node:
        sign = self.accept("+", "-", "±", "∓")
        if sign == "+" and self.accept("-"):
            sign = "-"
        elif sign == "-" and self.accept("-"):
            sign = "+"
        depth, node = self._depth, self._power()
        while True:
            if self.peek().text == "/" and self.peek(1).kind == "word":
                break  # $5/hour
            if operator := self.accept("*", "/", "÷"):
                right = self._signed()
                node = _times(node, right) if operator == "*" else Node("div", (node, right), operator == "÷")
            elif self._at_factor():
                node = _times(node, self._power())
            else:
                break
            if node.op == "div":  # a chain of divisions nests without brackets
                self._descend()
        self._depth = depth
        return scaled(node, -1) if sign == "-" else Node("pm", (node,), sign) if sign in ("±", "∓") else node

    def _at_factor(self) -> bool:
        token = self.peek()
        if token.kind == "number":
            return self._tokens[self._at - 1].text in (")", "}", "!", "π")
        if token.kind == "sign":
            return (
                token.text in _OPENERS or token.text.startswith("\\begin") or (token.text == "|" and not self._in_bars)
            )
        return token.kind in ("letter", "function") and not self.at_unit()

    def _signed(self) -> Node:
        sign = self.accept("-", "+")
        node = self._power()
        return scaled(node, -1) if sign == "-" else node

    def _power(self) -> Node:
        depth = self._depth
        self._descend()
        node = self._primary()
        while True:
            if self.accept("!"):
                node = Node("func", (node,), "factorial2" if self.accept("!") else "factorial")
            elif self.accept("^"):
                node = Node("pow", (node, self._exponent()))
            elif self.peek().text == "°" and self._in_function:
                self.take()
                node = Node("mul", (node, _PI, number(Fraction(1, 180))))
            elif self.peek().text == "°" and self.peek(1).text in ("+", "-"):
                self.take()
            else:
                self._depth = depth
                return node
            self._descend()

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise Unreadable(f"it is nested more than {MAX_DEPTH} deep")

    def _exponent(self) -> Node:
        sign = self.accept("-", "+")
        node = _decimal(self.take().text) if self.peek().kind == "number" else self._primary(calls=False)
        if self.accept("^"):
            self._descend()
            node = Node("pow", (node, self._exponent()))
        return scaled(node, -1) if sign == "-" else node

    def _argument(self) -> Node:
        """One argument of a command: a group, or as in `\\frac12` one character."""
        token = self.peek()
        if token.kind != "number":
            self._descend()
            node = self._primary(calls=False)
            self._depth -= 1
            return node
        if not token.text.isdigit():
            return _decimal(self.take().text)
        if len(token.text) > 1:
            self._tokens[self._at] = Token("number", token.text[1:])
        else:
            self.take()
        return number(int(token.text[0]))

    def _primary(self, calls: bool = True) -> Node:
        token = self.peek()
        if token.kind == "number":
            return self._number()
        if token.kind == "letter":
            return self._variable(calls)
        if token.kind == "function":
            return self._function()
        if token.kind == "word" and token.text.lower() in NUMBER_WORDS:
            return self._number_word()
        if self.accept("π", "∞"):
            return Node("const", (), token.text)
        if self.accept("\\frac"):
            return Node("div", (self._argument(), self._argument()), False)
        if self.accept("\\binom"):
            return Node("func", (self._argument(), self._argument()), "binomial")
        if self.accept(*_ACCENTS):
            return Node("var", (), token.text + self._script() + self._subscript())
        if self.accept("\\angle", "∠"):
            points = "".join(self.take().text + self._subscript() for _ in range(3) if self.peek().kind == "letter")
            return Node("var", (), "∠" + points)
        if self.accept(*_FENCES):
            closing, function = _FENCES[token.text]
            self._in_bars += 1
            inner = self.sum()
            self._in_bars -= 1
            self.expect(closing)
            return Node("func", (inner,), function)
        if token.text in ("(", "[", "{", "\\{", "∅", "ℝ") or token.text.startswith("\\begin"):
            bars, self._in_bars = self._in_bars, 0
            node = self.bracketed(self.take().text)
            self._in_bars = bars
            return node
        raise self.unexpected()

    def _number(self) -> Node:
        text = self.take().text
        node = _decimal(text)
        if "." in text and self.accept("\\overline"):
            if not (digits := self._script()).isdecimal() or "e" in text.lower():
                raise Unreadable("only digits can repeat")
            places = len(text.partition(".")[2])
            return number(node.value + Fraction(int(digits), 10**places * (10 ** len(digits) - 1)))
        return self._mixed(node) if text.isdigit() else node

    def _mixed(self, whole: Node) -> Node:
        """`3 2/5` and `3\\frac{2}{5}`, where the fraction is proper."""
        if typeset := self.accept("\\frac"):
            parts = [self._argument(), self._argument()]
        elif self.peek().kind == self.peek(2).kind == "number" and self.peek(1).text == "/":
            parts = [_decimal(token.text) for token in (self.take(), self.take(), self.take())[::2]]
        else:
            return whole
        top, bottom = (part.value if part.op == "num" else None for part in parts)
        if isinstance(top, int) and isinstance(bottom, int) and 0 < top < bottom:
            return number(whole.value + Fraction(top, bottom))
        if typeset:
            fraction = Node("div", tuple(parts), False)
            return Node("mul", (whole, Node("pow", (fraction, self._exponent())) if self.accept("^") else fraction))
        raise Unreadable("two numbers stand side by side")

    def _number_word(self) -> Node:
        value = NUMBER_WORDS[self.take().text.lower()]
        skip = self.peek().text == "-"
        if value >= 20 and 0 < (ones := NUMBER_WORDS.get(self.peek(skip).text.lower(), 0)) < 10:
            self._at += skip + 1
            value += ones
        return number(value)

    def _variable(self, calls: bool) -> Node:
        name = self.take().text
        if self.peek().kind == "number" and not self.peek().gap and self.peek().text.isdigit() and calls:
            name += "_" + self.take().text  # x1
        name += self._subscript()
        while self.accept("'"):
            name += "'"
        self._saw_variable |= name not in ("e", "i")
        node = Node("var", (), name)
        if calls and self.peek().text == "(":
            # `P(x)` and `P(x, y)` may be functions, but `x(x + 1)` is a product.
            simple = self.peek(1).kind in ("letter", "number") and self.peek(2).text in (")", ",")
            if name.rstrip("'") == "f" or (simple and self.peek(3).text != "^"):
                inner = self._primary()
                return Node("call", (node, *(inner.args if inner.op == "tuple" else (inner,))))
        return node

    def _subscript(self) -> str:
        return "_" + self._script() if self.accept("_") else ""

    def _script(self) -> str:
        """A group that is part of a name, as text."""
        if not self.accept("{"):
            return self.take().text
        text, depth = "", 1
        while depth := depth + ((piece := self.take().text) == "{") - (piece == "}"):
            text += piece.strip("{}")
        return text

    def _function(self) -> Node:
        name = self.take().text
        if name in ("sqrt", "cbrt"):
            index = self._primary() if self.peek().text == "[" else number(2 if name == "sqrt" else 3)
            radicand = _decimal(self.take().text) if self.peek().kind == "number" else self._argument()
            return Node("pow", (radicand, Node("div", (number(1), index), False)))
        base = self._argument_or_number() if name == "log" and self.accept("_") else None
        power = self._exponent() if self.accept("^") else None
        if power == number(-1) and name in ("sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "tanh"):
            name, power = "a" + name, None
        self._in_function += 1
        if self.peek().text in ("(", "[", "{", "\\{", "|"):
            inner = self._primary()
        else:  # `\sin 2x \cos x`
            inner = self._signed()
            while self._at_factor() and self.peek().kind != "function" and self.peek().text not in ("(", "["):
                inner = _times(inner, self._power())
        self._in_function -= 1
        arguments = inner.args if inner.op in ("tuple", "set") else (inner,)
        node = Node("func", (*arguments, base) if base else arguments, name)
        return Node("pow", (node, power)) if power else node

    def _argument_or_number(self) -> Node:
        """`\\log_10 5` means base 10, and `\\log_28` base 2."""
        following = self.peek(1)
        if self.peek().kind == "number" and (following.kind in ("number", "letter") or following.text in _OPENERS):
            return _decimal(self.take().text)
        return self._argument()


def _decimal(text: str) -> Node:
    if text.isdigit():
        return number(int(text))
    match = _NUMBER.fullmatch(text)
    assert match
    whole, places, exponent = match.groups("")
    if abs(shift := int(exponent or 0)) > MAX_EXPONENT:
        raise Unreadable("it is too large or too small to compute")
    step = Fraction(10) ** (shift - len(places))
    rounded = places and len((whole + places).lstrip("0")) >= _ROUNDING_DIGITS
    return number(int(whole + places or 0) * step, step if rounded else None)


def _times(left: Node, right: Node) -> Node:
    if left.op == "num" and right.op == "pow" and right.args[0] == number(10):  # scientific notation is one number
        exponent = right.args[1].value
        if right.args[1].op == "num" and isinstance(exponent, int) and abs(exponent) <= MAX_EXPONENT:
            return scaled(left, Fraction(10) ** exponent)
    return Node("mul", (*left.args, right) if left.op == "mul" else (left, right))
