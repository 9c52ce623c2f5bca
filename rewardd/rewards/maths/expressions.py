"""The lower half of the parser: expressions. A token that it cannot place stops the parse, so nothing is dropped."""

import enum
import re
from fractions import Fraction

from . import algebra, numerals, units
from .cursor import END, OPENING, Cursor, Unreadable
from .phrases import RELATION_SIGNS
from .tokens import FUNCTION, LETTER, NUMBER, SIGN, WORD, Gap, Token
from .tree import (
    INFINITY,
    ONE,
    Add,
    Antiderivative,
    Apply,
    Derivative,
    Divide,
    Expression,
    Function,
    Integral,
    LetterCall,
    Limit,
    Multiply,
    Number,
    Pi,
    PlusMinus,
    Power,
    Series,
    Variable,
    number,
    scaled,
    substituted,
    variables,
)

_BRACKETS = ("(", "[", "{")
_FENCES = {"|": Function.ABS, "⌊": Function.FLOOR, "⌈": Function.CEIL}
_TWINS = str.maketrans("([{⌊⌈", ")]}⌋⌉")
_ACCENTS = frozenset(f"\\{name}" for name in "dot ddot hat vec tilde overline mathbb mathcal".split())
_OPERATORS = frozenset(("∑", "∏", "∫", "\\lim"))
_DETERMINANTS = ("\\det", "\\begin{vmatrix}")
_OPENERS = frozenset(
    {*_BRACKETS, "⌊", "⌈", "π", "∞", "\\frac", "\\binom", "\\Gamma", *_DETERMINANTS, *_ACCENTS, *_OPERATORS}
)
_UNIT_SIGNS = frozenset(("%", "‰", "°", "¢", "€", "\\$"))
_INVERTIBLE = frozenset("sin cos tan cot sec csc sinh cosh tanh".split())
_SIDES = {"": (1, -1), "+": (1,), "-": (-1,)}
_MOST_DERIVATIVES = 4
_MOST_VECTOR_PRODUCTS = 3  # Each can make the tree six times as large.


class LetterUnits(enum.IntEnum):
    """Which letters after a number are units, and not variables. The value is the least gap that they must have."""

    ANY = Gap.NONE  # 5m
    SPACED = Gap.SPACE  # 5 m
    SET_APART = Gap.APART  # 5\,m and 5\text{m}
    NONE = Gap.BREAK + 1


