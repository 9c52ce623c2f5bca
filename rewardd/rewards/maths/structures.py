"""The upper half of the parser: lists, relations, sets, matrices, labels and words, around the expressions."""

import itertools
import re

from . import algebra, numerals, units, vocabulary
from .cursor import CLOSING, END, OPENING, Cursor, Unreadable
from .expressions import ExpressionParser, LetterUnits
from .phrases import RELATION_SIGNS
from .tokens import LETTER, NUMBER, SIGN, WORD, Token
from .tree import (
    Add,
    Expression,
    Interval,
    Joiner,
    Listing,
    Matrix,
    Multiply,
    Node,
    Number,
    PlusMinus,
    Proportion,
    Quantity,
    Reals,
    Relation,
    Set,
    SetBuilder,
    SetOperation,
    SetSign,
    Sign,
    Tuple,
    Variable,
    Words,
    parts,
    rebuilt,
    scaled,
)

_JOINERS = (",", "or", "and")
_SET_SIGNS = ("∪", "∩", "∖")
_ENDS_AN_ELEMENT = frozenset({*_JOINERS, *CLOSING, "\\\\", ""})
_ENDS_A_LABEL = frozenset({*_ENDS_AN_ELEMENT, *RELATION_SIGNS, *_SET_SIGNS, "&", ":"})
_STRUCTURAL = frozenset({*_JOINERS, *RELATION_SIGNS, *_SET_SIGNS})
_CURRENCIES = ("\\$", "€", "£", "¥", "₹")
_NOT_IN_A_NAME = vocabulary.DOUBTS | {"thus", "hence", "therefore", "get", "gives", "wrong"}
_MATRIX = re.compile(r"\\begin\{(?:[pbB]?matrix|array)\}")
_SYSTEM = re.compile(r"\\begin\{(?:cases|aligned|align\*?|gathered)\}")
_MOST_SIGNS = 4  # of ± in one element


