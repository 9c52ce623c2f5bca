"""The upper half of the small parser: lists, relations, sets, matrices and units, around the expressions."""

from __future__ import annotations

import itertools
import re

from . import units
from .expressions import END, ExpressionParser, Units, Unreadable, Unsupported
from .tokens import NUMBER_WORDS, Token
from .tree import IMPLIED, Node, scaled, walk

_RELATIONS = ("=", "≈", "<", "≤", ">", "≥", "≠", "∈")
_SEPARATORS = (",", "or", "and")
_STOPS = frozenset({*_RELATIONS, *_SEPARATORS, ")", "]", "}", "\\}", "&", "\\\\", ":", ""})
_CURRENCIES = ("\\$", "€", "£", "¥", "₹")
_DOMAIN_WORDS = frozenset("real positive natural rational number numbers integer integers".split())
_SENTENCE_WORDS = frozenset("so thus hence therefore then is are we get gives not".split())
_MOST_SIGNS = 4  # of ± in one element


def parse(tokens: list[Token], letters: Units) -> Node:
    """Raises Unreadable unless every token has its place."""
    parser = _Parser(tokens, letters)
    elements, separators = parser.elements()
    if parser.peek() is not END:
        raise parser.unexpected()
    elements = _expand_signs(elements)
    return elements[0] if len(elements) == 1 else Node("list", tuple(elements), separators)