class ExpressionParser:
    """Reads one expression at a time from a cursor, and stops where a unit or a word begins."""

    def __init__(self, cursor: Cursor, letter_units: LetterUnits) -> None:
        self._cursor = cursor
        self._letter_units = letter_units
        self._saw_variable = False
        self._in_bars = False
        self._in_argument = 0  # no unit stands in the argument of a function
        self._in_integral = 0
        self._vector_products = 0

    def expression(self) -> Expression:
        self._saw_variable = False
        return self._sum()

    def at_label(self) -> bool:
        """Whether a unit or a word comes next."""
        cursor = self._cursor
        token = cursor.next
        if token.type is SIGN:
            return token.text in _UNIT_SIGNS or (token.text == "(" and self._at_bracketed_label())
        if token.type is FUNCTION:  # minutes and seconds
            after = cursor.peek(1).text
            is_a_rate = after == "^" and [cursor.peek(n).text for n in range(2, 7)] == ["{", "-", "1", "}", ""]
            return token.text in ("min", "sec", "asec") and (is_a_rate or after in ("", ",", "/", ".", ")"))
        if token.type is not LETTER:
            return token.type is WORD
        if self._saw_variable or self._in_argument:
            return False
        run = cursor.letter_run()
        following = cursor.peek(len(run))
        if run == "μ" and (following.upright or token.gap >= self._letter_units):
            return units.is_unit_word(run + following.text)
        if run in units.ONLY_UPRIGHT and not token.upright:
            return False
        if not units.is_unit_word(run) or following.text in ("_", "+", "-", "(", "'"):
            return False
        if token.gap and following.text == "/" and cursor.peek(len(run) + 1).text in ("s", "h", "min", "sec", "mol"):
            return True
        if token.gap and not run.isascii() and self._letter_units is not LetterUnits.NONE:  # 5 Ω, 5 μF
            return following.type is not LETTER
        is_a_product = following.type is LETTER and run.islower() and not token.upright  # 2\,g\,h
        return token.gap >= self._letter_units and not (is_a_product and self._letter_units is not LetterUnits.ANY)

    def subscript(self) -> str:
        return "_" + self._cursor.script() if self._cursor.accept("_") else ""

    def _at_bracketed_label(self) -> bool:
        """`9 (apples)` and `2.5 (km)`, but not `2 (x)` or `2(m + n)`."""
        cursor = self._cursor
        if cursor.peek(1).type is WORD:
            return True
        if self._saw_variable or self._in_argument or not cursor.next.gap or cursor.previous.type is not NUMBER:
            return False
        inside, _ = cursor.bracketed()
        run = cursor.letter_run(1) or cursor.peek(1).text
        if any(token.text == "+" or (token.text == "-" and token.gap) for token in inside):
            return False
        is_plural = re.fullmatch(r"[A-Za-z-]{2,}s", "".join(token.text for token in inside)) is not None  # DVDs
        return is_plural or any(token.type is WORD for token in inside) or (units.is_unit_word(run) and len(inside) < 6)

    def _sum(self) -> Expression:
        terms = [self._product()]
        while self._cursor.next.text in ("+", "-", "±", "∓"):
            terms.append(self._product())
        return terms[0] if len(terms) == 1 else Add(tuple(terms))

    def _product(self) -> Expression:
        cursor = self._cursor
        sign = cursor.accept("+", "-", "±", "∓")
        if sign in ("+", "-") and cursor.accept("-"):
            sign = "-" if sign == "+" else "+"
        depth, node = cursor.depth, self._power()
        while True:
            operator = cursor.next.text
            if operator in ("*", "/", "÷"):
                if operator == "/" and (cursor.peek(1).type is WORD or cursor.peek(1).text == "min"):
                    break  # $5/hour
                is_cross = cursor.take().is_cross
                if operator == "*":
                    node = self._signed_product(node, is_cross)
                else:
                    node = Divide(node, self._signed(), is_fraction=operator == "/")
                    cursor.descend()  # a chain of divisions nests without brackets
            elif self._at_factor():
                node = _times(node, self._power())
            elif sign not in ("±", "∓") and cursor.accept("\\bmod"):
                node, sign = Apply(Function.MOD, (scaled(node, -1) if sign == "-" else node, self._power())), ""
                cursor.descend()
            else:
                break
        cursor.depth = depth
        if sign in ("±", "∓"):
            return PlusMinus(node, flipped=sign == "∓")
        return scaled(node, -1) if sign == "-" else node

    def _signed_product(self, left: Expression, is_cross: bool) -> Expression:
        """A product that is written with a sign. Between two vectors, the sign says which product it is."""
        right = self._signed()
        if not (self._cursor.has_vectors and algebra.is_vector(left)):
            return _times(left, right)
        while not algebra.is_vector(right) and self._at_factor():  # as in v × q B
            right = _times(right, self._power())
        if not algebra.is_vector(right):
            return _times(left, right)
        self._vector_products += 1
        if self._vector_products > _MOST_VECTOR_PRODUCTS:
            raise Unreadable(f"it has more than {_MOST_VECTOR_PRODUCTS} products of vectors")
        return algebra.cross(left, right) if is_cross else algebra.dot(left, right)

    def _determinant(self) -> Expression:
        cursor = self._cursor
        if cursor.accept("\\det") and not any(cursor.peek(ahead).text.startswith("\\begin") for ahead in (0, 1)):
            return LetterCall(Variable("f det"), (self._argument(),))
        bracket = cursor.accept("(")
        closing = cursor.expect(*(f"\\begin{{{kind}matrix}}" for kind in ("v", "p", "b", ""))).replace("begin", "end")
        rows = cursor.rows(self._sum, closing)
        if bracket:
            cursor.expect(")")
        return algebra.determinant(rows)

    def _at_factor(self) -> bool:
        token = self._cursor.next
        if token.type is NUMBER:
            return self._cursor.previous.text in (")", "}", "!", "π")
        if token.type is SIGN:
            return (token.text in _OPENERS and not self.at_label()) or (token.text == "|" and not self._in_bars)
        return token.type is not WORD and not self._at_differential() and not self.at_label()

    def _at_differential(self) -> bool:
        return bool(self._in_integral) and self._cursor.next.text == "d" and self._cursor.peek(1).type is LETTER

    def _signed(self) -> Expression:
        sign = self._cursor.accept("-", "+")
        node = self._power()
        return scaled(node, -1) if sign == "-" else node

    def _power(self) -> Expression:
        cursor = self._cursor
        depth = cursor.depth
        cursor.descend()
        node = self._primary()
        while cursor.next.text in ("!", "^", "°"):
            if cursor.accept("!"):
                node = Apply(Function.DOUBLE_FACTORIAL if cursor.accept("!") else Function.FACTORIAL, (node,))
            elif cursor.accept("^"):
                node = Power(node, self._exponent())
            elif self._in_argument:
                cursor.take()
                node = Multiply((node, Pi(), Number(Fraction(1, 180))))
            elif cursor.peek(1).text in ("+", "-"):  # the degree sign after the last term labels the sum
                cursor.take()
            else:
                break
            cursor.descend()
        cursor.depth = depth
        return node

    def _exponent(self) -> Expression:
        cursor = self._cursor
        sign = cursor.accept("-", "+")
        node = self._number_or_argument()
        if cursor.accept("^"):
            cursor.descend()
            node = Power(node, self._exponent())
        return scaled(node, -1) if sign == "-" else node

    def _number_or_argument(self) -> Expression:
        return numerals.decimal(self._cursor.take().text) if self._cursor.next.type is NUMBER else self._argument()

    def _argument(self) -> Expression:
        """One argument of a command: a group, or as in `\\frac12` one character."""
        cursor = self._cursor
        token = cursor.next
        if token.type is not NUMBER:
            cursor.descend()
            node = self._variable() if token.type is LETTER else self._primary()
            cursor.depth -= 1
            return node
        if len(token.text) == 1 or not token.text.isdigit():
            return numerals.decimal(cursor.take().text)
        cursor.replace(Token(NUMBER, token.text[1:]))
        return Number(int(token.text[0]))

    def _primary(self) -> Expression:
        cursor = self._cursor
        token = cursor.next
        if token.type is NUMBER:
            whole = numerals.read_decimal(cursor)
            return self._mixed(whole) if cursor.previous is token and token.text.isdigit() else whole
        if token.type is LETTER:
            return self._variable_or_call()
        if token.type is FUNCTION:
            return self._function()
        if token.text in _BRACKETS:
            return self._enclosed()[0]
        if token.text == "\\frac":
            return self._fraction()
        if token.text in _OPERATORS:
            return self._operator()
        if token.text in _FENCES:
            return Apply(_FENCES[token.text], self._enclosed())
        if cursor.accept("π", "∞"):
            return Pi() if token.text == "π" else INFINITY
        if cursor.accept("\\binom"):
            return Apply(Function.BINOMIAL, (self._argument(), self._argument()))
        if cursor.peek(1).text == "(" and cursor.accept("\\Gamma"):
            return Apply(Function.GAMMA, self._enclosed(","))
        if token.text in _DETERMINANTS:
            return self._determinant()
        if token.text in _ACCENTS:
            return Variable(cursor.take().text + cursor.script() + self.subscript())
        if cursor.accept("∠"):
            points = [cursor.take().text + self.subscript() for _ in range(3) if cursor.next.type is LETTER]
            return Variable("∠" + "".join(points))
        if numerals.at_number_word(cursor):
            return numerals.read_number_word(cursor)
        raise cursor.unexpected()

    def _enclosed(self, *separators: str) -> tuple[Expression, ...]:
        """What stands between the bracket or bar that comes next and its twin."""
        cursor = self._cursor
        opening = cursor.take().text
        outer, self._in_bars = self._in_bars, opening in _FENCES
        found = [self._sum()]
        if infix := cursor.accept("\\choose", "\\over"):
            pair = found.pop(), self._sum()
            found.append(Divide(*pair) if infix == "\\over" else Apply(Function.BINOMIAL, pair))
        while cursor.accept(*separators):
            found.append(self._sum())
        self._in_bars = outer
        cursor.expect(opening.translate(_TWINS))
        return tuple(found)

    def _mixed(self, whole: Number) -> Expression:
        """`3 2/5` and `3\\frac{2}{5}`, where the fraction is proper."""
        cursor = self._cursor
        if cursor.next.text == "\\frac":
            fraction = self._power()
        elif cursor.next.type is NUMBER and cursor.peek(1).text == "/" and cursor.peek(2).type is NUMBER:
            top, _, bottom = cursor.take(), cursor.take(), cursor.take()
            fraction = Divide(numerals.decimal(top.text), numerals.decimal(bottom.text))
            if not _proper_value(fraction):
                raise Unreadable("two numbers stand side by side")
        else:
            return whole
        return number(whole.value + part) if (part := _proper_value(fraction)) else Multiply((whole, fraction))

    def _fraction(self) -> Expression:
        cursor = self._cursor
        cursor.take()
        if cursor.next.text == "{" and cursor.peek(1).text in ("d", "∂"):
            bottom = cursor.bracketed()[1] + 1
            if cursor.peek(bottom + 1).text == cursor.peek(1).text and cursor.peek(bottom + 2).type is LETTER:
                return self._derivative(cursor.script(), cursor.script())
        return Divide(self._argument(), self._argument())

    def _derivative(self, top: str, bottom: str) -> Expression:
        """`d/dx` acts on what follows it, and `dy/dx` is a name."""
        order = top[2:] if top[1:2] == "^" else "" if top[1:] else "1"
        if not order.isdecimal() or bottom[2:] != top[1:]:
            return Variable(f"{top}/{bottom}")
        if int(order) > _MOST_DERIVATIVES:
            raise Unreadable("its derivative is of too high an order")
        node = self._operand()
        for _ in range(int(order)):
            node = Derivative(Variable(bottom[1]), node)
        return node

    def _operator(self) -> Expression:
        """A sum, a product, an integral or a limit."""
        cursor = self._cursor
        sign = cursor.take().text
        if sign == "∫":
            return self._integral()
        high = self._number_or_argument() if sign != "\\lim" and cursor.accept("^") else None
        cursor.expect("_")
        cursor.expect("{")
        variable = self._variable()
        if sign == "\\lim":
            cursor.expect("→")
            return self._limit(variable)
        if cursor.expect("=", "≥") == "≥":
            high = high or INFINITY
        low = self._sum()
        cursor.expect("}")
        if high is None:
            cursor.expect("^")
            high = self._number_or_argument()
        return Series(variable, self._operand(variable), low, high, is_product=sign == "∏")

    def _limit(self, variable: Variable) -> Expression:
        cursor = self._cursor
        sign = cursor.accept("+", "-")
        target = scaled(self._primary(), -1) if sign == "-" else self._primary()
        target = Divide(target, self._primary()) if cursor.accept("/") else target
        side = cursor.script() if cursor.accept("^") else cursor.accept("+", "-")
        if side not in _SIDES:
            raise Unreadable("its limit's target cannot be read")
        cursor.expect("}")
        return Limit(variable, self._operand(variable), target, _SIDES[side])

    def _integral(self) -> Expression:
        cursor = self._cursor
        bounds = []
        body: Expression
        if cursor.accept("_"):
            bounds.append(self._argument())
            cursor.expect("^")
            bounds.append(self._argument())
        self._in_integral += 1
        self._in_argument += 1
        if [cursor.peek(ahead).text for ahead in (0, 1, 2, 4)] == ["\\frac", "{", "d", "}"]:
            cursor.take()
            variable, body = Variable(cursor.script()[1:]), Divide(ONE, self._argument())
        else:
            body = ONE if self._at_differential() else self._sum()
            cursor.expect("d")
            variable = self._variable()
        self._in_argument -= 1
        self._in_integral -= 1
        return Integral(variable, body, *bounds) if bounds else Antiderivative(variable, body)

    def _operand(self, index: Variable | None = None) -> Expression:
        """What an operator acts on. If it runs over an index n, `a_n` is an unknown function of n, and no constant."""
        self._saw_variable = True
        body = self._product()
        for name in variables(body):
            letter, _, subscript = name.partition("_")
            if index and index.name in subscript:
                sequence = Variable(f"f {letter}_{subscript.replace(index.name, '#')}")
                body = substituted(body, {Variable(name): LetterCall(sequence, (index,))})
        return body

    def _variable(self) -> Variable:
        cursor = self._cursor
        if cursor.next.type is not LETTER:
            raise cursor.unexpected()
        name = cursor.take().text + self.subscript()
        while cursor.accept("'"):
            name += "'"
        self._saw_variable |= name not in ("e", "i")
        return Variable(name)

    def _variable_or_call(self) -> Expression:
        cursor = self._cursor
        head = self._variable()
        if cursor.next.type is NUMBER and not cursor.next.gap and cursor.next.text.isdigit() and len(head.name) == 1:
            head = Variable(f"{head.name}_{cursor.take().text}")  # x1
        if cursor.next.text != "(":
            return head
        # `P(x)`, `P(x, y)` and `E(XY) = 2` may be functions, but `x(x + 1)` is a product.
        inside, closing = cursor.bracketed()
        if any(token.text in RELATION_SIGNS for token in inside):  # P(X = 1) is a name
            return Variable(head.name + " ".join(cursor.take().text for _ in range(closing + 1)))
        after = cursor.peek(closing + 1)
        is_simple = (
            len(inside) == 1 or (len(inside) == 2 and inside[0].text == "-") or any(t.text == "," for t in inside)
        )
        is_named = head.name[0] in "ghEPF" and after.text == "=" and not any(t.text in "+-" for t in inside)
        if head.name[0] == "f" or head.name.endswith("'") or is_named or (is_simple and after.text != "^"):
            return LetterCall(head, self._enclosed(","))
        return head

    def _function(self) -> Expression:
        cursor = self._cursor
        name = cursor.take().text
        if name in ("sqrt", "cbrt"):
            index = self._enclosed()[0] if cursor.next.text == "[" else Number(2 if name == "sqrt" else 3)
            return Power(self._number_or_argument(), Divide(ONE, index))
        base = [self._log_base()] if name == "log" and cursor.accept("_") else []
        power = self._exponent() if cursor.accept("^") else None
        if power == Number(-1) and name in _INVERTIBLE:
            name, power = "a" + name, None
        self._in_argument += 1
        arguments = self._function_arguments()
        self._in_argument -= 1
        if name in ("min", "max") and len(arguments) < 2:
            raise Unreadable(f"{name} of one value is a word")
        if name != "Integral":
            node = Apply(Function(name), (*arguments, *base))
            return Power(node, power) if power else node
        if len(arguments) != 2 or not isinstance(arguments[1], Variable) or power:
            raise Unreadable("Integral takes an integrand and a variable")
        return Antiderivative(arguments[1], arguments[0])

    def _function_arguments(self) -> tuple[Expression, ...]:
        cursor = self._cursor
        if cursor.next.text in OPENING:
            return self._enclosed(",")
        if cursor.next.text == "|":
            return (self._primary(),)
        inner = self._signed()  # `\sin 2x \cos x`
        while self._at_factor() and cursor.next.type is not FUNCTION and cursor.next.text not in ("(", "["):
            inner = _times(inner, self._power())
        return (inner,)

    def _log_base(self) -> Expression:
        """`\\log_10 5` has base 10, and `\\log_28` base 2."""
        following = self._cursor.peek(1)
        has_argument = following is not END and (following.type in (NUMBER, LETTER) or following.text in _OPENERS)
        return self._number_or_argument() if has_argument else self._argument()


def _proper_value(node: Expression) -> Fraction | None:
    match node:
        case Divide(Number(int(top), None), Number(int(bottom), None)) if 0 < top < bottom:
            return Fraction(top, bottom)
    return None


def _times(left: Expression, right: Expression) -> Expression:
    if type(left) is Number:
        match right:  # scientific notation is one number
            case Power(Number(10), Number(int(exponent))) if abs(exponent) <= numerals.MAX_EXPONENT:
                return scaled(left, Fraction(10) ** exponent)
    return Multiply((*left.factors, right) if type(left) is Multiply else (left, right))