class Parser:
    """Reads one stream of tokens into a tree."""

    def __init__(self, tokens: list[Token], letter_units: LetterUnits) -> None:
        self._cursor = Cursor(tokens)
        self._expressions = ExpressionParser(self._cursor, letter_units)
        self._has_plus_minus = any(token.text in ("±", "∓") for token in tokens)

    def whole(self) -> Node:
        """Raises Unreadable unless every token has its place."""
        elements, joiners = self._elements(*_JOINERS, "\\\\")
        if self._cursor.next is not END:
            raise self._cursor.unexpected()
        match elements:  # x ≠ 0, 1
            case [Relation((name, _), (Sign.UNEQUAL,)) as first, *others] if all(
                isinstance(e, Expression) for e in others
            ):
                elements = [first, *(Relation((name, other), first.signs) for other in others)]
        return self._listing(elements, joiners)

    def _listing(self, elements: list[Node], joiners: list[Joiner]) -> Node:
        if len(expanded := self._expanded(elements)) > len(elements):
            joiners = [Joiner.AND if Joiner.AND in joiners else Joiner.COMMA] * (len(expanded) - 1)
        return expanded[0] if len(expanded) == 1 else Listing(tuple(expanded), tuple(joiners))

    def _expanded(self, elements: list[Node]) -> list[Node]:
        return [each for element in elements for each in _with_each_sign(element)] if self._has_plus_minus else elements

    def _elements(self, *separators: str) -> tuple[list[Node], list[Joiner]]:
        elements, joiners = [self._element()], []
        while separator := self._cursor.accept(*separators):
            self._cursor.accept("\\\\")
            joiners.append(Joiner(self._cursor.accept("or", "and") or separator.replace("\\\\", ",")))
            elements.append(self._element())
        return elements, joiners

    def _element(self) -> Node:
        cursor = self._cursor
        if cursor.next.type is LETTER and (word := self._letters_in_order()):
            return word
        sides, signs = [self._ratio()], []
        while cursor.next.text in RELATION_SIGNS or (cursor.next.text == "&" and cursor.peek(1).text == "="):
            cursor.accept("&")
            signs.append(Sign(cursor.take().text))
            sides.append(self._ratio())
        return Relation(tuple(sides), tuple(signs)) if signs else sides[0]

    def _letters_in_order(self) -> Words | None:
        """A whole element such as `HHT`, `XI` or `a b b a` is a word, whose order counts, and no product."""
        cursor = self._cursor
        tokens = list(itertools.takewhile(lambda token: token.type is LETTER, map(cursor.peek, itertools.count())))
        letters = "".join(token.text for token in tokens)
        if len(letters) < 2 or cursor.peek(len(letters)).text not in _ENDS_AN_ELEMENT or not letters.isascii():
            return None
        if not (len(set(letters)) < len(letters) or (letters.isupper() and letters == cursor.letter_run())):
            return None
        for _ in letters:
            cursor.take()
        return _words([letters])

    def _ratio(self) -> Node:
        cursor = self._cursor
        terms = [self._sets()]
        if isinstance(terms[0], Variable) and cursor.next.text == ":" and not cursor.next.gap and cursor.peek(1).gap:
            cursor.replace(Token(SIGN, "="))  # "J: 3" names its value
        while cursor.accept(":"):
            terms.append(self._sets())
        return terms[0] if len(terms) == 1 else Proportion(tuple(terms))

    def _sets(self) -> Node:
        operands, signs = [self._operand()], []
        while sign := self._cursor.accept(*_SET_SIGNS):
            signs.append(SetSign(sign))
            operands.append(self._operand())
        return SetOperation(tuple(operands), tuple(signs)) if signs else operands[0]

    def _operand(self) -> Node:
        cursor = self._cursor
        token = cursor.next
        if token.text in ("min", "max") and cursor.peek(1).text in ("=", ":"):
            cursor.replace(token := Token(WORD, token.text))
        if token.type is WORD and not numerals.at_number_word(cursor):
            return self._phrase()
        if cursor.accept("∅", "ℝ"):
            return Set(()) if token.text == "∅" else Reals()
        if not self._at_structure():
            return self._quantity()
        structure = self._structure()
        if isinstance(structure, Tuple | Matrix | Interval) and cursor.accept("^"):
            if cursor.script() != "T":
                raise Unreadable("a tuple or a matrix can only be transposed")
            structure = algebra.transposed(structure)
        return Quantity(structure, self._label()) if cursor.next.type is WORD or cursor.next.upright else structure

    def _at_structure(self) -> bool:
        """Whether a bracket or an environment comes next that holds more than one expression."""
        text = self._cursor.next.text
        if text not in OPENING:
            return text.startswith("\\begin") and "vmatrix" not in text
        inside, _ = self._cursor.bracketed()
        return text == "\\{" or any(
            t.text in _STRUCTURAL or t.type is WORD or t.text.startswith("\\begin") for t in inside
        )

    def _structure(self) -> Node:
        cursor = self._cursor
        cursor.descend()
        opening = cursor.take().text
        closing = opening.replace("begin", "end")
        node: Node
        if _MATRIX.fullmatch(opening):
            if "array" in opening:
                cursor.script()
            node = Matrix.of(cursor.rows(self._element, closing))
        elif _SYSTEM.fullmatch(opening):
            node = self._system(closing)
        elif opening in ("{", "\\{"):
            node = self._set(opening)
        elif opening in ("(", "["):
            node = self._in_brackets(opening)
        else:
            raise Unreadable(f"{opening!r} is not read")
        cursor.depth -= 1
        return node

    def _in_brackets(self, opening: str) -> Node:
        elements, joiners = self._elements(*_JOINERS)
        closing = self._cursor.expect(")", "]")
        if Joiner.OR in joiners:
            return self._listing(elements, joiners)
        rows = [_row(element) for element in elements] if opening + closing == "[]" else []
        if len(rows) > 1 and rows[0] and all(len(row) == len(rows[0]) for row in rows):  # Python's spelling
            return Matrix.of(rows)
        if len(elements) == 2 and opening + closing != "()":
            return Interval(elements[0], elements[1], has_low=opening == "[", has_high=closing == "]")
        if opening + closing not in ("()", "[]"):
            raise Unreadable("its brackets do not match")
        return elements[0] if len(elements) == 1 else Tuple(tuple(elements))

    def _set(self, opening: str) -> Node:
        cursor = self._cursor
        closing = opening.replace("{", "}")
        bar = 3 if cursor.peek(1).text == "∈" and cursor.peek(2).text in ("ℝ", "R") else 1
        node: Node
        if cursor.next.text == closing:
            node = Set(())
        elif cursor.next.type is LETTER and cursor.peek(bar).text in ("|", ":"):
            variable, *_ = [cursor.take().text for _ in range(bar + 1)]
            node = SetBuilder(Variable(variable), self._listing(*self._elements(*_JOINERS)))
        else:
            elements, _ = self._elements(*_JOINERS)
            node = elements[0] if opening == "{" and len(elements) == 1 else Set(tuple(self._expanded(elements)))
        cursor.expect(closing)
        return node

    def _system(self, closing: str) -> Node:
        cursor = self._cursor
        equations: list[Node] = []
        while not cursor.accept(closing):
            if not cursor.accept(",", "\\\\", "&"):
                equations.append(self._element())
                if cursor.next.text not in (",", "\\\\", closing):
                    raise cursor.unexpected()
        if not equations or not all(isinstance(equation, Relation) for equation in equations):
            raise Unreadable("a system must hold relations")
        return self._listing(equations, [Joiner.AND] * (len(equations) - 1))

    def _quantity(self) -> Node:
        cursor = self._cursor
        is_negative = cursor.peek(1).text in _CURRENCIES and cursor.accept("-")
        currency = cursor.accept(*_CURRENCIES)
        value = numerals.with_scales(cursor, self._expressions.expression())
        value = scaled(value, -1) if is_negative else value
        if cursor.next.text.startswith("\\begin"):
            return _times_matrix(value, self._structure())
        if isinstance(value, Number) and (base := self._expressions.subscript()):
            return Quantity(value, units.Label(frozenset({("base" + base, 1)})))
        if currency or cursor.next.text == "/" or self._expressions.at_label():
            label = self._label(currency, singular=value == Number(1))
            if isinstance(value, Variable) and value.name.isupper() and label.remainder:
                label = label._replace(meaning=units.Meaning.UNKNOWN)  # in "B wins", nothing is counted
            return Quantity(value, label)
        return value

    def _label(self, currency: str = "", *, singular: bool = False) -> units.Label:
        cursor = self._cursor
        in_brackets = bool(cursor.accept("("))
        pieces = self._label_pieces()
        while in_brackets and cursor.accept("and", "&"):
            pieces += ["and", *self._label_pieces()]
        if in_brackets:
            cursor.expect(")")
        if currency and pieces and (len(pieces[0]) == 1 and pieces[0].isalpha()):
            raise Unreadable(f"{pieces[0]!r} after an amount of money may be a scale")
        if currency and not (pieces and units.symbol_of(pieces[0]) == units.symbol_of(currency)):
            pieces.insert(0, currency)
        if (label := units.read_label(pieces, singular=singular or in_brackets)) is None:
            raise Unreadable(f"{' '.join(pieces)[:40]!r} is not a unit")
        return label

    def _label_pieces(self) -> list[str]:
        cursor = self._cursor
        pieces: list[str] = []
        depth = 0
        while (depth and cursor.next.text == ")") or not (
            cursor.next.text in _ENDS_A_LABEL or cursor.next.text.startswith("\\end")
        ):
            previous, token = cursor.previous, cursor.take()
            depth += (token.text == "(") - (token.text == ")")
            is_glued = not token.gap and previous.type is LETTER and token.type is LETTER
            if token.text == "^":
                pieces.append("^" + cursor.accept("-") + cursor.script())
            elif pieces and token.text == "_":  # H_2O
                pieces[-1] += cursor.script()
            elif pieces and token.type is NUMBER and not token.gap and units.symbol_of(pieces[-1]):  # cm2
                pieces.append("^" + token.text)
            elif pieces and (is_glued or pieces[-1] == "μ" or (token.text == "Ω" and len(pieces[-1]) == 1)):
                pieces[-1] += token.text
            else:
                pieces.append(token.text)
        if depth:
            raise Unreadable("its brackets do not match")
        return pieces

    def _phrase(self) -> Node:
        """Words. Before `=` or `:` they name a quantity."""
        cursor = self._cursor
        words: list[str] = []
        while cursor.next.type in (WORD, LETTER) or cursor.next.text in ("'", "-"):
            is_glued = cursor.next.type is LETTER and cursor.previous.type is LETTER and not cursor.next.gap
            words.append((words.pop() if is_glued and words else "") + cursor.take().text)
        words[-1] += self._expressions.subscript()
        if cursor.next.text == ":" and cursor.peek(1).type is not WORD:
            cursor.replace(Token(SIGN, "="))
        if cursor.next.text in ("=", "≈") and _NOT_IN_A_NAME.isdisjoint(map(str.lower, words)):
            return Variable(_words(words).text)
        return _words(words)