class _Parser(ExpressionParser):
    def elements(self) -> tuple[list[Node], tuple[str, ...]]:
        elements, separators = [self._relation()], []
        while separator := self.accept(*_SEPARATORS):
            separators.append(self.accept("or", "and") or separator)
            elements.append(self._relation())
        return elements, tuple(separators)

    def bracketed(self, opening: str) -> Node:
        if opening in ("∅", "ℝ"):
            return Node("set" if opening == "∅" else "reals")
        if opening == "\\begin{cases}":
            return self._system()
        if opening.startswith("\\begin"):
            return self._matrix(opening)
        if opening == "\\{" and self.accept("\\}"):
            return Node("set")
        if opening in ("{", "\\{") and (builder := self._builder()):
            self.expect("}" if opening == "{" else "\\}")
            return builder
        elements, _ = self.elements()
        if opening in ("{", "\\{"):
            if opening == "{" and self.accept("\\choose"):
                elements = [Node("func", (elements[0], self.sum()), "binomial")]
            elif opening == "{" and self.accept("\\over"):
                elements = [Node("div", (elements[0], self.sum()), False)]
            self.expect("}" if opening == "{" else "\\}")
            return elements[0] if opening == "{" and len(elements) == 1 else Node("set", tuple(_expand_signs(elements)))
        brackets = opening + self.expect(")", "]")
        rows = {(row.op, row.value, len(row.args)) for row in elements}
        if brackets == "[]" and len(elements) > 1 and len(rows) == 1 and elements[0].value == "[]":  # Python's spelling
            return Node("matrix", tuple(entry for row in elements for entry in row.args), len(elements[0].args))
        if len(elements) == 2 and brackets != "()":
            return Node("interval", tuple(elements), brackets)
        if brackets not in ("()", "[]"):
            raise Unreadable("its brackets do not match")
        return elements[0] if len(elements) == 1 else Node("tuple", tuple(elements), brackets)

    def _relation(self) -> Node:
        sides, signs = [self._ratio()], []
        while sign := self.accept(*_RELATIONS):
            signs.append(sign)
            sides.append(self._ratio())
        if signs == ["="] and any(node.op == "call" for node in walk(sides[0])):
            self._quantifier()
        return Node("relation", tuple(sides), tuple(signs)) if signs else sides[0]

    def _quantifier(self) -> None:
        """ "For all real x" after a function's definition says what goes without saying. A condition does not."""
        start = self._at
        self.accept(",")
        if not (self.accept("∀") or (self.accept("for") and self.accept("all", "every", "any"))):
            self._at = start
            return
        while self.peek().text in _DOMAIN_WORDS:
            self.take()
        self._script()
        if self.accept("∈"):
            self.sum()

    def _ratio(self) -> Node:
        terms = [self._sets()]
        while self.accept(":"):
            terms.append(self._sets())
        return terms[0] if len(terms) == 1 else Node("ratio", tuple(terms))

    def _sets(self) -> Node:
        sets, signs = [self._quantity()], []
        while sign := self.accept("∪", "∩", "∖"):
            signs.append(sign)
            sets.append(self._quantity())
        return Node("setop", tuple(sets), tuple(signs)) if signs else sets[0]

    def _quantity(self) -> Node:
        if self.peek().kind == "word" and self.peek().text.lower() not in NUMBER_WORDS:
            return self._words()
        self._saw_variable = False
        minus = self.peek(1).text in _CURRENCIES and self.accept("-")
        currency = self.accept(*_CURRENCIES)
        node = scaled(self.sum(), -1) if minus else self.sum()
        if node.op == "mul" and (matrix := node.args[-1]).op == "matrix":
            factor = node.args[0] if len(node.args) == 2 else Node("mul", node.args[:-1])
            return matrix._replace(args=tuple(Node("mul", (factor, entry), IMPLIED) for entry in matrix.args))
        if node.op == "num" and (base := self._subscript()):
            return Node("unit", (node,), units.Unit("base" + base))
        while self.peek().text.lower() in units.SCALES:
            node = scaled(node, units.SCALES[self.take().text.lower()])
        suffix = self._suffix() if (self.at_unit() and self.peek().text != "for") or self.peek().text == "/" else []
        if not (suffix or currency):
            return node
        unit = units.read_unit(suffix) if suffix else units.Unit()
        if unit is None or not NUMBER_WORDS.keys().isdisjoint(suffix):
            raise Unreadable(f"{' '.join(suffix)[:40]!r} is not a unit")
        return Node("unit", (node,), unit._replace(measure=units.canonical(currency) or "") if currency else unit)

    def _suffix(self) -> list[str]:
        words: list[str] = []
        while self.peek().text not in _STOPS and not self.peek().text.startswith("\\end"):
            token, previous = self.take(), self._tokens[self._at - 2]
            if token.text == "^":
                words.append("^" + self.accept("-") + self._script())
            elif token.kind == previous.kind == "letter" and not token.gap and words:
                words[-1] += token.text
            else:
                words.append(token.text)
        return words

    def _words(self) -> Node:
        """A phrase. Before `=` or `:` it names a quantity."""
        words = []
        while self.peek().kind in ("word", "letter") or self.peek().text in ("'", "-"):
            words.append(self.take().text.casefold())
        words[-1] += self._subscript()
        if self.peek().text == ":" and self.peek(1).kind != "word":
            self._tokens[self._at] = Token("sign", "=")
        is_label = self.peek().text in ("=", "≈") and _SENTENCE_WORDS.isdisjoint(words)
        return Node("var" if is_label else "word", (), " ".join(words))

    def _builder(self) -> Node | None:
        """`x | x > 1`, or `x ∈ ℝ : x > 1`."""
        bar = 3 if (self.peek(1).text, self.peek(2).text) in (("∈", "ℝ"), ("∈", "R")) else 1
        if self.peek().kind != "letter" or self.peek(bar).text not in ("|", ":"):
            return None
        at, variable = self._at, Node("var", (), self.peek().text)
        closing = next((i for i in range(at, len(self._tokens)) if self._tokens[i].text in ("}", "\\}")), at)
        if self._tokens[at - 1].text == "{" and not any(t.text in _RELATIONS for t in self._tokens[at + bar : closing]):
            return None  # a group such as {x|y|}
        self._at += bar + 1
        conditions, separators = self.elements()
        return Node("builder", (variable, Node("list", tuple(conditions), separators)))

    def _system(self) -> Node:
        equations = [self._relation()]
        while self.accept(",", "\\\\"):
            if self.peek().text not in ("\\\\", "\\end{cases}"):
                equations.append(self._relation())
        self.expect("\\end{cases}")
        return Node("list", tuple(equations), ("and",) * (len(equations) - 1))

    def _matrix(self, opening: str) -> Node:
        if not re.search(r"\{([pbB]?matrix|array)\}", opening):
            raise Unsupported(f"{opening!r} is not a matrix")
        if "array" in opening:
            self._script()
        rows = [[self.sum()]]
        while not self.accept(opening.replace("begin", "end")):
            if self.expect("&", "\\\\") == "&":
                rows[-1].append(self.sum())
            elif not self.peek().text.startswith("\\end"):
                rows.append([self.sum()])
        if len({len(row) for row in rows}) > 1:
            raise Unreadable("the matrix's rows differ in length")
        return Node("matrix", tuple(itertools.chain(*rows)), len(rows[0]))


def _expand_signs(elements: list[Node]) -> list[Node]:
    """`1 ± 2` is two elements. Signs vary on their own, unless a ∓ ties them."""
    expanded = []
    for element in elements:
        signs = [node.value for node in walk(element) if node.op == "pm"]
        if len(signs) > _MOST_SIGNS:
            raise Unreadable(f"it has more than {_MOST_SIGNS} ± signs")
        tied = "∓" in signs
        choices = [(1,) * len(signs), (-1,) * len(signs)] if tied else itertools.product((1, -1), repeat=len(signs))
        expanded += [_with_signs(element, list(choice)) for choice in choices] if signs else [element]
    return expanded


def _with_signs(node: Node, choice: list[int]) -> Node:
    node = node._replace(args=tuple(_with_signs(argument, choice) for argument in node.args))
    if node.op != "pm":
        return node._replace(value=IMPLIED) if node.op == "add" else node
    return node.args[0] if (choice.pop() > 0) == (node.value == "±") else scaled(node.args[0], -1)