def _words(words: list[str]) -> Words:
    """Without a leading article, and without case unless it is as short as a symbol."""
    text = "".join(words[1:] if len(words) > 1 and words[0].lower() in ("the", "a", "an") else words)
    return Words(text.casefold() if len(text) > 2 or text.lower() in ("no", "up", "on") else text)


def _row(node: Node) -> tuple[Node, ...]:
    match node:
        case Interval(low, high, True, True):
            return low, high
        case Tuple(elements) if len(elements) > 2:
            return elements
    return ()


def _times_matrix(factor: Expression, matrix: Node) -> Matrix:
    if not isinstance(matrix, Matrix):
        raise Unreadable("only a matrix can have a factor")
    entries = [Multiply((factor, entry), implied=True) for entry in matrix.elements if isinstance(entry, Expression)]
    if len(entries) < len(matrix.elements):
        raise Unreadable("only a matrix of numbers can have a factor")
    return Matrix(tuple(entries), matrix.width)


def _with_each_sign(element: Node) -> list[Node]:
    """`1 ± 2` is two elements. Signs vary on their own, unless a ∓ ties them."""
    signs = [part for part in parts(element) if isinstance(part, PlusMinus)]
    if len(signs) > _MOST_SIGNS:
        raise Unreadable(f"it has more than {_MOST_SIGNS} ± signs")
    if any(sign.flipped for sign in signs):
        return [_with_signs(element, [upper] * len(signs)) for upper in (True, False)]
    choices = itertools.product((True, False), repeat=len(signs))
    return [_with_signs(element, list(choice)) for choice in choices] if signs else [element]


def _with_signs(element: Node, uppers: list[bool]) -> Node:
    def chosen(node: Node) -> Node:
        if isinstance(node, PlusMinus):
            return node.operand if uppers.pop() != node.flipped else scaled(node.operand, -1)
        return Add(node.terms, implied=True) if isinstance(node, Add) else node

    return rebuilt(element, chosen)
